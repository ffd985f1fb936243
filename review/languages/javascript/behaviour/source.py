"""Writes and takes apart the scenarios for one change to JavaScript or TypeScript."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from review.languages.javascript.behaviour import constants, literals, script, seeds
from review.languages.javascript.behaviour.code import (
    INVOCATIONS,
    callee_of,
    last_name,
    statement_of,
)
from review.languages.javascript.behaviour.from_tests import slices
from review.languages.javascript.behaviour.from_types.calls import CallWriter
from review.languages.javascript.behaviour.from_types.shapes import ITEM, Shape
from review.languages.javascript.behaviour.from_types.signatures import Signatures
from review.languages.javascript.behaviour.modules import Modules
from review.languages.javascript.behaviour.steps import StepReader, declarator_of, owner_of_options
from review.languages.javascript.behaviour.surroundings import Surroundings
from review.languages.scenarios.scenario import Choices, Difference, Role, Scenario, StepParts
from review.languages.scenarios.support import ChangedCode, ScenarioSource
from review.parsing.nodes import arguments, child, field_text
from review.parsing.syntax import walk

_MOST_PARSED_STEPS = 20_000


class JavaScriptScenarios(ScenarioSource):
    def __init__(self, changed: ChangedCode, package: str) -> None:
        super().__init__(changed)
        self._modules = Modules(changed.subject.project, package)
        self._around = Surroundings(changed, self._modules)
        self._signatures = Signatures(self._around.with_types.values())
        self._seen: dict[str, list[str]] = defaultdict(list)
        self._writer = CallWriter(self._signatures, self._seen)
        self._parts: dict[str, StepParts] = {}

    def seeds(self) -> Sequence[Scenario]:
        return self._seeds

    @cached_property
    def _seeds(self) -> list[Scenario]:
        tests = seeds.from_tests(self._modules, self._changed.test_files)
        examples = seeds.from_examples(self._modules, self._around)
        written = seeds.ranked([*tests, *examples], self._around)
        for step in dict.fromkeys(step for scenario in written for step in scenario.steps):
            self._learn_calls(step)
        called = seeds.from_types(self._modules, self._around, self._writer, self._needs_calls)
        return seeds.ranked([*written, *called], self._around)

    def _learn_calls(self, step: str) -> None:
        root = statement_of(step)
        fewest = self._signatures.fewest_arguments
        for call in walk(root) if root else ():
            if call.type in INVOCATIONS:
                name = last_name(callee_of(call))
                given = arguments(call)
                fewest[name] = min(fewest.get(name, len(given)), len(given))
                for parameter, node in zip(self._signatures.of(name), given, strict=False):
                    value = literals.value_of(node)
                    if isinstance(value, str | int | float):
                        self._seen[parameter.name].append(literals.source_of(value))

    def _needs_calls(self, name: str) -> bool:
        """Return whether to write calls. A guess is no better than what tests and examples do."""
        return self._writer.is_typed(name) or name not in self._signatures.fewest_arguments

    def declared(self) -> Choices:
        choices: dict[Role, Sequence[str]] = {}

        def add(role: Role, shape: Shape, is_known: bool) -> None:
            if is_known and shape.samples:
                choices[role] = shape.samples
            for name, inner in shape.properties.items():
                if name.isidentifier() or name == ITEM:
                    add(Role(owner_of_options(role), name), inner, is_known or inner.is_optional)

        tested = self._signatures.fewest_arguments
        for callee in sorted({*tested, *self._around.distances}):
            for each in self._signatures.of(callee):
                is_known = each.is_declared or each.shape.is_optional or callee not in tested
                add(Role(callee, each.name), each.shape, is_known)
        return choices

    def parts(self, step: str) -> StepParts:
        if len(self._parts) > _MOST_PARSED_STEPS:
            self._parts.clear()
        if step not in self._parts:
            self._parts[step] = StepReader(step, self._signatures).parts(self._follow_ups(step))
        return self._parts[step]

    def _follow_ups(self, step: str) -> list[str]:
        declarator = declarator_of(step)
        name = field_text(declarator, "name")
        if not literals.NAME.fullmatch(name):
            return []
        class_name = last_name(child(child(declarator, "value"), "constructor"))
        methods = self._writer.method_calls(name, class_name)
        return [name, *(call for calls in methods for call in calls)]

    def literals(self, value: object, role: Role | None) -> Sequence[str]:
        return [literals.source_of(value)]

    def constants(self) -> Sequence[object]:
        return constants.of_change(self._changed.patches, self._changed.functions)

    def simpler(self, scenario: Scenario) -> Iterator[Scenario]:
        return slices.inlined(scenario, lambda _: True)

    def is_same(self, before: str, after: str) -> bool:
        # Such values are compared by their parts, and the name of a class may change.
        if script.has_no_source(before) and script.has_no_source(after):
            return True
        return literals.are_alike(before, after)

    def script(self, difference: Difference) -> str:
        return script.write(difference)
