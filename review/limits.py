"""Defines what a review may spend, and how its caller follows and cancels it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from review.sandbox.detect import Sandbox
from shared.findings import Severity
from shared.results.review import Review


@dataclass(frozen=True)
class Limits:
    """Holds the limits and the callbacks that a caller sets for one review."""

    min_severity: Severity = "medium"
    """The severity below which findings are withheld."""
    tokens: float = float("inf")
    sandbox: Sandbox = field(default_factory=Sandbox)
    seconds: float = 60.0
    """The time limit for the project's tests."""
    behaviour_seconds: float = 0.0
    """The time in which to look for differences between the old and the new code."""
    cancel: asyncio.Event = field(default_factory=asyncio.Event)
    """An event that, once set, stops the tests and proofs that are still running."""
    progress: Callable[[str], None] = lambda _: None
    """A callback that receives the name of each step as it begins."""
    on_interim_review: Callable[[Review], None] | None = None
    """A callback that receives an interim review while the tests still run."""
    seconds_setting: str = "test_seconds"
    """The name of the setting that `seconds` comes from."""


async def wait_or_cancel(
    task: asyncio.Task[None], cancel: asyncio.Event, seconds: float | None = None
) -> bool:
    """Wait until a task ends, `cancel` is set or the time is up.

    Return whether the task ended by itself. If not, it has been cancelled and has cleaned up.
    """
    cancelled = asyncio.create_task(cancel.wait())
    try:
        await asyncio.wait([task, cancelled], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        cancelled.cancel()
        task.cancel()
        await asyncio.wait([task])
    if task.cancelled():
        return False
    task.result()  # This raises the task's exception, if it had one.
    return True
