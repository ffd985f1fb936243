"""Folds the logs into the present state. Every daemon and every screen works from this view.

Daemons act on what the view says is still to do, never on a record as it passes, so a replay after
a crash adds nothing twice.
"""

from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from shared.errors import CouncilError
from shared.findings import Finding, State
from shared.logs import attention_lists, compaction
from shared.logs.records import (
    AgentSignal,
    Asked,
    Change,
    Closed,
    CommitReviewed,
    Committed,
    Configured,
    Delivered,
    Dismissed,
    Grade,
    Graded,
    Paused,
    Ran,
    Rebutted,
    Receipted,
    Record,
    ReflectorRecord,
    Reviewed,
    Said,
    Settled,
    StopMarker,
    Tracked,
)
from shared.logs.sessions import Session
from shared.results.review import ALLOWED_CREDENTIAL, CHANGED_TEST, ReportLine, Review, Usage

_KEPT_SESSIONS = 64


class View(Struct):
    """The present state of a repository's sessions, queue and findings.

    Checkpoints and the summary store it, so a field cannot be renamed without a migration.
    """

    sessions: dict[str, Session] = {}
    queue: dict[str, Change] = {}
    """The edits that no review has completed, by id and oldest first."""
    latest: dict[str, Change] = {}
    """The last change of each file that is queued or has a finding."""
    stops: dict[str, StopMarker] = {}
    """The stops that the critic has yet to settle."""
    reported: dict[str, Finding] = {}
    """The findings as the critic last wrote them. `finding` adds dismissals and rebuttals."""
    opened: dict[str, float] = {}
    """The time at which each finding was reported or last came back."""
    fixed_at: dict[str, float] = {}
    recent_changes: list[Change] = []
    """The latest changes by anyone, oldest first."""
    waiting_commits: dict[str, Committed] = {}
    """The commits that no agent made, and that wait for their checks and tests."""
    tested_at: float = 0.0
    """The time at which the tests of a turn last ran to a result."""
    last_commit: CommitReviewed | None = None
    changed_tests: dict[str, tuple[ReportLine, ...]] = {}
    """The tests that each turn changed to expect something else."""
    allowed_credentials: dict[str, tuple[ReportLine, ...]] = {}
    """The credentials that each turn marked as dummies."""
    unread: dict[str, str] = {}
    """The changed source files that could not be read, with the reason."""
    sent: dict[str, list[Delivered]] = {}
    """The deliveries of each occurrence of a finding."""
    grades: dict[str, Grade] = {}
    """The grade of each occurrence of a finding."""
    rebuttals: dict[str, Rebutted] = {}
    dismissed: set[str] = set()
    paused: bool = False
    configured: Configured | None = None
    trouble: str = ""
    """The reason why the latest review was incomplete."""
    troubled_at: float = 0.0
    reviews: int = 0
    edits: int = 0
    """The number of times that anyone has changed code."""
    spent: dict[str, Usage] = {}
    """The usage of each local date."""
    forgotten: int = 0
    """The number of old findings that were dropped from the view, and are only in the logs."""

    def finding(self, finding_id: str, logged: State | None = None) -> Finding:
        """Return a finding as it stands now, or as it stood when it had the `logged` state."""
        finding = self.reported[finding_id]
        state = logged or finding.state
        if finding_id in self.dismissed:
            state = "dismissed"
        elif state == "open" and finding.withdrawn:
            state = "withdrawn"
        elif state == "open" and finding_id in self.rebuttals:
            state = "rebutted"
        return finding if state == finding.state else replace(finding, state=state)

    def findings(self) -> list[Finding]:
        return [self.finding(finding_id) for finding_id in self.reported]

    def lookup(self, typed: str) -> Finding:
        """Return the finding whose id, or the start of whose id, a user typed."""
        prefix = typed.strip().strip("[]").lower()
        matches = [
            finding_id for finding_id in self.reported if prefix and finding_id.startswith(prefix)
        ]
        if not matches:
            raise CouncilError(f"No finding has the id {typed}: `findings` lists them.")
        if len(matches) > 1:
            raise CouncilError(f"{typed} matches {len(matches)} findings: type more of the id.")
        return self.finding(matches[0])

    def unreviewed_count(self) -> int:
        """Return the number of files that wait for a review."""
        return len({change.path for change in self.queue.values()})

    def files_blocking_stop(self, session: str) -> set[str]:
        """Return the queued files whose review may yet lead to a delivery to this session.

        These are the files that it edited, and those with a finding that it is still to receive.
        """
        with_findings = {
            finding.file
            for finding in self.reported.values()
            if finding.author and finding.author.session == session and self._is_due(finding)
        }
        return {
            change.path
            for change in self.queue.values()
            if change.path in with_findings or (change.author and change.author.session == session)
        }

    def _is_due(self, finding: Finding) -> bool:
        """Return whether a finding may still be delivered. A certain one gets a reminder too."""
        most_deliveries = min(2 if finding.certain else 1, finding.most_deliveries)
        deliveries = self.sent.get(finding.occurrence, ())
        return finding.state == "open" and len(deliveries) < most_deliveries

    def is_put_aside(self, path: str) -> bool:
        """Return whether git has replaced the file since its last edit, as a stash does."""
        change = self.latest.get(path)
        return change is not None and change.kind == "move" and change.author is None

    def was_reverted(self, path: str) -> bool:
        return path in self.latest and self.latest[path].kind == "revert"

    def spent_on(self, at: float) -> Usage:
        """Return the usage of the local day that contains this time."""
        return self.spent.get(date.fromtimestamp(at).isoformat(), Usage())

    def session(self, name: str) -> Session:
        """Return the session with this id, or an empty one that the view does not keep."""
        return self.sessions.get(name) or Session()

    def compact(self) -> None:
        """Keep the view small. Call this only once the view has caught up with every log."""
        compaction.compact(self)

    def apply(self, record: Record) -> None:
        """Fold one record into the view."""
        if isinstance(record, ReflectorRecord):
            self._add_usage(record.usage, record.at)
        match record:
            case AgentSignal():
                self._ensure_session(record.author.session).apply_signal(record)
            case Dismissed():
                self.dismissed.add(record.finding)
            case Paused():
                self.paused = record.paused
            case Change():
                self._apply_change(record)
            case Asked() | Said() | Ran() | Committed() if record.author:
                self._ensure_session(record.author.session).apply_observation(record)
            case Committed():
                self.waiting_commits[record.id] = record
            case CommitReviewed():
                self._apply_commit_review(record)
            case StopMarker():
                self.stops[record.id] = record
            case Configured():
                self.configured = record
                self.trouble = ""
            case Reviewed():
                self._apply_review(record)
            case Tracked():
                self._add_finding(record.finding, record.turn, record.at)
            case Closed():
                self._apply_turn_review(record)
            case Receipted():
                session = self._ensure_session(record.author.session)
                session.find_turn(record.turn, record.at).receipt = record
            case Settled():
                self.stops.pop(record.id, None)
                self._ensure_session(record.author.session).apply_settled(record)
            case Delivered():
                self._ensure_session(record.to.session).apply_delivery(record)
                for occurrence in record.occurrences:
                    self.sent.setdefault(occurrence, []).append(record)
            case Rebutted():
                self.rebuttals[record.finding] = record
            case Graded():
                self.grades[record.occurrence] = record.grade

    def _ensure_session(self, name: str) -> Session:
        """Return the session with this id. A new one may evict the least recently seen."""
        if name not in self.sessions:
            if len(self.sessions) >= _KEPT_SESSIONS:
                del self.sessions[min(self.sessions, key=lambda old: self.sessions[old].seen)]
            self.sessions[name] = Session()
        return self.sessions[name]

    def _apply_change(self, change: Change) -> None:
        self.latest[change.path] = change
        self.recent_changes.append(change)
        if change.renamed_from:
            self.latest[change.renamed_from] = change
        is_applied = change.kind == "move" and change.author is not None
        if is_applied or change.kind == "revert" or (change.kind == "edit" and change.written):
            self.edits += 1
        if change.kind == "edit":
            self.queue[change.id] = change
        if change.author:
            self._ensure_session(change.author.session).apply_observation(change)

    def _apply_review(self, record: Reviewed) -> None:
        review = record.review
        self._add_findings_and_usage(review, record.turn, record.at)
        if record.author:
            session = self._ensure_session(record.author.session)
            session.find_turn(record.turn, record.at).add_edit_review(review, record.at)
        self._dequeue(record)
        self._update_trouble(review, record.at)

    def _dequeue(self, record: Reviewed) -> None:
        flagged = {finding.file for finding in self.reported.values()}
        for change_id in record.changes:
            change = self.queue.pop(change_id, None)
            if change is None:
                continue
            attention_lists.update_unread(self.unread, change, record.review)
            if change.path not in flagged and self.latest.get(change.path) == change:
                del self.latest[change.path]

    def _update_trouble(self, review: Review, at: float) -> None:
        """Remember why a review failed, until one reads a file or no stalled edit is left."""
        if review.trouble:
            self.trouble = review.trouble.cause
            self.troubled_at = at
        else:
            self.reviews += 1
            stalled = (change.at <= self.troubled_at for change in self.queue.values())
            if self.trouble and (review.read or not any(stalled)):
                self.trouble = ""

    def _apply_turn_review(self, record: Closed) -> None:
        self._add_findings_and_usage(record.review, record.turn, record.at)
        session = self._ensure_session(record.author.session)
        if record.part in ("commit", "checks", "tests"):
            session.checked = max(session.checked, record.edits)
        if record.part in ("checks", "tests"):
            attention_lists.update_turn_lines(self.changed_tests, CHANGED_TEST, record)
            attention_lists.update_turn_lines(self.allowed_credentials, ALLOWED_CREDENTIAL, record)
        tests = record.review.tests
        if record.part == "tests" and tests and not (tests.reason or tests.skipped):
            self.tested_at = record.at
        session.find_turn(record.turn, record.at).add_turn_review(record)

    def _apply_commit_review(self, record: CommitReviewed) -> None:
        self.waiting_commits.pop(record.id, None)
        self._add_findings_and_usage(record.review, None, record.at)
        if record.review.tests:
            self.last_commit = record

    def _add_findings_and_usage(self, review: Review, turn: str | None, at: float) -> None:
        for finding in review.findings:
            self._add_finding(finding, turn, at)
        self._add_usage(review.usage, at)

    def _add_usage(self, usage: Usage, at: float) -> None:
        self.spent[date.fromtimestamp(at).isoformat()] = self.spent_on(at) + usage

    def _add_finding(self, finding: Finding, turn: str | None, at: float) -> None:
        previous = self.reported.get(finding.id)
        self.reported[finding.id] = finding
        if previous is None or (finding.state == "open" and previous.state != "open"):
            self.opened[finding.id] = at
        if finding.state == "fixed" and not (previous and previous.state == "fixed"):
            self.fixed_at[finding.id] = at
        is_new_to_turn = (
            previous is None
            or previous.author is None
            or (previous.state, previous.returns) != (finding.state, finding.returns)
        )
        if finding.author and is_new_to_turn:
            history = self._ensure_session(finding.author.session).find_turn(turn, at)
            history.findings[finding.id] = finding.state
            history.updated = at
