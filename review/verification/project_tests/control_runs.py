"""Finds out what a test command's pass says about a change, by running it on altered code.

One run has marks, which show the changed statements and the tests that ran. Others have a
deliberate fault, which the command has to report.
"""

import asyncio
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from review import languages
from review.languages.command import (
    left_out,
    loaded_files,
    new_output,
    scripts,
    starting_tasks,
    steps,
)
from review.languages.command.declared import SETTINGS_FILE
from review.languages.marks import cases, insertion
from review.languages.marks.cases import WrittenTest
from review.languages.marks.insertion import Place
from review.languages.marks.outline import Outline
from review.languages.suite import Gap, SuiteJob, SuiteResult
from review.verification.project_tests import changed_code, omitted_tests, runner
from review.verification.project_tests.changed_code import ChangedFile
from review.verification.project_tests.omitted_tests import OmittedTest
from review.verification.project_tests.suite_run import SuiteRun
from review.verification.run_context import RunContext
from shared.file_kinds import is_source, is_test
from shared.text import join_names, one_line

_LEAST_SECONDS = 60.0
_SLOWER = 5
_MOST_PROGRAMS = 6
_LONGEST_LINE = 80
_NOT_CODE = b"\n) ] } a deliberate fault ( [ {\n"
_SHOW_FAILURES = (
    f"Let a test that fails there fail the command, or give [[tests]] in {SETTINGS_FILE} a "
    "`command` that does"
)


@dataclass
class CommandEvidence:
    missed: dict[str, set[int]] = field(default_factory=dict)
    """The indexes of the changed lines that did not run, for the files for which that is known."""
    omitted: list[OmittedTest] = field(default_factory=list)
    gap: Gap | None = None


@dataclass
class _TestFile:
    outline: Outline
    tests: dict[int, WrittenTest]
    """Its tests, by the numbers of their marks."""
    marks: dict[int, Place]
    """The marks of its tests, and one at its end."""


class ControlRuns:
    def __init__(
        self,
        context: RunContext,
        run: SuiteRun,
        sources: Collection[str],
        changed: Sequence[ChangedFile],
    ) -> None:
        """Prepare the marks for a command that has passed. This reads files, so use a thread."""
        self._context = context
        self._suite = run.suite
        self._result = run.result
        self._command = f"`{run.suite.entry.command}`{run.suite.in_folder}"
        self._numbers = itertools.count()
        self._old_result: SuiteResult | None = None
        subject = context.subject
        project = subject.project
        opened = set(sources) - set(starting_tasks.find(subject, run.suite).paths)
        if run.result.read is not None:
            opened &= run.result.read | run.result.only_opened
        self._changed = [file for file in changed if file.patch.path in opened]
        self._foreign = set(filter(is_source, opened)) - {file.patch.path for file in changed}
        self._names = {name for file in changed for name in file.names}
        self._statements = {
            statement: next(self._numbers)
            for file in self._changed
            for statement in file.statements.values()
        }
        self._steps = scripts.expand(project, run.suite, steps.of_suite(project, run.suite))
        self._started = loaded_files.started_files(project, run.suite, self._steps)
        tests = {*run.suite.files, *self._started} - set(sources)
        ecosystems = languages.used_by(project.paths)
        reaching = loaded_files.reaching(project, context.changed, tests, ecosystems)
        unopened = reaching.intersection(run.suite.files) - run.result.opened_tests
        if run.result.read is None:
            unopened = set()
        self._unopened = sorted(filter(left_out.holds_tests, unopened))
        self._test_files = self._mark_tests(reaching - unopened)

    async def run(self) -> CommandEvidence:
        evidence = CommandEvidence(omitted=await asyncio.to_thread(self._unopened_tests))
        marked = await self._run(await asyncio.to_thread(self._with_marks))
        is_usable = marked is not None and self._passes(marked)
        seen = marked.marks if marked else frozenset()
        if is_usable:
            evidence.gap = await self._early_end(seen)
            if not await self._are_marks_lost(seen):
                evidence.missed = self._missed(seen)
                evidence.omitted += await asyncio.to_thread(self._tests_not_run, seen)
        elif self._statements and seen.issuperset(self._statements.values()):
            evidence.missed = self._missed(seen)
        evidence.gap = evidence.gap or await self._unnoticed_fault(seen if is_usable else None)
        evidence.gap = evidence.gap or await self._other_output(marked if is_usable else None)
        return evidence

    def _mark_tests(self, paths: Collection[str]) -> list[_TestFile]:
        project = self._context.subject.project
        naming = set(project.files_containing(*self._names)) if self._names else set()
        ordered = sorted(paths, key=lambda path: (path not in naming, path))
        # A test that fails on the old code too may stop at any statement.
        stops = bool(self._result.having("failed"))
        files = []
        for path in ordered[: omitted_tests.MOST_FILES]:
            if parsed := changed_code.read(self._context.copy, path):
                tests = {next(self._numbers): test for test in cases.find(parsed, self._names)}
                marks = {
                    number: test.start if stops else test.last_use or test.start
                    for number, test in tests.items()
                }
                if end := cases.end(parsed):
                    marks[next(self._numbers)] = end
                files += [_TestFile(parsed, tests, marks)] if marks else []
        return files

    def _marked_tests(self) -> dict[str, bytes]:
        return {f.outline.path: insertion.insert(f.outline, f.marks) for f in self._test_files}

    def _with_marks(self) -> dict[str, bytes]:
        files = self._marked_tests()
        for file in self._changed:
            if marks := {self._statements[node]: Place(node) for node in file.statements.values()}:
                files[file.patch.path] = insertion.insert(file.outline, marks)
        return files

    def _missed(self, seen: Collection[int]) -> dict[str, set[int]]:
        return {
            file.patch.path: {
                index
                for index, statement in file.statements.items()
                if self._statements[statement] not in seen
            }
            for file in self._changed
        }

    def _unopened_tests(self) -> list[OmittedTest]:
        omitted = []
        for path in self._unopened[: omitted_tests.MOST_FILES]:
            parsed = changed_code.read(self._context.copy, path)
            uses = cases.used_names(parsed.root, self._names) if parsed else frozenset()
            omitted.append(OmittedTest(path, "", uses, is_filtered=True))
        return omitted

    def _tests_not_run(self, seen: Collection[int]) -> list[OmittedTest]:
        variables = omitted_tests.variables_of(self._context.subject, self._suite)
        omitted = []
        for file in self._test_files:
            is_switched = omitted_tests.names_one(file.outline.data, variables)
            for number, test in file.tests.items():
                if number not in seen:
                    name = test.name or f"line {file.marks[number].statement.start_point.row + 1}"
                    is_filtered = is_switched or not test.may_skip
                    omitted.append(OmittedTest(file.outline.path, name, test.names, is_filtered))
        return omitted

    async def _early_end(self, seen: frozenset[int]) -> Gap | None:
        """Find a test program that gets further with the old code."""
        unfinished = [file for file in self._test_files if not seen.issuperset(file.marks)]
        if not (unfinished and self._result.having("passed")) or self._is_counted:
            return None
        before = await self._passing_old_run()
        if before is None:
            return None
        for file in unfinished:
            if before.marks.intersection(file.marks) - seen:
                return Gap(
                    f"{self._command} ends with status 0, but {file.outline.path} stops earlier "
                    "than with the old code",
                    "Check what ends it",
                )
        return None

    async def _other_output(self, marked: SuiteResult | None) -> Gap | None:
        """Find a test program that may report a wrong value in its own words, with status 0."""
        outputs = [each.printed for each in (self._result, marked) if each]
        if not outputs[0].strip() or steps.are_known_runners(self._steps):
            return None
        before = await self._passing_old_run()
        if before is None:
            return None
        patches = [patch for patch in self._context.subject.patches if not is_test(patch.path)]
        if lines := new_output.unexplained(outputs, before.printed, patches):
            return Gap(
                f"{self._command} ends with status 0 and no totals, but prints "
                f"`{one_line(lines[0], _LONGEST_LINE)}`, which it does not with the old code",
                "If that is no failure, have the tests print their totals. If it is one, have "
                "them end with another status",
            )
        return None

    async def _passing_old_run(self) -> SuiteResult | None:
        """Return the result of the marked tests on the old code, if they pass there."""
        if self._old_result is None:
            files = await asyncio.to_thread(self._marked_tests)
            old = {path for path in self._context.changed - files.keys() if not is_test(path)}
            self._old_result = await self._run(files, old)
        result = self._old_result
        return result if result and self._passes(result) else None

    async def _are_marks_lost(self, seen: Collection[int]) -> bool:
        """Return whether a file's statements run and leave no mark, as with a mock file system."""
        files = {
            file.patch.path: insertion.insert(file.outline, {}, set(map(Place, nodes)))
            for file in self._changed
            if (nodes := file.statements.values())
            if not any(self._statements[node] in seen for node in nodes)
        }
        faulty = await self._run(files)
        return faulty is not None and not self._passes(faulty)

    async def _unnoticed_fault(self, seen: frozenset[int] | None) -> Gap | None:
        """Find changed code, or a test program, that can fail while the command passes."""
        if steps.are_known_runners(self._steps):
            return None  # Their failures are read from their output, whatever the status is.
        files = dict.fromkeys(self._foreign, _NOT_CODE)
        for file in self._changed:
            nodes = file.statements.values()
            ran = [node for node in nodes if seen is None or self._statements[node] in seen]
            # A test may expect one branch to fail, so the fault is at the function's start.
            around = {file.outline.function_around(node, named=True) for node in ran}
            if starts := {Place(each) for f in around for each in file.outline.body(f)[:1]}:
                files[file.patch.path] = insertion.insert(file.outline, {}, starts)
        faulty = await self._run(files)
        if faulty and self._passes(faulty):
            paths = join_names(sorted(files), 2)
            reason = f"{self._command} passes even if the changed code in {paths} is made to fail"
            return Gap(reason, _SHOW_FAILURES)
        programs = [f for f in self._test_files if seen is None or not seen.isdisjoint(f.marks)]
        if self._is_counted or (faulty and len(programs) < 2):
            return None
        return await self._unnoticed_program(programs)

    async def _unnoticed_program(self, programs: Sequence[_TestFile]) -> Gap | None:
        # The status of a program that a known step starts has been followed through the text.
        programs = [file for file in programs if file.outline.path not in self._started]
        for file in programs[:_MOST_PROGRAMS]:
            failing = insertion.insert(file.outline, file.marks, set(file.marks.values()))
            faulty = await self._run({file.outline.path: failing})
            if faulty and faulty.marks and self._passes(faulty):
                reason = f"{self._command} passes even if {file.outline.path} is made to fail"
                return Gap(reason, _SHOW_FAILURES)
        return None

    @property
    def _is_counted(self) -> bool:
        """Return whether the pass is known from a report or from totals, and not by the status."""
        return not any(case.is_command for case in self._result.having("passed"))

    def _passes(self, result: SuiteResult) -> bool:
        """Return whether a run has ended with no failure that the real one does not have."""
        known = {case.id for case in self._result.having("failed")}
        return not result.problem and all(case.id in known for case in result.having("failed"))

    async def _run(
        self, files: Mapping[str, bytes], old: Collection[str] = ()
    ) -> SuiteResult | None:
        """Run the command with some files replaced, unless there are none."""
        if not (files or old):
            return None
        # A fault may keep a server from starting, for which a test then waits.
        seconds = min(self._context.seconds, max(_LEAST_SECONDS, _SLOWER * self._result.seconds))
        job = SuiteJob(self._suite, None, seconds, old, replaced=files, is_control=True)
        return await runner.attempt(self._context.copy, job)
