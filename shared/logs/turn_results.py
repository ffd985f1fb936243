"""Builds the result of a turn, which the receipt, the agent's line and every screen show."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from shared.behaviour import BehaviourReport
from shared.findings import Finding, State, most_severe_first
from shared.logs.records import Change, Committed
from shared.logs.sessions import Session
from shared.logs.turns import TurnHistory
from shared.logs.view import View
from shared.results.suite_report import SuiteReport
from shared.text import pluralise
from shared.verification import Verification, verify

RUNNING = SuiteReport(
    reason="the tests are still running", remedy="The result will follow", running=True
)
_AGENT_STILL_WORKING = SuiteReport(
    reason="the agent has not stopped since its last edit",
    remedy="The tests run when it stops, or on `codecouncil review`",
    running=True,
)
_PAUSED = SuiteReport(reason="the council is paused", remedy="/pause resumes it")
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
    """One sentence that says what changed and what was found."""
    at: float
    as_of: float
    """The time of the stop or the commit. Files can change while their tests run."""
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
    behaviour: BehaviourReport | None = None

    @property
    def headline(self) -> str:
        return f"{self.verification.line}. {self.summary}"


def for_turn(view: View, session_id: str, turn: TurnHistory | None = None) -> TurnResult:
    """Return the result of one turn of a session, by default its latest."""
    session = view.session(session_id)
    turn = turn or session.current_turn
    touched = session.edits_by_file(turn)
    files = tuple(change.path for change in session.changes(turn))
    waiting = _waiting_files(view, touched)
    trees = {change.tree for change in touched.values()}
    own_findings, earlier_failures = _findings_of_turn(view, turn, trees)
    report = suite_report(session, turn)
    if view.paused and report.reason and not turn.current_tests:
        report = _PAUSED
    verification = verify(report, [*own_findings, *earlier_failures])
    behaviour = turn.current_behaviour
    return TurnResult(
        verification=verification,
        summary=_summary(verification, len(files), len(waiting), own_findings, behaviour),
        behaviour=behaviour,
        at=max([turn.tested_at, *(change.at for change in touched.values())]),
        as_of=min(session.stop.at if session.stop else math.inf, turn.tested_at),
        session=session_id,
        turn=turn.id,
        request=turn.request,
        receipt=turn.receipt.path if turn.receipt else "",
        files=files,
        waiting=waiting,
        findings=tuple(most_severe_first(own_findings)),
    )


def for_last_commit(view: View) -> TurnResult | None:
    """Return the result of the last tested commit that no agent made, if there is one."""
    record = view.last_commit
    if record is None or record.review.tests is None:
        return None
    review = record.review
    known = [finding for finding in review.findings if finding.id in view.reported]
    own_findings = [view.finding(finding.id) for finding in known]
    # A fix in the working tree closes a finding, but the commit that lacks it still fails.
    as_committed = [view.finding(finding.id, finding.state) for finding in known]
    earlier = _failures(view, record.at, math.inf)
    verification = verify(record.review.tests, [*as_committed, *earlier])
    files = (*review.read, *review.skipped)
    return TurnResult(
        verification=verification,
        summary=_summary(verification, len(files), 0, own_findings),
        at=record.at,
        as_of=record.committed_at or record.at,
        commit=record.commit,
        request=record.message,
        files=files,
        findings=tuple(most_severe_first(own_findings)),
    )


def for_waiting_commit(view: View, commit: Committed) -> TurnResult:
    """Return the result to show for a commit whose checks and tests have not ended."""
    report = replace(_PAUSED, running=True) if view.paused else RUNNING
    return TurnResult(
        verification=verify(report, ()),
        summary="",
        at=commit.at,
        as_of=commit.at,
        commit=commit.commit,
        request=commit.message,
    )


def latest(view: View) -> TurnResult | None:
    """Return the result of the last turn or commit that changed anything."""
    results = [for_last_commit(view)]
    results += [for_waiting_commit(view, commit) for commit in view.waiting_commits.values()]
    for name, session in view.sessions.items():
        if turn := session.last_changing_turn():
            results.append(for_turn(view, name, turn))
    return max(filter(None, results), key=lambda result: result.at, default=None)


def suite_report(session: Session, turn: TurnHistory) -> SuiteReport:
    """Return the turn's test report, or one that says why it has none."""
    report = turn.current_tests
    if report and not report.running:
        return report
    touched = session.edits_by_file(turn)
    if not touched:
        return SuiteReport(skipped="nothing changed")
    later_turns = [other for other in session.turns if other.started > turn.started]
    if any(other.tests for other in later_turns):
        return _TAKEN_OVER
    last_edit = max(change.at for change in touched.values())
    has_stopped = report is not None or (session.stop is not None and session.stop.at > last_edit)
    if not session.is_settled:
        return report or RUNNING
    if session.ended or (has_stopped and not session.subagents):
        return _NO_RESULT
    return _AGENT_STILL_WORKING


def _waiting_files(view: View, touched: dict[str, Change]) -> tuple[str, ...]:
    """Return a turn's files that have a queued edit from that turn or before it."""
    paths = {
        change.path
        for change in view.queue.values()
        if change.path in touched and change.at <= touched[change.path].at
    }
    return tuple(sorted(paths))


def _findings_of_turn(
    view: View, turn: TurnHistory, trees: set[str]
) -> tuple[list[Finding], list[Finding]]:
    """Return a turn's own findings, and the earlier ones in `trees` whose tests still failed."""
    superseded_at = _superseded_at(view, turn)
    own_findings = [
        _finding_as_of(view, finding_id, state, superseded_at)
        for finding_id, state in turn.findings.items()
    ]
    known_by = max(turn.started, turn.tested_at)
    earlier_failures = [
        finding
        for finding in _failures(view, known_by, superseded_at)
        if finding.id not in turn.findings and finding.tree in trees
    ]
    return own_findings, earlier_failures


def _superseded_at(view: View, turn: TurnHistory) -> float:
    """Return when the next turn that changed code began, in any session."""
    ended = max(turn.started, turn.tested_at)
    all_turns = (other for session in view.sessions.values() for other in session.turns)
    starts = (other.started for other in all_turns if other.touched and other.started > ended)
    return min(starts, default=math.inf)


def _finding_as_of(view: View, finding_id: str, state: State, until: float) -> Finding:
    """Return a finding as it stood at `until`. What a later turn fixed was broken in this one."""
    if state == "fixed" and view.fixed_at.get(finding_id, 0.0) > until:
        state = "open"
    return view.finding(finding_id, state)


def _failures(view: View, known_by: float, until: float) -> Iterator[Finding]:
    """Yield the findings whose tests had failed by `known_by`, and still failed at `until`.

    Code that git has put aside is not part of any result.
    """
    for finding_id, reported in view.reported.items():
        if reported.proof and view.opened[finding_id] <= known_by:
            finding = _finding_as_of(view, finding_id, reported.state, until)
            if finding.failing_tests and not view.is_put_aside(finding.file):
                yield finding


def _summary(
    verification: Verification,
    files: int,
    waiting: int,
    findings: list[Finding],
    behaviour: BehaviourReport | None = None,
) -> str:
    text = f"{pluralise(files, 'file')} changed"
    if waiting:
        text += f", {waiting:,} not reviewed"
    if behaviour and behaviour.changes:
        text += f"; {pluralise(len(behaviour.changes), 'behaviour change')}"
    shown = [finding for finding in findings if finding.state != "withheld"]
    if shown:
        states = Counter(map(_state_label, shown))
        tally = ", ".join(f"{number} {state}" for state, number in sorted(states.items()))
        return f"{text}; {pluralise(len(shown), 'finding')} ({tally})."
    # "No findings" is said only of work that was checked.
    if behaviour and behaviour.running:
        return f"{text}; old and new code are still being compared."
    if verification.status == "passed" and not waiting:
        return f"{text}; no findings."
    return f"{text}."


def _state_label(finding: Finding) -> str:
    if finding.is_disputed:
        return "PROVEN BUT REBUTTED"
    return "claim withdrawn" if finding.state == "withdrawn" else finding.state
