"""Collects the last result and what needs the user, for `status`, `receipt` and the console."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shared import git
from shared.daemon import locks
from shared.file_kinds import is_prose
from shared.logs import attention, turn_results
from shared.logs.attention import AttentionItem
from shared.logs.records import Change
from shared.logs.turn_results import TurnResult
from shared.logs.turns import merge_edit
from shared.logs.view import View
from shared.paths import Repo
from shared.results.suite_report import SuiteReport
from shared.text import one_line, pluralise
from shared.verification import Verification, verify

NO_RESULT = "No turn or commit has been tested yet"
_MAX_TITLE_LENGTH = 40


class Overview(Struct, frozen=True):
    """The result of the last turn or commit, and the items that need the user's attention."""

    result: TurnResult | None
    needs_user: list[AttentionItem]
    changed_since: list[str]
    """The files that have changed after the result."""


def from_repo(repo: Repo, view: View) -> Overview:
    """Build the overview, looking at the repository's locks to see which daemons run."""
    current = from_view(view, critic_runs=locks.find_running(repo, "critic") is not None)
    if current.result is None or locks.find_running(repo, "observer"):
        return current
    changed = {*current.changed_since, *_changed_unobserved(repo, current.result)}
    return replace(current, changed_since=sorted(changed))


def from_view(view: View, *, critic_runs: bool) -> Overview:
    """Build the overview. If the critic is not running, unfinished tests count as interrupted."""
    result = turn_results.latest(view)
    needs_user = attention.needs_user(view)
    if result is None:
        return Overview(None, needs_user, [])
    if result.verification.running and not critic_runs:
        result = replace(result, verification=_interrupted_verification(result))
    return Overview(result, needs_user, _changed_since(view, result))


def caption(result: TurnResult) -> str:
    """Name the turn or commit that a result belongs to, and add its summary."""
    title = f"Commit {result.commit[:8]}" if result.commit else "Turn"
    if result.request:
        title += f' "{one_line(result.request, _MAX_TITLE_LENGTH)}"'
    return f"{title}: {result.summary}" if result.summary else title


def later_changes_warning(paths: Sequence[str]) -> str:
    """Return the warning that these files have changed since the result."""
    return f"This result does not cover later changes to {pluralise(len(paths), 'file')}."


def _changed_since(view: View, result: TurnResult) -> list[str]:
    """List the files, other than prose, that are no longer as the tests saw them."""
    if result.verification.running or not result.as_of:
        return []
    net_changes: dict[str, Change] = {}
    for change in view.recent_changes:
        # An edit that changed only the layout has no `written`.
        changed_at = change.written if change.kind == "edit" else change.at
        is_own = change.author is not None and change.author.session == result.session
        covered_until = result.at if is_own else result.as_of
        if changed_at > covered_until and not is_prose(change.path):
            merge_edit(net_changes, change)
    return sorted(path for path, change in net_changes.items() if change.before != change.after)


def _changed_unobserved(repo: Repo, result: TurnResult) -> list[str]:
    """List the files, other than prose, that were written or deleted while no observer ran."""
    observed_until = max(result.at, _modified_at(repo.log("observations")))
    paths = git.fields(repo.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    later = [path for path in paths if _modified_at(repo.root / path) > observed_until]
    return [path for path in later if not is_prose(path) and not (repo.root / path).is_dir()]


def _modified_at(path: Path) -> float:
    """Return when a file was last written. For one that is gone, its folder tells."""
    try:
        return path.lstat().st_mtime
    except OSError:
        return _modified_at(path.parent)


def _interrupted_verification(result: TurnResult) -> Verification:
    """Return the status of tests that will never finish, because the critic has stopped."""
    partial = result.verification
    if partial.status == "failed":
        return replace(partial, running=False)
    target = f" --commit {result.commit[:8]}" if result.commit else ""
    report = SuiteReport(
        passed=partial.passed,
        not_run=partial.not_run,
        changed_lines=partial.changed_lines,
        reason="the council stopped before the tests had a result",
        remedy=f"Run `codecouncil review{target}`",
    )
    return verify(report, ())
