"""Holds the result of a question or a debate, from which every output format is rendered."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from shared.results.review import RULES, Opinion, Review, Usage
from shared.results.suite_report import SuiteReport
from shared.text import join_names
from shared.verification import Verification, verify

if TYPE_CHECKING:
    from codecouncil.packs.members import Member

NOT_TESTED = verify(SuiteReport(skipped="a debate runs none, but `codecouncil review` does"), ())


class PanelTranscript(Struct, frozen=True):
    """Everything that the members of one panel said, in order."""

    name: str
    opinions: tuple[Opinion, ...]


class CouncilResult(Struct, frozen=True, kw_only=True):
    """The council's answer. `--output json` and `--log` print these fields as they are."""

    verification: Verification | None = None
    """The test status. Only a debate of a change has one, so that it is not taken as tested."""
    outcome: str = "answered"
    """The outcome is `answered`, `vague`, `off-topic` or `incomplete`."""
    question: str
    target: str = ""
    sessions: tuple[PanelTranscript, ...]
    recommendation: str = ""
    moved: tuple[str, ...] = ()
    """The members who changed their position after reading the others' answers."""
    tally: dict[str, int] = {}
    abstentions: int = 0
    decision: str = ""
    """The option that won the vote. It is empty after a tie, or unless most members voted."""
    disclaimers: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    usage: Usage = Usage()


def collect_disclaimers(members: Iterable["Member"]) -> tuple[str, ...]:
    """Return the disclaimers of the members that imitate real people, each once."""
    return tuple(dict.fromkeys(member.disclaimer for member in members if member.disclaimer))


def collect_warnings(reviews: Sequence[Review]) -> tuple[str, ...]:
    """Return the reviews' notices, skipped files and failures, each once."""
    warnings = [
        line.text
        for review in reviews
        for line in review.facts
        if line.section == "warnings" or line.source != RULES
    ]
    skipped = [f"{path} ({reason})" for path, reason in reviews[0].skipped.items()]
    if skipped:
        warnings.append(f"Not shown to the council: {join_names(skipped)}.")
    warnings += [review.trouble.cause for review in reviews if review.trouble]
    return tuple(dict.fromkeys(warnings))
