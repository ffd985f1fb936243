"""Writes a turn's receipt, which sets what the agent said beside what is known."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from critic.engine_adapter import EngineAdapter
from shared.behaviour import HEADINGS, BehaviourReport
from shared.files import digest, write_atomically
from shared.findings import Author, Finding
from shared.logs import attention, turn_results
from shared.logs.attention import AttentionItem
from shared.logs.records import Change, Receipted
from shared.logs.sessions import Session
from shared.logs.turn_results import TurnResult
from shared.logs.turns import TurnHistory
from shared.logs.view import View
from shared.output import markdown
from shared.results.review import ReportLine
from shared.text import pluralise, printable, truncate_middle

_MAX_ROWS = 100


def write(adapter: EngineAdapter, session_id: str, turn_id: str) -> None:
    """Write or update a turn's receipt, if the turn has changed anything."""
    view = adapter.view
    session = view.session(session_id)
    turn = next((turn for turn in session.turns if turn.id == turn_id), None)
    if turn is None:
        return
    touched = session.edits_by_file(turn)
    if not touched:
        return
    result = turn_results.for_turn(view, session_id, turn)
    started = turn.started or min(change.at for change in touched.values())
    path = result.receipt or _new_path(session_id, turn, started)
    opening = [f"**{markdown.escape(result.verification.line)}**", markdown.escape(result.summary)]
    text = "\n\n".join(["# Receipt", *opening, *_sections(adapter, session, turn, result)])
    file_name = path.rpartition("/")[2]
    write_atomically(adapter.repo.receipts / file_name, f"{text}\n".encode())
    adapter.receipt_digests[path] = _inputs_digest(view, session, turn, attention.needs_user(view))

    logged = turn.receipt
    if logged and logged.headline == result.headline and logged.verification == result.verification:
        return
    record = Receipted(
        id=digest(path, text),
        at=time.time(),
        author=Author(session_id),
        path=path,
        headline=result.headline,
        turn=turn.id,
        verification=result.verification,
    )
    adapter.follower.write("reviews", record)


def bring_up_to_date(adapter: EngineAdapter) -> None:
    """Rewrite each receipt that a later test result, review, fix, rebuttal or dismissal affects."""
    view = adapter.view
    needs_user = attention.needs_user(view)
    for session_id, session in list(view.sessions.items()):
        for turn in list(session.turns):
            # A stop that is under way writes its own receipt, and later edits wait for their stop.
            is_unsettled = turn is session.current_turn and not session.is_settled
            if not turn.receipt or not turn.current_tests or is_unsettled:
                continue
            written_from = adapter.receipt_digests.get(turn.receipt.path)
            if written_from != _inputs_digest(view, session, turn, needs_user):
                write(adapter, session_id, turn.id)


def _new_path(session_id: str, turn: TurnHistory, started: float) -> str:
    timestamp = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(started))
    return f".codecouncil/receipts/{timestamp}-{digest(session_id, turn.id)[:6]}.md"


def _inputs_digest(
    view: View, session: Session, turn: TurnHistory, needs_user: list[AttentionItem]
) -> str:
    """Return a digest of all that can change a receipt. An earlier turn keeps its old result."""
    answered = [
        finding_id
        for finding_id in turn.findings
        if finding_id in view.rebuttals or finding_id in view.dismissed
    ]
    turn_digest = digest(turn.updated, answered, turn_results.suite_report(session, turn).running)
    if turn is not session.last_changing_turn():
        return turn_digest
    return digest(turn_digest, [item.id for item in needs_user])


def _sections(
    adapter: EngineAdapter, session: Session, turn: TurnHistory, result: TurnResult
) -> Iterator[str]:
    """Yield each section of the receipt that is not empty, as Markdown."""
    view = adapter.view
    needs_user = attention.needs_user(view)
    disputed = [view.finding(item.id) for item in needs_user if item.kind == "disputed"]
    other_items = [item for item in needs_user if item.kind != "disputed"]
    lines = [line for part in turn.facts.values() for line in part]
    lines += turn.warnings
    claims = _line_rows(lines, "claims")
    commands = _line_rows(lines, "commands")
    changed_files = [_change_row(adapter, change) for change in session.changes(turn)]
    sections = {
        "Proven, but rebutted by the agent": [_disputed_row(view, finding) for finding in disputed],
        "Needs you": _truncate_rows([_attention_row(item) for item in other_items]),
        "The request": [_code_block(turn.request)],
        "The agent's last words": [_code_block(turn.words)],
        "Its claims": claims or ["- None about tests, lint, types or the build."],
        "Commands that it ran": commands or ["- No test, lint, type check or build."],
        "Tests that CodeCouncil ran": _line_rows(lines, "tests") or ["- None."],
        "Old against new code": _behaviour_rows(result.behaviour),
        "Findings": _finding_rows(view, result.findings) or ["- None."],
        "Files changed": _truncate_rows(changed_files),
        "Files not reviewed": _truncate_rows(_unreviewed_rows(turn, result)),
        "Remarks": _line_rows(lines, "remarks", "warnings"),
        "Cost": [_cost_row(turn)],
    }
    for title, rows in sections.items():
        if body := "\n".join(rows).strip("\n"):
            yield f"## {title}\n\n{body}"


def _line_rows(lines: list[ReportLine], *sections: str) -> list[str]:
    unique = dict.fromkeys(lines)
    return [f"- {markdown.escape(line.text)}" for line in unique if line.section in sections]


def _behaviour_rows(report: BehaviourReport | None) -> list[str]:
    if report is None:
        return []
    table = markdown.table(HEADINGS, [change.cells for change in report.changes])
    return [markdown.escape(report.line), "", table]


def _finding_rows(view: View, findings: Sequence[Finding]) -> list[str]:
    """Return a row for each finding. Withheld findings are only counted, by reason."""
    rows = [_finding_row(view, finding) for finding in findings if finding.state != "withheld"]
    withheld = Counter(finding.withheld for finding in findings if finding.state == "withheld")
    for reason, count in withheld.items():
        rows.append(f"- {count} withheld, as {markdown.escape(reason)}.")
    return rows


def _finding_row(view: View, finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.file else f'"{finding.quote}"'
    row = f"- **{finding.state}** `{finding.id}` {finding.severity}, {finding.evidence}, "
    row += markdown.escape(f"{place}: {finding.issue}")
    if rebuttal := view.rebuttals.get(finding.id):
        row += f"\n  - The agent: {markdown.escape(rebuttal.reason)}"
    return row


def _disputed_row(view: View, finding: Finding) -> str:
    row = _finding_row(view, finding)
    output = _code_block(finding.proof.output) if finding.proof else ""
    if not output:
        return row
    # The label ends the Markdown list, so that the output is a block of its own.
    return f"{row}\n\nWhat failed:{output}\n"


def _attention_row(item: AttentionItem) -> str:
    text = markdown.escape(f"{item.place}: {item.text}")
    return f"- **{item.label}** `{item.id}` {text}"


def _change_row(adapter: EngineAdapter, change: Change) -> str:
    patch = adapter.patch("", change.path, change.before, change.after)
    added = sum(len(hunk.added) for hunk in patch.hunks)
    removed = sum(len(hunk.removed) for hunk in patch.hunks)
    details = markdown.escape(patch.skipped) or f"+{added} -{removed}"
    if not change.after:
        details = f"deleted, {details}"
    elif not change.before:
        details = f"new, {details}"
    return f"- {markdown.escape(change.path)} ({details})"


def _unreviewed_rows(turn: TurnHistory, result: TurnResult) -> list[str]:
    reasons = dict.fromkeys(result.waiting, "still waits for a review") | turn.skipped
    return [
        f"- {markdown.escape(path)}: {markdown.escape(reason)}" for path, reason in reasons.items()
    ]


def _cost_row(turn: TurnHistory) -> str:
    models = ", ".join(turn.models) or "no model (checks only)"
    tokens = pluralise(turn.usage.tokens, "token")
    return f"- {markdown.escape(models)}: {tokens}, ${turn.usage.cost:.4f}"


def _truncate_rows(rows: list[str]) -> list[str]:
    if len(rows) <= _MAX_ROWS:
        return rows
    return [*rows[:_MAX_ROWS], f"- {len(rows) - _MAX_ROWS:,} more"]


def _code_block(text: str) -> str:
    if not text.strip():
        return ""
    lines = printable(truncate_middle(text, 3000)).strip().split("\n")
    return "\n\n" + "\n".join(f"    {line}" for line in lines)
