"""Chooses which edits to make to a scenario, and to which of its steps."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from review.languages.scenarios.scenario import (
    Scenario,
)
from review.languages.scenarios.support import ScenarioSource
from review.languages.scenarios.values import ValueVariations
from review.verification.behaviour.changed_spans import ChangedSpans
from review.verification.behaviour.corpus import Parent
from review.verification.behaviour.mutations.argument_edits import ArgumentEdits
from review.verification.behaviour.mutations.focus import ChangeFocus
from review.verification.behaviour.mutations.literal_edits import LiteralEdits
from review.verification.behaviour.mutations.repertoire import Repertoire
from review.verification.behaviour.mutations.step_edits import StepEdits
from review.verification.behaviour.slicing import focused

_FOCUSED_SHARE = 0.4
_HINTED_SHARE = 0.2
_FOLLOW_UP_SHARE = 0.15
_LOOK_SHARE = 0.4
_ATTEMPTS = 12
_MOST_PLANNED = 12
_PLANNED_AT_ONCE = 6
_PLANS_UNDER_WAY = 10


class Mutator:
    def __init__(
        self, source: ScenarioSource, spans: ChangedSpans, seeds: Iterable[Scenario]
    ) -> None:
        self._source = source
        self._chance = random.Random(0)
        focus = ChangeFocus(spans, self._chance)
        known = Repertoire(source, seeds)
        values = ValueVariations(self._chance, source.constants())
        for value in known.values:
            values.learn(value)
        self._literals = LiteralEdits(source, self._chance, focus, values)
        self._steps = StepEdits(source, self._chance, focus, known)
        arguments = ArgumentEdits(source, self._chance, focus, known, self._literals)
        self._moves: list[Callable[[Scenario, int], Scenario | None]] = [
            *[self._literals.vary_literal] * 7,
            self._literals.repeat_value,
            self._literals.change_kind,
            *[arguments.borrow_argument] * 3,
            *[arguments.add_option] * 3,
            *[arguments.add_changed_option] * 3,
            arguments.remove_part,
            *[self._steps.add_step] * 2,
            self._steps.add_sequel,
            self._steps.rearrange,
            *[self._rewrite] * 2,
        ]
        self._plans: deque[Iterator[Scenario | None]] = deque()

    def plan(self, parents: Iterable[Parent]) -> None:
        """Have the likeliest edits of some scenarios made once each, and not left to chance."""
        for parent in parents:
            if parent.runs_change:
                self._plans.appendleft(self._likeliest_edits(parent))
            elif parent.comparisons:
                self._plans.append(self._hinted_edits(parent))

    def planned(self, count: int) -> list[Scenario]:
        """Return the next of the planned edits."""
        made: list[Scenario] = []
        while self._plans and len(made) < count:
            plan = self._plans.popleft()
            if edits := list(islice(plan, _PLANNED_AT_ONCE)):
                made += filter(None, edits)
                self._plans.insert(_PLANS_UNDER_WAY, plan)
        return made

    def _likeliest_edits(self, parent: Parent) -> Iterator[Scenario | None]:
        scenario = focused(self._source, parent.scenario, max(parent.reaching))
        rewritten = [
            each
            for index in range(len(scenario.steps))
            for each in self._source.rewrites(scenario, index)
        ]
        yield from self._chance.sample(rewritten, min(len(rewritten), _MOST_PLANNED))
        yield from self._literals.edge_cases(scenario)
        yield from self._hinted_edits(parent)

    def _hinted_edits(self, parent: Parent) -> Iterator[Scenario | None]:
        count = min(len(parent.comparisons), _MOST_PLANNED)
        for compared in self._chance.sample(parent.comparisons, count):
            yield self._literals.follow_comparison(parent.scenario, [compared])

    def _rewrite(self, scenario: Scenario, index: int) -> Scenario | None:
        known = self._source.rewrites(scenario, index)
        return self._chance.choice(known) if known else None

    def mutate(self, parent: Parent) -> Scenario:
        """Change a scenario in a few ways."""
        scenario = parent.scenario
        reaching = parent.reaching
        remaining = self._chance.choice((1, 1, 1, 2, 2, 3))
        if first := self._from_trace(parent):
            scenario = first
            remaining -= 1
        elif reaching and self._chance.random() < _FOCUSED_SHARE:
            kept_share = self._chance.choice((0, 0.3, 0.6))
            index = self._chance.choice(sorted(reaching))
            scenario = focused(
                self._source, scenario, index, lambda: self._chance.random() < kept_share
            )
            reaching = ()
        weights: list[float] = []
        for _ in range(_ATTEMPTS):
            if not remaining:
                break
            steps = scenario.steps
            if len(weights) != len(steps):
                weights = [self._step_weight(step, i in reaching) for i, step in enumerate(steps)]
            [index] = self._chance.choices(range(len(steps)), weights)
            if changed := self._chance.choice(self._moves)(scenario, index):
                scenario = changed
                remaining -= 1
        if self._chance.random() < _LOOK_SHARE:
            return self._steps.with_last_look(scenario)
        return scenario

    def _from_trace(self, parent: Parent) -> Scenario | None:
        """At times, make a change that follows from what the scenario's run has shown."""
        if parent.comparisons and self._chance.random() < _HINTED_SHARE:
            return self._literals.follow_comparison(parent.scenario, parent.comparisons)
        if parent.kinds and self._chance.random() < _FOLLOW_UP_SHARE:
            return self._steps.follow_up(parent)
        return None

    def _step_weight(self, step: str, is_reaching: bool) -> float:
        parts = self._source.parts(step)
        weight = 0.2 + min(len(parts.slots) + len(parts.openings), 4)
        variety = max((slot.variety for slot in parts.slots), default=1)
        return (3 * weight if is_reaching else weight) + 2 * (variety - 1)
