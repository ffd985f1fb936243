"""Runs the tests as they were before a change, with their settings and data, on the new code."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Sequence

from msgspec.structs import replace

from review import intent, languages
from review.checks import weakened_tests
from review.languages.suite import CaseResult, Suite, SuiteResult
from review.verification.changed_tests.old_suite import OldSuite
from review.verification.project_tests import (
    case_names,
    regressions,
    runner,
    suite_files,
)
from review.verification.project_tests.comparison import ComparedFailure, FailureComparison
from review.verification.run_context import RunContext
from shared.files import digest
from shared.findings import Finding, Proof
from shared.results.review import CHANGED_TEST, ReportLine
from shared.text import join_names, one_line

_MOST_LINES = 20
# A line that the user has dismissed is known by its text, which has to be the same in every run.
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_HAD_TO_CHANGE = (
    "Behaviour was meant to stay, but {tests} had to be changed to pass ({files}). As it was, it "
    "passed before {change} and fails now.",
    "Restore the test and make the code pass it, or tell the user why behaviour had to change.",
)
_SWITCHED_OFF = (
    "{tests} no longer runs or can no longer fail, since {files} changed. As it was, it passed "
    "before {change} and fails now.",
    "Let the test run and fix the code, or tell the user why the test no longer applies.",
)


async def run_old_tests(
    context: RunContext, findings: Sequence[Finding]
) -> AsyncIterator[Finding | ReportLine]:
    """Yield what the earlier suite shows that the present one does not.

    `findings` holds those of the checks, and those of the present suite.
    """
    if not context.copy.sandbox.name:
        return
    old = await asyncio.to_thread(OldSuite, context.subject)
    run = _OldSuiteRun(context, old, findings)
    for suite, tests in await asyncio.to_thread(old.parts_to_run, map(_file_of, run.weakened)):
        await run.run(suite, tests)
    for item in await asyncio.to_thread(list, run.outcome()):
        yield item


class _OldSuiteRun:
    def __init__(self, context: RunContext, old: OldSuite, findings: Sequence[Finding]) -> None:
        subject = context.subject
        self._context = context
        self._subject = subject
        self._old = old
        self._edits = old.edits
        self.weakened = [
            finding
            for finding in findings
            if finding.source == weakened_tests.SOURCE and finding.origin and finding.about
        ]
        # A failure of the present suite needs no second finding.
        proofs = [f.proof for f in (*findings, *subject.earlier) if f.proof and not f.origin]
        tests = [test for proof in proofs if not proof.put_back for test in proof.tests]
        self._known = {test.partition("[")[0] for test in tests}
        self._cases: list[CaseResult] = []
        self._broken: list[CaseResult] = []
        self._switched_off: set[str] = set()
        self._lines: list[ReportLine] = []

    async def run(self, suite: Suite, tests: Sequence[str] | None) -> None:
        """Run a suite as it was, and keep the failures that repeat and that the old code lacks."""
        copy = self._context.copy
        seconds = self._context.seconds
        version = self._old.version
        result = await runner.attempt(copy, version.job(suite, tests, seconds))
        self._cases += result.cases.values()
        failed = await asyncio.to_thread(self._worth_comparing, result)
        comparer = FailureComparison(copy, suite, seconds, version.old, replaced=version.spliced)
        classify = comparer.classify_in_suite if tests is None else comparer.classify
        broken = [each.case for each in await classify(failed) if each.kind == "regression"]
        self._broken += broken
        if kept := [case for case in broken if self._is_still_written(case)]:
            now = await FailureComparison(copy, suite, seconds).run_on_new_code(kept)
            self._switched_off |= {case.id for case in kept if self._is_off(case, now)}

    def _worth_comparing(self, result: SuiteResult) -> list[CaseResult]:
        copy = self._context.copy
        failed = []
        renamed = []
        for case in result.having("failed"):
            if runner.shown_id(copy, case).partition("[")[0] in self._known:
                continue
            if not self._weakening_of(case) and self._edits.follows_a_rename(case):
                renamed.append(runner.shown_id(copy, case))
            else:
                failed.append(case)
        if names := join_names(renamed):
            text = f"As they were, these do not load or use a name that is gone: {names}."
            self._lines.append(ReportLine("tests", text))
        if result.problem and (result.cases or result.timed_out):
            text = f"The tests as they were before have no full result, as {result.problem}."
            self._lines.append(ReportLine("warnings", runner.shown_text(copy, text)))
        return failed

    def _weakening_of(self, case: CaseResult) -> Finding | None:
        return next((finding for finding in self.weakened if _is_about(case, finding)), None)

    def _is_still_written(self, case: CaseResult) -> bool:
        source = self._subject.project.read(case.file) or ""
        return not self._weakening_of(case) and case_names.is_named_in([source], case)

    def _is_off(self, case: CaseResult, now: SuiteResult) -> bool:
        """Return whether the present suite leaves out a test that it still has."""
        statuses = {each.status for each in now.cases.values() if each.base_id == case.base_id}
        if now.status(case.id) in ("skipped", "deselected"):
            return True
        # In an edited file, a test may only have come to be in another class or group.
        is_edited = case.file in self._context.changed
        is_gone = not (now.problem or is_edited or statuses & {"passed", "loaded"})
        return is_gone and bool(self._old.settings)

    def outcome(self) -> Iterator[Finding | ReportLine]:
        yield from self._lines
        yield from filter(None, map(self._with_result, self.weakened))
        others = [case for case in self._broken if not self._weakening_of(case)]
        changed = [case for case in others if case.id not in self._switched_off]
        yield from self._findings([c for c in others if c not in changed], *_SWITCHED_OFF)
        if changed and intent.keeps_behaviour(self._subject):
            public = [case for case in changed if not self._edits.uses_changed_internals(case)]
            yield from self._findings(public, *_HAD_TO_CHANGE)
            changed = [case for case in changed if case not in public]
        first_cases = {case.base_id: case for case in reversed(changed)}
        listed = filter(None, map(self._line_for_user, reversed(first_cases.values())))
        yield from list(listed)[:_MOST_LINES]

    def _with_result(self, finding: Finding) -> Finding | None:
        """Return the finding of a weakened test with what the original test now does."""
        copy = self._context.copy
        own = [case for case in self._cases if _is_about(case, finding)]
        failing = [case for case in self._broken if _is_about(case, finding)]
        if not failing:
            if own and all(case.status in ("passed", "loaded") for case in own):
                return replace(finding, issue=f"{finding.issue} The original test still passes.")
            return None
        ecosystem = languages.of_file(failing[0].file)
        proof = Proof(
            language=ecosystem.name if ecosystem else "",
            tests=tuple(runner.shown_id(copy, case) for case in failing),
            basis="previous behaviour",
            output=runner.shown_output(copy, failing[0]),
        )
        change = self._subject.change_label
        issue = f"{finding.issue} The original test passed before {change} and fails now."
        # As a medium finding it may have been withheld by the severity floor.
        finding = replace(finding, state="open", withheld="")
        return replace(finding, severity="high", evidence="proven", issue=issue, proof=proof)

    def _findings(self, cases: Sequence[CaseResult], issue: str, remedy: str) -> Iterator[Finding]:
        failures = [ComparedFailure(case, "regression") for case in cases]
        causes = {patch.path: patch for patch in self._old.product}
        for finding in regressions.findings(self._context.copy, failures, {}, self._old.product):
            assert finding.proof
            cause = causes.get(finding.file, self._old.product[0])
            files = [patch.path for case in cases for patch in self._old.edits_behind(case)]
            words = issue.format(
                tests=regressions.name_tests(finding.proof.tests),
                files=join_names(list(dict.fromkeys(files)), 3),
                change=self._subject.change_label,
            )
            yield replace(
                finding,
                id=digest(cause.tree, finding.file, cause.before and cause.before.id, remedy)[:8],
                issue=one_line(words, 600),
                rationale=remedy,
                proof=replace(finding.proof, put_back=self._old.version.snapshots),
            )

    def _line_for_user(self, case: CaseResult) -> ReportLine | None:
        """Describe a test that was changed to pass, unless the check of weakened tests has."""
        pair = self._edits.pair_of(case)
        if pair and any(weakened_tests.changed_test_lines(self._edits.paired, pair)):
            return None
        copy = self._context.copy
        patch = self._old.edits_behind(case)[0]
        hunks = self._edits.hunks_for(case, patch)
        old, new = map(_quoted, suite_files.changed_text(patch, hunks[:1]))
        edit = "has changed" if old == new else f"had {old} where it now has {new}"
        if self._edits.was_removed(case):
            edit = "no longer has it"
        error = one_line(_ADDRESS.sub("", runner.shown_text(copy, case.error_line)), 160)
        text = f"{runner.shown_id(copy, case)} fails as it was (`{error}`). {patch.path} {edit}."
        return ReportLine("tests", text, CHANGED_TEST, file=patch.path)


def _quoted(lines: str) -> str:
    return f"`{one_line(lines, 120)}`" if lines.strip() else "nothing"


def _file_of(finding: Finding) -> str:
    return finding.origin.path if finding.origin else ""


def _is_about(case: CaseResult, finding: Finding) -> bool:
    return case.file == _file_of(finding) and case_names.has_name(case, finding.about)
