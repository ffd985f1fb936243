"""Extends the view with as much of the past as grading, learning and the report need."""

from datetime import date

from msgspec import Struct, field

from shared.findings import Finding
from shared.logs.follower import LogFollower
from shared.logs.records import (
    Asked,
    Change,
    Closed,
    CommitReviewed,
    Committed,
    Frozen,
    Grade,
    Graded,
    Learned,
    Missed,
    Proposed,
    Receipted,
    Record,
    ReflectorRecord,
    Reviewed,
    RulesChanged,
    Tracked,
)
from shared.logs.view import View
from shared.paths import Repo
from shared.results.review import Usage
from shared.text import truncate_middle

UNRECORDED = "unrecorded"
"""The status of a turn whose receipt was written before turns had one."""
_KEPT = 400
"""The number of reviewed files and receipts to keep. A quarter as many prompts and commits stay."""
_MAX_FILES_PER_REVIEW = 50
_MAX_REQUEST_LENGTH = 600


class ReviewedFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One file in one review."""

    review: str
    at: float
    """The time of the last edit that the review covered."""
    path: str
    tree: str = ""
    before: str
    after: str
    request: str = ""
    asked: float = 0.0
    """The time of the request."""
    rules: str = ""
    """The digest of the rules that the model was given. It is empty if no model read the file."""
    clean: bool
    """Whether the model flagged nothing in the file."""


class FirstReport(Struct, frozen=True, kw_only=True):
    """A finding as it was first reported."""

    finding: Finding
    at: float
    edited: float
    """The time at which the edit behind the finding was seen."""
    covered: ReviewedFile | None = None


Tally = dict[Grade, int]


class Totals(Struct):
    """The counts of findings that the report shows."""

    overall: Tally = {}
    by_version: dict[int, Tally] = {}
    by_rule: dict[str, Tally] = {}
    by_check: dict[str, Tally] = {}
    withdrawn_claims: int = 0
    delays: list[float] = []
    """The seconds from each edit to the first delivery of its finding."""


class History(View, Struct):
    """The reflector's view. Its fields are stored in checkpoints and in the summary."""

    asked: list[Asked] = []
    commits: list[Committed] = []
    covered: list[ReviewedFile] = []
    raised: dict[str, FirstReport] = {}
    """The first report of each finding, by occurrence."""
    judged: set[str] = set()
    """The occurrences that a model has graded."""
    missed: dict[str, Missed] = {}
    learned: dict[str, str] = {}
    """The fact that each rebuttal taught, by finding id."""
    frozen: set[str] = set()
    proposals: list[Proposed] = []
    changes: list[RulesChanged] = []
    learning: dict[str, Usage] = {}
    """The reflector's own spending, by local date."""
    turns_by_status: dict[str, int] = {}
    status_by_receipt: dict[str, str] = {}
    """The statuses of the latest receipts, which may yet be updated."""
    pruned: Totals = field(default_factory=Totals)
    """The totals of the old findings that were deleted with their log segments."""

    def learning_on(self, at: float) -> Usage:
        return self.learning.get(date.fromtimestamp(at).isoformat(), Usage())

    def compact(self) -> None:
        super().compact()
        self.raised = {
            occurrence: report
            for occurrence, report in self.raised.items()
            if report.finding.id in self.reported
        }
        self.judged &= self.raised.keys()

    def apply(self, record: Record) -> None:
        match record:
            case Asked():
                self.asked = [*self.asked[-_KEPT // 4 :], record]
            case Committed():
                self.commits = [*self.commits[-_KEPT // 4 :], record]
            case Reviewed():
                self._add_review(record)
            case Receipted():
                self._count_turn(record)
            case Closed() | CommitReviewed():
                for finding in record.review.findings:
                    self._add_first_report(finding, record.at)
            case Tracked():
                self._add_first_report(record.finding, record.at)
            case Graded() if record.reason:  # Only a model gives a reason.
                self.judged.add(record.occurrence)
            case Missed():
                self.missed[record.id] = record
            case Learned():
                self.learned[record.finding] = record.fact
            case Frozen():
                self.frozen.add(record.case)
            case Proposed():
                self.proposals.append(record)
            case RulesChanged():
                self.changes.append(record)
        if isinstance(record, ReflectorRecord):
            day = date.fromtimestamp(record.at).isoformat()
            self.learning[day] = self.learning_on(record.at) + record.usage
        super().apply(record)

    def _count_turn(self, record: Receipted) -> None:
        """Count each turn once, under the last status of its receipt."""
        status = record.verification.status if record.verification else UNRECORDED
        if earlier_status := self.status_by_receipt.pop(record.path, None):
            self.turns_by_status[earlier_status] -= 1
        self.turns_by_status[status] = self.turns_by_status.get(status, 0) + 1
        self.status_by_receipt[record.path] = status
        if len(self.status_by_receipt) > _KEPT:
            oldest = next(iter(self.status_by_receipt))
            del self.status_by_receipt[oldest]

    def _add_review(self, record: Reviewed) -> None:
        """Remember the files that a review read, before the view takes them off the queue."""
        changes_by_path: dict[str, list[Change]] = {}
        for change_id in record.changes:
            if change := self.queue.get(change_id):
                changes_by_path.setdefault(change.path, []).append(change)
        flagged = {
            finding.file
            for finding in record.review.findings
            if finding.kind == "review" and (finding.state == "open" or finding.proof)
        }
        files = {
            path: self._reviewed_file(record, changes, clean=path not in flagged)
            for path, changes in changes_by_path.items()
            if path in record.review.read
        }
        kept_files = list(files.values())[:_MAX_FILES_PER_REVIEW]
        self.covered = [*self.covered, *kept_files][-_KEPT:]
        for finding in record.review.findings:
            self._add_first_report(finding, record.at, files.get(finding.file))

    def _reviewed_file(
        self, record: Reviewed, changes: list[Change], *, clean: bool
    ) -> ReviewedFile:
        first = changes[0]
        session_id = first.author.session if first.author else None
        requests = [
            asked
            for asked in self.asked
            if asked.author.session == session_id and asked.at <= first.at
        ]
        return ReviewedFile(
            review=record.id,
            at=changes[-1].at,
            path=first.path,
            tree=first.tree,
            before=first.before,
            after=changes[-1].after,
            request=truncate_middle(requests[-1].text, _MAX_REQUEST_LENGTH) if requests else "",
            asked=requests[-1].at if requests else 0.0,
            rules=record.rules,
            clean=clean,
        )

    def _add_first_report(
        self, finding: Finding, at: float, file: ReviewedFile | None = None
    ) -> None:
        """Remember a finding when it is first open, or is refuted at its first report."""
        known = self.raised.get(finding.occurrence)
        if known is None:
            is_first = finding.state == "open" or finding.evidence == "refuted"
        else:
            is_first = finding.state == "open" and known.finding.state != "open"
        if is_first:
            edited = file.at if file else self._last_edit_time(finding.file, at)
            report = FirstReport(finding=finding, at=at, edited=edited, covered=file)
            self.raised[finding.occurrence] = report

    def _last_edit_time(self, path: str, until: float) -> float:
        """Return the time of the last edit up to `until`: of this file, or else of any file."""
        # The session cannot tell, since a replay from the start has already seen it to its end.
        edits: list[Change | ReviewedFile] = [*self.queue.values(), *self.covered]
        earlier = [edit for edit in edits if edit.at <= until]
        in_file = [edit for edit in earlier if edit.path == path]
        return max((edit.at for edit in in_file or earlier), default=until)


def follow(repo: Repo) -> LogFollower[History]:
    """Return a follower of the logs that starts from the reflector's checkpoint."""
    return LogFollower(repo, "reflector", History)
