"""Limits a review that lacks whole files or a repository, and says what it could not do."""

from collections.abc import Iterator
from dataclasses import replace
from functools import wraps

from review.checks import CHECKS, FILE_CHECKS, FINAL_CHECKS
from review.modes import Mode
from review.sources import PromptSection, Source
from review.subject import NOWHERE, Subject
from shared import file_kinds
from shared.findings import Finding
from shared.results.review import ReportLine
from shared.text import join_names


def fit_mode(mode: Mode, subject: Subject) -> Mode:
    """Leave out the checks that need a project or a whole file, where there is none."""
    if subject.root == NOWHERE:
        return replace(mode, checks=(*CHECKS, *FILE_CHECKS))
    if any(patch.partial for patch in subject.patches):
        return replace(mode, checks=(*CHECKS, *map(_on_whole_files, FINAL_CHECKS)))
    return mode


def notice(subject: Subject) -> str:
    """Return a warning if the input is too incomplete for proofs, or else an empty string."""
    if names := [patch.path for patch in subject.patches if patch.partial]:
        return f"No proofs ran, as the diff does not fit the files here: {join_names(names)}."
    if subject.root == NOWHERE:
        return "No proofs ran, and only the checks of single files, as this is in no repository."
    return ""


def unreadable(subject: Subject, *, named: bool, has_model: bool) -> dict[str, str]:
    """Return the code that nothing can read, with the reasons. A `named` file always counts."""
    reasons = {}
    for patch in subject.patches:
        is_source_fragment = patch.partial and patch.hunks and file_kinds.is_source(patch.path)
        if patch.skipped and (named or file_kinds.is_unread_code(patch.path, patch.skipped)):
            reasons[patch.path] = patch.skipped
        elif is_source_fragment and not has_model:
            reasons[patch.path] = "only a model can read a piece of a file"
    return reasons


def _on_whole_files(source: Source) -> Source:
    """Wrap a check so that it neither sees nor reports on files that are only partly known."""

    @wraps(source)
    def check(subject: Subject) -> Iterator[PromptSection | Finding | ReportLine]:
        partial = {patch.path for patch in subject.patches if patch.partial}
        whole = tuple(patch for patch in subject.patches if not patch.partial)
        for item in source(replace(subject, patches=whole)):
            if not (isinstance(item, Finding) and item.file in partial):
                yield item

    return check
