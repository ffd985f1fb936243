"""The first page: what the agents are doing, and what has just happened."""

import os

from codecouncil import reports
from codecouncil.dashboard import findings
from codecouncil.dashboard.chronicle import Chronicle, Json
from reflector import rulebook
from shared import records, results
from shared.findings import Author, Finding, Usage, most_severe_first
from shared.paths import Repo
from shared.text import counted, listed, one_line

_AGENTS, _FINDINGS, _EVENTS = 3, 5, 25


def page(repo: Repo, view: Chronicle, _: str) -> Json:
    names = sorted(view.sessions.keys() & view.signals, key=lambda n: -view.sessions[n].seen)
    standing = most_severe_first(f for f in view.findings() if f.state == "open")
    told = ((record.at, _event(record, view)) for record in view.newest_first())
    events = [
        {"at": at, "kind": event[0], "text": one_line(event[1], 300)} for at, event in told if event
    ]
    return {
        "agents": [_agent(repo, view, name) for name in names[:_AGENTS]],
        "findings": [findings.row(view, finding) for finding in standing[:_FINDINGS]],
        "events": events[:_EVENTS],
        "usage": sum(view.spent.values(), Usage()),
    }


def _agent(repo: Repo, view: Chronicle, name: str) -> Json:
    session, busy, doing = view.sessions[name], True, "Working"
    match view.signals[name]:
        case records.ToolStarted(call=call) if call.command:
            doing = f"Running {one_line(call.command, 200)}"
        case records.ToolStarted(call=call):
            doing = f"Editing {call.path.removeprefix(f'{repo.root}{os.sep}')}"
        case records.SessionEnded():
            busy, doing = False, "Ended its session"
        case records.Stopped(author=author) as stop if not author.subagent:
            sent_back = any(delivery.at >= stop.at for delivery in session.deliveries)
            busy = sent_back or not session.is_settled
            waiting = "Stopped, and its review is under way" if busy else "Finished its turn"
            doing = "Sent back with findings" if sent_back else waiting
    return {
        "name": reports.who(Author(name)),
        "at": session.seen,
        "busy": busy,
        "doing": doing,
        "request": one_line(session.requests[-1].text, 400) if session.requests else "",
        "turn": results.of_turn(view, name).headline,
    }


def _event(record: records.Record, view: Chronicle) -> tuple[str, str] | None:
    match record:
        case records.Asked():
            return "asked", record.text
        case records.Said():
            return "said", record.text
        case records.Ran():
            return "ran", record.command
        case records.Change():
            by = reports.who(record.author) if record.kind == "edit" else "git"
            return record.kind, f"{record.path}, by {by}"
        case records.Committed():
            return "commit", record.message
        case records.Reviewed(review=review) | records.Closed(review=review) if review.trouble:
            return "incomplete", review.trouble.cause
        case records.Reviewed(review=review) | records.Closed(review=review) if (
            review.outcome == "findings"
        ):
            return "found", _named([f for f in review.findings if f.state == "open"])
        case records.Reviewed(review=review) if review.read:
            return "clean", listed(review.read, 3) + " (checks only)" * (not review.model)
        case records.Delivered():
            what = counted(len(record.occurrences), "finding")
            return (
                "told",
                f"{reports.who(record.to)} of {what} {reports.OCCASIONS[record.occasion]}",
            )
        case records.Rebutted():
            return "rebutted", record.reason
        case records.Graded() if record.grade != "rebutted" and record.finding in view.reported:
            return record.grade, _named([view.reported[record.finding]])
        case records.Receipted():
            return "receipt", record.headline
        case records.Missed():
            return "missed", f"{record.path}: {record.issue}"
        case records.Learned() if record.fact:
            return "learned", record.fact
        case records.RulesChanged() if record.by != "start":
            return "rules", f"v{record.version}: {rulebook.describe(record)}"
    return None


def _named(found: list[Finding]) -> str:
    return listed([f"{reports.place(f)}: {f.issue}" if f.file else f.issue for f in found], 1)
