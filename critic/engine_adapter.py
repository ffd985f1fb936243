"""Connects the logs to the review engine: it builds subjects, and prepares reviews for the log.

The logs give paths from the watched repo. The engine gives them from the file's own working tree,
which may be a submodule or a linked worktree.
"""

import asyncio
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from os.path import isabs

from msgspec.structs import replace

from critic import tracking, turn_start
from critic.engine_config import EngineConfig
from critic.starting_settings import StartingSettings
from review.context import knowledge
from review.subject import Patch, Statement, Subject
from review.verification.kept_results.shared_runs import SharedRuns
from shared.agent_input import denied_paths
from shared.code.anchors import trace
from shared.code.snapshots import Snapshot, SnapshotStore, capture_file
from shared.config.suite_access import SuiteAccess, repository_of
from shared.file_kinds import skip_reason_by_settings
from shared.files import digest
from shared.findings import Author, Finding, Origin
from shared.logs.follower import Follower
from shared.logs.records import Configured, Tracked
from shared.logs.sessions import Session
from shared.logs.view import View
from shared.paths import Repo, path_in_repo, path_in_tree, user_rules_folder
from shared.results.review import Review, ReviewFailure

ClaimExtraction = asyncio.Task[tuple[Statement, ...] | ReviewFailure]
"""A model call that extracts the claims from an agent's final message."""


@dataclass
class EngineAdapter:
    """The state and the conversions that all of the critic's kinds of review share."""

    repo: Repo
    follower: Follower
    config: EngineConfig
    proven_at: dict[str, int] = field(default_factory=dict)
    """The view's count of edits when each finding's proof was last run, by finding id."""
    receipt_digests: dict[str, str] = field(default_factory=dict)
    """A digest of what each receipt was last written from, by the receipt's path."""
    claim_extractions: dict[str, ClaimExtraction] = field(default_factory=dict)
    """The extractions from the latest final messages, by the text of the message."""
    shared_runs: SharedRuns = field(default_factory=SharedRuns)

    @property
    def view(self) -> View:
        return self.follower.view

    @property
    def store(self) -> SnapshotStore:
        return SnapshotStore(self.repo.snapshots)

    @cached_property
    def settings(self) -> StartingSettings:
        return StartingSettings(self.repo)

    def session_of(self, author: Author | None) -> Session | None:
        return self.view.sessions.get(author.session) if author else None

    def turn_of(self, author: Author | None, at: float = math.inf) -> str | None:
        """Return the id of the turn that an author was in at some time, by default now."""
        return self.view.session(author.session).turn_at(at).id if author else None

    def can_check_again(self, finding: Finding) -> bool:
        """Tell whether running the checks again would show if this finding is fixed.

        It would not while git has put the file aside, as in a stash.
        """
        return finding.origin is not None and not self.view.is_put_aside(finding.origin.path)

    def on_disk(self, tree: str, path: str) -> Snapshot | None:
        """Return a snapshot of a file as it is now, or None if there is no such file."""
        local_path = path_in_tree(tree, path)
        return capture_file(self.repo.root / tree, local_path, self._skip_reason(tree, local_path))

    def patch(self, tree: str, path: str, before: str, after: str) -> Patch:
        """Return the patch between two stored snapshots. An empty id means no file."""
        old = self.store.load(before) if before else None
        new = self.store.load(after) if after else None
        return Patch(path_in_tree(tree, path), old, new, tree)

    def patch_to_disk(self, tree: str, path: str, before: str) -> Patch:
        """Return the patch from a stored snapshot to the file as it is now."""
        return self.patch(tree, path, before, self.store.save(self.on_disk(tree, path)))

    def subject(
        self,
        tree: str,
        patches: Sequence[Patch] = (),
        author: Author | None = None,
        edited_at: float = math.inf,
    ) -> Subject:
        """Return the engine's input for these patches, with what their author was asked and did.

        `edited_at` tells in which turn the patches were made. By default it is the current one.
        """
        session = self.session_of(author)
        return Subject(
            root=self.repo.root / tree,
            patches=tuple(patches),
            requests=tuple(asked.text for asked in session.requests) if session else (),
            activity=tuple(session.activity) if session else (),
            earlier=tuple(self._earlier_findings(tree, patches, session)),
            knowledge=knowledge.read(self.repo),
            user_rules=user_rules_folder(),
            turn_start=turn_start.find(self.view, self.store, tree, session, edited_at),
            skip_rule=partial(self._skip_reason, tree),
            suite_entries=self.settings.for_change(tree, patches, self.view.sessions.values()),
            suite_access=self.suite_access(tree),
        )

    def suite_access(self, tree: str) -> SuiteAccess:
        """Return what a tree's tests may have. A submodule is another repository, and gets none."""
        access = self.config.settings.suite_access
        if access.is_empty or repository_of(self.repo.root / tree) == repository_of(self.repo.root):
            return access
        return SuiteAccess()

    def to_logged_review(
        self, tree: str, subject: Subject, result: Review, author: Author | None, edit_count: int
    ) -> Review:
        """Give a review the paths of the logs, and merge its findings with the known ones.

        `edit_count` is the view's count of edits from when the review began.
        """
        known = self.follower.catch_up().reported
        findings = {}
        logged_ids = {}
        for reported in result.findings:
            if reported.snapshot:  # The finding may be in a file that no change has stored.
                self.store.save(subject.project.snapshot(reported.file))
            located = _with_repo_paths(_with_access(reported, subject), tree)
            finding = tracking.merge(located, author, known, self.store)
            # Agents that work at the same time can each break a test by themselves.
            if finding.id not in known and not subject.other_agents_patches:
                self.track(tracking.superseded(finding, known))
            findings[finding.id] = finding
            logged_ids[reported.id] = finding.id
            if reported.needs_proof_rerun:
                self.proven_at[finding.id] = edit_count
        if report := result.behaviour:
            changes = tuple(
                replace(
                    each,
                    file=path_in_repo(tree, each.file),
                    finding=logged_ids.get(each.finding, ""),
                )
                for each in report.changes
            )
            result = replace(result, behaviour=replace(report, changes=changes))
        return replace(
            result,
            findings=tuple(findings.values()),
            read=tuple(path_in_repo(tree, path) for path in result.read),
            skipped={path_in_repo(tree, path): reason for path, reason in result.skipped.items()},
        )

    def track(self, findings: Iterable[Finding]) -> None:
        """Log each finding that differs from its last logged version."""
        changed = [finding for finding in findings if self.view.reported.get(finding.id) != finding]
        records = [
            Tracked(
                id=digest(finding),
                at=time.time(),
                finding=finding,
                turn=self.turn_of(finding.author),
            )
            for finding in changed
        ]
        self.follower.write("reviews", *records)

    def record_config(self) -> None:
        """Log the models and the sandbox if they have changed, once the sandbox is known."""
        config = self.config
        if not config.sandbox.done():
            return
        last = self.view.configured
        # With the id and the time of the last record, only the content is compared.
        record = Configured(
            id=last.id if last else "",
            at=last.at if last else 0,
            model=config.model,
            problem=config.problem,
            prober=config.settings.prober,
            sandbox_problem=config.sandbox.result().problem,
        )
        if record != last:
            self.follower.write("reviews", replace(record, id=digest(record), at=time.time()))

    def _skip_reason(self, tree: str, local_path: str) -> str:
        ignore = self.config.settings.ignore
        # A worktree outside the repo has an absolute path, which no pattern is written for.
        repo_path = path_in_repo("" if isabs(tree) else tree, local_path)
        return (
            skip_reason_by_settings(local_path, ignore)
            or skip_reason_by_settings(repo_path, ignore)
            or denied_paths.skip_reason(self.repo.root, repo_path)
        )

    def _earlier_findings(
        self, tree: str, patches: Sequence[Patch], session: Session | None
    ) -> Iterator[Finding]:
        """Yield the known findings whose code is still in these files, at their present lines.

        A proven finding in this tree is yielded wherever its code is.
        """
        patch_by_path = {path_in_repo(tree, patch.path): patch for patch in patches}
        for finding in self.view.findings():
            if finding.state in ("fixed", "withheld") or finding.evidence == "mechanical":
                continue
            is_proven = finding.evidence == "proven"
            # A failing test is known only to its own author, and a rebuttal of it lasts one turn.
            if is_proven and finding.kind != "review" and not self._is_known_to(session, finding):
                continue
            patch = patch_by_path.get(finding.file)
            traced = None
            if patch:
                traced = trace(finding, self.store.load(finding.snapshot).lines, patch.new)
            if patch and traced:
                yield replace(finding, file=patch.path, line=traced.line)
            elif is_proven and finding.tree == tree:
                yield replace(finding, file=finding.local_path)

    def _is_known_to(self, session: Session | None, finding: Finding) -> bool:
        """Tell whether a finding is the session's own, and is open or belongs to this turn."""
        if session is None or self.session_of(finding.author) is not session:
            return False
        return finding.state == "open" or finding.id in session.current_turn.findings


def _with_access(finding: Finding, subject: Subject) -> Finding:
    """Record that a finding's tests had what the user lets in, since a rerun needs that too."""
    if finding.proof and finding.proof.tests and not subject.suite_access.is_empty:
        return replace(finding, proof=replace(finding.proof, had_access=True))
    return finding


def _with_repo_paths(finding: Finding, tree: str) -> Finding:
    origin = finding.origin
    if origin:
        origin = Origin(path_in_repo(tree, origin.path), origin.before)
    return replace(finding, file=path_in_repo(tree, finding.file), tree=tree, origin=origin)
