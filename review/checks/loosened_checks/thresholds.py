"""Finds a coverage threshold that was lowered, or a limit of warnings that was raised."""

import re
from collections.abc import Iterator

from review.checks.loosened_checks.reporting import is_requested, report
from review.parsing.nodes import is_fixture
from review.subject import Patch, Subject
from shared.file_kinds import is_prose, is_source, is_test_code
from shared.findings import Finding
from shared.results.review import ReportLine

_NUMBER = r"""["']?[\s=:>]+["']?(\d+(?:\.\d+)?)"""
_THRESHOLD = re.compile(rf"(fail[-_]under(?:-\w+)?|minimum_coverage|max-warnings){_NUMBER}")
# These words are thresholds only close after a word about coverage.
_PLAIN_WORD = re.compile(rf"\b(lines|branches|functions|statements|minimum|target){_NUMBER}")
_ABOUT_COVERAGE = re.compile(r"(?i)coverage|threshold|jacoco|coveredratio|nyc|\bc8\b|codecov")
_LINES_ABOVE = 12
_SETTINGS_IN_CODE = re.compile(r"(\.config\.\w+|\.gradle(\.kts)?|\.sh|noxfile\.py|_helper\.rb)$")
_ASKED = r"threshold|fail.under|max.warnings|\b(lower|reduc|relax|drop|adjust)\w*\b.*\bcov"
_REMEDY = "Restore the limit and meet it, or tell the user why it had to change."


def check(subject: Subject) -> Iterator[Finding | ReportLine]:
    for patch in filter(_may_set_limits, subject.patches):
        for hunk in patch.hunks:
            old = [limit for index in hunk.removed for limit in _limits(patch, patch.old, index)]
            new = [limit for index in hunk.added for limit in _limits(patch, patch.new, index)]
            if [name for name, _, _ in old] != [name for name, _, _ in new]:
                continue
            for (name, before, _), (_, after, index) in zip(old, new, strict=True):
                is_maximum = name.startswith("max")
                if float(after) > float(before) if is_maximum else float(after) < float(before):
                    issue = f"The limit `{name}` was loosened from {before} to {after}."
                    is_finding = not is_requested(subject, _ASKED)
                    yield report(subject, patch, index, issue, _REMEDY, is_finding=is_finding)
                    break


def _may_set_limits(patch: Patch) -> bool:
    path = patch.path
    if patch.skipped or is_prose(path) or is_fixture(path):
        return False
    return bool(_SETTINGS_IN_CODE.search(path)) or not (is_source(path) or is_test_code(path))


def _limits(patch: Patch, lines: list[str], index: int) -> list[tuple[str, str, int]]:
    """Return the name, the value and the line of each limit on a line."""
    line = lines[index]
    found = _THRESHOLD.findall(line)
    if plain := _PLAIN_WORD.findall(line):
        around = [patch.path, *lines[max(index - _LINES_ABOVE, 0) : index + 1]]
        if not found and any(map(_ABOUT_COVERAGE.search, around)):
            found = plain
    return [(name, value, index) for name, value in found]
