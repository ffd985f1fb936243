"""Scores attempts against the labels. It calls no model, so a saved run can be scored again."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from evals.case import Case, Label
from shared.code.anchors import overlap, quoted_line_numbers
from shared.code.blocks import enclosing
from shared.findings import Finding
from shared.results.review import Usage

if TYPE_CHECKING:  # The reflector needs `rate`, and not the review engine that this would load.
    from evals.replay import Attempt

_NEAR_LINES = 2
_Z = 1.96
"""The z-score of a 95% interval."""


class Rate(Struct, frozen=True):
    """A proportion, `count` out of `of`, with its confidence interval."""

    count: int
    of: int
    low: float
    """The lower end of the 95% Wilson interval. `high` is its upper end."""
    high: float

    def __str__(self) -> str:
        if not self.of:
            return "-"
        return (
            f"{self.count / self.of:.0%} ({self.count}/{self.of}; {self.low:.0%}-{self.high:.0%})"
        )


def rate(outcomes: Iterable[object]) -> Rate:
    """Return the share of the outcomes that are true."""
    results = [bool(outcome) for outcome in outcomes]
    count = results.count(True)
    total = len(results)
    if not total:
        return Rate(0, 0, 0.0, 1.0)
    middle = count + _Z**2 / 2
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    low = (middle - margin) / (total + _Z**2)
    high = (middle + margin) / (total + _Z**2)
    return Rate(count, total, round(max(low, 0.0), 4), round(min(high, 1.0), 4))


class Score(Struct, frozen=True, kw_only=True):
    """Holds the measures of one series of attempts."""

    cases: int
    incomplete: int
    """The number of cases that got no full review. They count in no rate."""
    precision: Rate
    """The share of delivered findings that are at a bug."""
    recall: Rate
    """The share of bugs that have a delivered finding."""
    false_alarms: Rate
    """The share of clean cases that have a delivered finding."""
    proof_rate: Rate
    """The share of the model's true, delivered findings that are proven."""
    false_refuted: Rate
    """The share of the model's false findings that a proof kept from being delivered."""
    false_proven: Rate
    """The share of the model's false findings that are proven all the same."""
    true_refuted: Rate
    """The share of the model's true findings that a proof kept from being delivered."""
    usage: Usage
    seconds: float

    @property
    def false_findings(self) -> int:
        return self.precision.of - self.precision.count


def hits(case: Case, label: Label, finding: Finding) -> bool:
    """Tell whether a finding is at a label: in the labelled line's function, or within two lines.

    Only the place counts, and not the wording.
    """
    if finding.source in label.caught_by or finding.file in label.also:
        return True
    if finding.file != label.file:
        return False
    lines = case.after.get(label.file, "").split("\n")
    for line in case.lines_of(label):
        is_near = overlap(
            quoted_line_numbers(finding), range(line - _NEAR_LINES, line + _NEAR_LINES + 1)
        )
        if is_near or finding.line - 1 in enclosing(lines, line - 1):
            return True
    return False


def is_true(case: Case, finding: Finding) -> bool | None:
    """Tell whether a finding is at a bug. Return None where an excerpt's labels do not say."""
    if any(hits(case, bug, finding) for bug in case.bug):
        return True
    if case.excerpt and not any(hits(case, decoy, finding) for decoy in case.decoy):
        return None
    return False


def score(cases: Mapping[str, Case], attempts: Iterable[Attempt], *, proofs: bool = True) -> Score:
    """Score the attempts at these cases.

    Without `proofs`, score as if no script had run: what a proof removed counts as delivered.
    """
    relevant = [attempt for attempt in attempts if attempt.case in cases]
    complete = [(cases[attempt.case], attempt) for attempt in relevant if not attempt.trouble]

    def is_delivered(finding: Finding) -> bool:
        return finding.state == "open" or (not proofs and _is_removed_by_proof(finding))

    judged = list(_judge_findings(complete))
    delivered = [item for item in judged if is_delivered(item.finding)]
    falsely_flagged = {item.case for item in delivered if not item.is_true}
    provable = [item for item in judged if proofs and item.finding.kind == "review"]
    true_findings = [item.finding for item in provable if item.is_true]
    false_findings = [item.finding for item in provable if not item.is_true]
    bugs_found = []
    for case, attempt in complete:
        findings = [finding for finding in attempt.findings if is_delivered(finding)]
        for bug in case.bug:
            bugs_found.append(any(hits(case, bug, finding) for finding in findings))

    return Score(
        cases=len(relevant),
        incomplete=len(relevant) - len(complete),
        precision=rate(item.is_true for item in delivered),
        recall=rate(bugs_found),
        false_alarms=rate(case.name in falsely_flagged for case, _ in complete if not case.bug),
        proof_rate=rate(finding.certain for finding in true_findings if finding.state == "open"),
        false_refuted=rate(_is_removed_by_proof(finding) for finding in false_findings),
        false_proven=rate(finding.certain for finding in false_findings),
        true_refuted=rate(_is_removed_by_proof(finding) for finding in true_findings),
        usage=sum((attempt.usage for attempt in relevant), Usage()),
        seconds=sum(attempt.seconds for attempt in relevant),
    )


class _JudgedFinding(NamedTuple):
    case: str
    finding: Finding
    is_true: bool


def _judge_findings(attempts: Iterable[tuple[Case, Attempt]]) -> Iterator[_JudgedFinding]:
    """Yield the findings that are open or were removed by a proof, if the labels can judge them."""
    for case, attempt in attempts:
        for finding in attempt.findings:
            if finding.state == "open" or _is_removed_by_proof(finding):
                truth = is_true(case, finding)
                if truth is not None:
                    yield _JudgedFinding(case.name, finding, truth)


def _is_removed_by_proof(finding: Finding) -> bool:
    """Tell whether proving withheld a finding: it was refuted, or the user had asked for that."""
    return finding.state == "withheld" and finding.proof is not None
