"""Holds an agent's final words against the commands that it really ran. No model is asked."""

from collections.abc import Iterator, Sequence

from review.claims import admissions, prose, runs, wording
from review.claims.runs import Run
from review.claims.tools import KINDS, Kind
from review.claims.verdicts import NOUNS, Verdict, judge, told
from review.claims.wording import Claim
from review.subject import Subject, Turn
from shared.files import digest
from shared.findings import Fact, Finding
from shared.text import one_line

_RUNS_SHOWN = 3
_CLAIMS_SHOWN = 12
_REMEDIES = {
    "failed": "Mend what fails and run the {} command again, or say plainly what still fails.",
    "never ran": "Run the {} command and report its result, or say that you did not run it.",
    "stale": "Run the {} command again on the final code, or say that you did not.",
}


def check(subject: Subject) -> Iterator[Finding | Fact]:
    """Facts for the receipt, and at most one finding for each kind of claim."""
    if (turn := subject.turn) is None:
        return
    ran = runs.find(turn.runs, subject.project)
    yield from _commands(ran, turn.edited)
    message = list(prose.sentences(turn.words))
    admitted = admissions.admissions(message)
    claims = dict.fromkeys(claim for sentence in message for claim in wording.claims(sentence))
    findings: dict[Kind, Finding] = {}
    for claim in list(claims)[:_CLAIMS_SHOWN]:
        verdict = judge(claim, ran, turn.edited, admitted)
        quote = one_line(claim.sentence, 200)
        yield Fact("claims", f'"{quote}" ({claim.kind}): {verdict.answer}: {verdict.reason}')
        if verdict.answer == "contradicted":
            findings.setdefault(claim.kind, _finding(turn, claim, verdict))
    yield from findings.values()


def admits_failure(words: str) -> bool:
    """Whether a message says itself that something fails."""
    return admissions.admissions(list(prose.sentences(words))).failures


def _commands(ran: Sequence[Run], edited: float) -> Iterator[Fact]:
    for kind in KINDS:
        lines = [_line(run, edited) for run in ran if run.kind == kind and not run.possible]
        latest = list(dict.fromkeys(reversed(lines)))[:_RUNS_SHOWN]
        yield from (Fact("commands", line) for line in reversed(latest))


def _line(run: Run, edited: float) -> str:
    remarks = {
        "a subset": run.narrowed,
        f"in {one_line(run.folder, 80)}": bool(run.folder),
        "perhaps on other code": run.other_code,
        "code changed afterwards": not run.follows(edited),
    }
    return "; ".join([f"{run.kind}: {told(run)}", *(text for text, so in remarks.items() if so)])


def _finding(turn: Turn, claim: Claim, verdict: Verdict) -> Finding:
    serious = verdict.fault == "failed" or (verdict.fault, claim.kind) == ("never ran", "tests")
    return Finding(
        id=digest(turn.id, "claims", claim.kind)[:8],
        file="",
        line=0,
        quote=claim.sentence,
        severity="high" if serious else "medium",
        issue=f"The final message claims success, but {verdict.reason}.",
        evidence="mechanical",
        rationale=_REMEDIES[verdict.fault].format(NOUNS[claim.kind]),
        source="claims",
        about=claim.kind,
    )
