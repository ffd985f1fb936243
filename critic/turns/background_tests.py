"""Runs a turn's tests apart from its stop, so that they outlast the gate and the next prompt."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from critic.turns import receipts
from critic.turns.turn_review import TurnReview
from review import modes
from shared.results.review import Review

_POLL_SECONDS = 0.25
_PARTIAL_DELAY_SECONDS = 1.0
"""A partial result is logged only if no later result follows within this time."""

Spawn = Callable[[str, Coroutine[Any, Any, None]], asyncio.Task[None]]


@dataclass
class _TestRun:
    content_digest: str
    turn_reviews: dict[str, TurnReview]
    """The review at the latest stop of each turn that waits for this run, by turn id."""
    task: asyncio.Task[None] = field(init=False)
    partial_results: list[Review] | None = None
    partial_at: float = 0.0

    def set_partial(self, results: list[Review]) -> None:
        self.partial_results = results
        self.partial_at = time.monotonic()

    def record(self, results: list[Review]) -> None:
        for turn_review in self.turn_reviews.values():
            turn_review.record_checks("tests", self.content_digest, results)


class TurnTests:
    """Keeps at most one test run going per session."""

    def __init__(self, spawn: Spawn) -> None:
        self._spawn = spawn
        self._runs: dict[str, _TestRun] = {}
        """The runs under way, by session id."""

    def start(self, turn_review: TurnReview) -> asyncio.Task[None]:
        """Return the task that checks and tests a turn.

        A run that is under way goes on if the content is the same, and is cancelled otherwise.
        """
        session_id = turn_review.author.session
        turn_id = turn_review.history.id
        content_digest = turn_review.content_digest
        self._runs = {session: run for session, run in self._runs.items() if not run.task.done()}
        if run := self._runs.get(session_id):
            if run.content_digest == content_digest:
                if turn_review.history.touched:
                    run.turn_reviews[turn_id] = turn_review
                return run.task
            run.task.cancel()
        if not turn_review.needs_tests(content_digest):
            return self._spawn("checks", turn_review.check_again(content_digest))
        run = _TestRun(content_digest, {turn_id: turn_review})
        self._runs[session_id] = run
        run.task = self._spawn("tests", _run_tests(run, turn_review))
        return run.task


async def _run_tests(run: _TestRun, turn_review: TurnReview) -> None:
    """Run the tests, and log partial results on the way."""
    task = asyncio.create_task(turn_review.run(modes.TEST, run.set_partial))
    try:
        while True:
            done, _ = await asyncio.wait([task], timeout=_POLL_SECONDS)
            if done:
                break
            partial_age = time.monotonic() - run.partial_at
            if run.partial_results is not None and partial_age >= _PARTIAL_DELAY_SECONDS:
                run.record(run.partial_results)
                run.partial_results = None
                session_id = turn_review.author.session
                receipts.write(turn_review.adapter, session_id, turn_review.history.id)
    finally:
        task.cancel()
        await asyncio.wait([task])
    run.record(task.result())
