"""Looks for inputs on which old and new code differ, steering towards lines that have not run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from review.languages.scenarios.scenario import (
    NOT_RUN,
    Difference,
    Scenario,
    ScenarioTrace,
    StepResult,
)
from review.languages.scenarios.support import ScenarioSource
from review.verification.behaviour import differences, misuse
from review.verification.behaviour.changed_spans import Arc, ChangedPlace, ChangedSpans
from review.verification.behaviour.corpus import Corpus, Feature, Parent
from review.verification.behaviour.difference_groups import DifferenceGroups
from review.verification.behaviour.evaluators import EvaluatorPair, ScenarioRun
from review.verification.behaviour.mutations.mutator import Mutator

THOROUGH_BUDGETS = 3
"""How many times its budget a thorough search may take."""
_SEED_SHARE = 0.4
_BATCH = 200
_SMALLEST_BATCH = 60
_BATCH_SECONDS = 0.3
_MOST_STALE_INPUTS = 5000
"""The search ends after this many inputs that have shown nothing new."""
_MOST_EMPTY_BATCHES = 3
_PLANNED_SHARE = 0.35

_Step = tuple[str, StepResult, StepResult]
"""A step with its results on the old code and on the new."""


@dataclass
class SearchBudget:
    seconds: float
    """The time for all packages together. It may be lowered while the search goes on."""


class Search:
    def __init__(self, source: ScenarioSource, spans: ChangedSpans, pair: EvaluatorPair) -> None:
        self._source = source
        self._spans = spans
        self._pair = pair
        self._corpus = Corpus()
        self._made: set[Scenario] = set()
        self._stale = 0
        self._has_found = False
        self.inputs = 0
        """The number of scenarios that have run affected code, or have shown a difference."""
        self.old_arcs: set[Arc] = set()
        self.new_arcs: set[Arc] = set()
        self.found = DifferenceGroups()
        self._promising: list[Parent] = []
        """The scenarios that have done something new at the change since the last batch."""

    async def run(
        self, seeds: Sequence[Scenario], budget: SearchBudget, share: float, *, is_thorough: bool
    ) -> None:
        """Run the seeds and then their variations, for a share of the budget.

        A thorough search goes on past that for as long as it has found no difference.
        """
        learning = asyncio.to_thread(Mutator, self._source, self._spans, seeds)
        waiting = list(seeds)
        self._made.update(seeds)
        # The first batch waits for the project's imports, which the budget does not count.
        mutator, runs = await asyncio.gather(learning, self._try(waiting))
        self._take(runs, is_seed=True)
        started = time.monotonic()

        def used() -> float:
            return (time.monotonic() - started) / (budget.seconds * share)

        while waiting and used() < (_SEED_SHARE if self._corpus.reaches_change else 1):
            self._take(await self._try(waiting), is_seed=True)
        waiting = []
        runs = []
        empty_batches = 0
        while self._stale < _MOST_STALE_INPUTS and empty_batches < _MOST_EMPTY_BATCHES:
            if used() >= (THOROUGH_BUDGETS if is_thorough and not self._has_found else 1):
                break
            # While one batch runs, the last one is judged and the next one is made.
            count = min(_BATCH, 3 * len(runs) + _SMALLEST_BATCH - len(waiting))
            making = asyncio.to_thread(self._next_batch, mutator, runs, count)
            runs, batch = await asyncio.gather(self._try(waiting), making)
            waiting += batch
            empty_batches = 0 if waiting or runs else empty_batches + 1
        self._take(runs, is_seed=False)

    def place_of(self, difference: Difference) -> ChangedPlace:
        """Return the changed place that is likeliest to cause a difference."""
        last = self._spans.places_run(difference.old[-1:], difference.new[-1:])
        run = last or self._spans.places_run(difference.old, difference.new)
        if run:
            return min(run, key=lambda place: self._corpus.counts["place", id(place)])
        return self._spans.places_near([arc for step in difference.new for arc in step.arcs])[0]

    async def _try(self, waiting: list[Scenario]) -> list[ScenarioRun]:
        """Run as many scenarios as a batch has time for, and remove those from the list."""
        runs = await self._pair.run(waiting[:_BATCH], _BATCH_SECONDS) if waiting else []
        del waiting[: len(runs)]
        return runs

    def _next_batch(
        self, mutator: Mutator, runs: Sequence[ScenarioRun], count: int
    ) -> list[Scenario]:
        self._take(runs, is_seed=False)
        mutator.plan(self._promising)
        self._promising = []
        planned = mutator.planned(round(_PLANNED_SHARE * max(count, 0)))
        varied = map(mutator.mutate, self._corpus.choose(count - len(planned)))
        batch = [each for each in dict.fromkeys([*planned, *varied]) if each not in self._made]
        self._made.update(batch)
        return batch

    def _take(self, runs: Sequence[ScenarioRun], *, is_seed: bool) -> None:
        for scenario, old, new in runs:
            self._stale += 1
            if old.steps and new.steps and not (old.is_unstable or new.is_unstable):
                self._judge(scenario, old, new, is_seed=is_seed)

    def _judge(
        self, scenario: Scenario, old: ScenarioTrace, new: ScenarioTrace, *, is_seed: bool
    ) -> None:
        difference = differences.first_difference(scenario, old, new, self._source.is_same)
        is_different = False
        if difference and self._may_come_from_change(difference):
            self._add_difference(difference)
            is_different = True
        steps = _usable_steps(scenario, old, new)
        if not steps:
            return
        parent = self._as_parent(scenario, steps, old, new)
        if self._corpus.add(parent, is_seed=is_seed):
            self._stale = 0
            self._promising.append(parent)
        if parent.reaching or is_different:
            self.inputs += 1
            self.old_arcs.update(arc for _, before, _ in steps for arc in before.arcs)
            self.new_arcs.update(arc for _, _, after in steps for arc in after.arcs)

    def _as_parent(
        self, scenario: Scenario, steps: Sequence[_Step], old: ScenarioTrace, new: ScenarioTrace
    ) -> Parent:
        features: set[Feature] = set()
        reaching = []
        changing = []
        kinds = {}
        for index, (_, before, after) in enumerate(steps):
            if before.kinds:
                kinds[index] = before.kinds
            if not (before.arcs or after.arcs):
                continue
            reaching.append(index)
            features.update(after.arcs, (("old", arc) for arc in before.arcs))
            features.add(("error", before.error))
            if places := self._spans.places_run([before], [after]):
                changing.append(index)
                features.update(("place", id(place)) for place in places)
        return Parent(
            scenario.with_steps(step for step, _, _ in steps),
            changing or reaching,
            frozenset(features),
            bool(changing),
            old.seconds,
            kinds,
            list(dict.fromkeys([*old.comparisons, *new.comparisons])),
        )

    def _may_come_from_change(self, difference: Difference) -> bool:
        return difference.has_run_affected_code or not self._spans.is_all_watched

    def _add_difference(self, difference: Difference) -> None:
        is_unsure = difference.scenario.is_internal or difference.is_unsteady
        is_doubtful = is_unsure or misuse.is_likely(self._source, difference)
        is_explained = difference.has_run_affected_code or not self._corpus.reaches_change
        self._has_found |= is_explained and not is_doubtful
        self.found.add(difference, self.place_of(difference), is_doubtful=is_doubtful)


def _usable_steps(scenario: Scenario, old: ScenarioTrace, new: ScenarioTrace) -> list[_Step]:
    """Leave out the steps that misuse the code, and those that only repeat the step before."""
    steps: list[_Step] = []
    for step, before, after in zip(scenario.steps, old.steps, new.steps, strict=False):
        if misuse.is_certain(before):
            if before.error != after.error:
                break  # Nothing is compared after a step that only the old code refuses.
        elif after.error == NOT_RUN:
            break
        elif before.arcs or not steps or steps[-1][:2] != (step, before):
            steps.append((step, before, after))
    return steps
