"""Defines what an ecosystem has to offer so that its old and new code can be compared.

An evaluator is a program in the sandbox that runs scenarios on one version of the project. It
answers each line of JSON on its socket with one line. The first line is `{"watched": [[PATH,
[[FIRST, LAST], ...]], ...]}`, and needs no answer. Each later one is an `EvaluatorRequest`, and
its answer is an `EvaluatorReply`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from review.languages.scenarios.scenario import (
    Choices,
    Difference,
    Pieces,
    Role,
    Scenario,
    ScenarioTrace,
    StepParts,
)
from review.project_copy.checkout import Checkout, CommandResult
from review.sandbox.jobs import PendingStart
from review.subject import Patch, Subject
from shared.file_kinds import is_test

_QUOTED_WORD = re.compile(r"""["'`]([A-Za-z][\w-]{2,})["'`]""")


class EvaluatorRequest(Struct, frozen=True):
    scenarios: Sequence[tuple[Sequence[str], Sequence[str]]]
    """The import statements and the steps of each."""
    is_isolated: bool
    """Whether no scenario may see what another has left behind. That is slower."""
    seconds: float
    """The time after which no further scenario is started."""


class EvaluatorReply(Struct, frozen=True):
    traces: list[ScenarioTrace]
    loaded: list[tuple[int, int, int]] = []
    """The arcs that have run while modules were imported."""
    problem: str = ""
    """The first error that an import has raised."""


@dataclass(frozen=True)
class ChangedCode:
    """The changed source files of one package, and the way to their tests."""

    subject: Subject
    patches: Sequence[Patch]
    functions: Collection[str]
    """The names of the functions that have changed, or that use a changed constant."""
    words: Collection[str]
    """The identifiers in the changed lines, old and new."""
    test_files: Sequence[str]
    """The test files that import the change, the likeliest to notice it first."""
    tests: Collection[str]
    """The ids of the tests that have run the changed functions. It is empty if that is unknown."""


class ScenarioSource(ABC):
    """Writes and takes apart the scenarios for one change. All of it may be slow."""

    def __init__(self, changed: ChangedCode) -> None:
        self._changed = changed

    def is_new_word(self, text: str) -> bool:
        """Return whether the change brings in a word as a constant, and its tests use that too."""
        return text in self._new_words

    @cached_property
    def _new_words(self) -> set[str]:
        def added_words(patches: Iterable[Patch]) -> set[str]:
            lines = (patch.new[index] for patch in patches for index in patch.added)
            return {word for line in lines for word in _QUOTED_WORD.findall(line)}

        tests = (patch for patch in self._changed.subject.patches if is_test(patch.path))
        old = "\n".join(line for patch in self._changed.patches for line in patch.old)
        tested = added_words(self._changed.patches) & added_words(tests)
        return tested - set(_QUOTED_WORD.findall(old))

    @abstractmethod
    def seeds(self) -> Sequence[Scenario]:
        """Return scenarios from tests, documented examples and types, the likeliest first."""

    @abstractmethod
    def declared(self) -> Choices:
        """Return the values that the project's signatures allow for their parameters."""

    @abstractmethod
    def parts(self, step: str) -> StepParts:
        """Take a step apart. One that does not parse has no parts."""

    @abstractmethod
    def literals(self, value: object, role: Role | None) -> Sequence[str]:
        """Return the ways to write a value as an argument, the plainest first."""

    @abstractmethod
    def constants(self) -> Sequence[object]:
        """Return the numbers and strings in the changed functions, old and new."""

    def conversions(self, value: object) -> Pieces:
        """Return the ways to write a literal's content as a value of a related type."""
        return {}

    def follow_ups(self, expression: str, kinds: tuple[str, ...]) -> Pieces:
        """Return steps that use an expression, whose value an evaluator has seen to have kinds."""
        return {}

    def rewrites(self, scenario: Scenario, index: int) -> Sequence[Scenario]:
        """Return the variations of a step that only this language can make."""
        return ()

    def simpler(self, scenario: Scenario) -> Iterator[Scenario]:
        """Yield shorter scenarios that only this language can make, as by inlining a variable."""
        yield from ()

    def is_same(self, before: str, after: str) -> bool:
        """Return whether two different texts stand for equal values."""
        return False

    @abstractmethod
    def script(self, difference: Difference) -> str:
        """Return a proof script that passes on the old code and fails on the new."""


class BehaviourSupport(ABC):
    @abstractmethod
    def package_of(self, subject: Subject, path: str) -> str:
        """Return the folder whose files one evaluator can import together."""

    @abstractmethod
    def has_same_code(self, patch: Patch) -> bool:
        """Return whether a patch leaves the existing code alone, as one to a comment does."""

    @abstractmethod
    def source(self, changed: ChangedCode) -> ScenarioSource:
        """Read the change and the project around it."""

    @abstractmethod
    async def serve(self, checkout: Checkout, path: str, pending: PendingStart) -> CommandResult:
        """Run an evaluator for the package of a file, until the socket in `pending` is closed."""
