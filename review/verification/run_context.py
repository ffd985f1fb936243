"""Defines a verifier, which runs code for a review, and what every verifier is given."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

from review.anchoring import Reports
from review.project_copy.project_copy import ProjectCopy
from review.subject import Subject
from shared.behaviour import BehaviourReport
from shared.findings import Finding
from shared.llm.gateway import Gateway, TokenBudget
from shared.results.review import ReportLine
from shared.results.suite_report import SuiteReport


@dataclass(frozen=True)
class RunContext:
    copy: ProjectCopy
    seconds: float
    """The time for the tests, and for each run that examines a failure. A script has its own."""
    gateway: Gateway | None = None
    budget: TokenBudget = field(default_factory=TokenBudget)
    reports_early: bool = False
    """Whether the caller passes on a finding before the verifier has ended."""
    setting: str = "test_seconds"
    """The name of the setting that `seconds` comes from."""
    behaviour_seconds: float = 0.0
    """The time in which to look for differences between the old and the new code."""
    reports: Reports = field(default_factory=dict)
    """What the reviewers wrote, which may include a script for a finding."""
    started: float = field(default_factory=time.monotonic)

    @property
    def subject(self) -> Subject:
        return self.copy.subject

    @property
    def changed(self) -> set[str]:
        return {patch.path for patch in self.subject.patches}

    @property
    def deadline(self) -> float:
        """Return the time on the monotonic clock by which the tests have to end."""
        return self.started + self.seconds


Verifier = Callable[
    [RunContext, Sequence[Finding]],
    AsyncIterator[Finding | ReportLine | SuiteReport | BehaviourReport],
]
"""Runs code, and yields what it learns. It may be cancelled at any point.

A finding that it yields replaces the one with the same id.
"""
