"""The last result and what needs the user, as `status`, `receipt` and the console show them."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from shared import attention, presence, results
from shared.attention import Item
from shared.findings import SuiteReport
from shared.paths import Repo
from shared.records import Committed
from shared.results import TurnResult
from shared.skips import is_prose
from shared.text import counted, one_line
from shared.verification import Verification, verify
from shared.view import View

NO_RESULT = "No turn or commit has been tested yet"
_LONGEST_TITLE = 40


class Overview(Struct, frozen=True):
    result: TurnResult | None
    needs_user: list[Item]
    changed_since: list[str]
    """The files that the user or git has changed after the result."""


def of_repo(repo: Repo, view: View) -> Overview:
    return of(view, critic_runs=presence.find(repo, "critic") is not None)


def of(view: View, *, critic_runs: bool) -> Overview:
    result = _latest(view)
    needs = attention.needs_user(view)
    if result is None:
        return Overview(None, needs, [])
    if result.verification.running and not critic_runs:
        result = replace(result, verification=_interrupted(result))
    later = [change for change in view.recent_changes if change.at > result.at]
    paths = {change.path for change in later if not change.author and not is_prose(change.path)}
    return Overview(result, needs, sorted(paths))


def of_last_commit(view: View) -> TurnResult | None:
    """A fix in the working tree closes a finding, but the commit that lacks it still fails."""
    result = results.of_last_commit(view)
    record = view.last_commit
    if result is None or record is None or record.review.tests is None:
        return None
    known = [finding for finding in record.review.findings if finding.id in view.reported]
    own = verify(record.review.tests, [view.finding(each.id, each.state) for each in known])
    if own.failed > result.verification.failed:
        return replace(result, verification=own)
    return result


def of_waiting_commit(view: View, commit: Committed) -> TurnResult:
    report = results.RUNNING
    if view.paused:
        report = replace(report, reason="the council is paused", remedy="/pause resumes it")
    return TurnResult(
        verification=verify(report, ()),
        summary="",
        at=commit.at,
        commit=commit.commit,
        request=commit.message,
    )


def caption(result: TurnResult) -> str:
    """Name the turn or commit that a result belongs to, and add its summary."""
    title = f"Commit {result.commit[:8]}" if result.commit else "Turn"
    if result.request:
        title += f' "{one_line(result.request, _LONGEST_TITLE)}"'
    return f"{title}: {result.summary}" if result.summary else title


def not_covered(paths: Sequence[str]) -> str:
    return f"This result does not cover later changes to {counted(len(paths), 'file')}."


def _latest(view: View) -> TurnResult | None:
    result = results.latest(view)
    if result and result.commit:
        result = of_last_commit(view)
    waiting = [of_waiting_commit(view, commit) for commit in view.waiting_commits.values()]
    return max(filter(None, [result, *waiting]), key=lambda each: each.at, default=None)


def _interrupted(result: TurnResult) -> Verification:
    """Return what is known of tests that no critic is left to finish."""
    known = result.verification
    if known.status == "failed":
        return replace(known, running=False)
    target = f" --commit {result.commit[:8]}" if result.commit else ""
    report = SuiteReport(
        passed=known.passed,
        not_run=known.not_run,
        changed_lines=known.changed_lines,
        reason="the council stopped before the tests had a result",
        remedy=f"Run `codecouncil review{target}`",
    )
    return verify(report, ())
