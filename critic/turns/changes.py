"""Works out what a turn has changed in the files as they are now, and what others have changed."""

from dataclasses import replace

from critic.engine_adapter import EngineAdapter
from critic.turns import own_changes
from critic.turns.own_changes import OwnChange
from review.subject import Patch, Untested
from shared.file_kinds import is_documentation, is_prose
from shared.files import digest
from shared.logs.records import Change
from shared.results.review import ReportLine, Review
from shared.results.suite_report import SuiteReport
from shared.text import join_names, pluralise

MAX_FILES = 300
_UNTESTED_SECONDS = 86_400.0
"""The greatest age of an untested edit that is still taken back to explain a failure."""


class TurnChanges:
    """The changes of a session's current turn, as they were when this object was made."""

    def __init__(self, adapter: EngineAdapter, session_id: str) -> None:
        self._adapter = adapter
        self._session_id = session_id
        session = adapter.view.session(session_id)
        self._started = session.current_turn.started
        self._began = session.began_at(session.current_turn)
        self._recent = tuple(adapter.view.recent_changes)
        self.touched = session.edits_by_file(session.current_turn)

        # An edit of a few files goes ahead of a generator's thousands.
        files = sorted(self._edits_per_file(), key=lambda edits: edits[-1].among)
        remaining = {
            edits[-1].path: own_changes.remaining(adapter, edits) for edits in files[:MAX_FILES]
        }
        self._own_changes = [own for own in remaining.values() if own]
        self._lost_paths = [path for path, own in remaining.items() if own is None]
        self.files_over_limit = len(files[MAX_FILES:])
        self.remaining = [own.change for own in self._own_changes]
        """The turn's changes that are still in the files."""

    @property
    def content_digest(self) -> str:
        """Return a digest of the turn's changes and anyone else's since, without documentation."""
        before: dict[str, str] = {}
        after: dict[str, str] = {}
        for change in self._recent:
            if change.at >= self._began:
                before.setdefault(change.path, change.before)
                after[change.path] = change.after
        versions = {(path, old, after[path]) for path, old in before.items() if old != after[path]}
        versions |= {(change.path, change.before, change.after) for change in self.remaining}
        code = [(path, old, new) for path, old, new in versions if not is_documentation(path)]
        return digest(bool(self.remaining), *sorted(code))

    def patches(self, tree: str) -> list[Patch]:
        return [self._patch(own) for own in self._own_changes if own.change.tree == tree]

    def other_agents_patches(self, tree: str) -> tuple[Patch, ...]:
        """Return what other agents have changed in other files during the turn."""
        patches = []
        for session_id, session in self._adapter.view.sessions.items():
            if session_id == self._session_id:
                continue
            for change in session.edits_by_file(session.current_turn).values():
                is_during_turn = change.at > self._started
                if change.tree == tree and is_during_turn and change.path not in self.touched:
                    patch = self._adapter.patch(tree, change.path, change.before, change.after)
                    patches.append(patch)
        return tuple(patches)

    def untested(self, tree: str) -> Untested | None:
        """Join the turn's changes with those of earlier turns that have had no test result.

        Return None if there are no such earlier changes.
        """
        edits = self._untested_edits(tree)
        earlier = [change for change in edits if change.at < self._began]
        if not earlier:
            return None
        patches = {patch.path: patch for patch in self.patches(tree)}
        files = list(own_changes.by_file(edits).values())
        for file_edits in files[:MAX_FILES]:
            if own := own_changes.remaining(self._adapter, file_edits):
                patch = self._patch(own)
                patches[patch.path] = patch
        sessions = {change.author.session for change in earlier if change.author}
        return Untested(tuple(patches.values()), is_own=sessions == {self._session_id})

    def left_out(self, *, tests: bool) -> Review:
        """Say which changes no review will see, and with `tests` what that means for the result."""
        sentences = []
        if self._lost_paths:
            names = join_names(self._lost_paths)
            sentences.append(
                f"These changes were left out, because they have since been undone, stashed or "
                f"switched away from: {names}."
            )
        if self.files_over_limit:
            sentences.append(
                f"The turn went over its limit of files by {self.files_over_limit:,}, "
                "and those were left out."
            )
        lines = tuple(ReportLine("remarks", sentence) for sentence in sentences)
        report = self._left_out_report() if tests else None
        return Review(outcome="clean", facts=lines, tests=report)

    def _left_out_report(self) -> SuiteReport | None:
        if self.files_over_limit:
            files = pluralise(self.files_over_limit, "changed file")
            return SuiteReport(
                reason=f"{files} went over a turn's limit", remedy="Run `codecouncil review`"
            )
        view = self._adapter.view
        aside = [
            path for path in self._lost_paths if view.is_put_aside(path) and not is_prose(path)
        ]
        if aside:
            return SuiteReport(
                reason=f"git put the changes to {join_names(aside, 2)} aside before the stop",
                remedy="Bring them back, and run `codecouncil review`",
            )
        if not self.remaining:
            return SuiteReport(skipped="none of the turn's changes is left")
        return None

    def _untested_edits(self, tree: str) -> list[Change]:
        """Return the edits since the last test result, by this session or by idle ones."""
        view = self._adapter.view
        since = max(view.tested_at, self._began - _UNTESTED_SECONDS)
        idle = {name for name, session in view.sessions.items() if session.seen < self._began}
        sessions = idle | {self._session_id}
        return [
            change
            for change in self._recent
            if change.tree == tree
            and change.at > since
            and change.author
            and change.author.session in sessions
        ]

    def _edits_per_file(self) -> list[list[Change]]:
        """Return each file's edits in this turn. There are several if others edited in between."""
        recent = own_changes.by_file(
            change
            for change in self._recent
            if change.at >= self._began
            and change.author
            and change.author.session == self._session_id
        )
        files = []
        for path, last in self.touched.items():
            edits = recent.get(path, [last])
            # The view keeps only so many recent changes. If they disagree, the turn's record wins.
            if (edits[-1].before, edits[-1].after) != (last.before, last.after):
                edits = [last]
            if any(edit.before != edit.after for edit in edits):
                files.append(edits)
        return files

    def _patch(self, own: OwnChange) -> Patch:
        change = own.change
        patch = self._adapter.patch(change.tree, change.path, change.before, change.after)
        return replace(patch, is_entangled=own.is_entangled)
