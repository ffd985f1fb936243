"""Sorts the differences that a search finds into groups, each of which is worth one report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from review.languages.scenarios.scenario import Difference
from review.verification.behaviour import differences
from review.verification.behaviour.changed_spans import Arc, ChangedPlace

_KEPT_PER_GROUP = 3
_MOST_ROUTES = 12

Route = frozenset[tuple[bool, Arc]]
"""The arcs by which both versions have passed a changed place, each with whether it is old."""


@dataclass
class DifferenceGroup:
    """Differences of one kind that take the same route through one place.

    The route tells a difference that a change makes on purpose from one that it makes beside it.
    """

    place: ChangedPlace
    kind: tuple[str, ...]
    """The file, the function and how each version ends."""
    route: Route
    members: list[Difference] = field(default_factory=list)
    """The best few, in order."""
    is_doubtful: bool = True


def route_of(difference: Difference, place: ChangedPlace) -> Route:
    """Return the route of the last step that has passed a place."""
    for before, after in zip(reversed(difference.old), reversed(difference.new), strict=True):
        old = {(True, arc) for arc in place.arcs_around(before, is_old=True)}
        new = {(False, arc) for arc in place.arcs_around(after, is_old=False)}
        if old or new:
            return frozenset(old | new)
    return frozenset()


class DifferenceGroups:
    def __init__(self) -> None:
        self._by_kind: dict[tuple[str, ...], dict[Route, DifferenceGroup]] = {}

    def add(self, difference: Difference, place: ChangedPlace, *, is_doubtful: bool) -> None:
        kind = (place.patch.path, place.function, *differences.kind_of(difference))
        route = route_of(difference, place)
        groups = self._by_kind.setdefault(kind, {})
        group = groups.setdefault(route, DifferenceGroup(place, kind, route))
        group.is_doubtful &= is_doubtful
        group.members = sorted([*group.members, difference], key=_rank)[:_KEPT_PER_GROUP]
        if len(groups) > _MOST_ROUTES:
            del groups[max(groups.values(), key=_group_rank).route]

    def ranked(self) -> list[DifferenceGroup]:
        """Return accidents first, then one group for each function, and other routes last."""
        seen: Counter[tuple[str, ...]] = Counter()
        ranked = []
        for number, group in sorted(self._numbered(), key=lambda each: _group_rank(each[1])):
            first = group.members[0]
            is_accident = first.after.cause == "by accident"
            function = group.kind[:2]
            rank = (group.is_doubtful, number, not first.is_crash, not is_accident, seen[function])
            ranked.append((rank, group))
            seen[function] += 1
        return [group for _, group in sorted(ranked, key=lambda each: each[0])]

    def _numbered(self) -> Iterator[tuple[int, DifferenceGroup]]:
        for groups in self._by_kind.values():
            yield from enumerate(sorted(groups.values(), key=_group_rank))


def _group_rank(group: DifferenceGroup) -> tuple[int, ...]:
    return group.is_doubtful, *_rank(group.members[0])


def _rank(difference: Difference) -> tuple[int, ...]:
    scenario = difference.scenario
    return (
        difference.is_unsteady,
        not difference.has_run_affected_code,
        scenario.is_internal,
        scenario.is_guessed,
        scenario.size,
    )
