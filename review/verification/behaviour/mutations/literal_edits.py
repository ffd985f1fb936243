"""Gives the literals in a scenario other values."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from review.languages.scenarios.scenario import (
    ComparedValues,
    Scenario,
    Slot,
)
from review.languages.scenarios.support import ScenarioSource
from review.languages.scenarios.values import ValueVariations, edges, types_in
from review.verification.behaviour.mutations import comparison_hints
from review.verification.behaviour.mutations.focus import ChangeFocus

_HINT_ATTEMPTS = 8
_MOST_SWEPT = 5
_MATCHING_SHARE = 0.6
_CONVERTED_SHARE = 0.5
_OF_EACH_KIND: tuple[object, ...] = (None, True, 0, 1.5, "", "a", [], [1], {}, {"a": 1}, [{"a": 1}])
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class LiteralEdits:
    """Each edit returns None if it does not apply."""

    _source: ScenarioSource
    _chance: random.Random
    _focus: ChangeFocus
    _values: ValueVariations

    def vary_literal(self, scenario: Scenario, index: int) -> Scenario | None:
        slots = self._source.parts(scenario.steps[index]).slots
        slot = self._focus.choose_slot(
            [each for each in slots if each.is_literal and each.value is not None]
        )
        if slot is None:
            return None
        value = self._values.vary(slot.value)
        edited = self._with_value(scenario, index, slot, value)
        if not types_in(value) <= types_in(slot.value):
            edited = replace(edited, is_guessed=True)  # An empty container has been given an item.
        return self.with_matching_keys(edited, slot.value, value)

    def repeat_value(self, scenario: Scenario, index: int) -> Scenario | None:
        """Give a literal the value of another, or a word of it, since a key has to match."""
        slots = self._source.parts(scenario.steps[index]).slots
        slot = self._focus.choose_slot(
            [each for each in slots if type(each.value) in (str, int, float)]
        )
        if slot is None:
            return None
        values = [each.value for _, each in self._literals(scenario)]
        values = [each for each in values if type(each) is type(slot.value) and each != slot.value]
        if not values:
            return None
        value = self._chance.choice(values)
        if isinstance(value, str) and _WORD.fullmatch(str(slot.value)):
            value = self._chance.choice(_WORD.findall(value) or [value])
        return self._with_value(scenario, index, slot, value)

    def change_kind(self, scenario: Scenario, index: int) -> Scenario | None:
        """Give a literal another type, if the changed lines themselves tell types apart."""
        slots = [
            each for each in self._source.parts(scenario.steps[index]).slots if each.is_literal
        ]
        slot = self._focus.choose_slot(slots)
        if slot is None or not (self._focus.tells_types_apart or self._focus.tells_none_apart):
            return None
        value = self._chance.choice(_OF_EACH_KIND) if self._focus.tells_types_apart else None
        text = self._source.literals(value, slot.role)[0]
        converted = self._source.conversions(slot.value) if self._focus.tells_types_apart else {}
        if converted and self._chance.random() < _CONVERTED_SHARE:
            text = self._chance.choice(list(converted))
        edited = scenario.edited(index, slot.start, slot.end, text, converted.get(text, ()))
        return replace(edited, is_guessed=True)

    def edge_cases(self, scenario: Scenario) -> Iterator[Scenario]:
        """Give each of a few literals each of its edge values."""
        literals = self._literals(scenario)[::-1]
        literals.sort(key=lambda each: -self._focus.weight(*each[1].role or ()))
        for index, slot in literals[:_MOST_SWEPT]:
            for value in edges(slot.value):
                yield self._with_value(scenario, index, slot, value)

    def follow_comparison(
        self, scenario: Scenario, comparisons: Sequence[ComparedValues]
    ) -> Scenario | None:
        literals = self._literals(scenario)
        self._chance.shuffle(literals)
        weights = [self._focus.weight(each.first, each.second) for each in comparisons]
        for compared in self._chance.choices(comparisons, weights, k=_HINT_ATTEMPTS):
            if compared.kind == "number":
                self._values.add_boundary(comparison_hints.number_of(compared.second))
            # No literal has the compared value if the code has worked it out from one.
            for edit in (comparison_hints.satisfying, comparison_hints.shifted):
                for index, slot in literals:
                    value = edit(slot.value, compared, self._chance)
                    if value is not None:
                        return self._with_value(scenario, index, slot, value)
        return None

    def with_matching_keys(self, scenario: Scenario, old: object, new: object) -> Scenario:
        """At times, let the other literals that were words of a text follow its change."""
        if (
            not (isinstance(old, str) and isinstance(new, str))
            or self._chance.random() > _MATCHING_SHARE
        ):
            return scenario
        words = _WORD.findall(new)
        lost = set(_WORD.findall(old)) - set(words)
        if not (words and lost):
            return scenario
        renamed: dict[str, str] = {}
        for index, slot in sorted(self._literals(scenario), key=lambda each: -each[1].start):
            if isinstance(slot.value, str) and slot.value in lost:
                word = renamed.setdefault(slot.value, self._chance.choice(words))
                scenario = self._with_value(scenario, index, slot, word)
        return scenario

    def _literals(self, scenario: Scenario) -> list[tuple[int, Slot]]:
        return [
            (index, slot)
            for index, step in enumerate(scenario.steps)
            for slot in self._source.parts(step).slots
            if slot.is_literal
        ]

    def _with_value(self, scenario: Scenario, index: int, slot: Slot, value: object) -> Scenario:
        text = self._chance.choice(self._source.literals(value, slot.role))
        return scenario.edited(index, slot.start, slot.end, text)
