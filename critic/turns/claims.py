"""Checks what an agent says at a stop against what ran, and follows each false claim to its end."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from critic import tracking
from critic.engine_adapter import ClaimExtraction
from critic.turns.turn_review import TurnReview
from review import claims, modes
from review.claims import ClaimState
from review.claims.messages import extract_with_model
from review.engine import review
from review.subject import Statement, Subject, Turn
from shared.findings import Finding
from shared.llm.gateway import TokenBudget
from shared.llm.model_errors import ModelError
from shared.logs import turn_results
from shared.logs.records import Ran
from shared.logs.sessions import REBUTTAL_MARK
from shared.logs.turn_results import TurnResult
from shared.results.review import ReportLine, Review, ReviewFailure

_MODEL_SECONDS = 10.0
"""The longest that the answer to a stop waits for the model. A later reply still counts."""
_KEPT_EXTRACTIONS = 32

_CLAIMS = modes.Mode(checks=(claims.check,))
_late_checks: set[asyncio.Task[None]] = set()
"""Keeps these tasks alive, since the event loop has only weak references to them."""


class ClaimCheck:
    """The check of an agent's claims at one stop. It runs before the tests and again after them."""

    def __init__(self, turn_review: TurnReview) -> None:
        self._turn_review = turn_review
        self._adapter = turn_review.adapter
        self._history = turn_review.history
        self._tree = turn_review.changes[-1].tree if turn_review.changes else ""
        self._extraction: ClaimExtraction | None = None
        self._awaits_tests = False
        """Whether an earlier result of our own tests may be about to change."""
        gate_seconds = self._adapter.config.settings.gate_seconds
        self._deadline = time.monotonic() + min(_MODEL_SECONDS, gate_seconds / 4)
        self._is_due = self._has_anything_to_check()

    async def before_tests(self) -> None:
        """Check the claims without waiting for anything slow, and start the model's extraction."""
        if not self._is_due:
            return
        self._awaits_tests = self._turn_review.ran_commands_since_tests
        await self._check(is_last=False)
        self._awaits_tests = False
        self._extraction = self._start_extraction()

    async def after_tests(self) -> None:
        """Check the claims again, with our own test results and what the model has extracted."""
        if not self._is_due:
            return
        extraction = self._extraction
        has_finding = any(not finding.withdrawn for finding in self._false_claims_of_turn())
        if extraction and not has_finding:
            await asyncio.wait([extraction], timeout=max(self._deadline - time.monotonic(), 0))
        if extraction and not extraction.done():
            task = asyncio.create_task(self._check_late(extraction))
            _late_checks.add(task)
            task.add_done_callback(_late_checks.discard)
        await self._check(is_last=True)

    def turn(self) -> Turn:
        """Return the turn with all that is known by now: our tests, and the extracted claims."""
        turn = self._turn_review.turn
        statements: tuple[Statement, ...] | ReviewFailure = ()
        if self._extraction and self._extraction.done():
            statements = self._extraction.result()
        if not isinstance(statements, ReviewFailure):
            turn = replace(turn, statements=statements)

        result = self._test_result()
        if result is None:
            return turn
        newly_failing: set[str] = set()
        if result.turn == self._history.id:
            for finding in result.findings:
                newly_failing.update(finding.failing_tests)
        verification = result.verification
        already_failing = [test for test in verification.failing if test not in newly_failing]
        failed_before = (*verification.failed_before, *already_failing)
        return replace(turn, failing=verification.failing, failed_before=failed_before)

    def _has_anything_to_check(self) -> bool:
        turn_review = self._turn_review
        if turn_review.stop is None:
            return False
        ran_commands = any(isinstance(event, Ran) for event in turn_review.session.activity)
        return bool(turn_review.changes or ran_commands or self._false_claims_of_turn())

    def _logged_lines(self) -> tuple[ReportLine, ...]:
        """Return the receipt's lines from the last check of this turn's claims."""
        return self._history.facts.get("claims", ())

    def _start_extraction(self) -> ClaimExtraction | None:
        """Start the model call for this message, or reuse one for the same words."""
        words = self._turn_review.turn.final_message
        if not self._adapter.config.panel or self._adapter.view.trouble:
            return None
        if not extract_with_model.is_worth_reading(words):
            return None
        ran_checking_commands = any(line.section == "commands" for line in self._logged_lines())
        if not (self._turn_review.changes or ran_checking_commands):
            return None
        extractions = self._adapter.claim_extractions
        if words not in extractions:
            extractions[words] = asyncio.create_task(self._extract(words))
        for old_words in list(extractions)[:-_KEPT_EXTRACTIONS]:
            del extractions[old_words]
        return extractions[words]

    async def _extract(self, words: str) -> tuple[Statement, ...] | ReviewFailure:
        """Ask the model, and log what that cost even if a later stop has replaced this one."""
        gateway = self._adapter.config.panel[0].gateway
        limits = await self._adapter.config.limits(self._adapter.view)
        budget = TokenBudget(limits.tokens)
        statements: tuple[Statement, ...] | ReviewFailure
        try:
            statements = await extract_with_model.extract_statements(words, gateway, budget)
        except ModelError as error:
            statements = error.failure
        if budget.prompts:
            cost = Review(
                outcome="clean",
                facts=self._logged_lines(),
                usage=budget.usage,
                prompts=tuple(budget.prompts),
            )
            self._turn_review.record("claims", self._history.closed.get("claims", ""), [cost])
        return statements

    async def _check_late(self, extraction: ClaimExtraction) -> None:
        """Check once more when the model replies, unless the agent has stopped again by then."""
        await asyncio.wait([extraction])
        self._adapter.follower.catch_up()
        if self._turn_review.session.stop == self._turn_review.stop:
            await self._check(is_last=True)

    async def _check(self, *, is_last: bool) -> None:
        adapter = self._adapter
        stop = self._turn_review.stop
        assert stop
        subject = adapter.subject(self._tree, author=self._turn_review.author)
        subject = replace(subject, turn=self.turn())
        limits = await adapter.config.limits(adapter.view)
        result = await review(subject, _CLAIMS, (), limits)
        raised = [self._merge(finding) for finding in result.findings]
        followed: list[Finding] = []
        if not any(line.failed for line in result.facts):
            followed = await self._follow(subject, raised, is_last=is_last)
        findings = (*raised, *followed)
        lines = self._receipt_lines(result, followed, is_last=is_last)

        has_changed = any(adapter.view.reported.get(finding.id) != finding for finding in findings)
        # The hooks deliver a claim's finding early only once they see that this stop was checked.
        hooks_are_waiting = bool(raised) and self._history.closed.get("claims") != stop.id
        if has_changed or hooks_are_waiting or lines != self._logged_lines():
            checked = structs.replace(result, findings=findings, facts=lines)
            self._turn_review.record("claims", stop.id, [checked])

    def _receipt_lines(
        self, result: Review, followed: Sequence[Finding], *, is_last: bool
    ) -> tuple[ReportLine, ...]:
        """Return the lines for the receipt. A message without claims keeps the earlier claims."""
        lines = result.facts
        has_come_true = any(finding.state == "fixed" for finding in followed)
        has_claims = any(line.section == "claims" for line in lines)
        if not has_come_true and not has_claims:
            earlier_claims = [line for line in self._logged_lines() if line.section == "claims"]
            lines = (*earlier_claims, *lines)
        if is_last:
            lines = (*lines, *self._extraction_warnings())
        return lines

    def _extraction_warnings(self) -> Iterator[ReportLine]:
        if self._extraction is None:
            return
        unread = "No model has read the last message, so only claims in English were checked."
        if not self._extraction.done():
            yield ReportLine("remarks", unread)
            return
        result = self._extraction.result()
        if isinstance(result, ReviewFailure):
            yield ReportLine("remarks", f"{unread} {result.cause}")

    def _test_result(self) -> TurnResult | None:
        """Return the result of our own tests on the session's final code, if there is one yet."""
        session = self._turn_review.session
        history = self._history if self._turn_review.changes else session.last_changing_turn()
        if history is None or history.current_tests is None or history.current_tests.running:
            return None
        if self._awaits_tests:
            return None
        if not any(history is kept for kept in session.turns):
            return None
        return turn_results.for_turn(self._adapter.view, self._turn_review.author.session, history)

    def _merge(self, new: Finding) -> Finding:
        """Merge a false claim with its earlier report. It keeps its history, but not its reason."""
        new = structs.replace(new, tree=self._tree)
        known = self._adapter.view.reported
        merged = tracking.merge(new, self._turn_review.author, known, self._adapter.store)
        if new.state != "open":
            return merged
        return structs.replace(new, author=merged.author, returns=merged.returns)

    async def _follow(
        self, subject: Subject, raised: Sequence[Finding], *, is_last: bool
    ) -> list[Finding]:
        """Return what has become of the false claims that this message did not raise again."""
        raised_ids = {finding.id for finding in raised}
        own = [finding for finding in self._false_claims_of_turn() if finding.id not in raised_ids]
        # No agent is waiting for news of an earlier turn's claims, so they wait for our own tests.
        older = self._false_claims_of_earlier_turns() if is_last else []
        if not own and not older:
            return []
        states = await asyncio.to_thread(claims.claim_states, subject, [*own, *older])
        result = self._test_result() if self._turn_review.changes else None
        tests_passed = result is not None and result.verification.status == "passed"
        followed = []
        for finding in (*own, *older):
            state = states[finding.id]
            is_repeated_or_old = state == "repeated" or finding in older
            if tests_passed and finding.about == "tests" and is_repeated_or_old:
                state = "true"
            if finding in own or state == "true":
                followed.append(self._with_state(finding, state))
        return followed

    def _with_state(self, finding: Finding, state: ClaimState) -> Finding:
        if state == "true":
            return structs.replace(finding, state="fixed", withdrawn=False)
        if state == "repeated":  # The agent has done something about it, with no known result.
            return structs.replace(finding, withdrawn=False, most_deliveries=0)
        if (
            REBUTTAL_MARK in self._turn_review.turn.final_message
        ):  # A reply to us takes nothing back.
            return finding
        return structs.replace(finding, withdrawn=True)

    def _false_claims(self) -> list[Finding]:
        """Return the false claims of any session that are open or withdrawn, as they are logged."""
        view = self._adapter.view
        return [
            finding
            for finding in view.reported.values()
            if finding.kind == "claim" and view.finding(finding.id).state in ("open", "withdrawn")
        ]

    def _false_claims_of_turn(self) -> list[Finding]:
        return [finding for finding in self._false_claims() if finding.id in self._history.findings]

    def _false_claims_of_earlier_turns(self) -> list[Finding]:
        opened = self._adapter.view.opened
        return [
            finding
            for finding in self._false_claims()
            if finding.tree == self._tree and opened[finding.id] < self._history.started
        ]
