"""Decides whether work was tested. Every turn and every review shows this answer first."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from shared.findings import Finding, State
from shared.results.suite_report import AgentRun, LineRange, SuiteReport, UnrunnablePackage
from shared.text import join_names, one_line, pluralise

VerificationStatus = Literal["failed", "incomplete", "untested", "passed", "skipped"]

BUILD = "(build)"
"""The name under which the build of a package is reported, as if it were a test."""

COMMAND = "(command)"
"""The name under which a test command as a whole is reported. Its text follows in brackets."""

_MOST_NAMES = 3


class Verification(Struct, frozen=True, kw_only=True):
    """The test status of a piece of work, with the counts and reasons behind it."""

    status: VerificationStatus
    line: str = ""
    """The result as it is shown to people, with no full stop at its end."""
    passed: int = 0
    failed: int = 0
    not_run: int = 0
    by: Literal["codecouncil", "agent"] = "codecouncil"
    reason: str = ""
    remedy: str = ""
    changed_lines: int = 0
    covered_lines: int | None = None
    """The number of changed lines that the tests ran, or None if that was not measured."""
    lines_not_run: tuple[LineRange, ...] = ()
    failing: tuple[str, ...] = ()
    failed_before: tuple[str, ...] = ()
    dismissed: tuple[str, ...] = ()
    """The tests that fail, but whose findings the user has dismissed."""
    untested_files: tuple[str, ...] = ()
    running: bool = False
    """Whether the tests are still running, so that a later result will replace this one."""


def verify(report: SuiteReport, findings: Iterable[Finding]) -> Verification:
    """Decide the status from what ran and from the findings that failing tests have raised."""
    findings = list(findings)
    still_failing = [test for finding in findings for test in finding.failing_tests]
    closed = set(report.failing).difference(still_failing)
    fixed = closed & _tests_in_state(findings, "fixed")
    dismissed = closed & _tests_in_state(findings, "dismissed")
    unanswered = [test for test in report.failing if test not in fixed and test not in dismissed]
    failing = tuple(dict.fromkeys([*unanswered, *still_failing]))
    fixed_commands = [command for test in sorted(fixed) if (command := command_in(test))]
    report = replace(
        report,
        passed=report.passed + len(fixed) - len(fixed_commands),
        passed_commands=(*report.passed_commands, *fixed_commands),
    )
    agent_runs = [package.agent_run for package in report.unrunnable if package.agent_run]
    if failing:
        agent_runs = []
    if agent_runs:
        report = _with_agent_runs(report)
    status = _status(report, failing, agent_runs)
    result = Verification(
        status=status,
        passed=report.passed,
        failed=len(failing),
        not_run=report.not_run,
        by="agent" if agent_runs else "codecouncil",
        reason=report.skipped or report.reason,
        remedy=report.remedy,
        changed_lines=report.changed_lines,
        covered_lines=None if agent_runs else report.covered_lines,
        lines_not_run=() if agent_runs else report.lines_not_run,
        failing=failing,
        failed_before=tuple(test for test in report.failed_before if test not in failing),
        dismissed=tuple(sorted(dismissed)),
        untested_files=(*report.unloaded, *report.unreached),
        running=report.running,
    )
    if status == "incomplete" and not result.reason:
        reason = "no test that reaches the change passes"
        result = replace(result, reason=reason, remedy="Fix or update the tests that fail")
    line = _result_line(result, agent_runs, report)
    return replace(result, line=one_line(line, 600))


def command_in(test: str) -> str:
    """Return the command that a test's id stands for, or an empty string if it is a real test."""
    return test.partition(f"::{COMMAND}[")[2].removesuffix("]")


def combine(reports: Sequence[SuiteReport]) -> SuiteReport:
    """Add up the reports of several packages or working trees. The first cause is kept."""
    ran = [report for report in reports if not report.skipped]
    if not ran:
        return reports[0]
    unfinished = next((report for report in ran if report.reason), ran[0])
    other_gaps = [
        (report.other_reason, report.other_remedy)
        if report.unrunnable
        else (report.reason, report.remedy)
        for report in ran
    ]
    unrunnable = tuple(package for report in ran for package in report.unrunnable)
    other_reason, other_remedy = next(
        (gap for gap in other_gaps if gap[0] and unrunnable), ("", "")
    )
    covered = [report.covered_lines for report in ran]
    return SuiteReport(
        passed=sum(report.passed for report in ran),
        not_run=sum(report.not_run for report in ran),
        failing=tuple(test for report in ran for test in report.failing),
        failed_before=tuple(test for report in ran for test in report.failed_before),
        reason=unfinished.reason,
        remedy=unfinished.remedy,
        unloaded=tuple(path for report in ran for path in report.unloaded),
        unreached=tuple(path for report in ran for path in report.unreached),
        remarks=tuple(remark for report in ran for remark in report.remarks),
        has_tests=any(report.has_tests for report in ran),
        changed_lines=sum(report.changed_lines for report in ran),
        covered_lines=None if None in covered else sum(filter(None, covered)),
        lines_not_run=tuple(lines for report in ran for lines in report.lines_not_run),
        running=any(report.running for report in ran),
        unrunnable=unrunnable,
        other_reason=other_reason,
        other_remedy=other_remedy,
        passed_commands=tuple(command for report in ran for command in report.passed_commands),
    )


def _with_agent_runs(report: SuiteReport) -> SuiteReport:
    """Put the agent's green runs in the place of ours, and keep the reason that is left."""
    red = []
    waiting = []
    for package in report.unrunnable:
        run = package.agent_run
        if run is None:
            waiting.append((package.reason, package.remedy))
        elif run.is_green:
            report = _with_green_run(report, package, run)
        else:
            reason = (
                f"{package.name} failed in the agent's own run ({run.summary}), "
                "and CodeCouncil cannot compare that with the old code"
            )
            red.append((reason, "Check whether they failed before the change"))
    reason, remedy = [*red, *waiting, (report.other_reason, report.other_remedy)][0]
    return replace(report, reason=reason, remedy=remedy)


def _with_green_run(report: SuiteReport, package: UnrunnablePackage, run: AgentRun) -> SuiteReport:
    return replace(
        report,
        passed=report.passed + max(run.passed - package.passed, 0),
        not_run=report.not_run - package.not_run,
        failed_before=tuple(
            test for test in report.failed_before if test not in package.failed_before
        ),
    )


def _tests_in_state(findings: Sequence[Finding], state: State) -> set[str]:
    """Return the tests that prove the findings that are in this state."""
    tests: set[str] = set()
    for finding in findings:
        if finding.state == state and finding.proof:
            tests.update(finding.proof.tests)
    return tests


def _status(
    report: SuiteReport, failing: Sequence[str], agent_runs: Sequence[AgentRun]
) -> VerificationStatus:
    if report.skipped:
        return "skipped"
    if failing:
        return "failed"
    if report.reason:
        return "incomplete"
    if report.unloaded or report.unreached or not report.has_tests:
        return "untested"
    return "passed" if report.passed or report.passed_commands or agent_runs else "incomplete"


def _result_line(result: Verification, agent_runs: Sequence[AgentRun], report: SuiteReport) -> str:
    if result.status == "skipped":
        return f"Tests not run ({result.reason})"
    if result.status == "failed":
        if all(test.partition("::")[2].startswith(BUILD) for test in result.failing):
            return "✗ The code does not build"
        return f"✗ {_failures(result.failing)}"
    passing = _passes(result.passed, report.passed_commands)
    has_passes = bool(result.passed or report.passed_commands)
    green = [run for run in agent_runs if run.is_green]
    if green:
        passing = _passing_with_agent(result.passed, green)
    if result.status == "incomplete":
        so_far = f" ({passing})" if has_passes or green else ""
        label = "NOT TESTED YET" if result.running else "NOT TESTED"
        if len(green) < len(agent_runs):
            label = "TESTS FAIL"
        return f"? {label}: {result.reason}{so_far}. {result.remedy}".rstrip(". ")
    parts = [f"✓ {passing}"]
    if result.status == "untested":
        parts = [f"\N{EN DASH} No test runs {_untested_code(report)}"]
        if has_passes:
            parts.append(f"{passing} elsewhere")
    if any(run.has_skips for run in green):
        parts.append("it skipped some tests")
    if result.status == "passed" and result.changed_lines and result.covered_lines is not None:
        changed = pluralise(result.changed_lines, "changed line")
        parts.append(f"{result.covered_lines:,} of {changed} ran")
    parts += report.remarks
    if green:
        parts.append("it is not known which files that run loaded")
    if result.failed_before:
        parts.append(
            f"{len(result.failed_before):,} failed before too: {_test_names(result.failed_before)}"
        )
    if result.dismissed:
        parts.append(
            f"{len(result.dismissed):,} failing but dismissed: {_test_names(result.dismissed)}"
        )
    return "; ".join(parts)


def _untested_code(report: SuiteReport) -> str:
    parts = [join_names(report.unloaded, _MOST_NAMES)]
    if report.unreached:
        parts.append(f"the changed lines of {join_names(report.unreached, _MOST_NAMES)}")
    return " or ".join(filter(None, parts)) or "this change"


def _passing_with_agent(passed: int, green: Sequence[AgentRun]) -> str:
    """Say how many tests pass, and how many of them only the agent has run."""
    if not all(run.passed for run in green):
        return "The tests pass, by the agent's own run"
    by_agent = sum(run.passed for run in green)
    passing = _count_tests(passed, "passes", "pass")
    if by_agent == passed:
        return f"{passing} in the agent's own run"
    return f"{passing}, {by_agent:,} of them in the agent's own run"


def _failures(failing: Sequence[str]) -> str:
    """Count and name the tests that fail. If none has a name, name the commands instead."""
    if tests := [test for test in failing if not command_in(test)]:
        return f"{_count_tests(len(tests), 'fails', 'fail')}: {_test_names(tests)}"
    return f"{_test_names(failing)} {'fails' if len(failing) == 1 else 'fail'}"


def _passes(passed: int, commands: Sequence[str]) -> str:
    if not commands:
        return _count_tests(passed, "passes", "pass")
    names = [one_line(command, 80) for command in commands]
    if passed:
        names.insert(0, pluralise(passed, "test"))
    return f"{' and '.join(names)} {'passes' if len(names) == 1 else 'pass'}"


def _count_tests(number: int, singular: str, plural: str) -> str:
    return f"{pluralise(number, 'test')} {singular if number == 1 else plural}"


def _test_names(tests: Sequence[str]) -> str:
    """List tests by their own names, without their files, classes and parameters."""
    names = (command_in(test) or test.partition("[")[0].rpartition("::")[2] for test in tests)
    return join_names([one_line(name, 80) for name in dict.fromkeys(names)], _MOST_NAMES)
