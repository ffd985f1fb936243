"""Makes a scenario shorter in the ways that only Python has."""

import ast
import re
from collections.abc import Callable, Iterator

from review.languages.python.behaviour import nodes
from review.languages.scenarios.scenario import Scenario, StepParts

_ITERATOR = re.compile(r"\biter\(")


def with_inlined_variables(
    scenario: Scenario, parts: Callable[[str], StepParts]
) -> Iterator[Scenario]:
    """Yield a scenario with each variable that is used once replaced by its value."""
    steps = scenario.steps
    for index, step in enumerate(steps):
        match getattr(nodes.parse(step), "body", None):
            case [ast.Assign([ast.Name(name)], value)]:
                users = [n for n in range(index + 1, len(steps)) if name in parts(steps[n]).uses]
                user = ast.parse(steps[users[0]]) if len(users) == 1 else None
                if user and name not in nodes.formatted_names(user):
                    inlined = list(steps)
                    inlined[users[0]] = ast.unparse(nodes.substituted(user, {name: value}))
                    del inlined[index]
                    yield scenario.with_steps(inlined)


def without_iterators(scenario: Scenario) -> Iterator[Scenario]:
    """Yield a scenario with each `iter(items)` replaced by the items."""
    for index, step in enumerate(scenario.steps):
        for call in _ITERATOR.finditer(step):
            tree = nodes.parse(step[: call.start()] + step[call.end() - 1 :])
            if tree:
                yield scenario.edited(index, 0, len(step), ast.unparse(tree))
