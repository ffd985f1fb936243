"""Keeps up the view's lists of what needs the user. The `attention` module reads them."""

from shared.file_kinds import is_unread_code
from shared.logs.records import Change, Closed
from shared.results.review import ReportLine, Review

LinesByTurn = dict[str, tuple[ReportLine, ...]]


def update_unread(unread: dict[str, str], change: Change, review: Review) -> None:
    """List a changed file if its review could not read it, and otherwise take it off the list."""
    reason = review.skipped.get(change.path, "")
    unread.pop(change.path, None)
    if change.after and is_unread_code(change.path, reason):
        unread[change.path] = reason


def update_turn_lines(lines_by_turn: LinesByTurn, source: str, record: Closed) -> None:
    """Replace a turn's lines with those that `source` gave in the latest review of that turn."""
    lines = tuple(line for line in record.review.facts if line.source == source)
    earlier = lines_by_turn.pop(record.turn, ())
    if record.part == "checks":  # The content is as it was tested, so what the runs showed stands.
        lines += tuple(line for line in earlier if line.section == "tests")
    if lines:
        lines_by_turn[record.turn] = lines
