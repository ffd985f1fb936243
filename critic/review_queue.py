"""Decides when each queued edit is checked and reviewed, and when a stop has waited enough."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence

from critic import batches
from critic.batches import FileEdits
from critic.edit_review import EditReviewer
from critic.engine_adapter import EngineAdapter
from critic.rate_limit import RateLimiter, Retry
from critic.tasks import INTERNAL_FAILURE, BackgroundTasks
from critic.turns.stop_tracker import StopTracker
from critic.turns.stops import Stop
from shared.daemon.lifecycle import TICK_SECONDS
from shared.results.review import ReviewFailure

_MAX_PARALLEL_REVIEWS = 3


class ReviewQueue:
    """Schedules the changes in the view's queue. All times are on the monotonic clock."""

    def __init__(
        self,
        adapter: EngineAdapter,
        reviewer: EditReviewer,
        stops: StopTracker,
        tasks: BackgroundTasks,
    ) -> None:
        self._adapter = adapter
        self._reviewer = reviewer
        self._stops = stops
        self._tasks = tasks
        self._limiter = RateLimiter()
        self._in_review: dict[str, asyncio.Event] = {}
        """The event that cuts short the review under way, for each path in one."""
        self._checked: set[str] = set()
        """The ids of the changes that the checks have seen ahead of their review."""
        self._has_leftovers = False
        """Whether the last batch left out edits that were due. They skip the rate limit."""

    def reset_rate_limit(self) -> None:
        self._limiter = RateLimiter()

    def advance(self, now: float) -> float:
        """Start the checks and reviews that are due, and return when to be called again."""
        view = self._adapter.view
        queued = [] if view.paused else batches.group_edits(view.queue.values())
        self._start_checks(queued)
        next_review = self._start_reviews(queued, now)
        next_deadline = self._release_stops(queued, now)
        return min(next_review, next_deadline)

    def _start_checks(self, queued: Sequence[FileEdits]) -> None:
        self._checked &= self._adapter.view.queue.keys()
        unchecked = [edits for edits in queued if self._needs_checks(edits)]
        if unchecked and not self._tasks.running("check"):
            batch = batches.next_batch(batches.oldest_per_file(unchecked))
            self._tasks.spawn("check", self._run_checks(batch))

    def _needs_checks(self, edits: FileEdits) -> bool:
        """Tell whether the checks should run ahead. Without a model, they are the whole review."""
        return bool(self._adapter.config.settings.model) and edits.last.id not in self._checked

    async def _run_checks(self, batch: Sequence[FileEdits]) -> None:
        try:
            await self._reviewer.run_checks(batch)
        finally:
            self._checked.update(edits.last.id for edits in batch)

    def _start_reviews(self, queued: Sequence[FileEdits], now: float) -> float:
        """Start the reviews that are due, and return when the next one will be."""
        while self._tasks.running("review") < _MAX_PARALLEL_REVIEWS:
            oldest = batches.oldest_per_file(queued)
            waiting = [edits for edits in oldest if edits.path not in self._in_review]
            ready = [edits for edits in waiting if self._due_at(edits) <= now]
            if not ready:
                return min(map(self._due_at, waiting), default=now + TICK_SECONDS)
            self._start_review(ready, now)
        return now + TICK_SECONDS

    def _start_review(self, ready: Sequence[FileEdits], now: float) -> None:
        retries = self._limiter.retries
        alone = {path for path, retry in retries.items() if retry.alone}
        # A file that may have made a review fail goes after the others.
        batch = batches.next_batch(sorted(ready, key=lambda edits: edits.path in alone), alone)
        self._has_leftovers = len(batch) < len(ready)
        cancel = asyncio.Event()
        for edits in batch:
            self._in_review[edits.path] = cancel
        if not any(edits.path in retries for edits in batch):  # A retry has its own back-off.
            self._limiter.record_call(now)
        latest_changes = {edits.path: self._latest_change_id(edits) for edits in batch}
        self._tasks.spawn("review", self._run_review(batch, latest_changes, cancel))

    def _due_at(self, edits: FileEdits) -> float:
        """Return the earliest time at which these edits may be reviewed."""
        stop = self._stops.by_blocking_path.get(edits.path)
        retry = self._retry(edits)
        quiet_until = self._limiter.quiet_until
        if retry and retry.is_futile:
            return math.inf
        # A stop gets one attempt without the back-off.
        if retry and (stop is None or retry.failed_at > stop.noticed_at):
            return max(retry.due, quiet_until)
        if stop is not None or self._has_leftovers or not self._adapter.config.panel:
            return quiet_until
        return max(self._limiter.next_call(), quiet_until)

    async def _run_review(
        self, batch: Sequence[FileEdits], latest_changes: Mapping[str, str], cancel: asyncio.Event
    ) -> None:
        # If the settings change meanwhile, this review's failure must not delay the new model.
        limiter = self._limiter
        author = batch[0].author
        finished = author is not None and author.session in self._stops.by_session
        failure: ReviewFailure | None = None
        done: set[str] = set()
        try:
            result = await self._reviewer.review(batch, cancel, finished=finished)
            failure = result.trouble
            done = {*result.read, *result.skipped}
        except Exception as error:
            failure = INTERNAL_FAILURE
            if self._tasks.is_internal_error(error):
                self._reviewer.record_failure(batch, failure)
            raise
        finally:
            for edits in batch:
                del self._in_review[edits.path]
            limiter.record_success(done)
            if failure:
                failed = {path: last for path, last in latest_changes.items() if path not in done}
                limiter.record_failure(failed, failure, time.monotonic())

    def _release_stops(self, queued: Sequence[FileEdits], now: float) -> float:
        """Let each stop go on once every change that blocks it has had one attempt at a review.

        Cut short the reviews that hold a stop past its deadline, and return the next deadline.
        """
        next_deadline = math.inf
        for session_id, stop in self._stops.by_session.items():
            paths = self._adapter.view.files_blocking_stop(session_id)
            blocking = [edits for edits in queued if edits.path in paths]
            if not any(self._is_worth_waiting_for(edits, stop, now) for edits in blocking):
                stop.reviewed.set()
            elif stop.deadline > now:
                next_deadline = min(next_deadline, stop.deadline)
            else:
                for path in paths & self._in_review.keys():
                    self._in_review[path].set()
        return next_deadline

    def _is_worth_waiting_for(self, edits: FileEdits, stop: Stop, now: float) -> bool:
        if self._needs_checks(edits):
            return True
        retry = self._retry(edits)
        if retry and (retry.is_futile or retry.failed_at > stop.noticed_at):
            return False
        return self._limiter.quiet_until <= now + TICK_SECONDS

    def _retry(self, edits: FileEdits) -> Retry | None:
        return self._limiter.retry(edits.path, self._latest_change_id(edits))

    def _latest_change_id(self, edits: FileEdits) -> str:
        """Return the id of the latest change to the file, whoever made it."""
        return self._adapter.view.latest.get(edits.path, edits.last).id
