"""Decides when the model may be called: a burst, then once per tick, with back-off on failure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from shared.daemon.lifecycle import TICK_SECONDS
from shared.results.review import ReviewFailure

_BURST_CALLS = 3
_MAX_BACKOFF_SECONDS = 30.0
_MAX_PAID_BACKOFF_SECONDS = 3600.0


@dataclass(frozen=True)
class Retry:
    """The state of a file whose last review failed."""

    attempts: int
    failed_at: float
    alone: bool
    """Whether the file may have caused the failure. If so, it must not share a batch."""
    change: str
    """The id of the file's latest change when the review failed."""
    paid_attempts: int
    """The number of attempts in a row at that change that cost tokens."""
    is_futile: bool
    """Whether that change alone used up the model's allowance. If so, it is not sent again."""

    @property
    def due(self) -> float:
        """Return the time of the next attempt. Attempts that cost tokens back off for longer."""
        backoff = min(2.0 ** min(self.attempts - 1, 8), _MAX_BACKOFF_SECONDS)
        paid_backoff = min(4.0 ** min(self.paid_attempts - 2, 8), _MAX_PAID_BACKOFF_SECONDS)
        return self.failed_at + max(backoff, paid_backoff)


@dataclass
class RateLimiter:
    """Spaces out model calls and retries. All times are on the monotonic clock."""

    retries: dict[str, Retry] = field(default_factory=dict)
    """The files whose last review failed, by path."""
    quiet_until: float = 0.0
    """The end of the provider's Retry-After, which even a stop respects."""
    _booked_until: float = 0.0
    """Each call books one tick. Calls may run ahead of their bookings by one burst."""

    def next_call(self) -> float:
        """Return the earliest time for the next call."""
        return self._booked_until - (_BURST_CALLS - 1) * TICK_SECONDS

    def record_call(self, now: float) -> None:
        booked_until = max(self._booked_until, now) + TICK_SECONDS
        self._booked_until = min(booked_until, now + _BURST_CALLS * TICK_SECONDS)

    def record_success(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.retries.pop(path, None)

    def record_failure(
        self, changes: Mapping[str, str], failure: ReviewFailure, now: float
    ) -> None:
        """Record a failed review. `changes` has the id of each path's latest change."""
        self.quiet_until = max(self.quiet_until, now + failure.retry_after)
        for path, change in changes.items():
            last = self.retries.get(path)
            paid_before = last.paid_attempts if last and last.change == change else 0
            self.retries[path] = Retry(
                attempts=last.attempts + 1 if last else 1,
                failed_at=now,
                alone=failure.content,
                change=change,
                paid_attempts=paid_before + 1 if failure.paid else 0,
                is_futile=failure.exhausted and len(changes) == 1,
            )

    def retry(self, path: str, change: str) -> Retry | None:
        """Return a path's last failure. What an earlier change cost does not hold back this one."""
        retry = self.retries.get(path)
        if retry and retry.change != change:
            return replace(retry, paid_attempts=0, is_futile=False)
        return retry
