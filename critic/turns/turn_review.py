"""Reviews a whole turn: it runs the checks and tests, and compares the work with the request."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from msgspec import structs

from critic.engine_adapter import EngineAdapter
from critic.turns.agent_runs import AgentRuns
from critic.turns.changes import TurnChanges
from review import modes
from review.claims.messages.closing_words import describes_work
from review.engine import outcome_of, review
from review.modes import Mode
from review.panel.seats import Seat
from review.subject import Patch, Subject, Turn
from shared import behaviour
from shared.files import digest
from shared.findings import Author, Finding
from shared.logs.records import Closed, Part
from shared.logs.turns import TurnHistory
from shared.results.review import ReportLine, Review, Usage
from shared.results.suite_report import LineRange
from shared.verification import combine


class TurnReview:
    """Reviews a turn as it was when this object was made, though the agent may go on meanwhile."""

    def __init__(self, adapter: EngineAdapter, session_id: str) -> None:
        self.adapter = adapter
        self.author = Author(session_id)
        self.session = adapter.view.session(session_id)
        self.history = self.session.current_turn
        self.stop = self.session.stop
        self.turn = Turn(
            id=digest(session_id, self.history.id),
            final_message=self.stop.text if self.stop else "",
            runs=tuple(self.session.runs),
            ended=time.time(),
            changes=tuple(adapter.view.recent_changes),
            started=self.history.started,
            snapshot=adapter.store.load,
        )
        self._agent_runs = AgentRuns(adapter, self.session, self.turn)
        self._session_edit_count = self.session.edits
        self._view_edit_count = adapter.view.edits
        self._turn_changes = TurnChanges(adapter, session_id)
        self.changes = self._turn_changes.remaining
        self._trees = sorted({change.tree for change in self.changes})
        versions = [(change.path, change.before, change.after) for change in self.changes]
        self.changes_digest = digest(*versions)

    @property
    def content_digest(self) -> str:
        """Return a digest of all that the result of the tests depends on."""
        # A tree that is back where it was may have undone a fix on the way.
        fixed_with_proofs = [
            finding_id
            for finding_id, state in self.history.findings.items()
            if state == "fixed" and self.adapter.view.reported[finding_id].proof
        ]
        return digest(self._turn_changes.content_digest, *fixed_with_proofs)

    @property
    def ran_commands_since_tests(self) -> bool:
        """Tell whether a command may have changed a test result, as by installing a package."""
        return any(run.at > self.history.tested_at for run in self.turn.runs)

    @property
    def _has_unchecked_edits(self) -> bool:
        return self.history.finished_edits < self._session_edit_count

    @property
    def _lines_not_run(self) -> tuple[LineRange, ...]:
        report = self.history.current_tests
        return report.lines_not_run if report else ()

    def needs_tests(self, content_digest: str) -> bool:
        """Tell whether the turn has no test result yet, or one that may be out of date."""
        report = self.history.tests
        if report is None or report.running:
            return bool(self._turn_changes.touched)
        if self.history.closed.get("tests") != content_digest:
            return True
        return self._agent_runs.may_run_now(self.history, report)

    def _record_new_agent_runs(self) -> None:
        """Update the last result with the tests that the agent has run since, even a turn later."""
        history = self.session.last_changing_turn()
        if history and (updated := self._agent_runs.updated_report(history)):
            result = Review(outcome="clean", tests=updated)
            self._write(history, "agent run", "", _combine_reviews([result], []))

    async def check_commit(self) -> None:
        """Run the checks for finished work when the agent commits in the middle of a turn."""
        if self._findings_to_recheck() or self._has_unchecked_edits:
            self.record_checks("commit", self.changes_digest, await self.run(modes.CHECK))

    async def check_again(self, content_digest: str) -> None:
        """Run the checks at a stop whose content has been tested already."""
        self._record_new_agent_runs()
        has_new_work = bool(self._turn_changes.touched) and self._has_unchecked_edits
        if self._findings_to_recheck() or has_new_work:
            results = await self.run(modes.CHECK)
            earlier_tests = Review(outcome="clean", tests=self.history.tests)
            self.record_checks("checks", content_digest, [*results, earlier_tests])

    async def run(
        self, mode: Mode, on_progress: Callable[[list[Review]], None] | None = None
    ) -> list[Review]:
        """Review the turn's changes in each working tree, and those behind earlier findings."""
        earlier = self._findings_to_recheck()
        results = [self._turn_changes.left_out(tests=bool(mode.verifiers))]
        for tree in sorted({finding.tree for finding in earlier}):
            if patches := self._patches_behind(earlier, tree):
                results.append(await self._recheck(tree, patches))

        def report_progress(partial: Review) -> None:
            if on_progress:
                on_progress([*results, partial])

        for tree in self._trees:
            # Until the last tree's checks have run, it is not known which findings are fixed.
            callback = report_progress if on_progress and tree == self._trees[-1] else None
            patches = self._turn_changes.patches(tree)
            results.append(await self._run_engine(tree, patches, mode, on_progress=callback))
        return results

    async def run_in_each_tree(self, mode: Mode, panel: Sequence[Seat]) -> list[Review]:
        """Review only the turn's own changes."""
        patches = self._turn_changes.patches
        return [await self._run_engine(tree, patches(tree), mode, panel) for tree in self._trees]

    def subjects(self) -> list[Subject]:
        """Return the work so far in each working tree."""
        patches = self._turn_changes.patches
        return [self._subject(tree, patches(tree), modes.TEST_AHEAD) for tree in self._trees]

    async def judge(self, seat: Seat) -> None:
        """Have a model compare the turn's whole work with the request, once per version of it."""
        has_edits = any(change.kind == "edit" for change in self.changes)
        if not has_edits or not self.session.requests or self._turn_changes.files_over_limit:
            return
        if self.history.closed.get("judge") == self.changes_digest:
            return
        tree = min(change.tree for change in self.changes)
        patches = [
            self.adapter.patch(tree, change.path, change.before, change.after)
            for change in self.changes
        ]
        earlier = [finding for finding in self._open_findings() if finding.kind == "request"]
        needs_code = bool(earlier) or describes_work(self.turn.final_message)
        mode = modes.JUDGE if needs_code else modes.JUDGE_OUTLINE
        result = await self._run_engine(tree, patches, mode, [seat])
        if result.trouble:
            summary = f"Not judged. {result.trouble.cause}"
            earlier = []
        else:
            summary = result.summary
        if summary:
            line = ReportLine("remarks", f"{result.model}: {summary}")
            result = structs.replace(result, facts=(*result.facts, line))
        self.record("judge", self.changes_digest, [result], earlier)

    def expire_earlier_words(self) -> None:
        """Stop delivering the findings about an earlier turn's words, which cannot be put right.

        A false claim stays open for the user, but the agent is not told of it again.
        """
        expired = []
        for finding in self._open_findings():
            if finding.file or finding.id in self.history.findings:
                continue
            if finding.kind == "claim":
                finding = structs.replace(finding, most_deliveries=0)
            else:
                finding = structs.replace(finding, state="withheld", withheld="its turn is over")
            expired.append(finding)
        self.adapter.track(expired)

    def record_checks(self, part: Part, state: str, results: Sequence[Review]) -> None:
        """Log a run of the checks. What they no longer raise is fixed, unless a check crashed."""
        has_crashed = any(line.failed for result in results for line in result.facts)
        earlier = [] if has_crashed else self._findings_to_recheck()
        self.record(part, state, results, earlier)

    def record(
        self, part: Part, state: str, results: Sequence[Review], earlier: Sequence[Finding] = ()
    ) -> None:
        """Log one part of the review. Each `earlier` finding that it does not repeat is fixed.

        `state` identifies what the part has seen, so that it need not run on the same again.
        """
        findings = {finding.id: finding for result in results for finding in result.findings}
        for finding in earlier:
            known = self.adapter.view.reported[finding.id]
            if finding.id not in findings and known.state == "open":
                findings[finding.id] = structs.replace(known, state="fixed", snapshot="")
        results = [
            structs.replace(result, tests=self._agent_runs.added_to(self.history, result.tests))
            if result.tests
            else result
            for result in results
        ]
        self._write(self.history, part, state, _combine_reviews(results, list(findings.values())))

    def _write(self, history: TurnHistory, part: Part, state: str, combined: Review) -> None:
        stop_id = self.stop.id if self.stop else None
        record = Closed(
            id=digest(self.turn.id, stop_id, part, self._session_edit_count, combined),
            at=time.time(),
            author=self.author,
            turn=history.id,
            part=part,
            state=state,
            edits=self._session_edit_count,
            review=combined,
        )
        self.adapter.follower.write("reviews", record)

    def _open_findings(self) -> list[Finding]:
        """Return this session's findings that are open, or proven and only rebutted, as logged."""
        view = self.adapter.view
        findings = []
        for logged in view.reported.values():
            if logged.author and logged.author.session == self.author.session:
                current = view.finding(logged.id)
                if current.state == "open" or current.is_disputed:
                    findings.append(logged)
        return findings

    def _findings_to_recheck(self) -> list[Finding]:
        """Return the open findings that are fixed when a check stops raising them."""
        return list(filter(self.adapter.can_check_again, self._open_findings()))

    def _patches_behind(self, findings: Sequence[Finding], tree: str) -> list[Patch]:
        """Return the changes behind these findings, apart from those that the turn's own span."""
        spanned = {(change.path, change.before) for change in self.changes}
        before_by_path = {}
        for finding in findings:
            origin = finding.origin
            if origin and finding.tree == tree and (origin.path, origin.before) not in spanned:
                before_by_path[origin.path] = origin.before
        return [
            self.adapter.patch_to_disk(tree, path, before)
            for path, before in before_by_path.items()
        ]

    async def _recheck(self, tree: str, patches: Sequence[Patch]) -> Review:
        """Check earlier changes again. Keep only the known findings and the checks that crashed."""
        result = await self._run_engine(tree, patches, modes.CHECK)
        reported = self.adapter.view.reported
        known = tuple(finding for finding in result.findings if finding.id in reported)
        crashes = tuple(line for line in result.facts if line.failed)
        return structs.replace(result, findings=known, facts=crashes)

    async def _run_engine(
        self,
        tree: str,
        patches: Sequence[Patch],
        mode: Mode,
        panel: Sequence[Seat] = (),
        on_progress: Callable[[Review], None] | None = None,
    ) -> Review:
        adapter = self.adapter
        subject = replace(self._subject(tree, patches, mode), finished=True)

        def for_log(result: Review) -> Review:
            edit_count = self._view_edit_count
            return adapter.to_logged_review(tree, subject, result, self.author, edit_count)

        limits = await adapter.config.limits(adapter.view)
        if on_progress:
            limits = replace(
                limits, on_interim_review=lambda partial: on_progress(for_log(partial))
            )
        with adapter.shared_runs.used(self.turn.runs, is_background=False):
            return for_log(await review(subject, mode, panel, limits))

    def _subject(self, tree: str, patches: Sequence[Patch], mode: Mode) -> Subject:
        return replace(
            self.adapter.subject(tree, patches, self.author),
            turn=self.turn,
            lines_not_run=self._lines_not_run if mode is modes.JUDGE else (),
            other_agents_patches=self._turn_changes.other_agents_patches(tree),
            untested=self._turn_changes.untested(tree) if mode.verifiers else None,
        )


def _combine_reviews(results: Sequence[Review], findings: list[Finding]) -> Review:
    """Return one review with these findings, and with everything else that the results hold."""
    failure = next((result.trouble for result in results if result.trouble), None)
    reports = [result.tests for result in results if result.tests]
    tests = combine(reports) if reports else None
    return Review(
        outcome=outcome_of(findings, failure, tests),
        findings=tuple(findings),
        facts=tuple(line for result in results for line in result.facts),
        trouble=failure,
        usage=sum((result.usage for result in results), Usage()),
        prompts=tuple(name for result in results for name in result.prompts),
        tests=tests,
        behaviour=behaviour.combine([result.behaviour for result in results if result.behaviour]),
    )
