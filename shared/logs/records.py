"""Defines every line of every log. A change here is a change to the stored format."""

from typing import Literal

from msgspec import Struct

from shared.findings import Author, Finding
from shared.results.review import Review, Usage
from shared.verification import Verification

FORMAT = 1


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=True):
    """One line of a log. The name of its class is stored as its `type`."""

    id: str
    """The id is derived from the record's input, so that a replay yields the same one."""
    at: float


# The hooks daemon writes the signals.


class AgentSignal(Record, frozen=True, kw_only=True):
    """An event that an agent's hook has reported."""

    author: Author
    cwd: str = ""
    transcript: str = ""
    """The path of Claude Code's transcript, which the observer reads."""
    words: tuple[str, ...] = ()
    """The messages that any other agent has written since its last signal."""


class Prompted(AgentSignal, frozen=True, kw_only=True):
    """A person's prompt. Our own wake-ups and other machine-made prompts are not recorded."""

    text: str


EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")


class Call(Struct, frozen=True, omit_defaults=True):
    """A tool call: an edit of `path`, or a shell `command`."""

    id: str
    path: str = ""
    command: str = ""
    writes: tuple[str, ...] = ()
    """Glob patterns for the names of what the command could write."""
    git: tuple[str, ...] = ()
    """The git subcommands in the command that commit or move things."""
    more_paths: tuple[str, ...] = ()
    """The other files of a patch."""

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.more_paths) if self.path else ()


class ToolStarted(AgentSignal, frozen=True, kw_only=True):
    call: Call


class ToolEnded(AgentSignal, frozen=True, kw_only=True):
    call: Call
    output: str = ""
    failed: bool = False
    background: bool = False
    seconds: float | None = None
    status_unknown: bool = False
    """Whether the agent left out how the command exited, so that it may have failed."""
    exit_code: int | None = None
    cut_off: bool = False
    """Whether the agent left out the end of the output."""


class Stopped(AgentSignal, frozen=True, kw_only=True):
    """The end of a turn, or of a subagent."""

    text: str = ""
    busy: tuple[str, ...] = ()
    """The background tasks and subagents that are still running."""
    interactive: bool = False


class SessionEnded(AgentSignal, frozen=True, kw_only=True):
    pass


class Dismissed(Record, frozen=True, kw_only=True):
    """The user has dismissed a finding, or another item that needed them."""

    finding: str


class Paused(Record, frozen=True, kw_only=True):
    """The user has paused or resumed the reviews."""

    paused: bool


Signal = Prompted | ToolStarted | ToolEnded | Stopped | SessionEnded | Dismissed | Paused


# The observer writes the observations.


class Change(Record, frozen=True, kw_only=True):
    """One file went from one snapshot to another. An empty snapshot id means no file."""

    path: str
    """The path from the watched repository. In a linked worktree outside it, it is absolute."""
    before: str = ""
    after: str = ""
    kind: Literal["edit", "revert", "move"] = "edit"
    """Only an edit is reviewed. A revert discards uncommitted work; a move is git's doing."""
    author: Author | None = None
    """A move has one only if an agent's `git revert` or `git cherry-pick` made it. It is tested."""
    tree: str = ""
    """The submodule, nested repo or worktree that holds the file."""
    renamed_from: str = ""
    among: int = 1
    """The number of files that changed together."""
    written: float = 0.0
    """The time of the change. It is 0 for an edit of prose or layout, which alters no behaviour."""


class Asked(Record, frozen=True, kw_only=True):
    """A person gave an agent a prompt, which starts a turn."""

    author: Author
    text: str


class Said(Record, frozen=True, kw_only=True):
    """An agent wrote a message."""

    author: Author
    text: str


class Ran(Record, frozen=True, kw_only=True):
    """An agent ran a shell command."""

    author: Author
    command: str
    output: str = ""
    failed: bool = False
    background: bool = False
    status_unknown: bool = False
    exit_code: int | None = None
    cut_off: bool = False
    cwd: str = ""
    """The absolute path of the folder in which the command began, if it is known."""


class Committed(Record, frozen=True, kw_only=True):
    commit: str
    message: str
    author: Author | None = None
    tree: str = ""


class StopMarker(Record, frozen=True, kw_only=True):
    """All that happened before the `Stopped` signal with this id has been observed."""

    author: Author


Observation = Change | Asked | Said | Ran | Committed | StopMarker


# The critic writes the reviews.


class Configured(Record, frozen=True, kw_only=True):
    """The critic uses this model from now on. With no model, only the checks run."""

    model: str = ""
    problem: str = ""
    prober: str = ""
    sandbox_problem: str = ""


class Reviewed(Record, frozen=True, kw_only=True):
    """The critic has reviewed some queued changes."""

    review: Review
    changes: tuple[str, ...] = ()
    """The ids of the changes that leave the queue."""
    author: Author | None = None
    rules: str = ""
    """The digest of the review rules that the model was given."""
    turn: str | None = None
    """The author's turn that the review counts towards. If it is left out, the time decides."""


class Tracked(Record, frozen=True, kw_only=True):
    """A finding outside a review: a check raised it early, or it moved, was fixed or came back."""

    finding: Finding
    turn: str | None = None


Part = Literal["commit", "checks", "tests", "claims", "judge", "agent run", "behaviour"]


class Closed(Record, frozen=True, kw_only=True):
    """One part of the review of a whole turn, at a stop or a commit."""

    author: Author
    turn: str
    part: Part
    state: str
    """A digest of what was reviewed, so that the same work is not reviewed twice."""
    edits: int
    """The number of the session's edits that this part has seen."""
    review: Review


class Receipted(Record, frozen=True, kw_only=True):
    """A turn's receipt was written, or brought up to date."""

    author: Author
    path: str
    headline: str
    turn: str | None = None
    verification: Verification | None = None


class CommitReviewed(Record, frozen=True, kw_only=True):
    """The checks and tests of a commit that no agent made. It has the id of the `Committed`."""

    commit: str
    message: str
    review: Review
    """The review has no test report if an agent's turn had covered all of the commit."""
    committed_at: float = 0.0


class Settled(Record, frozen=True, kw_only=True):
    """The critic has nothing more to say, for now, about the stop with this id."""

    author: Author
    declined_tests: bool = False
    """Whether the agent has stopped without running the tests that it was asked to run."""


ReviewRecord = Configured | Reviewed | Tracked | Closed | Receipted | CommitReviewed | Settled


# The hooks daemon writes the deliveries.

Occasion = Literal["tool", "prompt", "stop", "wake"]


class Delivered(Record, frozen=True, kw_only=True):
    """An agent has received these findings, or a request to run some tests."""

    occurrences: tuple[str, ...]
    to: Author
    occasion: Occasion
    turn: str = ""
    """The id of the person's prompt that was being worked on."""
    packages: tuple[str, ...] = ()
    """The names of the packages whose tests the agent was asked to run."""


class Rebutted(Record, frozen=True, kw_only=True):
    """An agent has disputed a finding."""

    finding: str
    author: Author
    reason: str


Delivery = Delivered | Rebutted


# The reflector writes the outcomes.

Grade = Literal["accepted", "rebutted", "ignored"]


class ReflectorRecord(Record, frozen=True, kw_only=True):
    """A record of the reflector, with the tokens that it cost."""

    usage: Usage = Usage()


class Graded(ReflectorRecord, frozen=True, kw_only=True):
    """The reflector has graded how an agent responded to a finding."""

    finding: str
    occurrence: str
    grade: Grade
    reason: str = ""
    """A model's reason for the grade, if the logs alone could not decide it."""


class Missed(ReflectorRecord, frozen=True, kw_only=True):
    """A clean review covered these lines, and they turned out to be wrong."""

    review: str
    path: str
    lines: tuple[int, ...]
    """The line numbers, in the version that was reviewed."""
    quote: str
    issue: str
    rules: str


class Learned(ReflectorRecord, frozen=True, kw_only=True):
    """A rebuttal of this finding added `fact` to the knowledge. The fact may be empty."""

    finding: str
    fact: str = ""


class Frozen(ReflectorRecord, frozen=True, kw_only=True):
    """An outcome became the eval case of this name, unless it was too large."""

    case: str


class RuleEdit(Struct, frozen=True):
    """An edit of one review rule. Without `old` it adds one, and without `new` it retires one."""

    number: int
    old: str
    new: str


class EvalMarks(Struct, frozen=True):
    """The score of one version of the rules, on cases that the proposer was not shown."""

    cases: int
    bugs: int
    found: int
    false_findings: int


class Proposed(ReflectorRecord, frozen=True, kw_only=True):
    """An edit of the rules was asked for, and this is what became of it."""

    verdict: Literal["adopted", "rejected", "incomplete", "none"]
    reason: str
    rules: str
    """The digest of the rules that the edit was tested against."""
    edit: RuleEdit | None = None
    cites: tuple[str, ...] = ()
    considered: tuple[str, ...] = ()
    """The outcomes that the proposal was made from. They lead to no second proposal."""
    marks: tuple[EvalMarks, EvalMarks] | None = None
    """The scores without the edit and with it."""


class RulesChanged(ReflectorRecord, frozen=True, kw_only=True):
    """The review rules have a new version."""

    version: int
    rules: str
    """The digest of the new version's text."""
    by: Literal["start", "user", "learning", "rollback"]
    edit: RuleEdit | None = None
    reason: str = ""


class Spent(ReflectorRecord, frozen=True, kw_only=True):
    """An unfinished replay has used these tokens. They count even if it never ends."""


OutcomeRecord = Spent | Graded | Missed | Learned | Frozen | Proposed | RulesChanged


LOGS: dict[str, object] = {
    "signals": Signal,
    "observations": Observation,
    "reviews": ReviewRecord,
    "deliveries": Delivery,
    "outcomes": OutcomeRecord,
}
"""The record types of each log, with the logs in the order in which data flows."""
