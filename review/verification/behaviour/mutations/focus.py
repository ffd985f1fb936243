"""Favours the names that a change mentions, as they are likeliest to lead to its lines."""

import random
import re
from collections.abc import Sequence

from review.languages.scenarios.scenario import (
    Slot,
)
from review.verification.behaviour.changed_spans import ChangedSpans

NEARBY_WEIGHT = 6
_CHANGED_WEIGHT = 12
_MOST_SLOT_WEIGHT = 3
_TELLS_TYPES_APART = re.compile(
    r"\b(isinstance|hasattr|fspath|TypeError|AttributeError|typeof|instanceof|isArray)\b"
)
_TELLS_NONE_APART = re.compile(r"\bis (not )?None\b|[=!]= (null|undefined)\b")


class ChangeFocus:
    def __init__(self, spans: ChangedSpans, chance: random.Random) -> None:
        self._spans = spans
        self._chance = chance
        self.words = spans.words
        changed = "\n".join(spans.lines)
        self.tells_types_apart = bool(_TELLS_TYPES_APART.search(changed))
        self.tells_none_apart = bool(
            _TELLS_NONE_APART.search("\n".join([changed, *spans.leading_lines]))
        )

    def weight(self, *names: str) -> int:
        if any(name in self.words or name in self._spans.functions for name in names):
            return _CHANGED_WEIGHT
        return 1 if self._spans.nearby_words.isdisjoint(names) else NEARBY_WEIGHT

    def choose_slot(self, slots: Sequence[Slot]) -> Slot | None:
        weights = [
            min(self.weight(*slot.role or ()), _MOST_SLOT_WEIGHT) * slot.variety for slot in slots
        ]
        return self._chance.choices(slots, weights)[0] if slots else None
