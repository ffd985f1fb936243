"""Takes a batch of edits through the review engine, and logs the result."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from critic import tracking
from critic.batches import FileEdits
from critic.engine_adapter import EngineAdapter
from review.context import review_rules
from review.engine import review
from review.memory import Memory
from review.modes import LIVE
from review.panel.seats import Seat
from shared.files import digest
from shared.findings import Finding
from shared.logs.records import Reviewed
from shared.paths import Repo
from shared.results.review import Review, ReviewFailure


class EditReviewer:
    """Reviews edits as they are made, and keeps findings in step with later edits."""

    def __init__(self, adapter: EngineAdapter) -> None:
        self._adapter = adapter
        self._followed: dict[str, tuple[Finding, str, bool]] = {}
        """The inputs with which each finding was last followed, to avoid doing it twice."""

    async def run_checks(self, batch: Sequence[FileEdits]) -> None:
        """Run only the checks, so that a certain finding never waits for a model."""
        result = await self._run_engine(batch, panel=())
        self._adapter.track(result.findings)

    async def review(
        self, batch: Sequence[FileEdits], cancel: asyncio.Event, *, finished: bool
    ) -> Review:
        """Review a batch with the checks and the models, and log the result."""
        panel = self._adapter.config.panel
        model_problem = self._adapter.config.model_problem
        rules = review_rules.read(self._adapter.repo) if panel else ""
        result = await self._run_engine(batch, panel, cancel, rules=rules, finished=finished)
        if model_problem:
            failure = ReviewFailure(model_problem)
            result = structs.replace(result, outcome="incomplete", read=(), trouble=failure)
        self._record(batch, result, digest(rules) if result.model else "")
        return result

    def record_failure(self, batch: Sequence[FileEdits], failure: ReviewFailure) -> None:
        self._record(batch, Review(outcome="incomplete", trouble=failure))

    def follow_findings(self) -> None:
        """Bring each finding up to date with its file's latest change."""
        view = self._adapter.view
        store = self._adapter.store
        queued_paths = {change.path for change in view.queue.values()}
        updated = []
        for finding in view.reported.values():
            change = view.latest.get(finding.file)
            if change is None or view.finding(finding.id).needs_proof_rerun:
                continue
            is_reviewed = change.path not in queued_paths
            inputs = (finding, change.id, is_reviewed)
            if self._followed.get(finding.id) == inputs:
                continue
            self._followed[finding.id] = inputs
            followed = tracking.follow(finding, change, store, reviewed=is_reviewed)
            # Only its proof can fix a proven finding, even one that was rebutted or dismissed.
            if not (finding.needs_proof_rerun and followed.state == "fixed"):
                updated.append(followed)
        self._adapter.track(updated)

    async def _run_engine(
        self,
        batch: Sequence[FileEdits],
        panel: Sequence[Seat],
        cancel: asyncio.Event | None = None,
        *,
        rules: str = "",
        finished: bool = False,
    ) -> Review:
        adapter = self._adapter
        tree = batch[0].tree
        author = batch[0].author
        edit_count = adapter.view.edits
        if any(adapter.view.latest.get(edits.path) != edits.last for edits in batch):
            # The proofs do not see the edits that queue behind this batch, so they stay due.
            edit_count -= 1
        patches = [
            adapter.patch(tree, edits.path, edits.changes[0].before, edits.last.after)
            for edits in batch
        ]
        subject = adapter.subject(
            tree, patches, author, min(edits.changes[0].at for edits in batch)
        )
        subject = replace(subject, heuristics=rules, finished=finished)
        mode = LIVE
        if adapter.config.settings.memory:
            memory = Memory(Repo(subject.root), adapter.config.settings)
            mode = replace(LIVE, context=(*LIVE.context, memory.recall))
        limits = await adapter.config.limits(adapter.view, cancel)
        result = await review(subject, mode, panel, limits)
        return adapter.to_logged_review(tree, subject, result, author, edit_count)

    def _record(self, batch: Sequence[FileEdits], result: Review, rules_digest: str = "") -> None:
        """Log a review, unless all that it says is that the last failure has happened again."""
        view = self._adapter.view
        resolved = tracking.resolve(result.resolved, view.reported, result.findings)
        findings = (*result.findings, *resolved)
        attempted = [change for edits in batch for change in edits.changes]
        done_paths = {*result.read, *result.skipped}
        done = tuple(change.id for change in attempted if change.path in done_paths)

        is_same_failure = result.trouble is not None and result.trouble.cause == view.trouble
        has_new_findings = any(view.reported.get(finding.id) != finding for finding in findings)
        if is_same_failure and not (done or has_new_findings or result.usage.tokens):
            return
        author = batch[0].author
        attempted_ids = [change.id for change in attempted]
        record = Reviewed(
            id=digest(*attempted_ids, view.spent_on(time.time()), result.trouble),
            at=time.time(),
            review=structs.replace(result, findings=findings),
            changes=done,
            author=author,
            rules=rules_digest,
            turn=self._adapter.turn_of(author, max(edits.last.at for edits in batch)),
        )
        self._adapter.follower.write("reviews", record)
