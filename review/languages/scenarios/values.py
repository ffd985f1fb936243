"""Varies a literal towards the edges of its type, and simplifies one. Its type never changes."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

_LARGEST_NEW_INTEGER = 10**13
_LARGEST_BOUNDARY = 1e40
_MOST_BOUNDARIES = 40
_MOST_REPEATS = 1100
_REPEATED_SHARE = 0.02
_LONGEST_TEXT = 200
_SHORTEST_SAMPLE = 8
_LONGEST_SAMPLE = 1000
_SPLICED_SHARE = 0.25
_DIGITS_SHARE = 0.2
_MOST_ITEMS = 20
_NUMBERS = (0, 1, -1, 2, 3, 10, 100, 1000)
_HUGE_NUMBERS = (2**53 + 1, 2**63, -(2**63) - 1, 10**20)
_HUGE_SHARE = 0.03
_FRACTIONS = (0.0, 0.5, -0.5, 1.5, 2.5, 0.1, 0.001, 1e-9, 1e30, math.inf, -math.inf, math.nan)
_TEXTS = ("", " ", "a", "A", "0", "-1", "1.5", "a b", "é", "\n", "\r\n", "日本")
_CHARACTERS = " \n\t-_.,:/\\'\"%=@#0aAé"
DIGITS = re.compile(r"[0-9]{1,120}")
_WORD = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")

_Item = TypeVar("_Item")


class ValueVariations:
    def __init__(self, chance: random.Random, constants: Sequence[object]) -> None:
        """Take the constants of the changed code, which are likely to be its boundaries."""
        self._chance = chance
        self._numbers = [
            c for c in constants if type(c) in (int, float) and isinstance(c, int | float)
        ]
        self._texts = [c for c in constants if isinstance(c, str) and len(c) < _LONGEST_TEXT]
        self._samples: list[str] = []
        self._compared: list[float] = []
        self._largest: float = _LARGEST_NEW_INTEGER
        for number in self._numbers:
            self._allow(number)

    def add_boundary(self, number: float) -> None:
        """Keep a number that the changed code has compared something with."""
        if len(self._compared) < _MOST_BOUNDARIES and number not in self._compared:
            self._compared.append(number)
            self._allow(number)

    def _allow(self, number: float) -> None:
        if abs(number) < _LARGEST_BOUNDARY:
            self._largest = max(self._largest, 10**6 * abs(number))

    def learn(self, value: object) -> None:
        """Keep a text from a test, so that its parts can be put into other texts."""
        if isinstance(value, str) and _SHORTEST_SAMPLE <= len(value) <= _LONGEST_SAMPLE:
            self._samples.append(value)

    def vary(self, value: Any) -> object:
        """Return another value of the same kind. At times it is the same value."""
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            if self._is(_HUGE_SHARE):
                return self._pick(_HUGE_NUMBERS)
            number = self._number(value)
            is_usable = math.isfinite(number) and abs(number) <= max(self._largest, 10 * abs(value))
            return round(number) if is_usable else 0
        if isinstance(value, float):
            return float(self._pick(_FRACTIONS) if self._is(0.25) else self._number(value))
        if isinstance(value, str):
            if 0 < len(value) < _LONGEST_TEXT and self._is(_REPEATED_SHARE):
                return self._repeated(value)
            if (numbers := list(DIGITS.finditer(value))) and self._is(_DIGITS_SHARE):
                return self._with_other_digits(self._pick(numbers))
            if len(value) >= _SHORTEST_SAMPLE and self._is(_SPLICED_SHARE):
                return self._spliced(value)[: max(_LONGEST_SAMPLE, len(value))]
            return self._text(value)[: len(value) + _LONGEST_TEXT]
        if isinstance(value, bytes):
            return self._text(value.decode("latin-1")).encode("latin-1", "replace")
        if isinstance(value, dict):
            return self._mapping(value)
        if isinstance(value, set):
            return set(self._items(sorted(value, key=repr)))
        if isinstance(value, list | tuple):
            return type(value)(self._items(list(value)))
        return value

    def _number(self, value: float) -> float:
        if abs(value) > 1e300:
            return 0
        known = self._known_number()
        step = self._pick((1, -1))
        power = self._pick((10, 10, known or 10)) ** self._chance.randint(1, 6)
        return self._pick(
            (
                self._pick(_NUMBERS),
                self._chance.randint(-3, 12),
                -value,
                value + step,
                value * 2,
                value / 2,
                value * self._pick((10, 1000, 0.1, 0.001)),
                known,
                known + step,
                known * self._pick((-1, 0.5, 1.5, 2, self._known_number())),
                value + known * step,
                power + self._pick((0, step)),
                # A value just below a round one is often rounded up to it.
                self._pick((power, known)) * (1 - 10 ** -self._chance.randint(2, 6)),
                self._chance.uniform(0, 2) * (value or 1),
            )
        )

    def _known_number(self) -> float:
        known = self._compared if self._compared and self._is(0.4) else self._numbers
        number = self._pick(known or _NUMBERS)
        return number if abs(number) < _LARGEST_BOUNDARY else 1

    def _with_other_digits(self, digits: re.Match[str]) -> str:
        """Vary one number in a text, such as the hour of a time or a part of a version."""
        known = self._known_number() + self._pick((0, 0, 1, -1))
        number = known if self._is(0.5) else self._number(int(digits[0]))
        return with_digits(digits, number if math.isfinite(number) else 0)

    def _repeated(self, value: str) -> str:
        """Repeat a part of a text as often as a known number, which may be a limit on its size."""
        count = min(abs(round(self._known_number())) + self._pick((-1, 0, 1, 2)), _MOST_REPEATS)
        index = self._chance.randrange(len(value))
        if brackets := _BRACKETS.search(value, index):
            before, after = value[: brackets.start()], value[brackets.end() :]
            opening, inner, closing = brackets[0][0], brackets[0][1:-1], brackets[0][-1]
            return before + opening * count + inner + closing * count + after
        return value[:index] + value[index] * count + value[index + 1 :]

    def _text(self, value: str) -> str:
        known = self._pick(self._texts or _TEXTS)
        words = _WORD.findall(value) or [""]
        index = self._chance.randrange(len(words))
        word = words[index]
        other = (
            str(self.vary(int(word))) if word.isdecimal() and len(word) < 20 else word.swapcase()
        )
        character = self._pick(_CHARACTERS)
        inserted = (word + character, word + known, f"{word} {known}", f"{word}{character}{word}")
        replacement = self._pick(("", word * 2, other, other, known, known, character, *inserted))
        edited = "".join([*words[:index], replacement, *words[index + 1 :]])
        return self._pick(
            (
                *[edited] * 6,
                self._pick(_TEXTS),
                "",
                known,
                known + value,
                value + known,
                value + known + value,
                character + value,
                value + character,
                value.upper(),
                value.lower(),
                value.strip(),
                value * 2,
                "".join(words[:index]),
                "".join(words[index:]),
            )
        )

    def _spliced(self, value: str) -> str:
        """Drop, move or add lines or words, which is likelier to keep a text's syntax."""
        other = self._pick(self._samples or [value])
        separator = "\n" if "\n" in value + other and self._is(0.7) else " "
        own = value.split(separator)
        others = other.split(separator)
        index = self._chance.randrange(len(own))
        start = self._chance.randrange(len(others))
        borrowed = others[start : start + self._chance.randint(1, 3)]
        choices = (
            [*own[:index], *own[index + 1 :]],
            [*own[index:], *own[:index]],
            [*own[:index], *borrowed, *own[index:]],
            [*own[:index], *borrowed, *own[index + 1 :]],
            [*own[:index], *others[start:]],
            [*others[:start], *own[index:]],
            [*own, *others],
            others,
        )
        return separator.join(self._pick(choices))

    def _items(self, items: list[Any]) -> list[Any]:
        if not items:
            return [self._pick((0, 1, "a", *self._texts[:5]))]
        index = self._chance.randrange(len(items))
        before = items[:index]
        item = items[index]
        after = items[index + 1 :]
        varied = self.vary(item)
        choices: tuple[list[Any], ...] = (
            [],
            [item],
            [*before, *after],
            items[::-1],
            [*items, item],
            [*items, varied],
            [varied, *items],
            [*before, varied, *after],
            [*before, varied, *after],
        )
        return self._pick(choices)[: max(_MOST_ITEMS, len(items))]

    def _mapping(self, mapping: dict[Any, Any]) -> dict[Any, Any]:
        if not mapping:
            return {self._pick(self._texts or ("a",)): 1}
        key = self._pick(list(mapping))
        others = {name: value for name, value in mapping.items() if name != key}
        varied = mapping | {key: self.vary(mapping[key])}
        added = mapping | {self.vary(key): mapping[key]}
        renamed = others | {self.vary(key): mapping[key]}
        return self._pick(({}, others, varied, varied, varied, added, renamed))

    def _pick(self, choices: Sequence[_Item]) -> _Item:
        return self._chance.choice(choices)

    def _is(self, probability: float) -> bool:
        return self._chance.random() < probability


def with_digits(digits: re.Match[str], number: float) -> str:
    """Return a text with another number in the place of some digits, padded as they are."""
    written = str(abs(round(number))).zfill(len(digits[0]) if digits[0].startswith("0") else 1)
    return digits.string[: digits.start()] + written + digits.string[digits.end() :]


def edges(value: Any) -> list[object]:
    """Return the few values of the same kind that code is likeliest to get wrong."""
    match value:
        case bool():
            return [not value]
        case int():
            return [0, -1, 1, value + 1, 2**63]
        case float():
            return [0.0, -0.5, 1e30, math.inf, math.nan]
        case str():
            return ["", f" {value}", f"{value}\n", value.swapcase(), f"{value}é'\\"]
        case bytes() | list() | tuple():
            return [value[:0], value[:1], value * 2]
    return [{}] if isinstance(value, dict) else []


def types_in(value: object) -> set[type]:
    """Return the type of a value and the types of all that it holds."""
    items = [*value, *value.values()] if isinstance(value, dict) else value
    inner = map(types_in, items) if isinstance(items, list | tuple | set) else ()
    return {type(value)}.union(*inner)


def simpler(value: Any) -> Iterator[object]:
    """Yield values of the same kind that are shorter to write, the shortest first."""
    if isinstance(value, bool) or (isinstance(value, float) and not math.isfinite(value)):
        return
    if isinstance(value, int | float):
        sign = -1 if value < 0 else 1
        yield from map(type(value), (0, 1, sign, 2 * sign, abs(value), value // 1000, value // 10))
        yield from (round(value, digits) for digits in (-6, -3, -2, -1, 0, 1, 2, 3, 6))
    elif isinstance(value, str | bytes | list | tuple):
        half = len(value) // 2
        yield from (value[:0], value[:1], value[-1:], value[:half], value[half:])
        if isinstance(value, str):
            yield "a"
            for separator in "\n ":
                parts = value.split(separator)
                for index in range(min(len(parts), _MOST_ITEMS) if len(parts) > 1 else 0):
                    yield separator.join([*parts[:index], *parts[index + 1 :]])
        for index in range(min(len(value), _MOST_ITEMS)):
            yield value[:index] + value[index + 1 :]  # type: ignore[operator]
    elif isinstance(value, dict):
        yield {}
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
    elif isinstance(value, set):
        yield from (value - {item} for item in value)
