"""Defines a scenario, which is a small program that uses the project, and what running it shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from msgspec import Struct

WHOLE = "{}"
"""The accessor of a value itself. Any other accessor is an expression with this in it."""
PRINTED = "(printed)"
WARNED = "(warnings)"
CLOSED = "(closed)"
"""The accessor of whether the step has closed the standard output."""
HANG = "Hang"
"""The error of a step that its evaluator has interrupted. That counts as an accident."""
NOT_RUN = "NotRun"
"""The error of a step that needs an import which has failed."""
CLOSING_METHODS = ("close", "destroy", "detach", "dispose", "end", "shutdown", "terminate")

Imports = tuple[tuple[str, str], ...]
"""Each imported name with the statement that imports it."""
Pieces = dict[str, Imports]
"""Pieces of source, each with the imports that it needs."""


@dataclass(frozen=True)
class Scenario:
    imports: Imports
    steps: tuple[str, ...]
    """Its statements, as source. The value of one that is an expression is compared."""
    is_internal: bool = field(default=False, compare=False)
    """Whether it calls a function whose callers have changed too, so that a difference may not
    reach any user."""
    is_guessed: bool = field(default=False, compare=False)
    """Whether it has a value of a kind that no type and no test shows this very call to take."""

    @property
    def size(self) -> int:
        return sum(map(len, self.steps))

    @property
    def rank(self) -> tuple[int, tuple[str, ...]]:
        """Return what orders scenarios from the simplest on."""
        return self.size, self.steps

    def with_steps(self, steps: Iterable[str], imports: Imports = ()) -> "Scenario":
        """Return it with other steps, and with those of some imports whose names it lacks."""
        merged = tuple((dict(imports) | dict(self.imports)).items()) if imports else self.imports
        return replace(self, steps=tuple(steps), imports=merged)

    def edited(
        self, index: int, start: int, end: int, text: str, imports: Imports = ()
    ) -> "Scenario":
        """Return it with a part of one step replaced."""
        steps = list(self.steps)
        steps[index] = steps[index][:start] + text + steps[index][end:]
        return self.with_steps(steps, imports)


class Role(NamedTuple):
    """What an argument is for. Arguments with the same role take the same kind of value."""

    callee: str
    parameter: str
    """Its name if that is known, and otherwise its position in digits."""


@dataclass(frozen=True)
class Slot:
    """A part of a step that can be replaced: an argument, a literal or both."""

    start: int
    end: int
    role: Role | None = None
    is_literal: bool = False
    value: object = None
    """A literal as None, a bool, number, string, bytes, list, tuple, set or dict."""
    names: frozenset[str] = frozenset()
    """The names that it uses, apart from the language's own."""

    @property
    def variety(self) -> int:
        """Return how many short literals it is worth, as a long text has more ways to differ."""
        return min(1 + len(self.value) // 12, 6) if isinstance(self.value, str) else 1


@dataclass(frozen=True)
class Opening:
    """A place in a step at which a call can be given one more optional argument."""

    position: int
    callee: str
    given: frozenset[str]
    template: str
    """The text to insert, with the fields `name` and `value` as for `str.format`."""
    takes_any: bool = False
    """Whether the callee passes on options that it does not declare."""


@dataclass(frozen=True)
class StepParts:
    """All that can be varied in one step."""

    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    """The names that it needs from imports and earlier steps."""
    slots: Sequence[Slot] = ()
    openings: Sequence[Opening] = ()
    removable: Sequence[tuple[int, int]] = ()
    """The spans without which it still parses, such as an argument with its comma."""
    follow_ups: Sequence[str] = ()
    """Steps that use the object that it makes."""
    closes: frozenset[str] = frozenset()
    """The names of the objects that are not to be used after it."""


class StepResult(Struct, frozen=True):
    """What an evaluator has seen of one step."""

    values: dict[str, str] = {}
    """The text of the value, or of the error, by accessor. It may have PRINTED and the like."""
    error: str = ""
    """The name of the error's type."""
    cause: Literal["", "on purpose", "by accident", "outside"] = ""
    """An error `outside` the project's code is one such as a call with the wrong arguments."""
    arcs: list[tuple[int, int, int]] = []
    """The watched lines that ran: a file's number, a number for what ran before, and the line."""
    kinds: tuple[str, ...] = ()
    """The names of the value's classes, for `ScenarioSource.follow_ups`."""
    needs_empty_folder: bool = False
    """Whether it has run in a temporary folder, as the scenario changes files where it runs."""


class ComparedValues(NamedTuple):
    """Two values that watched code has compared, as text."""

    kind: Literal["text", "number", "pattern"]
    first: str
    second: str
    """For a `pattern`, this is the regular expression."""


class ScenarioTrace(Struct, frozen=True):
    """What an evaluator has seen of one scenario. It has no steps if it was stopped."""

    steps: list[StepResult] = []
    seconds: float = 0.0
    is_unstable: bool = False
    """Whether it has drawn random numbers or started a thread."""
    is_unsteady: bool = False
    """Whether the sides differ only in values that a second run has not repeated. The cause may be
    the clock, or what earlier scenarios have left behind. Evaluators do not set it."""
    comparisons: list[ComparedValues] = []
    """An evaluator may leave these out, as it does if the scenario has taken no new path."""


@dataclass(frozen=True)
class Difference:
    """The first thing in which old and new code differ. It is in the scenario's last step."""

    scenario: Scenario
    old: Sequence[StepResult]
    new: Sequence[StepResult]
    accessor: str
    """What differs. It is empty if only one side raises an error, or the errors' types differ."""
    is_unsteady: bool = False

    @property
    def before(self) -> StepResult:
        return self.old[-1]

    @property
    def after(self) -> StepResult:
        return self.new[-1]

    @property
    def has_run_affected_code(self) -> bool:
        return any(step.arcs for step in (*self.old, *self.new))

    @property
    def is_crash(self) -> bool:
        return not self.before.error and self.after.cause == "by accident"


Choices = Mapping[Role, Sequence[str]]
"""The source of some values that each parameter takes."""
