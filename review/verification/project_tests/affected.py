"""Runs the tests that may reach a change, and reports what is then known about it."""

import asyncio
import dataclasses
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing

from msgspec.structs import replace

from review import languages
from review.languages.suite import Suite
from review.languages.uses import UsesRequest
from review.project_copy.project_copy import ProjectCopy
from review.subject import Subject
from review.toolchains.toolchain import CannotRunError
from review.verification.kept_results import line_coverage
from review.verification.kept_results.line_coverage import ChangedLines
from review.verification.kept_results.mapped_suite import MappedSuite
from review.verification.project_tests import (
    gaps,
    importing_tests,
    regressions,
    runner,
    selection,
    unchecked,
    unrunnable,
)
from review.verification.project_tests.comparison import (
    BLAMED,
    ComparedFailure,
    FailureComparison,
    FailureKind,
)
from review.verification.project_tests.runner import shown_text
from review.verification.project_tests.selection import Selection
from review.verification.project_tests.suite_run import SuiteRun
from review.verification.run_context import RunContext, Verifier
from shared.behaviour import BehaviourReport
from shared.file_kinds import is_documentation, is_prose
from shared.findings import Finding
from shared.logs.turn_results import RUNNING
from shared.results.review import ReportLine
from shared.results.suite_report import SuiteReport
from shared.text import join_names, pluralise
from shared.verification import command_in

_ONLY_PROSE = SuiteReport(skipped="only prose changed")
_MOST_NAMED_FILES = 20
_MOST_RANGES = 200
_LABELS: dict[FailureKind, str] = {
    "failed before": "Failed before the change too",
    "flaky": "Flaky: failed once, then passed",
    "unsettled": "Failed, and could not be compared with the old code",
}


async def run_affected(
    context: RunContext, _: Sequence[Finding]
) -> AsyncIterator[Finding | ReportLine | SuiteReport]:
    """Run the tests, and yield findings and reports as they come.

    The last report is the result. Each earlier one marks a point worth telling the user.
    """
    subject = context.subject
    if all(is_documentation(patch.path) for patch in subject.patches):
        yield _ONLY_PROSE
        return
    running = replace(RUNNING, changed_lines=changed_lines(subject))
    yield running
    # The selection mostly waits for git, so the changed files are parsed in the meantime.
    selected, lines = await asyncio.gather(
        asyncio.to_thread(selection.select, subject),
        asyncio.to_thread(line_coverage.keys_of_changed_lines, context.copy),
    )
    runnable = [suite for suite in selected.suites if languages.can_run(suite)]
    runs = []
    for suite in runnable if context.copy.sandbox.name else ():
        mapped = await asyncio.to_thread(_with_map, context.copy, suite, lines)
        run = SuiteRun(context, suite, selected, mapped)
        runs.append(run)
        ids: regressions.FindingIds = {}
        async with aclosing(run.run()) as batches:
            async for batch in batches:
                if not any(failure.kind in BLAMED for failure in batch):
                    continue
                so_far = regressions.findings(context.copy, run.failures, ids)
                found = await asyncio.to_thread(list, so_far)
                for finding in found:
                    yield finding
                yield running
        for finding in await _from_earlier_changes(context, run):
            yield finding
    if _is_unread_prose(subject, runs):
        yield _ONLY_PROSE
        return
    report_lines, report = await asyncio.to_thread(_summarise, context, selected, runs)
    report = await asyncio.to_thread(_with_coverage, report, subject, runs, lines)
    report = await unchecked.add_to(report, context, selected, runs)
    for line in report_lines:
        yield line
    if ranges := [str(each) for each in report.lines_not_run]:
        yield ReportLine("tests", f"No test ran these changed lines: {join_names(ranges, 20)}.")
    yield report


async def run_ahead(
    verifier: Verifier, context: RunContext, findings: Sequence[Finding]
) -> AsyncIterator[Finding | ReportLine | SuiteReport | BehaviourReport]:
    """Run a verifier on unfinished work, unless that does not parse or already fails a test."""
    if not findings:
        async for item in verifier(context, findings):
            yield item


def _with_map(copy: ProjectCopy, suite: Suite, lines: ChangedLines) -> MappedSuite | None:
    support = languages.of_suite(suite).map_support
    if support is None:
        return None
    sources = line_coverage.changed_sources(copy.subject)[:_MOST_NAMED_FILES]
    names = [name for patch in sources for name in importing_tests.changed_names(patch)]
    request = UsesRequest(measured=line_coverage.measured_parts(lines), first=names)
    try:
        return MappedSuite(copy, suite, support, request)
    except CannotRunError:
        return None  # The run will say why.


def _with_coverage(
    report: SuiteReport, subject: Subject, runs: Sequence[SuiteRun], lines: ChangedLines
) -> SuiteReport:
    """Add the changed lines that no test has run, if every test has a result."""
    if report.reason or report.failing or any(run.result.read is None for run in runs):
        return report
    missed = {}
    for path, keys in lines.items():
        loaders = [run.mapped for run in runs if path in (run.result.read or ())]
        mapped = [each for each in loaders if each]
        indexes = line_coverage.not_run(path, keys, mapped) if mapped == loaders else None
        if indexes is not None:
            missed[path] = indexes
    is_known = len(missed) == len(line_coverage.changed_sources(subject))
    ranges = [each for path in missed for each in line_coverage.as_ranges(path, missed[path])]
    return replace(
        report,
        covered_lines=report.changed_lines - sum(map(len, missed.values())) if is_known else None,
        lines_not_run=tuple(ranges[:_MOST_RANGES]),
    )


async def _from_earlier_changes(context: RunContext, run: SuiteRun) -> list[Finding]:
    """Return findings for old failures that an earlier turn caused, which was not tested then."""
    untested = context.subject.untested
    old = [failure.case for failure in run.failures_of("failed before")]
    if not (untested and old):
        return []
    subject = dataclasses.replace(
        context.subject, patches=untested.patches, other_agents_patches=()
    )
    copy = ProjectCopy(subject, context.copy.sandbox)
    try:
        failures = await FailureComparison(copy, run.suite, context.seconds).classify(old)
        blamed = {
            failure.case.id: dataclasses.replace(failure, kind="earlier")
            for failure in failures
            if failure.kind in BLAMED
        }
        run.failures = [blamed.get(failure.case.id, failure) for failure in run.failures]
        return await asyncio.to_thread(list, regressions.findings(copy, [*blamed.values()], {}))
    finally:
        copy.close()


def _is_unread_prose(subject: Subject, runs: Sequence[SuiteRun]) -> bool:
    """Return whether only prose changed, which could have been data, and no test used it."""
    is_used = any(run.result.read or run.failures_of(*BLAMED) for run in runs)
    return not is_used and all(is_prose(patch.path) for patch in subject.patches)


def changed_lines(subject: Subject) -> int:
    """Count the new and changed lines of source files other than tests."""
    return sum(len(patch.added) for patch in line_coverage.changed_sources(subject))


def _summarise(
    context: RunContext, selected: Selection, runs: Sequence[SuiteRun]
) -> tuple[list[ReportLine], SuiteReport]:
    copy = context.copy
    failures = [failure for run in runs for failure in run.failures]
    kinds = Counter(failure.kind for failure in failures)
    passed = {case.id for run in runs for case in run.result.having("passed")}
    commands = sorted(filter(command_in, passed))
    flaky_commands = list(filter(command_in, _ids(copy, failures, "flaky")))
    counted = sum(run.result.counted for run in runs)
    is_known = all(run.result.read is not None for run in runs)
    read = {path for run in runs for path in run.result.read or ()}
    unloaded = [path for path in selected.sources if is_known and path not in read]
    gap = next(gaps.find(context, selected, runs, unloaded), None)
    report = SuiteReport(
        passed=len(passed) - len(commands) + counted + kinds["flaky"] - len(flaky_commands),
        passed_commands=tuple(
            shown_text(copy, command_in(c)) for c in (*commands, *flaky_commands)
        ),
        not_run=_not_run(selected, runs) + kinds["unsettled"],
        failing=tuple(_ids(copy, failures, *BLAMED)),
        failed_before=tuple(_ids(copy, failures, "failed before")),
        reason=shown_text(copy, gap.reason) if gap else "",
        remedy=shown_text(copy, gap.remedy) if gap else "",
        unloaded=() if gap else tuple(unloaded),
        has_tests=bool(
            gap or passed or counted or any(run.result.having("failed") for run in runs)
        ),
        changed_lines=changed_lines(context.subject),
    )
    if gap and context.subject.turn:
        report = _with_unrunnable(report, context, selected, runs)
    lines = [ReportLine("tests", text) for run in runs if (text := _tally(copy, run))]
    for kind, label in _LABELS.items():
        if kinds[kind]:
            lines.append(
                ReportLine("tests", f"{label}: {join_names(_ids(copy, failures, kind), 20)}.")
            )
    if not is_known and selected.sources:
        text = "This file system records no reads, so it is not known which files the tests load."
        lines.append(ReportLine("tests", text))
    return lines, report


def _with_unrunnable(
    report: SuiteReport, context: RunContext, selected: Selection, runs: Sequence[SuiteRun]
) -> SuiteReport:
    """Add the packages for which the agent's own run of the tests would count."""
    copy = context.copy
    causes = unrunnable.find(context, selected, runs)
    if not causes:
        return report
    packages = []
    for suite, cause in causes.items():
        own_runs = [run for run in runs if run.suite == suite]
        failures = [failure for run in own_runs for failure in run.failures]
        not_run = _not_run(dataclasses.replace(selected, suites=[suite]), own_runs)
        package = replace(
            unrunnable.describe(context.subject, selected, suite, next(iter(own_runs), None)),
            reason=shown_text(copy, cause.reason),
            remedy=shown_text(copy, cause.remedy),
            not_run=not_run + len(_ids(copy, failures, "unsettled")),
            failed_before=tuple(_ids(copy, failures, "failed before")),
        )
        packages.append(package)
    other = unrunnable.other_gap(context, selected, runs, list(causes))
    return replace(
        report,
        unrunnable=tuple(packages),
        other_reason=shown_text(copy, other.reason) if other else "",
        other_remedy=shown_text(copy, other.remedy) if other else "",
    )


def _not_run(selected: Selection, runs: Sequence[SuiteRun]) -> int:
    """Count the tests without a result. A file whose tests are not known counts as one."""
    started = {run.suite for run in runs}
    count = sum(len(suite.files) for suite in selected.suites if suite not in started)
    for run in runs:
        count += len(run.result.having("collected", "unfinished", "skipped", "deselected"))
        count += sum(1 for old in run.failures_of("failed before") if old.case.never_started)
        if run.error or run.result.problem:
            wanted = set(run.suite.files)
            if not run.is_whole:
                wanted &= set(selected.reaching)
            count += len(wanted - run.result.files)
    return count


def _tally(copy: ProjectCopy, run: SuiteRun) -> str:
    if run.suite.entry.command and run.result.cases:
        return shown_text(copy, f"Ran `{run.suite.entry.command}`{run.suite.in_folder}.")
    ended = run.result.having("passed", "failed", "skipped")
    ran = [case for case in ended if case.id not in run.jobs.kept]
    sentences = []
    if ran:
        tally = Counter(case.status for case in ran)
        counts = ", ".join(f"{number:,} {status}" for status, number in sorted(tally.items()))
        sentences.append(f"Ran {join_names(list(dict.fromkeys(c.file for c in ran)))}: {counts}.")
    if kept := len(ended) - len(ran):
        sentences.append(f"Kept {pluralise(kept, 'result')}, as nothing that they use has changed.")
    return " ".join(sentences)


def _ids(copy: ProjectCopy, failures: Sequence[ComparedFailure], *kinds: FailureKind) -> list[str]:
    return [runner.shown_id(copy, each.case) for each in failures if each.kind in kinds]
