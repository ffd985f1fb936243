"""Checks and tests the commits that no agent made. Only the user is told what is found."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace as amend

from msgspec.structs import replace

from critic.desk import Desk
from review import git_patches, modes
from review.engine import review
from review.subject import Patch
from shared import git
from shared.errors import CouncilError
from shared.findings import Finding, Review, SuiteReport
from shared.records import CommitReviewed, Committed
from shared.text import one_line

_RECENT_SECONDS = 3600.0
_PASSED_OVER = Review(outcome="clean")
_NOT_REVIEWED = SuiteReport(
    reason="the review of this commit failed inside CodeCouncil",
    remedy="Run `codecouncil review --commit HEAD`",
)


async def review_waiting(desk: Desk) -> None:
    for commit in list(desk.view.waiting_commits.values()):
        try:
            result = await _review(desk, commit)
        except (CouncilError, git.GitError) as error:
            reason = f"the commit cannot be read ({one_line(str(error), 200).rstrip('.')})"
            result = Review(outcome="incomplete", tests=replace(_NOT_REVIEWED, reason=reason))
        except Exception:
            _record(desk, commit, Review(outcome="incomplete", tests=_NOT_REVIEWED))
            raise
        _record(desk, commit, result)


def _record(desk: Desk, commit: Committed, result: Review) -> None:
    record = CommitReviewed(
        id=commit.id, at=time.time(), commit=commit.commit, message=commit.message, review=result
    )
    desk.follower.write("reviews", record)


async def _review(desk: Desk, commit: Committed) -> Review:
    if time.time() - commit.at > _RECENT_SECONDS:
        return _PASSED_OVER
    edits = desk.view.edits
    subject = desk.subject(commit.tree, (), None)
    parents = git.text(subject.root, "show", "-s", "--format=%P", commit.commit).split()
    if len(parents) > 1:  # a merge brings in the work of others
        return _PASSED_OVER
    base = parents[0] if parents else git.text(subject.root, "hash-object", "-t", "tree", "--stdin")
    found = await asyncio.to_thread(
        git_patches.compare, subject.root, base, commit.commit, lambda _: True, subject.skipper
    )
    patches = tuple(amend(patch, tree=commit.tree) for patch in found)
    if all(_is_an_agents(desk, patch) for patch in patches):
        return _PASSED_OVER
    subject = amend(subject, patches=patches, revision=commit.commit, base=base, finished=True)
    result = await review(subject, modes.TEST, (), await desk.bench.limits(desk.view))
    for patch in patches if result.findings else ():
        desk.store.put(patch.before)  # a later commit checks the finding again from there
    result = desk.placed(commit.tree, subject, result, None, edits - 1)
    fixed = await _fixed(desk, commit.tree, result.findings)
    return replace(result, findings=(*result.findings, *fixed))


def _is_an_agents(desk: Desk, patch: Patch) -> bool:
    """Whether an agent wrote this version of the file, so that its turn answers for it."""
    path = f"{patch.tree}/{patch.path}" if patch.tree else patch.path
    history = [c for c in desk.view.recent_changes if path in (c.path, c.renamed_from)]
    if not history or history[-1].author is None:
        return False
    left = history[-1].after if history[-1].path == path else ""
    before = patch.before.id if patch.before else ""
    starts = [index for index, change in enumerate(history) if change.before == before]
    only_agents = all(change.author for change in history[starts[-1] if starts else 0 :])
    return only_agents and left == (patch.after.id if patch.after else "")


async def _fixed(desk: Desk, tree: str, raised: Sequence[Finding]) -> list[Finding]:
    """Return the findings of earlier commits that the checks no longer raise."""
    earlier = [
        finding
        for finding in desk.view.findings()
        if finding.state == "open" and finding.author is None and finding.tree == tree
        if finding.origin and not desk.view.is_put_aside(finding.origin.path)
    ]
    origins = {finding.origin.path: finding.origin.before for finding in earlier if finding.origin}
    if not origins:
        return []
    patches = [
        desk.patch(tree, path, before, desk.store.put(desk.on_disk(tree, path)))
        for path, before in origins.items()
    ]
    again = await review(amend(desk.subject(tree, patches, None), finished=True), modes.CHECK, ())
    if any(fact.failed for fact in again.facts):
        return []
    standing = {finding.id for finding in (*again.findings, *raised)}
    return [replace(f, state="fixed", snapshot="") for f in earlier if f.id not in standing]
