"""Past scores, one JSON line a run in the user's folder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from shared.files import open_unlinked, write_whole
from shared.paths import Repo, make_private_tree

_SHOWN = 30
_MOST_BYTES = 1_000_000
_BARS = "▁▂▃▄▅▆▇█"


class _Run(msgspec.Struct, frozen=True):
    v: int
    at: float
    path: str
    analysers: list[str]
    score: int


def extend(repo: Repo, path: str, analysers: Sequence[str], score: int) -> list[int]:
    """Record a run, and return the latest that can be compared with it."""
    run = _Run(1, time.time(), path, list(analysers), score)
    make_private_tree(repo.private)
    history = repo.private / "health.ndjson"
    with open(history, "a+b", opener=open_unlinked) as file:
        file.seek(0)
        stored = file.read()
        torn = stored and not stored.endswith(b"\n")
        file.write(b"\n" * bool(torn) + msgspec.json.encode(run) + b"\n")
    if len(stored) > _MOST_BYTES:
        _, _, newer = history.read_bytes()[-_MOST_BYTES // 2 :].partition(b"\n")
        write_whole(history, newer)
    alike = [
        old.score for old in _runs(stored) if (old.path, old.analysers) == (path, run.analysers)
    ]
    return [*alike, score][-_SHOWN:]


def _runs(stored: bytes) -> Iterator[_Run]:
    for line in stored.splitlines():
        with suppress(ValueError):
            yield msgspec.json.decode(line, type=_Run)


def sparkline(scores: Sequence[int]) -> str:
    """Over a span of at least eight points, so that one point is no cliff."""
    span = max(max(scores) - min(scores), len(_BARS) - 1)
    bottom = (max(scores) + min(scores) - span) / 2
    return "".join(_BARS[int((score - bottom) / span * (len(_BARS) - 1) + 0.5)] for score in scores)
