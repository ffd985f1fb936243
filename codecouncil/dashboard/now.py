"""Builds the first page: the last result, what needs the user, and what has just happened."""

from codecouncil import overview
from codecouncil.dashboard import activity, agents, receipts
from codecouncil.dashboard.history import DashboardHistory, Json
from codecouncil.formats import behaviour_table, finding_text
from shared.findings import Author
from shared.logs import attention
from shared.logs.attention import AttentionItem
from shared.logs.turn_results import TurnResult
from shared.paths import Repo
from shared.results.review import Usage
from shared.text import join_names, one_line

_FIRST_ITEMS = 6
_MOST_ITEMS = 500


def page(repo: Repo, view: DashboardHistory, name: str) -> Json:
    """Return the first page. With the name `all`, it lists far more of what needs the user."""
    # The browser marks a test run as cut short, since it must do so after the server stops too.
    last = overview.from_view(view, critic_runs=True)
    needs = last.needs_user
    most = _MOST_ITEMS if name == "all" else _FIRST_ITEMS
    return {
        "result": _result(view, last.result, last.changed_since) if last.result else None,
        "needs": {
            "summary": attention.summary(needs),
            "items": [_item(view, item) for item in needs[:most]],
            "more": attention.summary(needs[most:]),
        },
        "agents": agents.rows(repo, view),
        "events": activity.latest(view),
        "usage": sum(view.spent.values(), Usage()),
    }


def _result(view: DashboardHistory, result: TurnResult, changed_since: list[str]) -> Json:
    finding_ids = _finding_ids_by_test(view)
    failing = result.verification.failing
    return {
        "verification": result.verification,
        "summary": result.summary,
        "at": result.at,
        "commit": result.commit[:8],
        "author": finding_text.author_name(Author(result.session) if result.session else None),
        "request": one_line(result.request, 300),
        "receipt": receipts.name_of(result.receipt),
        "files": join_names(result.files),
        "models": _models(view, result),
        "failing": [{"test": test, "finding": finding_ids.get(test)} for test in failing],
        **behaviour_table.fields(result.behaviour),
        "changed_since": join_names(changed_since),
    }


def _finding_ids_by_test(view: DashboardHistory) -> dict[str, str]:
    """Map each test to a finding that it proved, preferring one for which it still fails."""
    any_finding = {}
    still_failing = {}
    for finding in view.findings():
        if finding.proof:
            any_finding.update(dict.fromkeys(finding.proof.tests, finding.id))
            still_failing.update(dict.fromkeys(finding.failing_tests, finding.id))
    return any_finding | still_failing


def _models(view: DashboardHistory, result: TurnResult) -> list[str] | None:
    """Name the models that read a turn's edits. Those that read a commit's are not recorded."""
    if not result.session:
        return None
    return view.sessions[result.session].find_turn(result.turn, result.at).models


def _item(view: DashboardHistory, item: AttentionItem) -> Json:
    rebuttal = view.rebuttals.get(item.id)
    return {
        "kind": item.kind,
        "label": item.label,
        "id": item.id,
        "place": item.place,
        "text": item.text,
        "is_finding": item.id in view.reported,
        "rebuttal": one_line(rebuttal.reason, 300) if rebuttal else "",
    }
