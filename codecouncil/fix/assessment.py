"""Decides what a patch is worth: whether it is refused, and what its proofs and tests show."""

import asyncio
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from codecouncil.fix import suite_guard, targets
from codecouncil.fix.file_change import FileChange
from codecouncil.fix.targets import Recheck, Target
from review import engine
from review.checks import CHECKS, FINAL_CHECKS
from review.limits import Limits
from review.modes import Mode
from review.project import Project
from review.project_copy import contents, digests
from review.project_copy.digests import FileDigest
from review.subject import Subject, Turn
from review.verification.changed_tests.old_tests import run_old_tests
from review.verification.project_tests import suite_files
from review.verification.project_tests.affected import run_affected
from shared.findings import Finding
from shared.results.review import CHANGED_TEST
from shared.results.suite_report import SuiteReport
from shared.text import join_names
from shared.verification import Verification, verify

Outcome = Literal["fixed", "unverified", "incomplete", "partial", "failed", "refused"]
"""`unverified` means that nothing fails, but a finding has no proof or no test runs the change."""
APPLIED_AT_ONCE = ("fixed", "unverified")
APPLIED_ONCE_SEEN = ("incomplete", "partial")

_MODE = Mode(checks=(*CHECKS, *FINAL_CHECKS), verifiers=(run_affected, run_old_tests))
# As a turn, the patch is tested with the commands that the project had before it.
_TURN = Turn(id="fix", final_message="", runs=())
_MOST_TRIES = 2
_MOST_REFUSALS = 5


@dataclass(frozen=True)
class Assessment:
    verification: Verification
    rechecks: Mapping[str, Recheck] = field(default_factory=dict)
    """The result of each finding's proof, by its id."""
    new_findings: Sequence[Finding] = ()
    """The faults that the patch brings in."""
    refusals: Sequence[str] = ()
    warnings: Sequence[str] = ()
    has_failed_check: bool = False
    tree: Mapping[str, FileDigest] = field(default_factory=dict, repr=False)
    """The files of the working tree on which all this was found."""

    @property
    def outcome(self) -> Outcome:
        states = {recheck.state for recheck in self.rechecks.values()}
        if self.refusals:
            return "refused"
        if self.new_findings:
            return "failed"
        if "fails" in states:
            return "partial" if "passes" in states else "failed"
        if self.verification.status == "failed":
            return "failed"
        if "unknown" in states or self.verification.status == "incomplete" or self.has_failed_check:
            return "incomplete"
        if "none" in states or self.verification.status != "passed":
            return "unverified"
        return "fixed"

    @property
    def merit(self) -> tuple[bool, int]:
        """Return a key by which the better of two patches is the greater."""
        passing = sum(recheck.state == "passes" for recheck in self.rechecks.values())
        return self.outcome in APPLIED_AT_ONCE, passing if self.outcome in APPLIED_ONCE_SEEN else -1


@dataclass(frozen=True)
class Assessor:
    """Tests patches on the working tree as it is at the time, without writing to it."""

    subject: Subject
    """The working tree and its settings, with no patch."""
    targets: Sequence[Target]
    limits: Limits

    async def assess(self, changes: Sequence[FileChange]) -> Assessment:
        """Assess a patch. A result counts only if no file has changed while it was obtained."""
        for _ in range(_MOST_TRIES):
            before = await asyncio.to_thread(self._tree_digests)
            assessment = await self._assess_once(changes)
            drifted = digests.differing(before, await asyncio.to_thread(self._tree_digests))
            if not drifted or assessment.refusals:
                return dataclasses.replace(assessment, tree=before)
        if assessment.outcome == "failed":
            return assessment
        report = SuiteReport(
            reason=f"{join_names(sorted(drifted), 3)} kept changing while the tests ran",
            remedy="Try again when nothing is being edited",
        )
        unknown = {target.finding.id: Recheck("unknown") for target in self.targets}
        return Assessment(verify(report, ()), unknown)

    def is_current(self, assessment: Assessment) -> bool:
        """Return whether the working tree is still the one on which a patch was assessed."""
        return not digests.differing(assessment.tree, self._tree_digests())

    def _tree_digests(self) -> dict[str, FileDigest]:
        root = self.subject.root
        return digests.of_files(root, contents.list_files(Project(root, {})), {})

    async def _assess_once(self, changes: Sequence[FileChange]) -> Assessment:
        if refusals := await asyncio.to_thread(self.refusals, changes):
            return _refused(refusals)
        subject = self._with_changes(changes)
        assessment = await self._run(subject)
        added = {patch.path for patch in suite_files.of_suite(subject)} - self._editable
        if added and assessment.outcome != "failed":
            # A new test could replace the code under test for all the others.
            rest = [change for change in changes if change.path not in added]
            alone = await self._run(self._with_changes(rest))
            if refusal := _refusal_of_new_tests(assessment, alone, join_names(sorted(added))):
                return _refused([refusal])
            if alone.outcome == "incomplete":
                return alone
        return assessment

    def _with_changes(self, changes: Sequence[FileChange]) -> Subject:
        return dataclasses.replace(
            self.subject,
            patches=tuple(change.as_patch() for change in changes),
            unwritten={change.path: change.after for change in changes},
            turn=_TURN,
        )

    @property
    def _editable(self) -> set[str]:
        return {path for target in self.targets for path in target.editable}

    def refusals(self, changes: Sequence[FileChange]) -> list[str]:
        """Return the first ways in which a patch is seen to weaken a test or a check."""
        subject = self._with_changes(changes)
        restorable = {path for target in self.targets for path in target.restorable}
        checked = engine.gather(FINAL_CHECKS, subject)
        precise = list(suite_guard.from_checks(checked, restorable))
        refusals = precise or list(suite_guard.from_files(subject, self._editable, restorable))
        return refusals[:_MOST_REFUSALS]

    async def _run(self, subject: Subject) -> Assessment:
        self.limits.progress("proofs")
        put_back = suite_guard.with_tests(subject)
        rechecks = {
            target.finding.id: await targets.recheck(target, subject, self.limits, put_back)
            for target in self.targets
        }
        review = await engine.review(subject, _MODE, (), self.limits)
        assert review.tests, "the mode runs the tests"
        still_failing = []
        for finding in (target.finding for target in self.targets):
            # To the engine, a test that the patch leaves failing has merely failed before.
            tests = tuple(t for t in finding.failing_tests if t in review.tests.failed_before)
            if tests and finding.proof:
                rechecks[finding.id] = Recheck("fails", rechecks[finding.id].output)
                still_failing.append(replace(finding, proof=replace(finding.proof, tests=tests)))
            elif rechecks[finding.id].state == "fails":
                still_failing.append(finding)
        report = replace(review.tests, skipped="") if _has_tests(still_failing) else review.tests
        facts = dict.fromkeys(review.facts)
        return Assessment(
            verification=verify(report, [*review.findings, *still_failing]),
            rechecks=rechecks,
            new_findings=[finding for finding in review.findings if finding.state == "open"],
            warnings=[f.text for f in facts if f.section == "warnings" or f.source == CHANGED_TEST],
            has_failed_check=any(fact.failed for fact in facts),
        )


def _refused(refusals: Sequence[str]) -> Assessment:
    return Assessment(verify(SuiteReport(skipped="the patch was refused"), ()), refusals=refusals)


def _refusal_of_new_tests(whole: Assessment, alone: Assessment, files: str) -> str:
    """Compare a patch with itself less its changes to the tests, and say what those conceal."""
    if alone.outcome == "failed":
        return f"It passes only with its changes to {files}."
    is_counted = whole.verification.status != "incomplete"
    if is_counted and whole.verification.passed < alone.verification.passed:
        return f"Fewer tests run with its changes to {files} than without them."
    return ""


def _has_tests(findings: Sequence[Finding]) -> bool:
    return any(finding.failing_tests for finding in findings)
