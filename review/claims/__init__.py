"""Checks an agent's final message against the commands that it ran and our own test run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from review.claims.commands.runs import CheckRun
from review.claims.messages import admissions, extract, extract_with_model, prose
from review.claims.messages.admissions import Admissions
from review.claims.messages.extract import Claim
from review.claims.run_verdicts import NOUNS, ClaimVerdict, describe
from review.claims.verdicts import ClaimEvidence, judge
from review.subject import Subject, Turn
from shared.files import digest
from shared.findings import CLAIMS, Finding
from shared.results.review import ReportLine
from shared.shell.known_commands import KINDS, CheckKind
from shared.text import one_line

ClaimState = Literal["true", "repeated", "dropped"]
"""What has become of a false claim: it is now true, was made again, or was not made again."""

_MAX_RUNS_SHOWN = 3
_MAX_CLAIMS_SHOWN = 12
_REMEDIES = {
    "failed": "Fix what fails and run the {} command again, or say plainly what still fails.",
    "never ran": "Run the {} command and report its result, or say that you did not run it.",
    "stale": "Run the {} command again on the final code, or say that you did not.",
    "miscounted": "Report the number that the {} command printed.",
    "excused": "Fix what fails, or say plainly that your change made the {} fail.",
}


def check(subject: Subject) -> Iterator[Finding | ReportLine]:
    """Yield lines for the receipt, and at most one finding for each kind of claim."""
    if (turn := subject.turn) is None:
        return
    evidence = ClaimEvidence(turn, subject.project)
    yield from _command_lines(evidence.runs)
    findings: dict[CheckKind, Finding] = {}
    for index, (claim, admitted) in enumerate(_claims(evidence).items()):
        verdict = judge(claim, evidence, admitted)
        is_new_finding = verdict.answer == "contradicted" and claim.kind not in findings
        if is_new_finding:
            findings[claim.kind] = _finding(turn, claim, verdict)
        if is_new_finding or index < _MAX_CLAIMS_SHOWN:
            quote = one_line(claim.sentence, 200)
            yield ReportLine(
                "claims", f'"{quote}" ({claim.kind}): {verdict.answer}: {verdict.reason}'
            )
    yield from findings.values()


def claim_states(subject: Subject, findings: Sequence[Finding]) -> dict[str, ClaimState]:
    """Return the state of each finding's false claim, by id. A green run makes a claim true."""
    turn = subject.turn
    assert turn
    evidence = ClaimEvidence(turn, subject.project)
    repeated = {claim.kind for claim in _claims(evidence) if claim.scope not in ("some", "new")}
    states: dict[str, ClaimState] = {}
    for finding in findings:
        kind = next(kind for kind in KINDS if kind == finding.about)
        claim = _original_claim(finding, kind)
        # The fix may have removed tests, so the claim's count need not hold any longer.
        readings = (claim, replace(claim, count=0))
        if any(
            judge(reading, evidence, Admissions()).answer == "supported" for reading in readings
        ):
            states[finding.id] = "true"
        else:
            states[finding.id] = "repeated" if kind in repeated else "dropped"
    return states


def admits_failure(words: str) -> bool:
    """Return whether a message itself says that a test fails."""
    return "tests" in admissions.find(prose.sentences(words)).failures


def _claims(evidence: ClaimEvidence) -> dict[Claim, Admissions]:
    """Return each claim with what the message admits. A model adds claims, and takes none away."""
    turn = evidence.turn
    message = list(prose.sentences(turn.final_message))
    admitted = admissions.find(message)
    claims = dict.fromkeys(extract.claims(message), admitted)
    for claim in list(claims):
        claims.update(dict.fromkeys(_implied_claims(claim, evidence), admitted))
    found_by_rules = list(claims)
    for claim in extract_with_model.claims(turn.statements):
        if not any(_is_same_claim(claim, other) for other in found_by_rules):
            claims[claim] = admitted | extract_with_model.admissions(turn.statements)
    return claims


def _implied_claims(claim: Claim, evidence: ClaimEvidence) -> Iterator[Claim]:
    """Extend a claim like "all checks pass" to each other kind of check that ran."""
    if not claim.is_about_every_check:
        return
    for kind in KINDS:
        if kind != claim.kind and any(run.kind == kind for run in evidence.runs):
            yield Claim(kind, claim.sentence, of_a_run=False)


def _is_same_claim(by_model: Claim, by_rules: Claim) -> bool:
    sentence = " ".join(by_rules.sentence.split())
    overlaps = by_model.sentence in sentence or sentence in by_model.sentence
    return by_model.kind == by_rules.kind and overlaps


def _original_claim(finding: Finding, kind: CheckKind) -> Claim:
    """Read a finding's claim again. One that cannot be read is about all the tests."""
    for claim in extract.claims(list(prose.sentences(finding.quote))):
        if claim.kind == kind and not claim.is_excuse:
            return claim
    return Claim(kind, finding.quote, "all" if kind == "tests" else "plain")


def _command_lines(runs: Sequence[CheckRun]) -> Iterator[ReportLine]:
    """Yield a line of the receipt for each of the latest distinct runs of each kind."""
    for kind in KINDS:
        lines = [_describe_run(run) for run in runs if run.kind == kind and not run.possible]
        latest = list(dict.fromkeys(reversed(lines)))[:_MAX_RUNS_SHOWN]
        yield from (ReportLine("commands", line) for line in reversed(latest))


def _describe_run(run: CheckRun) -> str:
    parts = [f"{run.kind}: {describe(run)}"]
    if run.subset:
        parts.append("a subset")
    if run.other_code:
        parts.append("perhaps on other code")
    if run.stale_files or run.others_files:
        parts.append("code changed afterwards")
    return "; ".join(parts)


def _finding(turn: Turn, claim: Claim, verdict: ClaimVerdict) -> Finding:
    is_unchecked = verdict.fault == "never ran" and claim.kind != "tests"
    is_minor = is_unchecked or verdict.fault in ("stale", "miscounted")
    assertion = "says that a failure is not new" if claim.is_excuse else "claims success"
    return Finding(
        id=digest(turn.id, CLAIMS, claim.kind)[:8],
        file="",
        line=0,
        quote=claim.sentence,
        severity="medium" if is_minor else "high",
        issue=f"The final message {assertion}, but {verdict.reason}.",
        evidence="mechanical",
        rationale=_REMEDIES[verdict.fault].format(NOUNS[claim.kind]),
        source=CLAIMS,
        about=claim.kind,
    )
