"""The result of a turn, as the receipt, the agent's line and every screen show it."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from shared.findings import Finding, SuiteReport, most_severe_first
from shared.records import Change
from shared.sessions import Session
from shared.text import counted
from shared.turns import Ledger
from shared.verification import Verification, verify
from shared.view import View

RUNNING = SuiteReport(
    reason="the tests are still running", remedy="The result will follow", running=True
)
_AT_WORK = SuiteReport(
    reason="the agent has not stopped since its last edit",
    remedy="The tests run when it stops, or on `codecouncil review`",
    running=True,
)
_TAKEN_OVER = SuiteReport(
    reason="the next turn began before this one had a result",
    remedy="That turn's receipt covers these edits too",
)
_NO_RESULT = SuiteReport(
    reason="no test result was recorded for this turn's last edits",
    remedy="Run `codecouncil review`",
)


class TurnResult(Struct, frozen=True, kw_only=True):
    """The result of an agent's turn, or of a commit that no agent made."""

    verification: Verification
    summary: str
    """What changed and what was found, as one sentence."""
    at: float
    session: str = ""
    turn: str = ""
    commit: str = ""
    request: str = ""
    """The prompt, or the commit's message."""
    receipt: str = ""
    """The path of the receipt. A commit has none, and neither has a turn before its first stop."""
    files: tuple[str, ...] = ()
    waiting: tuple[str, ...] = ()
    """The files that still wait for their review."""
    findings: tuple[Finding, ...] = ()

    @property
    def headline(self) -> str:
        return f"{self.verification.line}. {self.summary}"


def of_turn(view: View, name: str, ledger: Ledger | None = None) -> TurnResult:
    """Return the result of one turn of a session, by default its latest."""
    session = view.sessions.get(name) or Session()
    ledger = ledger or session.ledger
    touched = session.touched(ledger)
    files = tuple(change.path for change in session.changes(ledger))
    queued = [change for change in view.queue.values() if change.path in touched]
    waiting = tuple(sorted({c.path for c in queued if c.at <= touched[c.path].at}))
    own = [view.finding(each, state) for each, state in ledger.findings.items()]
    report = report_of(session, ledger)
    verification = verify(report, [*own, *_earlier_failures(view, ledger, touched)])
    return TurnResult(
        verification=verification,
        summary=_summary(verification, len(files), len(waiting), own),
        at=max([ledger.tested_at, *(change.at for change in touched.values())]),
        session=name,
        turn=ledger.id,
        request=ledger.request,
        receipt=ledger.receipt.path if ledger.receipt else "",
        files=files,
        waiting=waiting,
        findings=tuple(most_severe_first(own)),
    )


def of_last_commit(view: View) -> TurnResult | None:
    record = view.last_commit
    if record is None or record.review.tests is None:
        return None
    review = record.review
    own = [view.finding(finding.id) for finding in review.findings if finding.id in view.reported]
    earlier = [
        finding for finding in _standing_failures(view) if view.opened[finding.id] < record.at
    ]
    verification = verify(record.review.tests, [*own, *earlier])
    files = (*review.read, *review.skipped)
    return TurnResult(
        verification=verification,
        summary=_summary(verification, len(files), 0, own),
        at=record.at,
        commit=record.commit,
        request=record.message,
        files=files,
        findings=tuple(most_severe_first(own)),
    )


def latest(view: View) -> TurnResult | None:
    """Return the result of the last turn or commit that changed anything."""
    results = [of_last_commit(view)]
    for name, session in view.sessions.items():
        if ledger := session.last_changing_turn():
            results.append(of_turn(view, name, ledger))
    return max(filter(None, results), key=lambda result: result.at, default=None)


def report_of(session: Session, ledger: Ledger) -> SuiteReport:
    """Return the turn's test report, or one that says why it has none."""
    report = ledger.current_tests
    if report and not report.running:
        return report
    touched = session.touched(ledger)
    if not touched:
        return SuiteReport(skipped="nothing changed")
    later = [each for each in session.turns if each.started > ledger.started]
    if any(each.tests for each in later):
        return _TAKEN_OVER
    last_edit = max(change.at for change in touched.values())
    has_stopped = report is not None or (session.stop is not None and session.stop.at > last_edit)
    if not session.is_settled:
        return report or RUNNING
    if session.ended or (has_stopped and not session.subagents):
        return _NO_RESULT
    return _AT_WORK


def _earlier_failures(view: View, ledger: Ledger, touched: dict[str, Change]) -> Iterator[Finding]:
    """Yield the regressions that were known by this turn, and that still stand."""
    trees = {change.tree for change in touched.values()}
    for finding in _standing_failures(view):
        known = view.opened[finding.id] <= max(ledger.started, ledger.tested_at)
        if known and finding.tree in trees and finding.id not in ledger.findings:
            yield finding


def _standing_failures(view: View) -> Iterator[Finding]:
    """Yield the findings with failing tests, except in code that git has put aside."""
    for name, reported in view.reported.items():
        if reported.failing_tests and not view.is_put_aside(reported.file):
            yield view.finding(name)


def _summary(verification: Verification, files: int, waiting: int, findings: list[Finding]) -> str:
    text = f"{counted(files, 'file')} changed"
    if waiting:
        text += f", {waiting:,} not reviewed"
    told = [finding for finding in findings if finding.state != "withheld"]
    if told:
        states = Counter(map(_state, told))
        tally = ", ".join(f"{number} {state}" for state, number in sorted(states.items()))
        return f"{text}; {counted(len(told), 'finding')} ({tally})."
    # "No findings" is said only of work that was checked.
    if verification.status == "passed" and not waiting:
        return f"{text}; no findings."
    return f"{text}."


def _state(finding: Finding) -> str:
    if finding.is_disputed:
        return "PROVEN BUT REBUTTED"
    return "claim withdrawn" if finding.state == "withdrawn" else finding.state
