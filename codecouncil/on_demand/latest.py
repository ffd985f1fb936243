"""Stores the findings of the latest review on demand, for `show`, `fix`, `keep` and `dismiss`."""

from collections.abc import Collection
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from shared.files import write_atomically
from shared.findings import Finding
from shared.logs.follower import Follower
from shared.logs.view import View
from shared.paths import Repo, make_private_tree
from shared.results.review import ReportLine, Review

_FILE = "latest-review.json"


def save(repo: Repo, review: Review) -> list[ReportLine]:
    """Store a review's findings, and return a warning if that fails.

    A review with no findings leaves the previous ones in place.
    """
    try:
        if review.findings:
            make_private_tree(repo.private_folder)
            write_atomically(repo.private_folder / _FILE, msgspec.json.encode(review.findings))
    except OSError as error:
        return [ReportLine("warnings", f"`show` will not know these findings: {error.strerror}.")]
    return []


def mark_fixed(repo: Repo, ids: Collection[str]) -> None:
    """Record that some of the stored findings have been fixed."""
    stored = findings(repo)
    updated = [replace(each, state="fixed") if each.id in ids else each for each in stored]
    if updated != stored:
        with suppress(OSError):
            write_atomically(repo.private_folder / _FILE, msgspec.json.encode(updated))


def findings(repo: Repo) -> list[Finding]:
    """Return the stored findings, or none if they are missing or damaged."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((repo.private_folder / _FILE).read_bytes(), type=list[Finding])
    return []


def view_with_finding(repo: Repo, typed: str) -> View:
    """Return a view that has the finding with this id, from the logs or the latest review."""
    view = Follower(repo).view_with_finding(typed)
    for finding in findings(repo):
        view.reported.setdefault(finding.id, finding)
    return view
