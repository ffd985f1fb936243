"""Keeps a view up to date with the logs."""

import time
from collections.abc import Iterator
from threading import Thread
from typing import Generic, TypeVar

from msgspec import Struct

from shared import checkpoint, log
from shared.paths import Repo
from shared.records import LOGS, Record
from shared.view import View

_COMMIT_SECONDS = 5.0
_LAYOUT = 3
"""Raise it when a view gains what an old checkpoint lacks: the logs are then read again."""


Folded = TypeVar("Folded", bound=View)


class _Progress(Struct, Generic[Folded]):
    cursors: dict[str, log.Cursor]
    view: Folded
    layout: int = 0


class Following(Generic[Folded]):
    """Starts from `reader`'s checkpoint. Only that daemon commits it; anyone may start from it."""

    def __init__(self, repo: Repo, reader: str, kind: type[Folded]) -> None:
        self._repo, self._reader, self._kind = repo, reader, kind
        self._paths = {name: repo.log(name) for name in LOGS}
        saved = checkpoint.load(repo, reader, _Progress[kind])  # type: ignore[valid-type]
        self._progress: _Progress[Folded] = (
            saved if saved and saved.layout == _LAYOUT else _Progress({}, kind(), _LAYOUT)
        )
        self._committed = time.monotonic()
        self._ahead = False
        self._saving: Thread | None = None

    @property
    def view(self) -> Folded:
        return self._progress.view

    @property
    def bad_lines(self) -> int:
        return sum(cursor.bad_lines for cursor in self._progress.cursors.values())

    def news(self) -> Iterator[Record]:
        """Each new record, just before the view takes it in."""
        # Measured against the flow and read with it, so that a record comes after its causes.
        ends = {name: log.size(self._paths[name]) for name in reversed(LOGS)}
        if any(
            cursor.offset > ends.get(name, 0) for name, cursor in self._progress.cursors.items()
        ):
            self._progress = _Progress({}, self._kind(), _LAYOUT)
        for name, path in self._paths.items():
            cursor = self._progress.cursors.setdefault(name, log.Cursor())
            for record in log.read(path, cursor, ends[name]):
                self._ahead = True
                try:
                    yield record
                finally:
                    self.view.apply(record)

    def catch_up(self) -> Folded:
        for _ in self.news():
            pass
        return self.view

    def recall(self) -> Folded:
        """The view with all that it has forgotten, for which every log is read."""
        if self.catch_up().forgotten:
            self._progress = _Progress({}, self._kind(), _LAYOUT)
        return self.catch_up()

    def write(self, name: str, *records: Record) -> None:
        """Append to this daemon's own log, and see the result in the view."""
        if records:
            log.append(self._paths[name], records)
            self.catch_up()

    def commit(self, *, now: bool = False) -> None:
        """On a thread, since a busy disk can take longer to sync than a hook will wait."""
        if self._saving and now:
            self._saving.join()
        due = now or time.monotonic() - self._committed > _COMMIT_SECONDS
        if self._ahead and due and not (self._saving and self._saving.is_alive()):
            self._committed, self._ahead = time.monotonic(), False
            self.view.forget()
            self._saving = Thread(target=self._save, args=(checkpoint.encode(self._progress),))
            self._saving.start()
            if now:
                self._saving.join()

    def _save(self, data: bytes) -> None:
        try:
            checkpoint.write(self._repo, self._reader, data)
        except OSError:  # the logs say the same, only more slowly
            self._ahead = True


class Follower(Following[View]):
    def __init__(self, repo: Repo, reader: str = "hooks") -> None:
        super().__init__(repo, reader, View)

    def knowing(self, typed: str) -> View:
        """A view that has the finding with this id, however old it is."""
        recent = any(name.startswith(typed) for name in self.catch_up().reported)
        return self.view if recent else self.recall()
