"""Cuts the steps of a test into scenarios that have only what their last step needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from tree_sitter import Node

from review.languages.javascript.behaviour.code import (
    FUNCTION_VALUES,
    NAMES,
    rewritten,
    statement_of,
)
from review.languages.javascript.behaviour.from_tests.collector import StepList
from review.languages.javascript.behaviour.from_tests.scope import placed
from review.languages.javascript.behaviour.literals import NAME
from review.languages.javascript.behaviour.steps import declarator_of, names_in
from review.languages.scenarios.scenario import Scenario
from review.parsing.nodes import child, field_text
from review.parsing.syntax import text, walk

_MOST_STEPS = 30
_LONGEST_STEP = 3000


def scenarios_of(test: StepList, imports: Mapping[str, str]) -> Iterator[Scenario]:
    steps = test.steps
    covered: set[int] = set()
    for last in reversed(range(test.own, len(steps))):
        if last in covered or len(steps[last]) > _LONGEST_STEP:
            continue
        indexes = _needed(steps, last)
        covered.update(indexes)
        usable = _usable([steps[index] for index in indexes], imports)[:_MOST_STEPS]
        if not usable:
            continue
        scenario = Scenario((), tuple(usable))
        while shorter := next(inlined(scenario, _is_data), None):
            scenario = shorter
        names = imported_names(scenario.steps)
        if names:
            needed = tuple((name, imports[name]) for name in names)
            with_state = (*scenario.steps, *_instances(scenario.steps)[:1])
            yield Scenario(needed, with_state, is_guessed=test.is_guessed)


def _instances(steps: Sequence[str]) -> list[str]:
    """Return the variables made with `new`, whose state may show more than a test asks about."""
    made = (
        each for each in map(declarator_of, steps) if child(child(each, "value"), "constructor")
    )
    return [name for each in made if NAME.fullmatch(name := field_text(each, "name"))]


def imported_names(steps: Sequence[str]) -> list[str]:
    """Return the names that some steps use without having bound them."""
    bound: set[str] = set()
    needed: set[str] = set()
    for step in steps:
        binds, uses = names_in(step)
        needed |= uses - bound
        bound |= binds
    return sorted(needed)


def inlined(scenario: Scenario, is_wanted: Callable[[Node], bool]) -> Iterator[Scenario]:
    """Yield a scenario with the value of a variable in the one place that uses it."""
    steps = scenario.steps
    for index, step in enumerate(steps):
        declarator = declarator_of(step)
        value = child(declarator, "value")
        name = field_text(declarator, "name")
        users = [i for i in range(index + 1, len(steps)) if name in names_in(steps[i])[1]]
        if not (value and len(users) == 1 and is_wanted(value)):
            continue
        if filled := _with_value(steps[users[0]], name, text(value)):
            later = [filled if i == users[0] else each for i, each in enumerate(steps)]
            yield scenario.with_steps([*steps[:index], *later[index + 1 :]])


def _with_value(step: str, name: str, value: str) -> str | None:
    root = statement_of(step)
    if root is None or step.startswith("{"):
        return None
    places = [node for node in walk(root) if node.type in NAMES and text(node) == name]
    if len(places) != 1:
        return None
    source = rewritten(root, lambda node: placed(value, node) if node == places[0] else None)
    return f"({source})" if source.startswith("{") else source


def _is_data(value: Node) -> bool:
    return value.type in ("array", "object", "string", "template_string", "number")


def _needed(steps: Sequence[str], last: int) -> list[int]:
    """Return a step, after those that make or use its variables."""
    # A function has no state, so its other calls do not matter.
    stateful = {
        name for step in steps[:last] if not _is_function(step) for name in names_in(step)[0]
    }
    wanted = set(names_in(steps[last])[1])
    indexes = [last]
    for index in reversed(range(last if wanted else 0)):
        binds, uses = names_in(steps[index])
        if binds & wanted or uses & wanted & stateful:
            indexes.append(index)
            wanted = wanted - binds | uses
    return indexes[::-1]


def _is_function(step: str) -> bool:
    value = child(declarator_of(step), "value")
    return value is not None and value.type in (*FUNCTION_VALUES, "class")


def _usable(steps: Sequence[str], imports: Mapping[str, str]) -> list[str]:
    """Leave out the steps that need the framework, or anything else that no scenario has."""
    known = set(imports)
    usable = []
    for step in steps:
        binds, uses = names_in(step)
        if statement_of(step) and uses <= known and len(step) <= _LONGEST_STEP:
            usable.append(step)
            known |= binds
        else:
            known -= binds
    return usable
