"""Defines the result of one run of the review engine."""

from typing import Literal

from msgspec import Struct

from shared.behaviour import BehaviourReport
from shared.findings import Finding
from shared.results.suite_report import SuiteReport
from shared.text import pluralise

ReviewOutcome = Literal["clean", "findings", "incomplete"]

# `ReportLine.source` has these values for a credential that was marked as a dummy, and for a test
# that now expects something else.
ALLOWED_CREDENTIAL = "allowed-credential"
CHANGED_TEST = "changed-test"
RULES = "rules"
"""The source of the report lines that say which rules and shared facts a review was given."""


class ReportLine(Struct, frozen=True):
    """A line of a receipt. Warnings are shown in the console too."""

    section: Literal["claims", "commands", "tests", "remarks", "warnings"]
    text: str
    source: str = ""
    """The check or the analyser that the line comes from."""
    failed: bool = False
    """Whether the source failed to finish, which leaves its subject unchecked."""
    file: str = ""


class Usage(Struct, frozen=True):
    """The tokens and money that model calls have used."""

    tokens: int = 0
    cost: float = 0.0
    """The cost in US dollars. It is zero for a model without a known price."""

    def __str__(self) -> str:
        tokens = pluralise(self.tokens, "token")
        if self.cost >= 0.0001:
            return f"{tokens}, ${self.cost:.4f}"
        return tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.tokens + other.tokens, self.cost + other.cost)


class ReviewFailure(Struct, frozen=True):
    """The reason why a review is incomplete."""

    cause: str
    """The cause and its remedy, in one sentence. The same fault always gives the same words."""
    content: bool = False
    """Whether the fault may lie in the reviewed files and not with the provider."""
    retry_after: float = 0.0
    paid: bool = False
    """Whether the model worked on the request, so that each further attempt costs tokens too."""
    exhausted: bool = False
    """Whether the reply used up its whole allowance, as it would again for the same request."""


class PeerReply(Struct, frozen=True):
    """A reply from one seat to another."""

    to: str
    stance: Literal["agree", "disagree", "adds"]
    text: str


class Opinion(Struct, frozen=True, kw_only=True):
    """The position that one seat took in one round."""

    round: str = ""
    seat: str = ""
    model: str = ""
    vote: str = ""
    confidence: float | None = None
    """The confidence that the seat itself states, from 0 to 1."""
    reason: str = ""
    replies: tuple[PeerReply, ...] = ()
    lists: dict[str, tuple[str, ...]] = {}
    """Further points, under their headings."""

    @property
    def confidence_text(self) -> str:
        return "" if self.confidence is None else f"{self.confidence:.0%}"


class Lesson(Struct, frozen=True):
    """A fact about the project that later reviews should know."""

    kind: Literal["decision", "pattern"]
    text: str
    file: str = ""


class Review(Struct, frozen=True, kw_only=True):
    """The result of one run of the review engine."""

    outcome: ReviewOutcome
    model: str = ""
    """The model that reviewed. It is empty when only the checks ran."""
    summary: str = ""
    findings: tuple[Finding, ...] = ()
    resolved: tuple[str, ...] = ()
    """The ids of earlier findings that this change fixes, according to the model."""
    read: tuple[str, ...] = ()
    skipped: dict[str, str] = {}
    """The reason for each skipped file. A file that is neither read nor skipped needs a review."""
    facts: tuple[ReportLine, ...] = ()
    trouble: ReviewFailure | None = None
    usage: Usage = Usage()
    prompts: tuple[str, ...] = ()
    """The names under which the gateway saved the exact prompts."""
    verdict: str = ""
    """The verdict. It is empty if the mode has no decision rule, or too little was read."""
    opinions: tuple[Opinion, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    tests: SuiteReport | None = None
    """The report of the project's tests, or None if the mode runs no tests."""
    behaviour: BehaviourReport | None = None
    """The comparison of old and new code, or None if there was nothing to compare."""
