"""Adds the agent's own runs of the tests that CodeCouncil cannot run to a turn's test report."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from critic.engine_adapter import EngineAdapter
from review.claims import package_runs
from review.subject import Subject, Turn
from shared.logs.records import Ran
from shared.logs.sessions import Session
from shared.logs.turns import TurnHistory
from shared.results.suite_report import SuiteReport


def added_to(report: SuiteReport, subject_of: Callable[[str], Subject]) -> SuiteReport:
    """Return a report with the agent's runs. `subject_of` gives the turn's subject in a tree."""
    packages = tuple(
        package_runs.with_agent_run(package, subject_of(package.tree))
        for package in report.unrunnable
    )
    return structs.replace(report, unrunnable=packages)


@dataclass(frozen=True)
class AgentRuns:
    adapter: EngineAdapter
    session: Session
    turn: Turn
    """The latest turn, which has the session's commands."""

    def added_to(self, history: TurnHistory, report: SuiteReport) -> SuiteReport:
        """Return a turn's report with the agent's runs."""
        return added_to(report, lambda tree: self._subject(history, tree))

    def updated_report(self, history: TurnHistory) -> SuiteReport | None:
        """Return a turn's report with the runs made since, or None if they change nothing."""
        report = history.current_tests
        if report is None or not (report.unrunnable and self._commands_since(history)):
            return None
        if self.may_run_now(history, report):
            return None
        updated = self.added_to(history, report)
        return updated if updated != report else None

    def may_run_now(self, history: TurnHistory, report: SuiteReport) -> bool:
        """Tell whether later commands may have let us run tests that had no result."""
        commands = self._commands_since(history)
        if not report.reason or not commands:
            return False
        if not report.unrunnable:
            return True
        project = self.adapter.subject(report.unrunnable[0].tree).project
        if not all(package_runs.only_runs_tests(ran, project) for ran in commands):
            return True
        if not any(package.lacks_dependencies for package in report.unrunnable):
            return False
        # A run may show where the environment is, and it costs little to try if nothing ran before.
        return not report.passed or any(map(package_runs.may_install, commands))

    def _commands_since(self, history: TurnHistory) -> list[Ran]:
        return [ran for ran in self.turn.runs if ran.at > history.tested_at]

    def _subject(self, history: TurnHistory, tree: str) -> Subject:
        patches = [
            self.adapter.patch(tree, change.path, change.before, change.after)
            for change in self.session.changes(history)
            if change.tree == tree
        ]
        return replace(self.adapter.subject(tree, patches), turn=self.turn)
