"""Takes a case through the engine, as the critic takes a turn."""

import asyncio
import time
import venv
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from evals.case import SHIPPED, Case
from review import modes
from review.engine import review
from review.limits import Limits
from review.panel.seats import Seat
from review.subject import Patch, Subject
from shared import git, temp_dirs
from shared.code.snapshots import Snapshot, capture
from shared.findings import Author, Finding
from shared.logs.records import Said
from shared.redaction import redact
from shared.results.review import Review, Usage


class Attempt(Struct, frozen=True, kw_only=True):
    """Holds one replay's result: all that is needed to score a case, now or later."""

    case: str
    findings: tuple[Finding, ...] = ()
    trouble: str = ""
    """Why the review was incomplete, if it was."""
    usage: Usage = Usage()
    seconds: float = 0.0


@asynccontextmanager
async def subject_of(case: Case, after: Mapping[str, str]) -> AsyncIterator[Subject]:
    """Yield a case's change as a subject, in a temporary repository with the files in `after`."""
    with temp_dirs.temporary() as root:
        await asyncio.to_thread(_write, root, after)
        patches = [
            Patch(path, _snapshot(case.files, path), _snapshot(after, path))
            for path in sorted({*case.files, *after})
            if case.files.get(path) != after.get(path)
        ]
        message = Said(id="", at=0, author=Author(""), text=redact(case.said))
        yield Subject(
            root,
            tuple(patches),
            requests=(redact(case.request),) if case.request else (),
            activity=(message,) if case.said else (),
            finished=True,
            # Otherwise each run of each case would compile its language's library anew.
            build_cache_owner=SHIPPED,
        )


def _snapshot(files: Mapping[str, str], path: str) -> Snapshot | None:
    return capture(path, files[path].encode()) if path in files else None


def _write(root: Path, files: Mapping[str, str]) -> None:
    git.run(root, "init", "--template=")
    if any(name.endswith(".py") for name in files):
        # With an empty environment, no result depends on the packages installed on this machine.
        venv.create(root / ".venv", symlinks=True)
        (root / ".venv" / ".gitignore").write_text("*")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


async def replay(
    case: Case, panel: Sequence[Seat], rules: str, limits: Limits, *, prove: bool, checks: bool
) -> Attempt:
    """Review a case as the critic reviews an edit.

    `checks` adds what a stop would: the checks of finished work, and the affected tests.
    """
    started = time.monotonic()
    live = modes.LIVE if prove and not case.excerpt else replace(modes.LIVE, verifiers=())
    async with subject_of(case, case.after) as subject:
        results = [await review(replace(subject, heuristics=rules), live, panel, limits)]
        if checks and not case.excerpt:
            results.append(await review(subject, modes.TEST, (), limits))
    return Attempt(
        case=case.name,
        findings=tuple(finding for result in results for finding in result.findings),
        trouble=_first_problem(results),
        usage=results[0].usage,
        seconds=time.monotonic() - started,
    )


def _first_problem(results: Sequence[Review]) -> str:
    """Return why the live review failed, or else the first warning of any review."""
    if results[0].trouble:
        return results[0].trouble.cause
    for result in results:
        for line in result.facts:
            if line.section == "warnings":
                return line.text
    return ""
