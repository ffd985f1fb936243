"""Runs the critic's work in the background, and reports the work that fails."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from shared.daemon import locks
from shared.daemon.waker import Waker
from shared.files import is_disk_full
from shared.paths import Repo
from shared.results.review import ReviewFailure

INTERNAL_FAILURE = ReviewFailure(
    "A review failed inside CodeCouncil: please report the traceback.", content=True
)


class BackgroundTasks:
    """The tasks that are under way, each with its kind. A task that ends wakes the loop."""

    def __init__(self, repo: Repo, waker: Waker) -> None:
        self._repo = repo
        self._waker = waker
        self._kinds: dict[asyncio.Task[None], str] = {}

    def spawn(self, kind: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._kinds[task] = kind
        task.add_done_callback(self._on_done)
        return task

    def running(self, kind: str) -> int:
        """Count the tasks of one kind that are under way."""
        return list(self._kinds.values()).count(kind)

    def is_internal_error(self, error: BaseException) -> bool:
        """Tell whether an error is a bug of ours, and not a full disk or a deleted state folder.

        The daemon's tick reports those two, and the work stays queued.
        """
        return not is_disk_full(error) and locks.owns_lock(self._repo, "critic")

    def _on_done(self, task: asyncio.Task[None]) -> None:
        del self._kinds[task]
        error = None if task.cancelled() else task.exception()
        if error and self.is_internal_error(error):
            logging.error("%s", INTERNAL_FAILURE.cause, exc_info=error)
        self._waker.wake()
