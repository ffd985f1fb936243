"""Runs the tests that came with a fix on the code without it. If none fails, none tests the fix."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from msgspec.structs import replace

from review import intent
from review.checks.make_finding import finding_at
from review.checks.weakened_tests.cases import ParsedTest
from review.checks.weakened_tests.pairing import PairedTests
from review.languages.suite import SuiteResult
from review.parsing.nodes import start_row
from review.subject import Subject
from review.verification.changed_tests.suite_edits import is_result_of
from review.verification.project_tests import mixed_versions, runner, suite_files
from review.verification.project_tests.mixed_versions import MixedVersion
from review.verification.run_context import RunContext
from shared.file_kinds import is_source, is_test_or_example
from shared.findings import Finding, Proof
from shared.results.review import ReportLine
from shared.text import join_names

SOURCE = "new-tests"


async def run_new_tests(
    context: RunContext, findings: Sequence[Finding]
) -> AsyncIterator[Finding | ReportLine]:
    """Tell an agent once if its fix has new tests, and all of them pass without the fix."""
    subject = context.subject
    if not (context.copy.sandbox.name and intent.fixes_behaviour(subject)):
        return
    if any(finding.failing_tests for finding in findings):
        return
    tests, files = await asyncio.to_thread(_new_tests, subject)
    if not tests:
        return
    product = suite_files.with_role(subject, "product")
    version = await asyncio.to_thread(mixed_versions.with_old_code, subject, product)
    results = await runner.run_files(context.copy, files, context.seconds, version)
    if context.copy.irreversible or not _all_pass(results, tests):
        return
    sources = {patch.path for patch in product}
    if not any(result.read is None or result.read & sources for result in results):
        return  # The tests are about other code.
    names = join_names([f"`{test.name}`" for test in tests], 3)
    verb = "passes" if len(tests) == 1 else "pass"
    issue = f"{names} {verb} without the fix too, so no test shows that the fix works."
    if subject.turn:
        yield _finding(subject, tests[0], issue, version)
    else:
        yield ReportLine("remarks", issue, SOURCE, file=tests[0].path)


def _new_tests(subject: Subject) -> tuple[list[ParsedTest], list[str]]:
    """Return the tests that are new or assert more, and all the changed files with tests.

    There are none if the fix may be tested in a way that is not read here, as by data or a doctest.
    """
    product = suite_files.with_role(subject, "product")
    fixed = [p for p in product if is_source(p.path) and not is_test_or_example(p.path)]
    has_doctest = any(
        mark in patch.new[index]
        for patch in subject.patches
        for index in patch.added
        for mark in (">>>", "/// assert")
    )
    if has_doctest or not any(map(mixed_versions.changes_code, fixed)):
        return [], []
    paired = PairedTests(subject)
    files = sorted({test.path for test in (*paired.added, *(pair.new for pair in paired.pairs))})
    if any(patch.path not in files for patch in suite_files.of_suite(subject)):
        return [], []
    return [*paired.added, *(pair.new for pair in paired.pairs if pair.gained)], files


def _all_pass(results: Sequence[SuiteResult], tests: Sequence[ParsedTest]) -> bool:
    if any(result.problem or result.having("failed") for result in results):
        return False
    cases = [case for result in results for case in result.cases.values()]
    for test in tests:
        statuses = {case.status for case in cases if is_result_of(case, test)}
        if statuses - {"loaded"} != {"passed"}:
            return False
    return True


def _finding(subject: Subject, test: ParsedTest, issue: str, version: MixedVersion) -> Finding:
    patch = next(patch for patch in subject.patches if patch.path == test.path)
    finding = finding_at(
        subject,
        patch,
        start_row(test.node),
        source=SOURCE,
        about=test.name,
        severity="medium",
        issue=issue,
        remedy="Give the test an input on which the old code goes wrong, or say why none can.",
    )
    proof = Proof(
        language="",
        basis="the code before the fix",
        put_back=version.snapshots,
    )
    return replace(finding, evidence="proven", proof=proof, origin=None, most_deliveries=1)
