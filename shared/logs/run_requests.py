"""Decides when an agent is asked to run the tests that CodeCouncil cannot run."""

from shared.file_kinds import is_prose
from shared.logs import turn_results
from shared.logs.records import Occasion
from shared.logs.sessions import Session
from shared.logs.view import View
from shared.results.suite_report import UnrunnablePackage


def due(view: View, session_id: str, occasion: Occasion) -> list[UnrunnablePackage]:
    """Return the packages whose tests the session's main agent should be asked to run now."""
    session = view.session(session_id)
    turn = session.last_changing_turn()
    if turn is None or session.stop is None or session.declined_tests or view.paused:
        return []
    if not session.is_settled or session.subagents:
        return []
    if occasion == "prompt":
        # An interactive agent that cannot be woken may have stopped before there was a result.
        is_occasion = session.stop.interactive
    else:
        is_occasion = occasion != "tool" and turn is session.current_turn
    if not is_occasion or session.asked_for_tests_at >= turn.started:
        return []
    report = turn.current_tests
    if report is None or report.running or all(map(is_prose, session.edits_by_file(turn))):
        return []
    packages = [package for package in report.unrunnable if package.agent_run is None]
    if not packages:
        return []
    verification = turn_results.for_turn(view, session_id, turn).verification
    return packages if verification.status == "incomplete" else []


def has_declined(session: Session) -> bool:
    """Return whether the agent was asked in this turn, and has stopped without running them."""
    turn = session.last_changing_turn()
    report = turn.current_tests if turn else None
    if report is None or session.stop is None:
        return False
    return any(
        package.name in request.packages and package.tried_at < request.at < session.stop.at
        for request in session.deliveries
        if request.turn == session.turn
        for package in report.unrunnable
    )
