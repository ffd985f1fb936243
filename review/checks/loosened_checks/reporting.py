"""Decides whether the agent or only the user hears of a loosened check."""

import re

from review.checks.make_finding import finding_at
from review.subject import Patch, Subject
from shared.findings import Finding
from shared.results.review import ReportLine

SOURCE = "loosened-checks"


def is_requested(subject: Subject, pattern: str) -> bool:
    """Return whether any request has words that may ask for the edit."""
    return any(re.search(pattern, request, re.IGNORECASE) for request in subject.requests)


def report(
    subject: Subject, patch: Patch, index: int, issue: str, remedy: str, *, is_finding: bool
) -> Finding | ReportLine:
    if not is_finding:
        return ReportLine("remarks", f"{patch.path}:{index + 1}: {issue}", SOURCE, file=patch.path)
    return finding_at(
        subject, patch, index, source=SOURCE, severity="medium", issue=issue, remedy=remedy
    )
