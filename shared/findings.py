"""Defines a finding. One type serves every producer and every output."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from shared.paths import path_in_tree

Severity = Literal["low", "medium", "high"]
Evidence = Literal["proven", "mechanical", "unproven", "refuted"]
State = Literal["open", "fixed", "rebutted", "dismissed", "withheld", "withdrawn"]
"""Only the states open, fixed and withheld are logged. The view derives the others."""
FindingKind = Literal[
    "review", "check", "analyser", "regression", "claim", "request", "message", "behaviour"
]
FixedWhen = Literal["text changes", "proof passes", "check stops raising it"]

SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")

# `Finding.about` has one of these values when the finding quotes words instead of code.
ABOUT_COMMIT_MESSAGE = "the commit message"
ABOUT_REQUEST = "request"

# `Finding.source` has these values for a false claim and for a test that newly fails.
CLAIMS = "claims"
AFFECTED_TESTS = "affected-tests"
# It has this value for an input on which the old and the new code differ.
BEHAVIOUR = "behaviour"


class Author(Struct, frozen=True, omit_defaults=True):
    """An agent session, or one of its subagents. Work by anyone else has no author."""

    session: str
    subagent: str = ""


class Proof(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A script, or some of the project's own tests, that was run and can be run again."""

    language: str
    script: str = ""
    tests: tuple[str, ...] = ()
    basis: str = ""
    output: str = ""
    remark: str = ""
    """The reason why the run proved nothing."""
    had_access: bool = False
    """Whether the tests had the user's `test_env`, `test_env_files` or `test_ports`."""
    put_back: dict[str, str] = {}
    """The earlier snapshot of each file that is put back for the run, or "" for no file."""


class Origin(Struct, frozen=True):
    """The change behind a finding that was raised at a stop, so that it can be checked again."""

    path: str
    before: str


class Finding(Struct, frozen=True, kw_only=True):
    """A problem that a model, a check, an analyser or a test has found."""

    id: str
    file: str
    """The file's path. It is empty for a finding about a claim, which quotes the agent instead."""
    line: int
    quote: str
    severity: Severity
    issue: str
    evidence: Evidence
    state: State = "open"
    rationale: str = ""
    rule: str = ""
    """The number of the heuristic that was applied."""
    source: str = ""
    """The check or the model that reported the finding."""
    withheld: str = ""
    """The reason why no agent is told, when the state is `withheld`."""
    author: Author | None = None
    snapshot: str = ""
    """The latest version of the file in which the finding applies. `line` refers to it."""
    returns: int = 0
    """The number of times that the finding came back after being fixed."""
    tree: str = ""
    about: str = ""
    """The name of the test, function or claim that a check refers to."""
    origin: Origin | None = None
    proof: Proof | None = None
    votes: dict[str, bool] = {}
    """Whether each seat reported the finding, when more than one read the change."""
    suggestion: str = ""
    """A concrete fix, if one was asked for."""
    group: str = ""
    most_deliveries: int = 2
    """The number of times that its author may be told. With 0, only the user sees the finding."""
    withdrawn: bool = False
    """Whether the finding is about a false claim that the agent has since stopped making."""

    @property
    def certain(self) -> bool:
        """Return whether a proof or a mechanical check backs the finding."""
        return self.evidence in ("proven", "mechanical")

    @property
    def rank(self) -> int:
        """Return the severity as a number, which is higher for a more severe finding."""
        return SEVERITIES.index(self.severity)

    @property
    def kind(self) -> FindingKind:
        """Return what raised the finding. This is derived, so that stored findings have it too.

        A model raises three kinds: `review` about the code, `request` about work that differs
        from the user's request, and `message` about a commit message.
        """
        is_mechanical = self.evidence == "mechanical"
        if not is_mechanical and not self.about:
            return "review"
        if self.source == CLAIMS:
            return "claim"
        if self.source == AFFECTED_TESTS:
            return "regression"
        if self.source == BEHAVIOUR:
            return "behaviour"
        if not is_mechanical and not self.file:
            return "message" if self.about == ABOUT_COMMIT_MESSAGE else "request"
        return "analyser" if self.rule and self.rule == self.about else "check"

    @property
    def is_shown_by_run(self) -> bool:
        """Return whether it is open, and the tests or a run of old against new code prove it."""
        is_from_run = self.kind in ("regression", "behaviour")
        return is_from_run and self.evidence == "proven" and self.state == "open"

    @property
    def fixed_when(self) -> FixedWhen:
        """Return what shows that the finding is fixed."""
        if self.origin:
            return "check stops raising it"
        return "proof passes" if self.evidence == "proven" else "text changes"

    @property
    def local_path(self) -> str:
        """Return the file's path inside its own tree, which may be a submodule or a worktree."""
        return path_in_tree(self.tree, self.file)

    @property
    def is_disputed(self) -> bool:
        """Return whether the agent has rebutted the finding although it is proven."""
        return self.state == "rebutted" and self.evidence == "proven"

    @property
    def failing_tests(self) -> tuple[str, ...]:
        """Return the project's tests that prove the finding and still fail.

        A rebutted finding counts, because a rebuttal makes no test pass.
        """
        still_fails = self.evidence == "proven" and self.state in ("open", "rebutted")
        return self.proof.tests if self.proof and still_fails else ()

    @property
    def needs_proof_rerun(self) -> bool:
        """Return whether the finding is open, and running its proof tells when it is fixed."""
        return self.state == "open" and self.fixed_when == "proof passes"

    @property
    def occurrence(self) -> str:
        """Return the id that deliveries and grades use. A bug that comes back gets a new one."""
        return f"{self.id}.{self.returns}"


def most_severe_first(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings by severity, then with the certain ones first, then by place."""
    return sorted(
        findings,
        key=lambda finding: (-finding.rank, not finding.certain, finding.file, finding.line),
    )
