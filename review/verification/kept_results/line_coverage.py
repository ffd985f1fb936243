"""Tells which of the changed lines the tests have run."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from review import languages
from review.languages.uses import UNMEASURED
from review.project_copy.project_copy import ProjectCopy
from review.subject import Patch, Subject
from review.toolchains.toolchain import CannotRunError
from review.verification.kept_results.mapped_suite import MappedSuite
from shared.file_kinds import is_source, is_test
from shared.results.suite_report import LineRange

ChangedLines = Mapping[str, Mapping[int, str]]
"""The key of each changed line by its index, for the files whose lines can be measured."""


def changed_sources(subject: Subject) -> list[Patch]:
    """Return the source files, other than tests, that have new or changed lines."""
    return [p for p in subject.patches if p.added and is_source(p.path) and not is_test(p.path)]


def keys_of_changed_lines(copy: ProjectCopy) -> ChangedLines:
    changed = {}
    for patch in changed_sources(copy.subject):
        ecosystem = languages.of_file(patch.path)
        if not (ecosystem and ecosystem.map_support):
            continue
        try:
            keys = ecosystem.map_support.line_keys(patch.path, copy.content(patch.path))
        except CannotRunError:
            continue
        if keys:
            changed[patch.path] = {index: keys[min(index, len(keys) - 1)] for index in patch.added}
    return changed


def measured_parts(changed: ChangedLines) -> set[str]:
    return {key.rpartition("#")[0] for keys in changed.values() for key in keys.values()}


def not_run(path: str, keys: Mapping[int, str], loaders: Sequence[MappedSuite]) -> list[int] | None:
    """Return the indexes of a file's changed lines that no test has run, or None if not known.

    `loaders` are the suites whose tests have loaded the file.
    """
    parts = measured_parts({path: keys})
    unseen = {UNMEASURED, path + UNMEASURED}
    wanted = {*keys.values(), *parts, *unseen, *(f"{part}#" for part in parts)}
    ran: set[str] = set()
    unmeasured: set[str] = set()
    for suite in loaders:
        if suite.support.by_test and path not in suite.map.outlines:
            return None  # It was run as a script, or only read.
        used = suite.map.used(wanted) | suite.used
        if not suite.support.by_test and f"{path}#" not in used:
            return None  # The runner has loaded it, and recorded nothing.
        if not unseen.isdisjoint(used):
            unmeasured |= parts
        ran |= used
        unmeasured.update(_unmeasured(parts, used), _unmeasured(parts, suite.map.shared))
    missed = sorted(index for index, key in keys.items() if key not in ran)
    if any(keys[index].rpartition("#")[0] in unmeasured for index in missed):
        return None
    return missed


def as_ranges(path: str, indexes: Sequence[int]) -> Iterator[LineRange]:
    for _, pairs in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0]):
        run = [index for _, index in pairs]
        yield LineRange(path, run[0] + 1, run[-1] + 1)


def _unmeasured(parts: Iterable[str], used: Collection[str]) -> list[str]:
    return [part for part in parts if part in used and f"{part}#" not in used]
