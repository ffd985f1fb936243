"""Decides when the console prints the result of a turn or a commit."""

from collections.abc import Iterator

from msgspec.structs import replace
from rich.console import RenderableType

from codecouncil import overview, reports
from shared import attention, results
from shared.output import line
from shared.records import Receipted
from shared.results import TurnResult
from shared.view import View

QUIET_SECONDS = 8.0
"""Tests that end within this time are not announced while they run."""


class Announcer:
    def __init__(self, view: View) -> None:
        self._last_commit = view.last_commit
        self._commits: list[TurnResult] = []
        self._waiting_commits = set(view.waiting_commits)
        """Those that have been announced as waiting."""
        self._receipts: dict[str, Receipted] = {}
        """By path, the latest record that has not been looked at or is held back."""
        self._running_since: dict[str, float] = {}
        self._shown = {
            ledger.receipt.path: ledger.receipt
            for session in view.sessions.values()
            for ledger in session.turns
            if ledger.receipt
        }

    def note_receipt(self, record: Receipted) -> None:
        self._receipts[record.path] = record
        if _is_running(record):
            self._running_since.setdefault(record.path, record.at)
        else:
            self._running_since.pop(record.path, None)

    def note_commit(self, view: View) -> None:
        """Call this after each record, because the view keeps only the last commit."""
        if view.last_commit is not self._last_commit:
            self._last_commit = view.last_commit
            if result := overview.of_last_commit(view):
                self._commits.append(result)

    def due(self, view: View, now: float) -> Iterator[RenderableType]:
        for result in self._commits:
            yield from _in_full(result, view)
        self._commits.clear()
        self._waiting_commits &= view.waiting_commits.keys()
        for name, commit in view.waiting_commits.items():
            if name not in self._waiting_commits and now - commit.at >= QUIET_SECONDS:
                self._waiting_commits.add(name)
                yield _in_one_line(overview.of_waiting_commit(view, commit))
        for path, record in list(self._receipts.items()):
            if not _is_running(record) or now - self._running_since[path] >= QUIET_SECONDS:
                del self._receipts[path]
                yield from self._announce(record, view)

    def _announce(self, record: Receipted, view: View) -> Iterator[RenderableType]:
        name = record.author.session
        session = view.sessions.get(name)
        turns = session.turns if session else []
        ledger = next((each for each in turns if each.id == record.turn), None)
        verification = record.verification
        if session is None or ledger is None or verification is None:
            return
        # The agent may have gone on since, so the record says what the receipt holds.
        summary = record.headline.removeprefix(f"{verification.line}. ")
        result = results.of_turn(view, name, ledger)
        result = replace(result, verification=verification, summary=summary)
        shown = self._shown.get(record.path)
        self._shown[record.path] = record
        before = shown.verification if shown else None
        if verification.running:
            if not (before and before.running and before.status == verification.status):
                yield _in_one_line(replace(result, summary=""))
            return
        if before is None or before.running:
            yield from _in_full(result, view)
        elif before.line != verification.line:
            is_latest = ledger is session.last_changing_turn()
            yield from _in_full(result, view) if is_latest else [_in_one_line(result)]
        elif shown and shown.headline != record.headline:
            yield line((f"· receipt updated: {overview.caption(result)}", "dim"))


def _is_running(record: Receipted) -> bool:
    return record.verification is not None and record.verification.running


def _in_full(result: TurnResult, view: View) -> Iterator[RenderableType]:
    yield from ("", reports.result_block(result, attention.needs_user(view), view), "")


def _in_one_line(result: TurnResult) -> RenderableType:
    return reports.result_line(result.verification) + line((f"  {overview.caption(result)}", "dim"))
