"""Defines the replies that members and their chair send in a debate or a consultation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from review.anchoring import ReportedFinding
from review.panel.replies import Confidence, RoundReply, clean_line, confidence
from shared.redaction import redact
from shared.results.review import Opinion, PeerReply
from shared.text import printable, slug, truncate_middle

DEBATE_VERDICTS = ("pass", "comment", "escalate", "block")
"""The verdicts that a member can give in a debate, mildest first."""

# These are headings in `Opinion.lists`.
MOVED = "Changed its mind"
OPTIONS = "Options"
EXAMPLE = "Example"
NOTES = "Notes"

_MAX_CHARACTERS = 2000
_STANCES: dict[str, Literal["agree", "disagree", "adds"]] = {
    "agree": "agree",
    "disagree": "disagree",
    "add": "adds",
}
# Models fill a field that they should leave empty with "None." or "n/a".
_NOTHING = re.compile(r"(?i)\W*(none|nothing|n/?a|null)?\W*")
# Asked why they changed their mind, models also answer "No" or "I still think so".
_DID_NOT_MOVE = re.compile(
    r"(?i)\W*(no\b(?! longer)|not? (moved|change)|false|unchanged|i (have|did) ?n\W?o?t"
    r"|i (still|keep|stand|maintain|remain)|my \w+ (stands|remains|is unchanged))"
)

Points = list[str] | str | None


class ReplyToMember(Struct, frozen=True):
    """One member's response to another, as the model wrote it."""

    to: str
    stance: str
    text: str

    def __post_init__(self) -> None:
        if _stance(self) not in _STANCES:
            raise ValueError("a stance must be agree, disagree or adds")


def _stance(reply: ReplyToMember) -> str:
    return slug(reply.stance).removesuffix("s")


def _peer_replies(replies: Iterable[ReplyToMember] | None) -> tuple[PeerReply, ...]:
    return tuple(
        PeerReply(
            to=clean_line(reply.to, 100),
            stance=_STANCES[_stance(reply)],
            text=clean_line(reply.text, _MAX_CHARACTERS),
        )
        for reply in replies or ()
    )


def _clean_points(points: Points) -> tuple[str, ...]:
    if points is None:
        return ()
    if isinstance(points, str):
        points = [points]
    return tuple(
        clean_line(point, _MAX_CHARACTERS) for point in points if not _NOTHING.fullmatch(point)
    )


def _lists(points_by_heading: Mapping[str, Points]) -> dict[str, tuple[str, ...]]:
    """Clean the points under each heading, and drop the headings that are left with none."""
    cleaned = {heading: _clean_points(points) for heading, points in points_by_heading.items()}
    return {heading: points for heading, points in cleaned.items() if points}


def _require(field: str, text: str) -> None:
    if not text.strip():
        raise ValueError(f'"{field}" is empty')


class Speech(RoundReply, frozen=True, kw_only=True):
    """A member's turn in a debate."""

    verdict: str
    reason: str
    notes: Points = None
    replies: list[ReplyToMember] | None = None
    findings: list[ReportedFinding] | None = None

    def __post_init__(self) -> None:
        if self.verdict.strip().lower() not in DEBATE_VERDICTS:
            raise ValueError("the verdict must be pass, comment, block or escalate")
        _require("reason", self.reason)

    def opinion(self) -> Opinion:
        return Opinion(
            vote=self.verdict.strip().lower(),
            reason=clean_line(self.reason, _MAX_CHARACTERS),
            replies=_peer_replies(self.replies),
            lists=_lists({NOTES: self.notes}),
        )

    def reports(self) -> Sequence[ReportedFinding]:
        return self.findings or ()


class Moderation(RoundReply, frozen=True, kw_only=True):
    """The chair's account of a debate. By design it has no field for a recommendation."""

    disagreements: Points
    decide: Points = None
    undisputed: Points = None

    def opinion(self) -> Opinion:
        points = {"For you to decide": self.decide, "Undisputed": self.undisputed}
        disagreements = _clean_points(self.disagreements) or ("None.",)
        return Opinion(lists={"Disagreements": disagreements} | _lists(points))


class Triage(RoundReply, frozen=True, kw_only=True):
    """The chair's decision on whether a question is clear enough to put to the members."""

    kind: str
    reply: str | None = None
    missing: Points = None

    def __post_init__(self) -> None:
        if slug(self.kind) not in ("clear", "vague", "off-topic"):
            raise ValueError("the kind must be clear, vague or off-topic")

    def ends_review(self) -> bool:
        return slug(self.kind) != "clear"

    def opinion(self) -> Opinion:
        if not self.ends_review():
            return Opinion()
        points = _lists({"Please say": self.missing})
        return Opinion(vote=slug(self.kind), reason=clean_line(self.reply), lists=points)


class Position(RoundReply, frozen=True, kw_only=True):
    """A member's answer to a question, before or after it has read the others'."""

    answer: str
    confidence: Confidence = None
    replies: list[ReplyToMember] | None = None
    moved: str | bool | None = None
    """Why the member changed its mind, if it did."""

    def __post_init__(self) -> None:
        _require("answer", self.answer)

    def opinion(self) -> Opinion:
        if self.moved is True:
            moved = "Yes."
        elif self.moved and not _DID_NOT_MOVE.match(self.moved):
            moved = self.moved
        else:
            moved = None
        return Opinion(
            confidence=confidence(self.confidence),
            reason=clean_line(self.answer, _MAX_CHARACTERS),
            replies=_peer_replies(self.replies),
            lists=_lists({MOVED: moved}),
        )


class Synthesis(RoundReply, frozen=True, kw_only=True):
    """The chair's recommendation, drawn from the members' answers."""

    recommendation: str
    disputed: Points = None
    questions: Points = None
    example: str | None = None

    def __post_init__(self) -> None:
        _require("recommendation", self.recommendation)

    def summary_text(self) -> str:
        return clean_line(self.recommendation, _MAX_CHARACTERS)

    def opinion(self) -> Opinion:
        lists = _lists({"Still disputed": self.disputed, "Ask yourself": self.questions})
        example = redact(self.example or "").strip("\n")
        if code := printable(truncate_middle(example, 4000)):
            lists[EXAMPLE] = (code,)
        return Opinion(reason=self.summary_text(), lists=lists)


class Proposal(Synthesis, frozen=True, kw_only=True):
    """A synthesis with options for the members to vote on."""

    options: Annotated[list[str], Meta(min_length=2, max_length=9)]

    def opinion(self) -> Opinion:
        opinion = super().opinion()
        numbered = []
        for number, option in enumerate(self.options, 1):
            without_number = re.sub(r"^\s*\d[.)]\s+", "", option)
            numbered.append(f"{number}. {clean_line(without_number, 200)}")
        return replace(opinion, lists=opinion.lists | {OPTIONS: tuple(numbered)})


class Ballot(RoundReply, frozen=True, kw_only=True):
    """A member's vote for one of the options."""

    choice: int | str | None
    confidence: Confidence = None
    reason: str | None = None

    def opinion(self) -> Opinion:
        vote = "abstains" if self.choice is None else clean_line(str(self.choice), 210)
        return Opinion(
            vote=vote, confidence=confidence(self.confidence), reason=clean_line(self.reason)
        )
