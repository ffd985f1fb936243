"""Holds the result of `fix`, which both output formats read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from codecouncil.fix.assessment import APPLIED_AT_ONCE, Assessment
from codecouncil.fix.file_change import FileChange
from codecouncil.fix.targets import ProofState
from shared.errors import COULD_NOT_REVIEW
from shared.findings import Finding
from shared.results.review import Usage
from shared.results.suite_report import SuiteReport
from shared.text import pluralise
from shared.verification import Verification, verify

_NOT_FIXED = 1


@dataclass
class FixResult:
    findings: Sequence[Finding] = ()
    """The findings that were handed to the agent."""
    skipped: list[tuple[Finding, str]] = field(default_factory=list)
    agent: str = ""
    rounds: int = 0
    """The number of times that the agent was run. It is 0 for a saved patch."""
    message: str = ""
    """The agent's last message."""
    usage: Usage = field(default_factory=Usage)
    changes: Sequence[FileChange] = ()
    assessment: Assessment | None = None
    trouble: str = ""
    """The reason why the agent did not finish."""
    warnings: list[str] = field(default_factory=list)
    is_saved: bool = False
    is_applied: bool = False
    not_applied: str = ""
    """The reason why --apply has changed nothing."""

    @property
    def outcome(self) -> str:
        if self.assessment:
            return self.assessment.outcome
        if self.trouble:
            return "incomplete"
        return "no-patch" if self.findings else "nothing-to-fix"

    @property
    def verification(self) -> Verification:
        if self.assessment:
            return self.assessment.verification
        return verify(SuiteReport(skipped="there is no patch to test"), ())

    @property
    def exit_code(self) -> int:
        if self.outcome == "incomplete":
            return COULD_NOT_REVIEW
        if self.not_applied or self.outcome not in (*APPLIED_AT_ONCE, "nothing-to-fix"):
            return _NOT_FIXED
        return 0

    def proof_of(self, finding: Finding) -> ProofState | None:
        """Return the result of a finding's proof with the patch, or None if it was not run."""
        if self.assessment and not self.assessment.refusals:
            return self.assessment.rechecks[finding.id].state
        return None

    def is_verified(self, finding: Finding) -> bool:
        """Return whether a finding's proof passes with the patch, and the tests pass too."""
        is_sound = self.assessment is not None and not (
            self.assessment.new_findings or self.assessment.has_failed_check
        )
        has_passed = self.verification.status == "passed"
        return is_sound and has_passed and self.proof_of(finding) == "passes"

    @property
    def headline(self) -> str:
        """Return what came of the findings, and what has become of the patch."""
        return " ".join(filter(None, (self._verdict, self._next_step)))

    @property
    def _verdict(self) -> str:
        findings = pluralise(len(self.findings), "finding")
        passing = sum(self.proof_of(finding) == "passes" for finding in self.findings)
        if self.outcome == "unverified":
            unproven = len(self.findings) - passing
            cause = f"no proof for {pluralise(unproven, 'finding')}"
            if not unproven:
                cause = "no test runs some of the patch"
            return f"The patch is not verified: {cause}."
        if self.outcome == "no-patch":
            what = "nothing that can be applied" if self.warnings else "nothing"
            return "" if self.not_applied else f"No patch: `{self.agent}` changed {what}."
        if self.outcome == "incomplete" and not self.changes:
            return "Incomplete: there is no patch."
        return {
            "nothing-to-fix": "Nothing to fix." if self.skipped else "No open findings to fix.",
            "fixed": f"The patch fixes {findings}.",
            "incomplete": "Incomplete: the patch is not verified.",
            "partial": f"The patch passes the proofs of {passing} of {findings}.",
            "failed": "Not fixed: the patch fails.",
            "refused": "Refused: the patch weakens the tests or checks.",
        }[self.outcome]

    @property
    def _next_step(self) -> str:
        if self.is_applied:
            return f"Applied to {pluralise(len(self.changes), 'file')}."
        if self.not_applied:
            return f"Nothing was applied. {self.not_applied}"
        if self.is_saved:
            anyway = "" if self.outcome in APPLIED_AT_ONCE else " anyway"
            return f"`codecouncil fix --apply` applies it{anyway}."
        return "Your files are as they were." if self.findings else ""
