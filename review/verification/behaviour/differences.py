"""Decides whether two traces of one scenario differ in a way that a caller could rely on."""

import math
import re
from collections.abc import Callable

from review.languages.scenarios.scenario import (
    HANG,
    NOT_RUN,
    Difference,
    Scenario,
    ScenarioTrace,
    StepResult,
)
from review.verification.behaviour import misuse

_QUICK_SECONDS = 0.01
"""A scenario that the new code does not end has to be this quick on the old code."""
_FRACTION = re.compile(r"(\d+\.\d+(?:e[+-]?\d+)?)")
_FULL_PRECISION = 15
"""A float that is written with this many characters has the rounding errors of its operations."""


def first_difference(
    scenario: Scenario, old: ScenarioTrace, new: ScenarioTrace, is_same: Callable[[str, str], bool]
) -> Difference | None:
    """Compare two traces step by step, for as long as the old code accepts the input."""
    if old.is_unstable or new.is_unstable:
        return None
    for count, (before, after) in enumerate(zip(old.steps, new.steps, strict=False), 1):
        if misuse.is_certain(before):
            if after.error == before.error:
                continue
            return None
        if after.error == NOT_RUN or (after.error == HANG and old.seconds > _QUICK_SECONDS):
            return None
        accessor = _differing(before, after, is_same)
        if accessor is not None:
            shortened = scenario.with_steps(scenario.steps[:count])
            steps = (old.steps[:count], new.steps[:count])
            return Difference(shortened, *steps, accessor, old.is_unsteady)
    return None


def kind_of(difference: Difference) -> tuple[str, ...]:
    """Return what has to stay the same while a difference is shrunk."""
    before = difference.before
    after = difference.after
    return before.error, after.error, after.cause


def _differing(
    before: StepResult, after: StepResult, is_same: Callable[[str, str], bool]
) -> str | None:
    """Return the accessor whose values differ, an empty one if the endings do, or else None."""
    if before.cause == after.cause == "by accident":
        return None  # Nobody relies on how an accident is reported.
    if before.error != after.error:
        return ""
    # An attribute that only one side has is a matter of how the object is made.
    for accessor, old in before.values.items():
        new = after.values.get(accessor, old)
        if old != new and not _is_rounding(old, new) and not is_same(old, new):
            return accessor
    return None


def _is_rounding(old: str, new: str) -> bool:
    """Return whether texts differ only in the last digits of floats, as after reordered sums."""
    before = _FRACTION.split(old)
    after = _FRACTION.split(new)
    if before[::2] != after[::2]:
        return False
    return all(
        one == other
        or (max(len(one), len(other)) >= _FULL_PRECISION and math.isclose(float(one), float(other)))
        for one, other in zip(before[1::2], after[1::2], strict=True)
    )
