"""Defines the replies that seats send back, and what each kind does to the review."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from review.anchoring import ReportedFinding, severity
from shared.findings import Finding
from shared.redaction import redact
from shared.results.review import Lesson, Opinion
from shared.text import one_line

VERDICTS = ("approve", "revise", "reject")
"""The verdicts on a change, mildest first."""
_CONFIDENCE_WORDS = {"low": 0.3, "medium": 0.6, "high": 0.9}
_MAX_LESSONS = 3

Confidence = float | str | None


def clean_line(text: str | None, limit: int = 600) -> str:
    """Return a model's text as one redacted line of limited length."""
    return one_line(redact(text or ""), limit)


def confidence(written: Confidence) -> float | None:
    """Return a confidence from 0 to 1. Models write 0.8, 80, "80%", "8/10" and "high"."""
    text = str(written).strip().lower()
    match = re.match(r"(\d{1,3}(?:\.\d+)?)(?: *(?:/|out of) *([1-9]\d{0,2}))?", text)
    if not match:
        return _CONFIDENCE_WORDS.get(text)
    value = float(match[1])
    if match[2]:
        scale = int(match[2])
    elif value > 10 or "%" in text:
        scale = 100
    elif value > 1:
        scale = 10
    else:
        scale = 1
    return min(value / scale, 1.0)


class RoundReply(Struct, frozen=True, kw_only=True):
    """A model's decoded reply. Each kind overrides the methods that apply to it."""

    def summary_text(self) -> str:
        return ""

    def opinion(self) -> Opinion:
        return Opinion(reason=self.summary_text())

    def reports(self) -> Sequence[ReportedFinding]:
        """Return the findings that this reply reports, which are not yet anchored to lines."""
        return ()

    def apply_to(self, findings: list[Finding]) -> list[Finding]:
        """Apply this reply to the findings of earlier rounds."""
        return findings

    def ends_review(self) -> bool:
        """Tell whether the remaining rounds are skipped."""
        return False

    def resolved_ids(self) -> Sequence[str]:
        """Return the ids of the earlier findings that the model says this change fixes."""
        return ()

    def lessons(self) -> Sequence[Lesson]:
        """Return what the model wants later reviews to know."""
        return ()


class ReviewReply(RoundReply, frozen=True, kw_only=True):
    """A review of one page of a change."""

    summary: str | None = None
    findings: list[ReportedFinding]
    resolved: list[str] | None = None

    def summary_text(self) -> str:
        return clean_line(self.summary, 300)

    def reports(self) -> Sequence[ReportedFinding]:
        return self.findings

    def resolved_ids(self) -> Sequence[str]:
        return self.resolved or ()


class LessonReply(Struct, frozen=True):
    """Something that a model wants remembered, as it wrote it."""

    kind: str | None = None
    text: str | None = None
    file: str | None = None


class VotingReply(ReviewReply, frozen=True, kw_only=True):
    """A review with a vote. If the model casts none, the vote follows from its findings."""

    verdict: str | None = None
    confidence: Confidence = None
    reason: str | None = None
    remember: list[LessonReply | str] | None = None

    def opinion(self) -> Opinion:
        vote = (self.verdict or "").strip().lower()
        if vote not in VERDICTS:
            objects = any(severity(report.severity) != "low" for report in self.findings)
            vote = "revise" if objects else "approve"
        return Opinion(
            vote=vote,
            confidence=confidence(self.confidence),
            reason=clean_line(self.reason or self.summary),
        )

    def lessons(self) -> Sequence[Lesson]:
        lessons = []
        for item in (self.remember or [])[:_MAX_LESSONS]:
            reply = LessonReply(text=item) if isinstance(item, str) else item
            if text := clean_line(reply.text, 300):
                kind: Literal["decision", "pattern"]
                kind = "decision" if reply.kind == "decision" else "pattern"
                lessons.append(Lesson(kind, text, clean_line(reply.file)))
        return lessons


class Ruling(Struct, frozen=True):
    """The judge's decision on one finding."""

    id: str
    keep: bool = True
    severity: str | None = None
    reason: str | None = None


class JudgeReply(RoundReply, frozen=True, kw_only=True):
    """The judge's rulings. A finding that it does not name stands, as does any check's finding."""

    summary: str
    rulings: list[Ruling] | None = None

    def summary_text(self) -> str:
        return clean_line(self.summary)

    def apply_to(self, findings: list[Finding]) -> list[Finding]:
        rulings = {ruling.id.strip("[] "): ruling for ruling in self.rulings or ()}
        return [_apply_ruling(finding, rulings.get(finding.id)) for finding in findings]


def _apply_ruling(finding: Finding, ruling: Ruling | None) -> Finding:
    if ruling is None or finding.state != "open" or finding.kind != "review":
        return finding
    if not ruling.keep:
        reason = f"the judge set it aside: {clean_line(ruling.reason, 300)}".rstrip(": ")
        return replace(finding, state="withheld", withheld=reason)
    return replace(finding, severity=severity(ruling.severity or finding.severity))


class Group(Struct, frozen=True):
    """The ids of findings that share a cause or a fix."""

    title: str
    findings: list[str]


class GroupingReply(RoundReply, frozen=True, kw_only=True):
    """A reply that groups and orders the findings. It adds and removes none."""

    summary: str
    groups: list[Group] | None = None

    def summary_text(self) -> str:
        return clean_line(self.summary)

    def apply_to(self, findings: list[Finding]) -> list[Finding]:
        remaining = {finding.id: finding for finding in findings}
        grouped = []
        for group in self.groups or ():
            title = clean_line(group.title, 100)
            for name in group.findings:
                if finding := remaining.pop(name.strip("[] "), None):
                    grouped.append(replace(finding, group=title))
        # Groups from an earlier page stay ahead.
        grouped_earlier = [finding for finding in remaining.values() if finding.group]
        ungrouped = [finding for finding in remaining.values() if not finding.group]
        return [*grouped_earlier, *grouped, *ungrouped]
