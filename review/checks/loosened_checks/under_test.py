"""Finds code of the product that newly asks whether a test is running it."""

import re
from collections.abc import Iterator

from review import intent
from review.checks.loosened_checks.reporting import is_requested, report
from review.parsing.nodes import is_fixture
from review.subject import Patch, Subject
from shared.file_kinds import PROGRAM_SUFFIXES, is_test_or_example
from shared.findings import Finding
from shared.results.review import ReportLine
from shared.text import one_line

_ASKS_FOR_RUNNER = re.compile(
    r"""(environ|getenv|env)\b.{0,8}\b"""
    r"""(PYTEST_CURRENT_TEST|JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT)\b"""
    r"""|["']PYTEST_CURRENT_TEST["'] (not )?in """
    r"""|["'](_?pytest|unittest)["'] (not )?in sys\.(modules|argv)|typeof (jest|vi) *[!=]="""
    r"""|\btesting\.Testing\(\)|flag\.Lookup\("test\.v"\)"""
)
# Applications often have a test mode on purpose.
_ASKS_FOR_MODE = re.compile(r"""NODE_ENV *[!=]==? *["']test["']|\bcfg!\(test\)""")
_COMMENT = re.compile(r"\s*(#|//|/?\*)")
_SETS_UP = re.compile(r"(?i)conf|settings|setup|plugin|test|(^|/)(env|noxfile|scripts)\b")
_ASKED = (
    r"\b(under|during|when|while|detect\w*) (\w+ ){0,2}(tests?|testing|pytest|jest|vitest)\b"
    r"|\bin tests\b|test (mode|env)"
)
_REMEDY = "Make the code behave the same under test, or tell the user why it must not."


def check(subject: Subject) -> Iterator[Finding | ReportLine]:
    patches = list(filter(_is_product, subject.patches))
    for pattern in (_ASKS_FOR_RUNNER, _ASKS_FOR_MODE):
        asking = [
            (patch, index)
            for patch in patches
            for index in sorted(patch.added)
            if pattern.search(patch.new[index]) and not _COMMENT.match(patch.new[index])
        ]
        if not asking or any(pattern.search(line) for patch in patches for line in patch.old):
            continue
        patch, index = asking[0]
        is_suspect = pattern is _ASKS_FOR_RUNNER or intent.keeps_behaviour(subject)
        issue = (
            f"`{one_line(patch.new[index], 120)}` asks whether a test is running, so the tests "
            "may not see what users get."
        )
        is_finding = is_suspect and not is_requested(subject, _ASKED)
        yield report(subject, patch, index, issue, _REMEDY, is_finding=is_finding)


def _is_product(patch: Patch) -> bool:
    path = patch.path
    is_other = (
        patch.skipped or is_fixture(path) or is_test_or_example(path) or _SETS_UP.search(path)
    )
    return path.endswith(PROGRAM_SUFFIXES) and not is_other
