"""Varies a step in the ways that only Python has, if the changed code gives a reason to."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from review.languages.python.behaviour import nodes
from review.languages.python.behaviour.examples import takes_iterator
from review.languages.python.behaviour.signatures import Declarations
from review.languages.scenarios.scenario import Imports, Pieces, Scenario, Slot

_NAMES_OWN_CLASS = re.compile(r"\btype\((self|other)\)|\b(__class__|cls)\b")
_READS_VARIABLE = re.compile(
    r"\b(?:environ\.get\(|environ\[|getenv\()'(\w+)'|'(\w+)' (?:not )?in os\.environ"
)
_VARIABLE_VALUES = ("1", "0", "true", "", "ab c")
_SUBCLASS = "Subclass"


class Rewrites:
    def __init__(
        self, signatures: Declarations, changed_lines: str, affected_code: str, imports: Imports
    ) -> None:
        """Take the changed lines, the code that is around them, and all that the tests import."""
        self._signatures = signatures
        self._names_own_class = bool(_NAMES_OWN_CLASS.search(changed_lines))
        self._variables = sorted({a or b for a, b in _READS_VARIABLE.findall(affected_code)})
        words = set(re.findall(r"\w+", affected_code))
        self._constants: Pieces = {
            name: ((name, statement),)
            for name, statement in imports
            if name.isupper() and name in words
        }

    def of_step(self, scenario: Scenario, index: int, slots: Sequence[Slot]) -> list[Scenario]:
        declared = [
            *self._with_iterators(scenario, index, slots),
            *self._with_variables(scenario, index),
            *self._with_subclass(scenario, index),
        ]
        guessed = self._with_constants(scenario, index, slots)
        return [*declared, *(replace(each, is_guessed=True) for each in guessed)]

    def _with_iterators(
        self, scenario: Scenario, index: int, slots: Sequence[Slot]
    ) -> Iterator[Scenario]:
        """Give an iterator, which can be read only once, to a parameter that takes any iterable."""
        step = scenario.steps[index]
        for slot in slots:
            text = step[slot.start : slot.end]
            parameter = self._signatures.parameter(*slot.role) if slot.role else None
            if parameter and takes_iterator(parameter) and not text.startswith("iter("):
                yield scenario.edited(index, slot.start, slot.end, f"iter({text})")

    def _with_variables(self, scenario: Scenario, index: int) -> Iterator[Scenario]:
        """Set an environment variable that the affected code reads."""
        for name in self._variables:
            for value in _VARIABLE_VALUES:
                yield _with_step(scenario, index, f"os.environ[{name!r}] = {value!r}", "os")

    def _with_subclass(self, scenario: Scenario, index: int) -> Iterator[Scenario]:
        """Use a subclass in the place of a class, if the changed lines ask for an object's own."""
        tree = nodes.parse(scenario.steps[index]) if self._names_own_class else None
        if tree is None or any(_SUBCLASS in step for step in scenario.steps):
            return
        for node in ast.walk(tree):
            if isinstance(node, ast.Name | ast.Attribute) and self._is_class(node):
                step = _with_name(tree, node, _SUBCLASS)
                edited = scenario.edited(index, 0, len(scenario.steps[index]), step)
                yield _with_step(
                    edited, index, f"class {_SUBCLASS}({ast.unparse(node)}):\n    pass"
                )

    def _with_constants(
        self, scenario: Scenario, index: int, slots: Sequence[Slot]
    ) -> Iterator[Scenario]:
        """Use a marker value, such as `MISSING`, that both the affected code and the tests name."""
        step = scenario.steps[index]
        for name, imports in self._constants.items():
            for slot in slots:
                if step[slot.start] == "[" and step[slot.end - 1] == "]" and slot.value != []:
                    end = slot.end - 1
                    yield scenario.edited(index, end, end, f", {name}", imports)
                elif slot.is_literal and not isinstance(slot.value, dict):
                    yield scenario.edited(index, slot.start, slot.end, name, imports)

    def _is_class(self, node: ast.Name | ast.Attribute) -> bool:
        known = self._signatures.get(nodes.last_name(node))
        is_read = isinstance(node.ctx, ast.Load)
        return bool(is_read and known and isinstance(known.node, ast.ClassDef))


def _with_name(tree: ast.Module, replaced: ast.expr, name: str) -> str:
    def change(node: ast.AST) -> ast.AST | None:
        return ast.Name(name, ast.Load()) if node is replaced else None

    return ast.unparse(nodes.rewritten(tree, change))


def _with_step(scenario: Scenario, index: int, step: str, *modules: str) -> Scenario:
    steps = [*scenario.steps[:index], step, *scenario.steps[index:]]
    return scenario.with_steps(steps, tuple((name, f"import {name}") for name in modules))
