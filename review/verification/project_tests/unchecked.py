"""Adds to a report what the passing tests have not checked of a change."""

import asyncio
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from review.verification.kept_results import line_coverage
from review.verification.project_tests import changed_code, omitted_tests
from review.verification.project_tests.changed_code import ChangedFile
from review.verification.project_tests.control_runs import CommandEvidence, ControlRuns
from review.verification.project_tests.omitted_tests import OmittedTest
from review.verification.project_tests.runner import shown_text
from review.verification.project_tests.selection import Selection
from review.verification.project_tests.suite_run import SuiteRun
from review.verification.run_context import RunContext
from shared.file_kinds import is_source
from shared.results.suite_report import LineRange, SuiteReport
from shared.text import join_names

_MOST_RANGES = 200


async def add_to(
    report: SuiteReport, context: RunContext, selected: Selection, runs: Sequence[SuiteRun]
) -> SuiteReport:
    """Return the report with what did not run, and with a reason if the pass proves too little."""
    is_decided = report.failing or (report.reason and not report.unrunnable) or report.other_reason
    passing = list(filter(_has_passed, runs))
    if is_decided or not any(map(omitted_tests.may_exist, passing)):
        return report
    copy = context.copy
    changed = await asyncio.to_thread(list, changed_code.find(copy, selected.sources))
    names = {name for file in changed for name in file.names}
    evidence = {}
    for run in passing:
        if run.suite.entry.command:
            control = await asyncio.to_thread(ControlRuns, context, run, selected.sources, changed)
            evidence[run] = await control.run()
        elif not (report.unrunnable and run.result.having("skipped")):
            found = omitted_tests.of_runner(
                copy, run, selected.reaching, names, misses_lines=bool(report.lines_not_run)
            )
            evidence[run] = CommandEvidence(omitted=await asyncio.to_thread(list, found))
    report = _with_missed_lines(report, selected, changed, evidence)
    omitted = _omitted_by_all(evidence)
    gaps = [each.gap for each in evidence.values()]
    gaps.append(omitted_tests.gap(omitted, _functions_not_run(report, changed)))
    if gap := next(filter(None, gaps), None):
        reason, remedy = (shown_text(copy, text) for text in gap)
        if report.unrunnable:
            return replace(report, other_reason=reason, other_remedy=remedy)
        return replace(report, reason=reason, remedy=remedy, unloaded=(), unreached=())
    remarks = filter(None, (*report.remarks, omitted_tests.remark(omitted)))
    return replace(report, remarks=tuple(shown_text(copy, remark) for remark in remarks))


def _has_passed(run: SuiteRun) -> bool:
    """Return whether a run got to its end with passes, and with no failures but old ones."""
    result = run.result
    if run.error or result.problem or any(case.is_command for case in result.having("failed")):
        return False
    is_clean = all(failure.kind in ("failed before", "flaky") for failure in run.failures)
    return is_clean and bool(result.counted or result.having("passed"))


def _with_missed_lines(
    report: SuiteReport,
    selected: Selection,
    changed: Sequence[ChangedFile],
    evidence: Mapping[SuiteRun, CommandEvidence],
) -> SuiteReport:
    """Add the changed lines that did not run, in the files that only test commands have loaded."""
    files = {file.patch.path: file for file in changed}
    unreached = []
    unknown = []
    lines: list[LineRange] = []
    for path in selected.sources:
        loaders = [run for run in evidence if run.result.read is None or path in run.result.read]
        if not loaders or not all(run.suite.entry.command for run in loaders):
            continue
        file = files.get(path)
        known = [evidence[run].missed[path] for run in loaders if path in evidence[run].missed]
        if file is None or len(known) < len(loaders):
            unknown += [path] if (file.statements if file else is_source(path)) else []
            continue
        missed = set.intersection(*known)
        lines += line_coverage.as_ranges(path, sorted(missed))
        if missed and missed == file.statements.keys():
            unreached.append(path)
        elif file.has_declarations and not file.statements:
            unknown.append(path)
    remarks = []
    if partly := [str(each) for each in lines if each.file not in unreached]:
        remarks.append(f"no test ran {join_names(partly, 3)}")
    if unknown:
        remarks.append(f"it is not known whether the change to {join_names(unknown, 2)} ran")
    return replace(
        report,
        unreached=tuple(unreached),
        lines_not_run=(*report.lines_not_run, *lines)[:_MOST_RANGES],
        remarks=tuple(remarks),
    )


def _omitted_by_all(evidence: Mapping[SuiteRun, CommandEvidence]) -> list[OmittedTest]:
    """Return the tests that no suite has run. Several commands may share a folder's tests."""
    ids = {run: {test.id for test in each.omitted} for run, each in evidence.items()}
    omitted = {test.id: test for each in evidence.values() for test in each.omitted}
    return [
        test
        for test in omitted.values()
        if all({test.id, test.file} & ids[run] for run in evidence if test.file in run.suite.files)
    ]


def _functions_not_run(report: SuiteReport, changed: Sequence[ChangedFile]) -> set[str]:
    names: set[str] = set()
    for file in changed:
        ranges = [each for each in report.lines_not_run if each.file == file.patch.path]
        missed = {index for each in ranges for index in range(each.first - 1, each.last)}
        names |= file.functions_not_run(missed)
    return names
