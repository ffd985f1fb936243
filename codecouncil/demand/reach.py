"""How far a review can go with what it was given, and what it then has to admit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import wraps

from review.checks import CHECKS, FILE_CHECKS, FINAL_CHECKS
from review.engine import NO_CODE
from review.modes import Mode
from review.sources import Note, Source
from review.subject import NOWHERE, Subject
from shared import skips
from shared.findings import Fact, Finding, Review
from shared.text import listed


def fitted(mode: Mode, subject: Subject) -> Mode:
    """Tests and proofs need the whole project, and most checks need whole files."""
    if subject.root == NOWHERE:
        return replace(mode, checks=(*CHECKS, *FILE_CHECKS), trials=())
    if any(patch.partial for patch in subject.patches):
        return replace(mode, checks=(*CHECKS, *map(_on_whole_files, FINAL_CHECKS)), trials=())
    return mode


def notice(subject: Subject) -> str:
    if names := [patch.path for patch in subject.patches if patch.partial]:
        return f"No tests or proofs ran, as the diff does not fit the files here: {listed(names)}."
    return "No tests or proofs ran, as this is in no repository." * (subject.root == NOWHERE)


def missed(subject: Subject, review: Review, *, named: bool) -> list[str]:
    """The code that nothing read. A file that was `named` counts, whatever it is."""
    reasons = {
        path: reason
        for path, reason in review.skipped.items()
        if (named and reason != NO_CODE) or skips.is_unread_code(path, reason)
    }
    if not review.model:
        pieces = filter(skips.is_source, _fragments(subject))
        reasons |= dict.fromkeys(pieces, "only a model can read a piece of a file")
    done = {*review.read, *review.skipped}
    left = [patch.path for patch in subject.patches if patch.path not in done]
    return [*(f"{path} ({reason})" for path, reason in reasons.items()), *left]


def _fragments(subject: Subject) -> list[str]:
    return [patch.path for patch in subject.patches if patch.partial and patch.hunks]


def _on_whole_files(source: Source) -> Source:
    @wraps(source)
    def check(subject: Subject) -> Iterator[Note | Finding | Fact]:
        partial = {patch.path for patch in subject.patches if patch.partial}
        whole = tuple(patch for patch in subject.patches if not patch.partial)
        for item in source(replace(subject, patches=whole)):
            if not (isinstance(item, Finding) and item.file in partial):
                yield item

    return check
