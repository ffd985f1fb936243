"""Lists what needs the user. An item stays, over any number of turns, until fixed or dismissed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

from msgspec import Struct

from shared.config.suite_entries import SETTINGS_FILE
from shared.files import digest
from shared.findings import Finding, most_severe_first
from shared.logs.view import View
from shared.results.review import ReportLine
from shared.text import join_names, one_line, pluralise

AttentionKind = Literal[
    "disputed",
    "finding",
    "withdrawn",
    "allowed-credential",
    "changed-test",
    "test-settings",
    "unread",
]

_LABELS: dict[AttentionKind, tuple[str, str]] = {
    "disputed": ("proven finding", "that the agent rebutted"),
    "finding": ("open finding", ""),
    "withdrawn": ("withdrawn claim", ""),
    "allowed-credential": ("credential", "marked as a dummy"),
    "changed-test": ("test", "changed to pass"),
    "test-settings": ("edit", "to how the tests run"),
    "unread": ("file", "that nobody read"),
}
"""Each kind's noun and what follows it, in the order in which the kinds are shown."""


class AttentionItem(Struct, frozen=True):
    """One thing that the user should look at."""

    kind: AttentionKind
    id: str
    """The id that `dismiss` takes. For the first three kinds, it is the finding's id."""
    place: str
    text: str

    @property
    def label(self) -> str:
        return " ".join(_LABELS[self.kind]).strip()


def needs_user(view: View) -> list[AttentionItem]:
    """List all that needs the user, the most urgent first."""
    items = [
        *_finding_items(view),
        *_report_line_items(view, "allowed-credential", view.allowed_credentials),
        *_report_line_items(view, "changed-test", view.changed_tests),
        *_unread_items(view),
    ]
    undismissed = [item for item in items if item.id not in view.dismissed]
    return sorted(undismissed, key=lambda item: list(_LABELS).index(item.kind))


def summary(items: Sequence[AttentionItem]) -> str:
    """Count the items by kind, as in "1 open finding, 2 tests changed to pass"."""
    counts = Counter(item.kind for item in items)
    parts = [
        f"{pluralise(counts[kind], noun)} {rest}".strip()
        for kind, (noun, rest) in _LABELS.items()
        if counts[kind]
    ]
    return join_names(parts)


def of_report_line(kind: AttentionKind, item_id: str, line: ReportLine) -> AttentionItem:
    """Return the item for a check's line. A change to the tests' settings has its own kind."""
    if kind == "changed-test" and line.file == SETTINGS_FILE:
        kind = "test-settings"
    return AttentionItem(kind, item_id, line.file, line.text)


def _finding_items(view: View) -> Iterator[AttentionItem]:
    for finding in most_severe_first(view.findings()):
        if finding.is_disputed:
            yield _finding_item("disputed", finding)
        elif finding.state == "open":
            yield _finding_item("finding", finding)
        elif finding.state == "withdrawn":
            yield _finding_item("withdrawn", finding)


def _finding_item(kind: AttentionKind, finding: Finding) -> AttentionItem:
    place = f"{finding.file}:{finding.line}" if finding.file else f'"{finding.quote}"'
    return AttentionItem(kind, finding.id, one_line(place, 200), finding.issue)


def _report_line_items(
    view: View, kind: AttentionKind, by_turn: Mapping[str, Sequence[ReportLine]]
) -> Iterator[AttentionItem]:
    distinct_lines = dict.fromkeys(chain.from_iterable(by_turn.values()))
    for line in distinct_lines:
        if not view.was_reverted(line.file):
            item_id = digest(kind, line.file, line.text)[:8]
            yield of_report_line(kind, item_id, line)


def _unread_items(view: View) -> Iterator[AttentionItem]:
    """Yield the source files that were skipped, and those that a failed review left queued."""
    for path, reason in list(view.unread.items()):
        if not view.was_reverted(path):
            item_id = digest("unread", path)[:8]
            yield AttentionItem("unread", item_id, path, f"It was skipped: {reason}.")
    if view.trouble:
        last_queued = {change.path: change for change in view.queue.values()}
        for path, change in last_queued.items():
            item_id = digest("waiting", change.id)[:8]
            yield AttentionItem("unread", item_id, path, f"It waits for a review. {view.trouble}")
