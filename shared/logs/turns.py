"""Holds what the logs say about one turn: a person's prompt, and all that an agent did for it."""

from msgspec import Struct
from msgspec.structs import replace

from shared.behaviour import BehaviourReport
from shared.findings import State
from shared.logs.records import Change, Closed, Part, Receipted
from shared.results.review import RULES, ReportLine, Review, Usage
from shared.results.suite_report import SuiteReport


class TurnHistory(Struct):
    """The edits, reviews and test results of one turn.

    The fields down to `edits` come from the observations, and the others from the reviews. Neither
    group depends on the other, so the order in which the two logs are read makes no difference.
    """

    id: str = ""
    started: float = 0.0
    request: str = ""
    words: str = ""
    """The agent's last message."""
    touched: dict[str, Change] = {}
    """The change of each file, from the start of the turn to the session's last edit of it."""
    edits: int = 0
    """The number of edits that the session had made by this turn's last one."""

    tests: SuiteReport | None = None
    tested_edits: int = 0
    """The number of the session's edits that `tests` covers."""
    tested_at: float = 0.0
    closed: dict[Part, str] = {}
    """The state that each part of the turn's review has seen."""
    facts: dict[Part, tuple[ReportLine, ...]] = {}
    warnings: list[ReportLine] = []
    """The warnings of the reviews of edits, and their remarks on which rules applied."""
    skipped: dict[str, str] = {}
    models: list[str] = []
    findings: dict[str, State] = {}
    """The state in which this turn left each finding that it raised or changed."""
    usage: Usage = Usage()
    updated: float = 0.0
    """The time at which the critic last added to the turn."""
    receipt: Receipted | None = None
    finished_edits: int = 0
    """The number of the session's edits that a finished review at a stop has seen."""
    behaviour: BehaviourReport | None = None
    compared_edits: int = 0
    """The number of the session's edits that `behaviour` covers."""

    @property
    def current_behaviour(self) -> BehaviourReport | None:
        """Return the comparison of old and new code, or None if there have been edits since."""
        return self.behaviour if self.compared_edits >= self.edits else None

    @property
    def current_tests(self) -> SuiteReport | None:
        """Return the test report, or None if the agent has edited something since."""
        return self.tests if self.tested_edits >= self.edits else None

    def add_edit_review(self, review: Review, at: float) -> None:
        """Add the review of some of the turn's edits."""
        self.usage += review.usage
        self.updated = at
        self.skipped = {
            path: reason for path, reason in self.skipped.items() if path not in review.read
        }
        self.skipped |= review.skipped
        self.models = list(dict.fromkeys(filter(None, [*self.models, review.model])))
        kept = [line for line in review.facts if line.section == "warnings" or line.source == RULES]
        self.warnings = list(dict.fromkeys([*self.warnings, *kept]))

    def add_turn_review(self, record: Closed) -> None:
        """Add one part of the review of the whole turn."""
        tests = record.review.tests
        self.usage += record.review.usage
        self.updated = record.at
        self.closed[record.part] = record.state
        self.facts[record.part] = record.review.facts
        if tests:
            self.tests = tests
            self.tested_edits = record.edits
            self.tested_at = record.at
        if record.part == "behaviour":
            self.behaviour = record.review.behaviour
            self.compared_edits = record.edits
        if record.part in ("checks", "tests") and not (tests and tests.running):
            self.finished_edits = max(self.finished_edits, record.edits)


def split_rename(change: Change) -> tuple[Change, ...]:
    """Return a rename as a deletion and a creation, and any other change as it is."""
    if not change.renamed_from:
        return (change,)
    deletion = replace(change, path=change.renamed_from, after="", renamed_from="")
    creation = replace(change, before="", renamed_from="")
    return (deletion, creation)


def join_edits(earlier: Change | None, later: Change) -> Change | None:
    """Return two edits of a file as one, or None unless `later` starts where `earlier` ended."""
    if earlier and earlier.after == later.before:
        return replace(later, before=earlier.before)
    return None


def merge_edit(touched: dict[str, Change], change: Change) -> None:
    """Merge an edit into `touched`, which holds each file's first and last version."""
    for edit in split_rename(change):
        joined = join_edits(touched.get(edit.path), edit)
        # If someone else has changed the file in between, only what follows is this turn's own.
        touched[edit.path] = joined or edit
