"""The secrets in the credential files of the projects that this process has opened.

They are kept in memory only. One that has been replaced stays hidden until the process ends.
"""

import base64
import json
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, quote_plus

from shared.paths import opened_roots
from shared.redaction.credential_files import CredentialFiles
from shared.redaction.span import Pattern, Span, linear

KIND = "known-secret"

_MOST_VALUES = 2000
_SHORTEST_PIECE = 6
_LONGEST_PIECE = 64
_ELLIPSIS = linear(r"\.{3,}|\xe2\x80\xa6")
_LETTER = re.compile(rb"(?<!\\)[A-Za-z]|[A-Za-z](?<![nrt])")
# In a large project, looking for changes may take a fifth of the time of a run of redactions.
_PAUSE_PER_SECOND_OF_WORK = 4


class _Secrets:
    """A fixed set of values, and the search for them."""

    def __init__(self, values: frozenset[str]) -> None:
        self.values = values
        spellings = {spelling for value in values for spelling in _spellings(value)}
        longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
        escaped = ["".join(f"\\x{byte:02x}" for byte in each) for each in longest_first]
        self._pattern: Pattern | None = linear("|".join(escaped)) if values else None
        plain = [value.encode(errors="replace") for value in values if not value.isalpha()]
        lengths = range(_SHORTEST_PIECE, _LONGEST_PIECE + 1)
        self._heads = {value[:length] for value in plain for length in lengths}
        self._tails = {value[-length:] for value in plain for length in lengths}

    def find(self, data: bytes) -> Iterator[Span]:
        if self._pattern is None:
            return
        for match in self._pattern.finditer(data):
            start, end = match.span()
            if not _is_part_of_a_word(data, start, end):
                yield Span(start, end, KIND)
        yield from self._shortened(data)

    def _shortened(self, data: bytes) -> Iterator[Span]:
        """Find what is left of a long value that a test runner has cut with an ellipsis."""
        for match in _ELLIPSIS.finditer(data):
            start, end = match.span()
            before = data[max(start - _LONGEST_PIECE, 0) : start]
            after = data[end : end + _LONGEST_PIECE]
            heads = range(len(before), _SHORTEST_PIECE - 1, -1)
            if length := next((n for n in heads if before[-n:] in self._heads), 0):
                yield Span(start - length, start, KIND)
            tails = range(len(after), _SHORTEST_PIECE - 1, -1)
            if length := next((n for n in tails if after[:n] in self._tails), 0):
                yield Span(end, end + length, KIND)


def _spellings(value: str) -> set[bytes]:
    """Return a value as it is, and as programs print it in JSON, a repr, a URL or base64."""
    data = value.encode(errors="replace")
    texts = (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(data, ""), quote_plus(data))
    encoded = (base64.b64encode(each).rstrip(b"=") for each in (data, data + b"\n"))
    return {*(text.encode(errors="replace") for text in texts), *encoded}


def _is_part_of_a_word(data: bytes, start: int, end: int) -> bool:
    """A password that is a short word may be a part of a longer word by chance."""
    if end - start >= 12 or not data[start:end].isalpha():
        return False
    return bool((start and _LETTER.match(data, start - 1)) or data[end : end + 1].isalpha())


class _Known:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._projects: dict[Path, CredentialFiles] = {}
        self._secrets = _Secrets(frozenset())
        self._next_look = 0.0

    def current(self) -> _Secrets:
        with self._lock:
            roots = opened_roots.copy()
            if roots != self._projects.keys() or time.monotonic() >= self._next_look:
                self._look(roots)
            return self._secrets

    def _look(self, roots: set[Path]) -> None:
        values = set(self._secrets.values)
        if not roots >= self._projects.keys():
            self._projects.clear()
            values.clear()
        is_first_look = roots != self._projects.keys()
        started = time.thread_time()
        for root in sorted(roots):
            files = self._projects.setdefault(root, CredentialFiles(root))
            values.update(files.changed_values()[: max(_MOST_VALUES - len(values), 0)])
        work = 0.0 if is_first_look else time.thread_time() - started
        self._next_look = time.monotonic() + min(work * _PAUSE_PER_SECOND_OF_WORK, 0.05)
        if values != self._secrets.values:
            self._secrets = _Secrets(frozenset(values))


_known = _Known()


def find(data: bytes) -> Iterator[Span]:
    return _known.current().find(data)
