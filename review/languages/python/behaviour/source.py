"""Chooses the scenarios for a change to Python code, and serves the search with their parts."""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, zip_longest

from review.languages.python import launch
from review.languages.python.behaviour import (
    constants,
    from_tests,
    nodes,
    scripts,
    simplifying,
    source_tests,
    step_parts,
)
from review.languages.python.behaviour.examples import Examples, takes_iterator
from review.languages.python.behaviour.from_types import TypedCalls
from review.languages.python.behaviour.modules import Module, ModuleReader
from review.languages.python.behaviour.rewrites import Rewrites
from review.languages.python.behaviour.signatures import Declaration, Declarations
from review.languages.python.behaviour.source_tests import SourceTest
from review.languages.scenarios.scenario import (
    Choices,
    Difference,
    Pieces,
    Role,
    Scenario,
    StepParts,
)
from review.languages.scenarios.support import ChangedCode, ScenarioSource
from shared.file_kinds import is_test_or_example

_MOST_MODULES = 40
_MOST_TEST_FILES = 25
_MOST_TESTS = 120
_MOST_OTHER_TESTS = 25
_MOST_SEEDS = 400
_MOST_ENTRY_POINTS = 20
_WORD = re.compile(r"\w+")
_CONVERSIONS: dict[type, tuple[str, ...]] = {
    str: ("{}.encode()", "[{}]"),
    bytes: ("{}.decode()", "bytearray({})"),
    int: ("float({})", "str({})"),
    float: ("str({})",),
    list: ("tuple({})", "iter({})", "set({})"),
    tuple: ("list({})", "iter({})"),
    dict: ("list({}.items())", "iter({}.items())"),
}
_STANDARD_CONVERSIONS = (
    ("decimal", "Decimal", (int, float), "decimal.Decimal('{}')"),
    ("fractions", "Fraction", (int, float), "fractions.Fraction('{}')"),
    ("pathlib", "Path", (str,), "pathlib.Path({})"),
    ("pathlib", "fspath", (str,), "pathlib.Path({})"),
    ("types", "Mapping", (dict,), "types.MappingProxyType({})"),
)
"""Each is tried if the changed lines have its word: a module, the word, types and a template."""


class PythonSource(ScenarioSource):
    def __init__(self, changed: ChangedCode) -> None:
        super().__init__(changed)
        self._modules = ModuleReader(changed.subject.project)
        # Only what the old code takes can be compared.
        trees = {patch.path: nodes.parse("\n".join(patch.old)) for patch in changed.patches}
        self._old = [Module(self._modules, path, tree) for path, tree in trees.items() if tree]
        self._new = list(filter(None, map(self._modules.get, trees)))
        self._signatures = Declarations(
            [*self._old, *filter(None, map(self._modules.get, self._nearby()))]
        )
        self._examples = Examples(self._signatures)
        self._calls = TypedCalls(self._signatures, self._examples)
        self._parts = lru_cache(maxsize=20_000)(step_parts.take_apart)

    def seeds(self) -> Sequence[Scenario]:
        return self._seeds

    @cached_property
    def _seeds(self) -> list[Scenario]:
        # Every test gives one scenario before any gives a second.
        rows = zip_longest(*map(from_tests.of_test, self._tests()))
        tested = list(islice(filter(None, chain.from_iterable(rows)), _MOST_SEEDS))
        return list(dict.fromkeys([*self._documented(), *self._typed(tested), *tested]))

    def declared(self) -> Choices:
        choices = {}
        for called in self._signatures.all:
            if not (called.is_public and self._signatures.get(called.name) is called):
                continue
            for parameter in self._signatures.parameters(called)[0]:
                if parameter.annotation or parameter.default:
                    values = filter(_needs_no_import, self._examples.of_parameter(parameter))
                    default = ast.unparse(parameter.default) if parameter.default else ""
                    choices[Role(called.name, parameter.name)] = [v for v in values if v != default]
        return choices

    def parts(self, step: str) -> StepParts:
        return self._parts(step, self._signatures, self._calls)

    def literals(self, value: object, role: Role | None) -> Sequence[str]:
        if isinstance(value, float) and not math.isfinite(value):
            return [f"float('{value}')"]
        parameter = self._signatures.parameter(*role) if role and isinstance(value, list) else None
        if parameter and takes_iterator(parameter):
            return [repr(value), repr(value), f"iter({value!r})"]
        return [repr(value)]

    def constants(self) -> Sequence[object]:
        return constants.of_change(self._changed, self._old, self._new, self._affected)

    def rewrites(self, scenario: Scenario, index: int) -> Sequence[Scenario]:
        return self._rewrites.of_step(scenario, index, self.parts(scenario.steps[index]).slots)

    def conversions(self, value: object) -> Pieces:
        templates: Pieces = dict.fromkeys(_CONVERSIONS.get(type(value), ()), ())
        for module, name, kinds, template in _STANDARD_CONVERSIONS:
            if isinstance(value, kinds) and any(name in word for word in self._changed.words):
                templates[template] = ((module, f"import {module}"),)
        return {template.format(repr(value)): imports for template, imports in templates.items()}

    def follow_ups(self, expression: str, kinds: tuple[str, ...]) -> Pieces:
        return self._calls.follow_ups(expression, kinds)

    def simpler(self, scenario: Scenario) -> Iterator[Scenario]:
        yield from simplifying.without_iterators(scenario)
        yield from simplifying.with_inlined_variables(scenario, self.parts)

    def is_same(self, before: str, after: str) -> bool:
        """Return whether two literals differ only in the order of a set or a dictionary."""
        if sorted(before) != sorted(after):
            return False
        old = scripts.literal(before)
        new = scripts.literal(after)
        return bool(old and new and ast.literal_eval(old) == ast.literal_eval(new))

    def script(self, difference: Difference) -> str:
        return scripts.write(difference)

    @cached_property
    def _affected(self) -> list[ast.stmt]:
        return constants.affected_code(self._changed, [*self._old, *self._new], self._signatures)

    @cached_property
    def _rewrites(self) -> Rewrites:
        lines = (
            line
            for patch in self._changed.patches
            for hunk in patch.hunks
            for line in (*(patch.old[i] for i in hunk.removed), *(patch.new[i] for i in hunk.added))
        )
        affected = "\n".join(map(ast.unparse, self._affected))
        imports = tuple(dict(each for seed in self._seeds for each in seed.imports).items())
        return Rewrites(self._signatures, "\n".join(lines), affected, imports)

    def _nearby(self) -> list[str]:
        """List the package's other modules, those that use a changed function first."""
        project = self._changed.subject.project
        changed = {patch.path for patch in self._changed.patches}
        first = min(changed)
        top = (
            launch.import_root(project, first)
            / launch.module_name(project, first).partition(".")[0]
        )
        prefix = f"{top}/" if first.startswith(f"{top}/") else first.rpartition("/")[0]
        paths = [p for p in project.paths - changed if p.startswith(prefix) and p.endswith(".py")]
        paths = [path for path in paths if not is_test_or_example(path)]
        users = (
            set(project.files_containing(*self._changed.functions))
            if len(paths) > _MOST_MODULES
            else set()
        )
        return sorted(paths, key=lambda path: (path not in users, path.count("/"), path))[
            :_MOST_MODULES
        ]

    @cached_property
    def _entry_points(self) -> list[Declaration]:
        """Return the public functions through which the change can be reached, on both sides."""
        changed = [each for each in self._signatures.all if each.module in self._old]
        changed = [each for each in changed if self._is_changed(each)]
        old, new = (
            {(each.module.path, each.name) for each in Declarations(side).all}
            for side in (self._old, self._new)
        )
        removed = old - new
        return [
            each
            for each in self._calls.entry_points(changed)
            if (each.module.path, each.name) not in removed
        ][:_MOST_ENTRY_POINTS]

    def _is_changed(self, declaration: Declaration) -> bool:
        node = declaration.node
        inside = [node] if isinstance(node, ast.ClassDef) else ast.walk(node)
        names = (each.name for each in inside if isinstance(each, nodes.Function | ast.ClassDef))
        return any(name in self._changed.functions for name in names)

    def _documented(self) -> Iterator[Scenario]:
        owners = (each.owner for each in self._entry_points if each.owner)
        for declared in dict.fromkeys([*self._entry_points, *owners]):
            # An example that the change has removed promises nothing any more.
            module = self._modules.get(declared.module.path)
            for node in ast.walk(module.tree) if module else ():
                if (
                    module
                    and isinstance(node, nodes.Function | ast.ClassDef)
                    and node.name == declared.name
                ):
                    yield from from_tests.of_examples(module, ast.get_docstring(node) or "")

    def _typed(self, tested: Sequence[Scenario]) -> Iterator[Scenario]:
        in_tests = set(_WORD.findall(" ".join(step for each in tested for step in each.steps)))
        added = "\n".join(patch.new[i] for patch in self._changed.patches for i in patch.added)
        for called in self._entry_points:
            has_new_call = re.search(rf"(?<!def )\b{re.escape(called.name)}\(", added)
            is_internal = bool(has_new_call) and called.name not in in_tests
            yield from self._calls.scenarios(called, is_internal=is_internal)

    def _tests(self) -> list[SourceTest]:
        """Return the tests that run the change, those that share its rarer words first.

        The map does not list those that only use a changed table, so some others are added.
        """
        known = self._changed.tests
        using = {test.partition("::")[0] for test in known}
        paths = sorted(self._changed.test_files, key=lambda path: path not in using)
        files = filter(None, map(self._modules.get, paths[:_MOST_TEST_FILES]))
        tests = [test for file in files for test in source_tests.find_tests(file)]
        wanted = {
            *self._changed.words,
            *self._changed.functions,
            *(each.name for each in self._entry_points),
        }
        words = {test.id: wanted & _words(test.function) for test in tests}
        counts = Counter(word for found in words.values() for word in found)
        tests.sort(key=lambda test: -sum(counts[word] ** -0.5 for word in words[test.id]))
        running = [test for test in tests if test.id in known]
        others = [test for test in tests if test.id not in known]
        return [*running, *others[: _MOST_OTHER_TESTS if running else None]][:_MOST_TESTS]


@lru_cache(maxsize=1000)
def _needs_no_import(value: str) -> bool:
    return not nodes.names(nodes.expression(value)).uses


def _words(function: nodes.Function) -> set[str]:
    fields = (
        getattr(node, name, None) for node in ast.walk(function) for name in ("id", "attr", "arg")
    )
    return {*filter(None, fields), *function.name.split("_")}
