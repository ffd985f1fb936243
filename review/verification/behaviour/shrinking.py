"""Cuts a scenario down to the smallest one that shows the same kind of difference."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from review.languages.scenarios import values
from review.languages.scenarios.scenario import Difference, Scenario
from review.languages.scenarios.support import ScenarioSource
from review.verification.behaviour import differences, misuse
from review.verification.behaviour.difference_groups import DifferenceGroup, Route, route_of
from review.verification.behaviour.evaluators import EvaluatorPair
from review.verification.behaviour.slicing import focused

_REPEATS = 4
_AT_ONCE = 25
_SECONDS = 1.0
_REPEAT_SECONDS = 10.0


class Shrinker:
    def __init__(self, source: ScenarioSource, pair: EvaluatorPair, most_of_a_kind: int) -> None:
        self._source = source
        self._pair = pair
        self._most_of_a_kind = most_of_a_kind

    async def shrink_each(
        self, groups: Sequence[DifferenceGroup], most: int, deadline: float
    ) -> list[Difference]:
        """Return one small difference for each of the first groups that has a repeatable one."""
        shrunk: list[Difference] = []
        routes: dict[tuple[str, ...], list[Route]] = {}
        for number, group in enumerate(groups):
            now = time.monotonic()
            if len(shrunk) == most or (shrunk and now > deadline):
                break
            shown = routes.setdefault(group.kind, [])
            adds_to_report = partial(_takes_other_route, group, tuple(shown))
            if len(shown) == self._most_of_a_kind or not adds_to_report(group.members[0]):
                continue
            share = (deadline - now) / min(len(groups) - number, most - len(shrunk))
            for found in group.members:
                if smallest := await self._shrink(found, now + share, adds_to_report):
                    shrunk.append(smallest)
                    shown.append(route_of(smallest, group.place))
                    break
        return shrunk

    async def _shrink(
        self, found: Difference, deadline: float, is_wanted: Callable[[Difference], bool]
    ) -> Difference | None:
        """Return a smaller difference, or None if it does not show in the same way every time."""
        best = await self._repeated(found.scenario)
        if best is None:
            return None
        whole = best
        tried: set[Scenario] = set()
        candidates = self._smaller(best.scenario)
        while time.monotonic() < deadline:
            batch = list(islice((each for each in candidates if each not in tried), _AT_ONCE))
            if not batch:
                break
            tried.update(batch)
            alike = filter(is_wanted, await self._alike(batch, best, found.is_unsteady))
            if smaller := min(alike, key=lambda each: each.scenario.rank, default=None):
                best = smaller
                candidates = self._smaller(best.scenario)
        best = await self._repeated(best.scenario) or whole
        return None if any(map(misuse.is_certain, best.old)) else best

    async def _repeated(self, scenario: Scenario) -> Difference | None:
        """Run a scenario by itself several times, so that each side is compared with itself."""
        results = await self._pair.run([scenario] * _REPEATS, _REPEAT_SECONDS, is_isolated=True)
        found = [differences.first_difference(*each, self._source.is_same) for each in results]
        if len(found) < _REPEATS or None in found:
            return None
        shown = {
            (
                each.scenario,
                each.before.values.get(each.accessor),
                each.after.values.get(each.accessor),
            )
            for each in found
            if each
        }
        return found[0] if len(shown) == 1 else None

    async def _alike(
        self, batch: list[Scenario], known: Difference, may_be_unsteady: bool
    ) -> list[Difference]:
        results = await self._pair.run(batch, _SECONDS)
        found = (differences.first_difference(*each, self._source.is_same) for each in results)
        return [
            each
            for each in found
            if each and differences.kind_of(each) == differences.kind_of(known)
            if _misuses(each) <= _misuses(known) and (may_be_unsteady or not each.is_unsteady)
        ]

    def _smaller(self, scenario: Scenario) -> Iterator[Scenario]:
        undefined = self._undefined(scenario)
        for candidate in self._candidates(scenario):
            if candidate.rank < scenario.rank and self._undefined(candidate) <= undefined:
                yield candidate

    def _undefined(self, scenario: Scenario) -> set[str]:
        """Return the names that nothing binds. A callback's error over one may not reach a step."""
        parts = list(map(self._source.parts, scenario.steps))
        used = {name for each in parts for name in each.uses}
        return used.difference(dict(scenario.imports), *(each.binds for each in parts))

    def _candidates(self, scenario: Scenario) -> Iterator[Scenario]:
        steps = scenario.steps
        yield focused(self._source, scenario, len(steps) - 1)
        for length in sorted({len(steps) // 2, len(steps) // 4, 1} - {0}, reverse=True):
            for start in range(0, len(steps) - 1, length):
                end = min(start + length, len(steps) - 1)
                yield scenario.with_steps([*steps[:start], *steps[end:]])
        yield from self._source.simpler(scenario)
        for index, step in enumerate(steps):
            for start, end in sorted(self._source.parts(step).removable, key=lambda s: s[0] - s[1]):
                yield scenario.edited(index, start, end, "")
        for index, step in enumerate(steps):
            for slot in self._source.parts(step).slots:
                for value in values.simpler(slot.value) if slot.is_literal else ():
                    text = self._source.literals(value, slot.role)[0]
                    yield scenario.edited(index, slot.start, slot.end, text)


def _takes_other_route(group: DifferenceGroup, shown: Sequence[Route], found: Difference) -> bool:
    """Return whether a difference takes a part of its group's route that none has shown yet."""
    return not shown or bool(route_of(found, group.place) & group.route.difference(*shown))


def _misuses(difference: Difference) -> int:
    return sum(map(misuse.is_certain, difference.old))
