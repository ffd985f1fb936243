"""Describes a package's tests, a request to run them, and their results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from review.languages import errors
from review.languages.uses import Uses, UsesRequest
from review.project_copy.checkout import Checkout, CommandResult
from review.project_copy.project_copy import ProjectCopy
from shared.config.suite_entries import SuiteEntry
from shared.folders import in_folder
from shared.verification import BUILD, COMMAND

CaseStatus = Literal[
    "passed", "failed", "skipped", "deselected", "collected", "unfinished", "loaded"
]
"""`loaded` is a pass that is not counted as a test: that of a file, a group or a subtest."""

_DIED = "The process died in this test."


@dataclass(frozen=True)
class Suite:
    """The tests of one package that share a language and a runner."""

    language: str
    folder: str
    runner: str = ""
    files: tuple[str, ...] = ()
    """Its test files. Those that are likeliest to notice the change come first."""
    nested: tuple[str, ...] = ()
    """The folders of the packages inside this one, which have their own suites."""
    manifest: str = ""
    """The file under which results are reported that belong to no test file, such as a build's."""
    entry: SuiteEntry = field(default=SuiteEntry(), hash=False)
    """The `[[tests]]` table that applies to it."""

    @property
    def in_folder(self) -> str:
        """Return " in FOLDER" for a message, or an empty string for the project's top."""
        return in_folder(self.folder)


@dataclass(frozen=True)
class SuiteJob:
    suite: Suite
    tests: Sequence[str] | None
    """The files or `file::test` ids to run, or None for all that the runner finds. More may run."""
    seconds: float
    old: Collection[str] = ()
    """The files to put back as they were before the change."""
    record: UsesRequest | None = None
    """What to record for the test map. Only an ecosystem with `map_support` gets it."""
    is_background: bool = False
    replaced: Mapping[str, bytes] = field(default_factory=dict)
    """The content to give to some files of the project, unless they are in `old`."""
    is_control: bool = False
    """Whether the `replaced` files hold marks or deliberate faults. Only a test command gets it."""

    def checkout(
        self, copy: ProjectCopy, files: Mapping[str, bytes] = {}
    ) -> AbstractAsyncContextManager[Checkout]:
        """Return the version of the project that this job runs on, with `files` added."""
        replaced = {path: data for path, data in self.replaced.items() if path not in self.old}
        files = {**replaced, **files}
        return copy.checkout(self.old, files, self.suite.entry, is_background=self.is_background)


class Gap(NamedTuple):
    """Why tests that may reach a change have no result, and what the user can do about it."""

    reason: str
    remedy: str


def left_out(file: str) -> Gap:
    remedy = "Run it yourself, or add a [[tests]] entry whose `command` runs it too"
    return Gap(f"the runner's usual settings leave out {file}", remedy)


class CaseResult(msgspec.Struct, frozen=True):
    """What became of one test, or of one test file as a whole."""

    file: str
    test: str
    """The test's name with any parameters in square brackets. It is empty for a whole file."""
    status: CaseStatus
    output: str = ""
    """The text of its failure. It is not redacted."""
    in_setup: bool = False
    error: str = ""
    """The line that states the error, if `errors.error_line` would not find it in the output."""

    @property
    def id(self) -> str:
        return f"{self.file}::{self.test}" if self.test else self.file

    @property
    def base_name(self) -> str:
        """Return the test's name without its parameters."""
        return self.test.partition("[")[0]

    @property
    def base_id(self) -> str:
        """Return the id that asks for this test with any parameters."""
        return f"{self.file}::{self.base_name}" if self.test else self.file

    @property
    def error_line(self) -> str:
        return self.error or errors.error_line(self.output)

    @property
    def is_build(self) -> bool:
        """Return whether this is the result of a build, which is `loaded` if it works."""
        return self.base_name == BUILD

    @property
    def is_command(self) -> bool:
        """Return whether this is the result of a test command as a whole, and not of one test."""
        return self.base_name == COMMAND

    @property
    def never_started(self) -> bool:
        """Return whether it failed while its file was loaded or its fixtures were made."""
        return self.status == "failed" and (self.in_setup or not self.test)

    @property
    def has_no_result(self) -> bool:
        return self.status in ("collected", "unfinished")

    def fails_like(self, other: "CaseResult") -> bool:
        return errors.are_alike(self.error_line, other.error_line)


@dataclass
class SuiteResult:
    cases: dict[str, CaseResult] = field(default_factory=dict)
    """The results by id, in the order in which the tests ran."""
    problem: str = ""
    """Why the run did not reach its end, as a clause."""
    timed_out: bool = False
    died: bool = False
    """Whether a test ended the process, in which case the rest can run in another."""
    read: frozenset[str] | None = frozenset()
    """The changed files that the tests loaded, or None if that cannot be told."""
    program: str = ""
    only_opened: frozenset[str] = frozenset()
    """The changed files that a test command opened, perhaps only to compile or to lint them."""
    opened_tests: frozenset[str] = frozenset()
    """The test files that a test command opened."""
    dropped_tests: frozenset[str] = frozenset()
    """The test files that reach the change, and that a test command has stopped running."""
    counted: int = 0
    """The number of tests that passed by a command's output, and are not `passed` in `cases`."""
    printed: str = ""
    """The output of a test command that has passed by its status alone. It is not redacted."""
    marks: frozenset[int] = frozenset()
    """The numbers of the marks that a control run has left."""
    seconds: float = 0.0
    """How long a test command took."""
    uses: Uses = field(default_factory=Uses)
    """What one run has recorded for the test map."""

    @property
    def files(self) -> set[str]:
        """Return the test files of which the run reported anything."""
        return {case.file for case in self.cases.values()}

    def having(self, *statuses: CaseStatus) -> list[CaseResult]:
        return [case for case in self.cases.values() if case.status in statuses]

    def status(self, test: str) -> str:
        """Return the status of the test with this id, or an empty string if it has none."""
        return self.cases[test].status if test in self.cases else ""

    def add(self, cases: Iterable[CaseResult]) -> None:
        """Take in later reports. A test's last one counts, except that a failure stands."""
        for case in cases:
            if self.status(case.id) != "failed":
                self.cases[case.id] = case

    def extend(self, later: "SuiteResult") -> None:
        """Take in the result of a later run of the same suite."""
        self.add(later.cases.values())
        self.problem = later.problem
        self.timed_out = later.timed_out
        self.program = later.program
        self.only_opened |= later.only_opened
        self.opened_tests |= later.opened_tests
        self.dropped_tests |= later.dropped_tests
        self.counted += later.counted
        self.printed += later.printed
        self.seconds += later.seconds
        self.read = None if self.read is None or later.read is None else self.read | later.read


def parse_report(report: str) -> list[CaseResult]:
    """Read a harness's report, which has one CaseResult per line and may have been cut off."""
    result = SuiteResult()
    decoder = msgspec.json.Decoder(CaseResult)
    for line in report.split("\n"):
        try:
            result.add([decoder.decode(line)])
        except msgspec.DecodeError:
            continue
    return list(result.cases.values())


def interpret(cases: Iterable[CaseResult], run: CommandResult, job: SuiteJob) -> SuiteResult:
    """Make a run's result from the cases that it reported and from how its process ended."""
    result = SuiteResult({}, run.stopped, run.timed_out, read=run.read, program=run.program)
    result.add(cases)
    if run.stopped:
        return result
    if unfinished := result.having("unfinished"):
        result.add(replace(case, status="failed", output=_DIED) for case in unfinished)
        result.died = True
    elif run.exit_code and not result.having("passed", "failed", "skipped"):
        # The runner reached no test, as with a broken configuration, so every file has failed.
        requested = job.suite.files if job.tests is None else map(file_of, job.tests)
        files = [case.file for case in result.having("collected")] or requested
        result.add(CaseResult(file, "", "failed", run.output) for file in files)
    if result.having("collected") or (run.exit_code and not result.having("failed")):
        result.problem = f"the test runner gave up ({errors.error_line(run.output)})"
    return result


def file_of(test: str) -> str:
    return test.partition("::")[0]
