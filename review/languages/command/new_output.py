"""Finds lines that a test program prints because of a change, and that may report a failure."""

import re
from collections.abc import Sequence

from review.subject import Patch

_MEASURED = re.compile(r"\d+([.:]\d+)+|\d+ ?([mnuµ]?s|seconds?|[KMG]i?B)\b|0x[0-9a-f]+")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_PHRASE = re.compile(r"(?<![%\\${\w])[^\W\d_][\w ]{4,}\w")
_SOURCE_EXCERPT = re.compile(r"\s*\d* *[|^]")


def unexplained(outputs: Sequence[str], before: str, patches: Sequence[Patch]) -> list[str]:
    """Return the lines that all of some outputs have, and that the old code's output lacks.

    A line is left out if it has the change's own words or names its file, as a log or a compiler's
    warning does.
    """
    first, *others = map(_lines, outputs)
    known = _lines(before)
    own = [patch.path.rpartition("/")[2] for patch in patches]
    for patch in patches:
        for double, single in _QUOTED.findall("\n".join(patch.new[i] for i in patch.added)):
            own += _PHRASE.findall(double or single)
    return [
        line
        for key, line in first.items()
        if key not in known and all(key in lines for lines in others)
        if not (_SOURCE_EXCERPT.match(line) or any(words in line for words in own))
    ]


def _lines(output: str) -> dict[str, str]:
    """Return each line by its text without times, sizes and addresses."""
    return {_MEASURED.sub("", line): line for line in output.splitlines() if line.strip()}
