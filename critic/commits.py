"""Checks and tests the commits that no agent made. Only the user is told what is found."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from critic.engine_adapter import EngineAdapter
from critic.proof_reruns import ProofRerunner
from review import git_patches, modes
from review.checks import CHECKS
from review.engine import review
from review.subject import Patch, Subject
from shared import git
from shared.errors import CouncilError
from shared.file_kinds import is_prose
from shared.findings import Finding
from shared.logs.records import Change, CommitReviewed, Committed
from shared.paths import path_in_repo, path_in_tree
from shared.redaction import redact
from shared.results.review import Review
from shared.results.suite_report import SuiteReport
from shared.text import one_line

_RECENT_SECONDS = 3600.0
"""A commit that is older than this is reviewed only if it is still HEAD."""
_MODE = replace(modes.TEST, checks=(*CHECKS, *modes.TEST.checks))
"""Every check runs, as a commit may hold work from before the first launch that none has seen."""
_NOT_REVIEWED = Review(outcome="clean")


async def review_waiting(adapter: EngineAdapter) -> None:
    """Review the oldest waiting commit, together with those that were made on top of it."""
    oldest = next(iter(adapter.view.waiting_commits.values()))
    commits = [oldest]
    result = _NOT_REVIEWED
    try:
        commits, base = _series(adapter, oldest)
        if base is not None:
            result = await _review(adapter, commits[-1], base)
    except (CouncilError, git.GitError) as error:
        cause = one_line(redact(str(error)), 200).rstrip(".")
        report = SuiteReport(reason=f"the commit cannot be read ({cause})")
        result = Review(outcome="incomplete", tests=report)
    except Exception:
        report = SuiteReport(
            reason="the review of this commit failed inside CodeCouncil",
            remedy=f"Run `codecouncil review --commit {commits[-1].commit[:8]}`",
        )
        _record(adapter, commits, Review(outcome="incomplete", tests=report))
        raise
    _record(adapter, commits, result)


def _series(adapter: EngineAdapter, first: Committed) -> tuple[list[Committed], str | None]:
    """Return the waiting commits that extend or amend `first`, and the revision they start from.

    That revision is None if there is nothing to review.
    """
    root = adapter.repo.root / first.tree
    if time.time() - first.at > _RECENT_SECONDS:
        head = git.text(root, "rev-parse", "HEAD", ok=(0, 128))
        if head != first.commit:
            return [first], None
    first_parents = _parents(adapter, first)
    if len(first_parents) > 1:  # A merge brings in the work of others.
        return [first], None

    series = [first]
    previous_parents = first_parents
    for commit in adapter.view.waiting_commits.values():
        if commit.tree != first.tree or commit.id == first.id:
            continue
        parents = _parents(adapter, commit)
        extends_previous = parents == [series[-1].commit]
        amends_previous = parents == previous_parents
        if not (extends_previous or amends_previous):
            break
        series.append(commit)
        previous_parents = parents

    if first_parents:
        return series, first_parents[0]
    empty_tree = git.text(root, "hash-object", "-t", "tree", "--stdin")
    return series, empty_tree


def _parents(adapter: EngineAdapter, commit: Committed) -> list[str]:
    root = adapter.repo.root / commit.tree
    return git.text(root, "show", "-s", "--format=%P", commit.commit, "--").split()


def _record(adapter: EngineAdapter, commits: Sequence[Committed], result: Review) -> None:
    """Log a series of commits as reviewed. The last one carries the result."""
    records = [
        CommitReviewed(
            id=commit.id,
            at=time.time(),
            commit=commit.commit,
            message=commit.message,
            review=result if commit is commits[-1] else _NOT_REVIEWED,
            committed_at=commit.at,
        )
        for commit in commits
    ]
    adapter.follower.write("reviews", *records)


async def _review(adapter: EngineAdapter, commit: Committed, base: str) -> Review:
    tree = commit.tree
    subject = adapter.subject(tree)
    differences = await asyncio.to_thread(
        git_patches.compare, subject.root, base, commit.commit, lambda _: True, subject.skip_rule
    )
    patches = tuple(replace(patch, tree=tree) for patch in differences)
    subject = replace(subject, patches=patches, revision=commit.commit, base=base, finished=True)
    result = _NOT_REVIEWED
    if patches and not await _was_tested_in_a_turn(adapter, tree, subject):
        result = await review(subject, _MODE, (), await adapter.config.limits(adapter.view))
        # An earlier failure that this commit fixes must not count against it.
        await ProofRerunner(adapter).catch_up(finished=True)
        if result.findings:
            # A later commit checks each finding again, starting from these versions.
            for patch in patches:
                adapter.store.save(patch.before)
        # The working tree may have moved on, so the proofs are due to be run again on it.
        result = adapter.to_logged_review(tree, subject, result, author=None, edit_count=-1)
    fixed = await _fixed_findings(adapter, tree, result.findings)
    return structs.replace(result, findings=(*result.findings, *fixed))


async def _was_tested_in_a_turn(adapter: EngineAdapter, tree: str, subject: Subject) -> bool:
    """Tell whether a commit holds only work that agents' turns have tested, and all of it."""
    if not all(_is_tested_work(adapter, patch) for patch in subject.patches):
        return False
    edited = {
        path_in_tree(tree, change.path)
        for change in adapter.view.recent_changes
        if change.tree == tree and not is_prose(change.path)
    }
    uncommitted = await asyncio.to_thread(
        git_patches.compare,
        subject.root,
        subject.revision,
        "",
        lambda path: path in edited,
        subject.skip_rule,
    )
    return not uncommitted


def _is_tested_work(adapter: EngineAdapter, patch: Patch) -> bool:
    """Tell whether only agents wrote this version of the file, in turns that have a result."""
    path = path_in_repo(patch.tree, patch.path)
    before = patch.before.id if patch.before else ""
    after = patch.after.id if patch.after else ""
    changes = [
        change
        for change in adapter.view.recent_changes
        if path in (change.path, change.renamed_from)
    ]
    starts = [index for index, change in enumerate(changes) if change.before == before]
    if starts:
        changes = changes[starts[-1] :]
    if not changes or not all(_has_turn_result(adapter, change) for change in changes):
        return False
    if changes[-1].path != path:  # The file was renamed, so nothing may be left at this path.
        return not after
    return after == changes[-1].after


def _has_turn_result(adapter: EngineAdapter, change: Change) -> bool:
    """Tell whether an agent made the change, and its turn's tests have run or are under way."""
    session = adapter.session_of(change.author)
    if session is None:
        return False
    tested_edits = max(max(turn.tested_edits, turn.finished_edits) for turn in session.turns)
    return tested_edits >= session.turn_at(change.at).edits or not session.is_settled


async def _fixed_findings(
    adapter: EngineAdapter, tree: str, raised: Sequence[Finding]
) -> list[Finding]:
    """Return the findings of earlier commits that the checks no longer raise."""
    earlier = [
        finding
        for finding in adapter.view.findings()
        if finding.state == "open"
        and finding.author is None
        and finding.tree == tree
        and adapter.can_check_again(finding)
    ]
    origins = {finding.origin.path: finding.origin.before for finding in earlier if finding.origin}
    if not origins:
        return []
    patches = [adapter.patch_to_disk(tree, path, before) for path, before in origins.items()]
    subject = replace(adapter.subject(tree, patches), finished=True)
    recheck = await review(subject, modes.CHECK, ())
    if any(line.failed for line in recheck.facts):
        return []
    still_raised = {finding.id for finding in (*recheck.findings, *raised)}
    return [
        structs.replace(finding, state="fixed", snapshot="")
        for finding in earlier
        if finding.id not in still_raised
    ]
