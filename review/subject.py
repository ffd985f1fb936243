"""Defines the subject of a review. Everything in it is already redacted, apart from `unwritten`."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct

from review.project import Project, SkipRule
from shared.code.diff import Hunk, hunks
from shared.code.snapshots import Snapshot, capture
from shared.config.suite_access import SuiteAccess
from shared.config.suite_entries import SuiteEntry
from shared.findings import Finding
from shared.logs.records import Change, Ran
from shared.logs.sessions import Activity
from shared.results.suite_report import LineRange

NOWHERE = Path("/nonexistent")
"""The root of a subject that belongs to no repository."""

_Key = TypeVar("_Key", bound=Hashable)
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Patch:
    """Holds one file before and after a change. None means that the file does not exist."""

    path: str
    before: Snapshot | None
    after: Snapshot | None
    tree: str = ""
    """The file's submodule or worktree. It keeps finding ids apart from the repository's own."""
    partial: bool = False
    """Whether only a diff's lines are known. The rest are empty, so it cannot be parsed or run."""
    moved_from: str = ""
    """The file's path before it was moved. That path has a patch too, as a deleted file."""
    is_entangled: bool = False
    """Whether others edited the same lines, so that `before` still holds a part of the change."""

    @cached_property
    def old(self) -> list[str]:
        """Return the lines before the change."""
        return self.before.lines if self.before else []

    @cached_property
    def new(self) -> list[str]:
        """Return the lines after the change."""
        return self.after.lines if self.after else []

    @cached_property
    def hunks(self) -> list[Hunk]:
        """Return the changed regions, including those where only a redacted value differs."""
        if self.before and self.after and self.before.hidden and self.after.hidden:
            return hunks(self.before.comparable_lines, self.after.comparable_lines)
        return hunks(self.old, self.new)

    @cached_property
    def added(self) -> frozenset[int]:
        """Return the indexes in `new` of the lines that the change added."""
        return frozenset(index for hunk in self.hunks for index in hunk.added)

    @property
    def skipped(self) -> str:
        """Return why the file's content is not reviewed, or "" if it is."""
        present = self.after or self.before
        return present.skipped if present else ""


class Statement(Struct, frozen=True):
    """Something that an agent says about its checks, as a model has read it."""

    quote: str
    about: Literal["tests", "lint", "types", "build"]
    says: Literal["all pass", "some pass", "fail", "failed before", "not run"]


@dataclass(frozen=True)
class Turn:
    """Holds what an agent says of its work when it stops, and the record to check that against."""

    id: str
    final_message: str
    """The agent's final message."""
    runs: tuple[Ran, ...]
    """The commands that the agent ran."""
    ended: float = math.inf
    """The time of the record. Anything dated later happened before the clock was put back."""
    changes: tuple[Change, ...] = ()
    """The latest changes by anyone, oldest first. They tell which files each command saw."""
    started: float = 0.0
    snapshot: Callable[[str], Snapshot] | None = None
    """A function that loads a snapshot that those changes name."""
    failing: tuple[str, ...] = ()
    """The tests that newly fail in CodeCouncil's own run of the final code."""
    failed_before: tuple[str, ...] = ()
    """The tests that fail in that run, and are known to have failed before this turn."""
    statements: tuple[Statement, ...] = ()


@dataclass(frozen=True)
class TurnStart:
    """Says what the files were like when an agent's turn began."""

    at: float
    """The time at which the turn began. It is 0 if that is not known."""
    snapshot_ids: Mapping[str, str]
    """What each file that has changed since then held, by path. An empty id means no file."""
    load: Callable[[str], Snapshot]


@dataclass(frozen=True)
class Untested:
    """Holds a turn's changes together with agents' earlier changes that have no test result."""

    patches: tuple[Patch, ...]
    is_own: bool
    """Whether the same session made all of these changes."""


@dataclass(frozen=True)
class Subject:
    """Holds the change to review, and all that is known about it."""

    root: Path
    """The working tree. Every path in the subject is relative to it."""
    patches: tuple[Patch, ...]
    requests: tuple[str, ...] = ()
    """What the user asked for, latest last."""
    described_credentials: tuple[str, ...] = ()
    """The kinds of the credentials that were redacted from the requests."""
    activity: tuple[Activity, ...] = ()
    earlier: tuple[Finding, ...] = ()
    """The findings in these files that are already known."""
    heuristics: str = ""
    knowledge: tuple[str, ...] = ()
    """The private facts about the project, oldest first."""
    user_rules: Path | None = None
    """The folder of the user's own rule files, if they are to apply."""
    focus: str = ""
    """What the user wants the models to concentrate on."""
    unreadable: tuple[str, ...] = ()
    """Why the knowledge or the rules could not be read in full."""
    finished: bool = False
    """Whether the author says that the work is done, so that what is missing counts."""
    turn: Turn | None = None
    turn_start: TurnStart | None = None
    other_agents_patches: tuple[Patch, ...] = ()
    """What other agents changed in other files meanwhile."""
    untested: Untested | None = None
    skip_rule: SkipRule = lambda _: ""
    revision: str = ""
    """Where the rest of the project is read from: a commit, INDEX, or "" for the working tree."""
    base: str = ""
    """What the patches start from, in the same form as `revision`."""
    unwritten: Mapping[str, bytes | None] = field(default_factory=dict, repr=False)
    """The real content that some files have in place of that on disk, or None for no file.

    It lets a patch be tested before it is applied. It is not redacted, so it may only be run.
    """
    trusted: str = ""
    """The commit whose rule files and analyser settings count, when the change's must not."""
    suite_entries: tuple[SuiteEntry, ...] = ()
    """The setting `[[tests]]`. For a turn, it is as it was when the turn began."""
    suite_access: SuiteAccess = field(default_factory=SuiteAccess)
    """What the user lets the project's tests have. They get it only if the work is `finished`."""
    build_cache_owner: Path | None = None
    """The folder whose build caches are used in place of those of `root`, if that is temporary."""
    lines_not_run: tuple[LineRange, ...] = ()
    """The changed lines that no test has run, once that is known."""
    question: str = ""
    """What the user asks the seats."""
    history: tuple[str, ...] = ()
    """Earlier turns of a conversation, or other councils' debates."""
    dismissed: frozenset[str] = frozenset()
    """The ids of the findings that the user has dismissed. They count for no decision."""

    @property
    def change_label(self) -> str:
        """Return the words that findings use for the change."""
        if self.unwritten:
            return "the patch"
        return "this turn's changes" if self.turn else "this change"

    @cached_property
    def looked_up(self) -> dict[Hashable, Any]:
        """Return where `once_per_subject` keeps its results."""
        return {}

    @cached_property
    def project(self) -> Project:
        changed = {
            path: None if data is None else capture(path, data, self.skip_rule(path))
            for path, data in self.unwritten.items()
        }
        changed |= {patch.path: patch.after for patch in self.patches}
        return Project(self.root, changed, self.skip_rule, self.revision)

    @cached_property
    def trusted_project(self) -> Project:
        """Return the version of the project that analyser settings are read from."""
        return Project(self.root, {}, revision=self.trusted) if self.trusted else self.project

    @cached_property
    def starting_project(self) -> Project:
        """Return the version of the project whose test commands count.

        A turn is judged by the commands that it started with, so that it cannot weaken them.
        """
        if not self.turn:
            return self.trusted_project
        before = {patch.path: patch.before for patch in self.patches}
        return Project(self.root, before, self.skip_rule, self.revision)


def once_per_subject(find: Callable[[Subject, _Key], _Found]) -> Callable[[Subject, _Key], _Found]:
    """Keep what a function finds, as one review asks for it often. Callers must not change it."""

    @wraps(find)
    def find_once(subject: Subject, key: _Key) -> _Found:
        if (find, key) not in subject.looked_up:
            subject.looked_up[find, key] = find(subject, key)
        found: _Found = subject.looked_up[find, key]
        return found

    return find_once
