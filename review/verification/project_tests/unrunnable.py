"""Finds the packages whose tests CodeCouncil cannot run, for which an agent's own run may count."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from review import languages
from review.languages import errors
from review.languages.suite import Gap, Suite
from review.project_copy.project_copy import ProjectCopy
from review.subject import Subject
from review.verification.project_tests import gaps
from review.verification.project_tests.comparison import FailureComparison
from review.verification.project_tests.discovery import language_of
from review.verification.project_tests.selection import Selection
from review.verification.project_tests.suite_run import SuiteRun
from review.verification.run_context import RunContext
from shared.file_kinds import is_named_as_test
from shared.folders import is_within
from shared.results.suite_report import UnrunnablePackage
from shared.text import join_names


def find(context: RunContext, selected: Selection, runs: Sequence[SuiteRun]) -> dict[Suite, Gap]:
    """Return the suites that cannot run here, each with the cause."""
    run_of_suite = {run.suite: run for run in runs}
    causes = {}
    for suite in selected.suites:
        run = run_of_suite.get(suite)
        if _is_only_a_build(suite) or (run and not _may_lack_something(context.copy, run)):
            continue
        alone = replace(selected, suites=[suite], others=[])
        own_runs = [run] if run else []
        unloaded = [path for path in _unloaded(selected, runs) if _may_load(suite, path, selected)]
        if gap := next(gaps.find(context, alone, own_runs, unloaded), None):
            causes[suite] = gap
    return causes


def other_gap(
    context: RunContext, selected: Selection, runs: Sequence[SuiteRun], suites: Sequence[Suite]
) -> Gap | None:
    """Return why the change would still not be fully tested if these suites passed."""
    unloaded = [
        path
        for path in _unloaded(selected, runs)
        if not any(_may_load(suite, path, selected) for suite in suites)
    ]
    if others := [suite for suite in selected.suites if suite not in suites]:
        other_runs = [run for run in runs if run.suite in others]
        found = gaps.find(context, replace(selected, suites=others), other_runs, unloaded)
        if gap := next(found, None):
            return gap
    if unloaded:
        return Gap(f"no test is known to load {join_names(unloaded, 3)}", "Check that yourself")
    return None


def describe(
    subject: Subject, selected: Selection, suite: Suite, run: SuiteRun | None
) -> UnrunnablePackage:
    """Return what an agent's run has to match in order to count for a suite."""
    neighbours = [
        other
        for other in (*selected.suites, *selected.others)
        if other != suite and is_within(other.folder, suite.folder)
    ]
    has_twin = any(
        (other.folder, other.language) == (suite.folder, suite.language) for other in neighbours
    )
    tests = [file for file in suite.files if is_named_as_test(file)]
    if not tests or _is_compiled(suite):
        tests = list(suite.files)
    return UnrunnablePackage(
        tree=subject.patches[0].tree,
        folder=suite.folder,
        language=_language(suite),
        runner=suite.runner if has_twin and not suite.entry.command else "",
        tests_path=posixpath.commonpath(tests) if tests else suite.folder,
        is_alone=not neighbours,
        lacks_dependencies=run is not None and _lacks_dependencies(subject, run),
        passed=len(run.result.having("passed")) + run.result.counted if run else 0,
        missing=_missing(run, selected) if run else 1,
    )


def _may_lack_something(copy: ProjectCopy, run: SuiteRun) -> bool:
    """Return whether a run may go better outside the sandbox. More time is ours to give."""
    if run.result.timed_out:
        return False
    if run.error or run.failures_of("failed before"):
        return True
    if unsettled := run.failures_of("unsettled"):
        comparison = FailureComparison(copy, run.suite, seconds=0)
        return all(comparison.lack(failure.case) for failure in unsettled)
    return bool(run.result.problem or run.result.having("skipped"))


def _missing(run: SuiteRun, selected: Selection) -> int:
    """Count the tests that have to pass besides ours. Tests that we skip may be skipped again."""
    if run.result.having("failed"):
        return 1
    skipped = [case for case in run.result.having("skipped") if case.file in selected.reaching]
    return max(len(skipped), 1)


def _lacks_dependencies(subject: Subject, run: SuiteRun) -> bool:
    if run.error or not languages.of_suite(run.suite).has_dependencies(subject, run.suite):
        return True
    failed = run.result.having("failed")
    return any(case.is_build or errors.missing_module(case.output) for case in failed)


def _unloaded(selected: Selection, runs: Sequence[SuiteRun]) -> list[str]:
    if any(run.result.read is None for run in runs):
        return []
    read = {path for run in runs for path in run.result.read or ()}
    return [path for path in selected.sources if path not in read]


def _may_load(suite: Suite, path: str, selected: Selection) -> bool:
    """Return whether a file is in a suite's language, and in its package or imported by it."""
    language = language_of(path)
    if language and suite.files and language not in map(language_of, suite.files):
        return False
    return is_within(path, suite.folder) or not set(suite.files).isdisjoint(selected.reaching)


def _language(suite: Suite) -> str:
    """Name a suite's language. That of a test command is the one that all its tests are in."""
    if not suite.entry.command:
        return suite.language
    found = set(map(language_of, suite.files))
    return found.pop() if len(found) == 1 else "project's"


def _is_compiled(suite: Suite) -> bool:
    if suite.entry.command:
        return False
    return languages.can_run(suite) and languages.of_suite(suite).compiles_tests_together


def _is_only_a_build(suite: Suite) -> bool:
    return _is_compiled(suite) and not suite.files
