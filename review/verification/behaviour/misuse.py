"""Tells when an error may come from the input that the search has made, and not from the change."""

from review.languages.scenarios.scenario import HANG, Difference, StepResult
from review.languages.scenarios.support import ScenarioSource

_WRONG_KIND = ("TypeError", "AttributeError", "NameError", "ReferenceError")
_EXHAUSTED = ("MemoryError", "RecursionError", HANG)


def is_certain(result: StepResult) -> bool:
    """Return whether a step gives the code something of a kind that it does not take."""
    if result.cause == "by accident":
        return result.error in (*_WRONG_KIND, *_EXHAUSTED)
    return result.cause == "outside"


def is_likely(source: ScenarioSource, difference: Difference) -> bool:
    """Return whether the new code may only be refusing an input that no caller would give it."""
    error = difference.after.error
    if not error:
        return False
    if difference.scenario.is_guessed and error in _WRONG_KIND:
        return True
    return _uses_closed_object(source, difference) or _asks_for_new_feature(source, difference)


def _uses_closed_object(source: ScenarioSource, difference: Difference) -> bool:
    *earlier, last = map(source.parts, difference.scenario.steps)
    closed: frozenset[str] = frozenset()
    for parts in earlier:
        closed = closed - parts.binds | parts.closes
    return not closed.isdisjoint(last.uses)


def _asks_for_new_feature(source: ScenarioSource, difference: Difference) -> bool:
    """The old code's answer to a word that it did not know says nothing about what is valid."""
    slots = (slot for step in difference.scenario.steps for slot in source.parts(step).slots)
    return any(isinstance(slot.value, str) and source.is_new_word(slot.value) for slot in slots)
