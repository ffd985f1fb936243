"""Compares a turn's old and new code in the background, and logs the result after a stop."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from critic.engine_adapter import EngineAdapter
from critic.tasks import BackgroundTasks
from critic.turns import receipts
from critic.turns.turn_review import TurnReview
from review import intent
from review.limits import Limits
from review.modes import Mode
from review.subject import Subject
from review.verification.behaviour import comparison
from review.verification.behaviour.comparison import Comparison
from review.verification.behaviour.reporting import compare_behaviour
from review.verification.behaviour.search import SearchBudget
from shared.behaviour import BehaviourReport
from shared.results.review import Review

_HURRIED_SECONDS = 2.0
"""How long the search may take while an agent waits, unless behaviour was meant to stay."""
_READY_SECONDS = 0.03
_RUNNING = Review(outcome="clean", behaviour=BehaviourReport(running=True))


@dataclass
class _Comparisons:
    """The comparisons of one content, by working tree."""

    content_digest: str
    budget: SearchBudget
    tasks: dict[Path, asyncio.Task[Comparison]] = field(default_factory=dict)
    is_awaited: bool = False
    """Whether a stop wants the result, so that it is finished whatever is edited next."""

    def start(self, subject: Subject, limits: Limits) -> asyncio.Task[Comparison]:
        if subject.root not in self.tasks:
            work = comparison.compare(
                subject, limits.sandbox, self.budget, is_background=not self.is_awaited
            )
            self.tasks[subject.root] = asyncio.create_task(work)
        return self.tasks[subject.root]


class TurnComparisons:
    """Keeps the comparisons of each session's latest content."""

    def __init__(self, tasks: BackgroundTasks) -> None:
        self._tasks = tasks
        self._by_session: dict[str, _Comparisons] = {}
        self._reporting: dict[str, asyncio.Task[None]] = {}
        """The tasks that will log a result, by the id of their turn."""

    def start_ahead(self, turn_review: TurnReview, limits: Limits) -> None:
        """Start to compare work that may still change."""
        for subject in turn_review.subjects() if _is_wanted(turn_review, limits) else ():
            self._of(turn_review, limits).start(subject, limits)

    def resume(self, adapter: EngineAdapter) -> None:
        """Start the comparisons again that an earlier process has left unfinished."""
        for session_id, session in adapter.view.sessions.items():
            report = session.current_turn.current_behaviour
            if report and report.running and session.is_settled:
                work = self.at_stop(TurnReview(adapter, session_id), can_wake=True)
                self._tasks.spawn("behaviour", work)

    def drop_outdated(self, turn_review: TurnReview) -> None:
        session_id = turn_review.author.session
        known = self._by_session.get(session_id)
        if known and known.content_digest != turn_review.changes_digest:
            del self._by_session[session_id]
            for task in () if known.is_awaited else known.tasks.values():
                task.cancel()

    async def at_stop(self, turn_review: TurnReview, *, can_wake: bool) -> None:
        """Have the result logged. Wait for that only if the agent cannot be told of it later."""
        adapter = turn_review.adapter
        limits = await adapter.config.limits(adapter.view)
        turn = turn_review.history
        is_logged = turn.closed.get("behaviour") == turn_review.changes_digest
        if is_logged and turn.current_behaviour:
            return
        if earlier := self._reporting.pop(turn.id, None):
            earlier.cancel()
        # An agent whose tests fail is sent back, and its next stop is compared.
        if (turn.tests and turn.tests.failing) or not _is_wanted(turn_review, limits):
            if turn.behaviour and turn.behaviour.running:
                turn_review.record("behaviour", "", [])
            return
        comparisons = self._of(turn_review, limits)
        comparisons.is_awaited = True
        if not can_wake and not any(map(intent.keeps_behaviour, turn_review.subjects())):
            comparisons.budget.seconds = min(comparisons.budget.seconds, _HURRIED_SECONDS)
        task = self._tasks.spawn("behaviour", _report(turn_review, comparisons, limits))
        self._reporting = {name: each for name, each in self._reporting.items() if not each.done()}
        self._reporting[turn.id] = task
        await asyncio.wait([task], timeout=_READY_SECONDS)
        if not task.done():
            turn_review.record("behaviour", "", [_RUNNING])
            if not can_wake:
                receipts.write(adapter, turn_review.author.session, turn.id)
                await asyncio.wait([task])

    def _of(self, turn_review: TurnReview, limits: Limits) -> _Comparisons:
        self.drop_outdated(turn_review)
        fresh = _Comparisons(turn_review.changes_digest, SearchBudget(limits.behaviour_seconds))
        return self._by_session.setdefault(turn_review.author.session, fresh)


def _is_wanted(turn_review: TurnReview, limits: Limits) -> bool:
    can_run = bool(limits.behaviour_seconds and limits.sandbox.name)
    return can_run and any(map(comparison.comparable, turn_review.subjects()))


async def _report(turn_review: TurnReview, comparisons: _Comparisons, limits: Limits) -> None:
    def started(subject: Subject) -> asyncio.Future[Comparison]:
        return asyncio.shield(comparisons.start(subject, limits))

    adapter = turn_review.adapter
    mode = Mode(verifiers=(partial(compare_behaviour, start=started),))
    panel = () if adapter.view.trouble else adapter.config.panel[:1]
    try:
        results = await turn_review.run_in_each_tree(mode, panel)
    except Exception:
        turn_review.record("behaviour", "", [])
        raise
    turn_review.record("behaviour", turn_review.changes_digest, results)
    receipts.write(adapter, turn_review.author.session, turn_review.history.id)
