"""Builds the activity feed: what has just happened, with links to the pages that say more."""

from msgspec import Struct
from msgspec.structs import replace

from codecouncil.dashboard import receipts
from codecouncil.dashboard.history import DashboardHistory
from codecouncil.dashboard.steps import FindingStep
from codecouncil.formats import finding_text
from codecouncil.formats.record_text import ActivityRecord, LearningRecord, describe
from shared.logs import records
from shared.results.review import Review
from shared.text import join_names, one_line

_MOST_ROWS = 25
_LEARNING_LINK = ("learning",)


class ActivityRow(Struct, frozen=True):
    at: float
    kind: str
    text: str
    link: tuple[str, ...] = ()
    """The link holds the parts of a page's address. It is empty if no page says more."""
    detail: str = ""


def latest(view: DashboardHistory) -> list[ActivityRow]:
    """Return the newest rows of the feed, newest first."""
    rows = []
    for entry in view.newest_first():
        row = _step_row(entry, view) if isinstance(entry, FindingStep) else _record_row(entry, view)
        if row:
            rows.append(
                replace(row, text=one_line(row.text, 300), detail=one_line(row.detail, 200))
            )
    return rows[:_MOST_ROWS]


def _step_row(step: FindingStep, view: DashboardHistory) -> ActivityRow | None:
    finding = view.reported.get(step.finding)
    if finding is None:  # A changed test or an unread file can be dismissed too.
        return ActivityRow(step.at, step.kind, step.finding, detail=step.text)
    place = finding_text.place(finding) if finding.file else f'"{one_line(finding.quote, 80)}"'
    link = ("findings", "all", finding.id)
    if step.kind in ("found", "came back"):
        return ActivityRow(step.at, step.kind, place, link, finding.issue)
    return ActivityRow(step.at, step.kind, place, link, step.text)


def _record_row(record: records.Record, view: DashboardHistory) -> ActivityRow | None:
    if isinstance(record, ActivityRecord):
        return _activity_row(record, view)
    match record:
        case records.Reviewed(review=review) | records.Closed(review=review) if review.trouble:
            return ActivityRow(record.at, "not reviewed", review.trouble.cause)
        case records.Reviewed():
            return _read_row(record.review, record.at)
        case records.Receipted():
            return _receipt_row(record)
        case records.CommitReviewed() if record.id in view.commit_results:
            return _commit_row(record, view)
        case records.Missed():
            return _learning_row(record)
        case records.Learned() if record.fact:
            return _learning_row(record)
        case records.RulesChanged() if record.by != "start":
            return _learning_row(record)
    return None


def _activity_row(record: ActivityRecord, view: DashboardHistory) -> ActivityRow:
    description = describe(record)
    text = description.text
    if isinstance(record, records.Change):
        text += f", by {description.actor}"
    return ActivityRow(record.at, description.kind, text, _turn_link(record, view))


def _learning_row(record: LearningRecord) -> ActivityRow:
    description = describe(record)
    text = description.text
    if description.label:
        text = f"{description.label}: {text}"
    return ActivityRow(record.at, description.kind, text, _LEARNING_LINK)


def _commit_row(record: records.CommitReviewed, view: DashboardHistory) -> ActivityRow:
    result = view.commit_results[record.id]
    open_ids = [finding.id for finding in record.review.findings if finding.state == "open"]
    link = ("findings", "all", open_ids[0]) if open_ids else ()
    commit = f"Commit {record.commit[:8]}: {record.message}"
    return ActivityRow(record.at, result.status, result.line, link, commit)


def _read_row(review: Review, at: float) -> ActivityRow | None:
    """Say that a model read an edit. With no model it is only searched for credentials."""
    if review.model and review.read:
        return ActivityRow(at, "read", f"{join_names(review.read, 3)}, by {review.model}")
    return None


def _receipt_row(record: records.Receipted) -> ActivityRow | None:
    link = ("receipts", receipts.name_of(record.path))
    result = record.verification
    if result is None:
        return ActivityRow(record.at, "receipt", "It records no test result.", link)
    if result.running:  # A row is permanent, and "still running" would soon be false.
        return None
    return ActivityRow(record.at, result.status, result.line, link)


def _turn_link(record: ActivityRecord, view: DashboardHistory) -> tuple[str, ...]:
    """Link to the receipt of the turn in which this happened, once it has one."""
    session = view.sessions.get(record.author.session) if record.author else None
    receipt = session.turn_at(record.at).receipt if session else None
    return ("receipts", receipts.name_of(receipt.path)) if receipt else ()
