"""Defines the report of a run of the project's tests."""

from msgspec import Struct


class AgentRun(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How an agent's own run of a package's tests on the final code ended."""

    is_green: bool
    summary: str
    passed: int = 0
    """The number of tests that passed, or 0 if the runner does not say."""
    has_skips: bool = False


class UnrunnablePackage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A package whose tests CodeCouncil cannot run, so that the agent's own run of them counts."""

    tree: str = ""
    folder: str
    language: str
    runner: str = ""
    """Its runner, if the folder has tests in the same language for another one."""
    tests_path: str = ""
    """The innermost folder or file that holds all of its tests."""
    is_alone: bool = False
    """Whether its folder holds no other suite."""
    reason: str = ""
    remedy: str = ""
    lacks_dependencies: bool = False
    passed: int = 0
    """Like `not_run` and `failed_before`, this is the package's share of our own report."""
    not_run: int = 0
    failed_before: tuple[str, ...] = ()
    missing: int = 1
    """The least number of further tests that have to pass in the agent's run."""
    agent_run: AgentRun | None = None
    tried_at: float = 0.0
    """The time of the agent's last unfiltered run of its tests, on any code and with any result."""

    @property
    def name(self) -> str:
        """Return the words that name its tests, such as "the python tests in backend"."""
        place = "/".join(filter(None, (self.tree, self.folder))) or "the top folder"
        return f"the {self.runner or self.language} tests in {place}"


class LineRange(Struct, frozen=True):
    """Some lines of a file, counted from 1."""

    file: str
    first: int
    last: int

    def __str__(self) -> str:
        lines = self.first if self.first == self.last else f"{self.first}-{self.last}"
        return f"{self.file}:{lines}"


class SuiteReport(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The outcome of running the project's tests. `verification.verify` derives a status."""

    skipped: str = ""
    """The reason why no test had to run."""
    passed: int = 0
    not_run: int = 0
    """The number of tests without a result. A file whose tests cannot be listed counts as one."""
    failing: tuple[str, ...] = ()
    """The tests for which this run raised findings."""
    failed_before: tuple[str, ...] = ()
    reason: str = ""
    """The reason why tests that may reach the change have no result."""
    remedy: str = ""
    unloaded: tuple[str, ...] = ()
    """The changed source files that no test loads."""
    has_tests: bool = True
    changed_lines: int = 0
    running: bool = False
    unrunnable: tuple[UnrunnablePackage, ...] = ()
    other_reason: str = ""
    """The reason that would be left if all the `unrunnable` packages passed."""
    other_remedy: str = ""
    passed_commands: tuple[str, ...] = ()
    """The test commands that passed without saying how many tests they ran."""
    covered_lines: int | None = None
    """The number of changed lines that the tests ran, or None if that is not known for all."""
    lines_not_run: tuple[LineRange, ...] = ()
    """The changed lines that no test ran, in the files for which that is known."""
    unreached: tuple[str, ...] = ()
    """The changed source files that a test command loads, and whose changed lines it never runs."""
    remarks: tuple[str, ...] = ()
    """Clauses for the result line, which say what the tests that pass have left unchecked."""
