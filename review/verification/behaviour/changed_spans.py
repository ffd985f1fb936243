"""Finds the code that a change can affect, and tells which of it some traces have run."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from review.languages.scenarios.scenario import StepResult
from review.parsing.definitions import Definition, definitions, innermost
from review.subject import Patch
from review.verification.project_tests import importing_tests
from shared.code.anchors import nearest_non_blank

Arc = tuple[int, int, int]
_NEARBY_LINES = 8
_CONDITION_LINES = 2
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]+")
_MEMBER = re.compile(r"\.#?([A-Za-z_$][\w$]+)")
_CLASS = re.compile(r"\s*(\w+ +)*class ")
_FIELD = re.compile(r"\s+(?:[a-z]+ +)*#?([A-Za-z_$][\w$]+)[?!]? *[:=]")


@dataclass(frozen=True)
class ChangedPlace:
    """One changed region of a file."""

    patch: Patch
    file_number: int
    old: range
    new: range
    """Like `old`, it holds line indexes, and is empty if lines were only added or only removed."""
    function: str

    @cached_property
    def line(self) -> int:
        """Return the number of the line at which to report it."""
        index = min(self.new.start, len(self.patch.new) - 1)
        return (nearest_non_blank(self.patch.new, index) or 0) + 1

    def arcs_around(self, result: StepResult, *, is_old: bool) -> set[Arc]:
        """Return the arcs of a step in these lines, and in the conditions next to them."""
        span = self.old if is_old else self.new
        first = span.start + 1 - _CONDITION_LINES
        last = span.stop + _CONDITION_LINES
        return {a for a in result.arcs if a[0] == self.file_number and first <= a[2] <= last}


class ChangedSpans:
    def __init__(self, patches: Sequence[Patch]) -> None:
        self._patches = patches
        self._old = [_affected(patch, is_old=True) for patch in patches]
        self._new = [_affected(patch, is_old=False) for patch in patches]
        self.places = [
            place for number, patch in enumerate(patches) for place in _places(number, patch)
        ]
        self._by_old_line = {(p.file_number, i + 1): p for p in self.places for i in p.old}
        self._by_new_line = {(p.file_number, i + 1): p for p in self.places for i in p.new}

    def watched(self, *, is_old: bool) -> list[tuple[str, list[tuple[int, int]]]]:
        """Return each file with the first and last lines of its affected functions and hunks."""
        files = []
        for patch, affected in zip(self._patches, self._old if is_old else self._new, strict=True):
            # A hunk may be in a function that has no name, and so is not among the affected.
            hunks = [hunk.removed if is_old else hunk.added for hunk in patch.hunks]
            spans = [*(each.span for each in affected), *filter(None, hunks)]
            files.append((patch.path, [(span.start + 1, span.stop) for span in spans]))
        return files

    @cached_property
    def functions(self) -> set[str]:
        return {each.name for affected in (*self._old, *self._new) for each in affected}

    @cached_property
    def words(self) -> set[str]:
        """Return the identifiers in the changed lines."""
        return set(_IDENTIFIER.findall("\n".join(self.lines)))

    @cached_property
    def lines(self) -> list[str]:
        """Return the changed lines, old and new."""
        old = (place.patch.old[index] for place in self.places for index in place.old)
        new = (place.patch.new[index] for place in self.places for index in place.new)
        return [*old, *new]

    @cached_property
    def leading_lines(self) -> list[str]:
        """Return the lines just above the changed ones, which may decide whether those run."""
        return [
            line
            for place in self.places
            for line in place.patch.new[
                max(place.new.start - _CONDITION_LINES, 0) : place.new.start
            ]
        ]

    @cached_property
    def nearby_words(self) -> set[str]:
        """Return the identifiers around the changed lines, such as in the conditions above them."""
        lines = (
            line
            for place in self.places
            for line in place.patch.new[
                max(place.new.start - _NEARBY_LINES, 0) : place.new.stop + _NEARBY_LINES
            ]
        )
        return set(_IDENTIFIER.findall("\n".join(lines)))

    @cached_property
    def is_all_watched(self) -> bool:
        """Return whether only a scenario that runs an affected function can show the change."""
        is_indented = not any(line[:1].strip() for line in self.lines)
        has_fields = any(
            _CLASS.match(lines[each.span.start])
            for patch, old, new in zip(self._patches, self._old, self._new, strict=True)
            for lines, affected in ((patch.old, old), (patch.new, new))
            for each in affected
        )
        return is_indented and not has_fields and all(place.function for place in self.places)

    def places_run(
        self, old: Iterable[StepResult], new: Iterable[StepResult]
    ) -> list[ChangedPlace]:
        """Return the places of which a line has run on either side, those of later steps first."""
        found = [
            place
            for before, after in zip(old, new, strict=True)
            for results, by_line in ((before, self._by_old_line), (after, self._by_new_line))
            for file, _, line in results.arcs
            if (place := by_line.get((file, line)))
        ]
        return list({id(place): place for place in reversed(found)}.values())

    def places_near(self, arcs: Collection[Arc]) -> list[ChangedPlace]:
        """Return all places, those that are nearest to some lines of the new code first."""

        def distance(place: ChangedPlace) -> float:
            lines = (line for file, _, line in arcs if file == place.file_number)
            return min((abs(line - place.line) for line in lines), default=float("inf"))

        return sorted(self.places, key=distance)


def _places(number: int, patch: Patch) -> Iterable[ChangedPlace]:
    known = definitions(patch.new)
    for hunk in patch.hunks:
        around = innermost(known, hunk.added.start) or innermost(known, hunk.added.start - 1)
        yield ChangedPlace(patch, number, hunk.removed, hunk.added, around.name if around else "")


def _affected(patch: Patch, *, is_old: bool) -> list[Definition]:
    """Return the definitions around changed lines, and those that use a changed value."""
    lines = patch.old if is_old else patch.new
    known = definitions(lines)
    affected: set[Definition] = set()
    outside = []
    fields = set()
    for hunk in patch.hunks:
        span = hunk.removed if is_old else hunk.added
        for index in [i for i in span if lines[i].strip()] or [max(span.start - 1, 0)]:
            if around := innermost(known, index):
                affected.add(around)
                if _CLASS.match(lines[around.span.start]):
                    fields.add(_field_at(lines[around.span.start + 1 : index + 1]))
            elif span:
                outside.append(index)
    constants = set(filter(None, importing_tests.names_at(lines, outside).values()))
    for index, line in enumerate(lines if constants or fields else ()):
        uses_constant = not constants.isdisjoint(_IDENTIFIER.findall(line))
        uses_field = not fields.isdisjoint(_MEMBER.findall(line))
        if (uses_constant or uses_field) and (user := innermost(known, index)):
            affected.add(user)
    return sorted(affected, key=lambda each: each.span.start)


def _field_at(body: Sequence[str]) -> str:
    """Name the field to which the last line of a class's body belongs, if it belongs to one."""
    fields = filter(None, map(_FIELD.match, reversed(body)))
    outermost = min(fields, key=lambda each: len(each[0]) - len(each[0].lstrip()), default=None)
    return outermost[1] if outermost else ""
