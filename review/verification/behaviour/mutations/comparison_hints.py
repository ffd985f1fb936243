"""Edits a literal so that a comparison in the changed code may come out the other way."""

import random
import re
from collections.abc import Sequence
from functools import lru_cache

from review.languages.scenarios import patterns, values
from review.languages.scenarios.scenario import ComparedValues

_LONGEST_RESIZED = 1100
_PATTERN_TEXTS = 60


def satisfying(value: object, compared: ComparedValues, chance: random.Random) -> object | None:
    """Return a literal with one side of a comparison replaced by the other, if it has that side."""
    if compared.kind == "pattern":
        texts = _matching_texts(compared.second)
        return _with_text(value, compared.first, chance.choice(texts), chance) if texts else None
    edited: object | None
    for found, wanted in chance.sample([compared[1:], compared[:0:-1]], 2):
        if compared.kind == "text":
            edited = _with_text(value, found, wanted, chance)
        else:
            near = number_of(wanted) + chance.choice((0, 0, 1, -1))
            edited = _with_number(value, number_of(found), near, chance)
        if edited is not None:
            return edited
    return None


def shifted(value: object, compared: ComparedValues, chance: random.Random) -> object | None:
    """Return a literal with a number in it moved by as much as two compared numbers are apart."""
    if compared.kind != "number":
        return None
    distance = number_of(compared.second) - number_of(compared.first)
    shift = chance.choice((1, 1, -1)) * distance + chance.choice((0, 0, 1, -1))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value + (shift if isinstance(value, float) else round(shift))
    numbers = list(values.DIGITS.finditer(value)) if isinstance(value, str) else []
    if not numbers:
        return None
    digits = chance.choice(numbers)
    return values.with_digits(digits, int(digits[0]) + shift)


def number_of(text: str) -> float:
    return int(text) if text.removeprefix("-").isdecimal() else float(text)


@lru_cache(maxsize=100)
def _matching_texts(pattern: str) -> Sequence[str]:
    return patterns.matching_texts(pattern, _PATTERN_TEXTS)


def _with_text(value: object, found: str, wanted: str, chance: random.Random) -> str | None:
    if not isinstance(value, str) or not (found or value == found):
        return None
    places = list(re.finditer(re.escape(found), value, re.IGNORECASE))
    if not places:
        return None
    place = chance.choice(places)
    text = chance.choice((wanted, wanted, wanted, f"{place[0]} {wanted}", wanted + place[0]))
    return value[: place.start()] + text + value[place.end() :]


def _with_number(
    value: object, found: float, wanted: float, chance: random.Random
) -> object | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) != abs(found):
            return None
        return wanted if isinstance(value, float) else round(wanted)
    if not isinstance(value, str | bytes | list):
        return None
    if value and len(value) == found and 0 <= wanted <= _LONGEST_RESIZED:
        return (value * (int(wanted) // len(value) + 1))[: int(wanted)]
    return _with_text(value, str(found), str(wanted), chance)
