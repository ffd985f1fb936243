"""Holds the result of a review on demand, which every output format reads."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from review.panel import verdicts
from review.subject import Subject
from shared.findings import Finding, most_severe_first
from shared.logs.attention import AttentionItem, of_report_line
from shared.results.review import CHANGED_TEST, ReportLine, Review
from shared.text import join_names, pluralise
from shared.verification import Verification, verify


@dataclass(frozen=True)
class OnDemandResult:
    """Holds the engine's review together with what was reviewed, and words its verdict."""

    title: str
    """The title says what was reviewed."""
    mode_label: str
    """This names the mode, with its lens or pack."""
    subject: Subject
    review: Review
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """This maps each file that had to be read, and could not be, to the reason."""
    is_message_review: bool = False
    """A commit message was reviewed, and not the code."""

    @cached_property
    def verification(self) -> Verification:
        assert self.review.tests, "every review on demand reports on its tests"
        return verify(self.review.tests, self.review.findings)

    @property
    def findings(self) -> list[Finding]:
        """Return the open findings: in their groups if they have any, or else most severe first."""
        findings = [finding for finding in self.review.findings if finding.state == "open"]
        if any(finding.group for finding in findings):
            return findings
        return most_severe_first(findings)

    @property
    def withheld(self) -> list[Finding]:
        """Return the findings that were withheld or dismissed."""
        return most_severe_first(f for f in self.review.findings if f.state != "open")

    @property
    def unread(self) -> list[str]:
        """Return the files that needed a review and did not get one."""
        done = {*self.review.read, *self.review.skipped} - self.unreadable.keys()
        return [patch.path for patch in self.subject.patches if patch.path not in done]

    @property
    def changed_tests(self) -> list[ReportLine]:
        return [fact for fact in dict.fromkeys(self.review.facts) if fact.source == CHANGED_TEST]

    @property
    def needs_user(self) -> list[AttentionItem]:
        """Return what the user has to look at, besides the findings. These items have no ids."""
        items = [of_report_line("changed-test", "", fact) for fact in self.changed_tests]
        if self.is_message_review:
            return items
        for path in self.unread:
            reason = self.unreadable.get(path, "the model gave no answer")
            items.append(AttentionItem("unread", "", path, f"Nobody read {path} ({reason})."))
        return items

    @property
    def failed_checks(self) -> list[str]:
        """Return the names of the checks and analysers that did not finish."""
        return list(dict.fromkeys(fact.source for fact in self.review.facts if fact.failed))

    @property
    def is_all_clear(self) -> bool:
        """Tell whether the work was tested and approved, with nothing left to look at."""
        leftovers = (
            self.findings or self.needs_user or self.failed_checks or self.has_other_behaviour
        )
        passed = self.verification.status == "passed"
        return passed and self.review.verdict == "approve" and not leftovers

    @property
    def has_other_behaviour(self) -> bool:
        """Tell whether the old and the new code gave different results."""
        return bool(self.review.behaviour and self.review.behaviour.changes)

    @property
    def has_high_finding(self) -> bool:
        """Tell whether any open finding has high severity."""
        return any(finding.severity == "high" for finding in self.findings)

    @property
    def warnings(self) -> list[str]:
        facts = dict.fromkeys(self.review.facts)
        warnings = [fact.text for fact in facts if fact.section == "warnings"]
        tests = self.verification
        # The result line of a failure names only the failing tests, so the rest needs a warning.
        if tests.status == "failed" and tests.reason:
            warnings.insert(0, f"Other tests have no result: {tests.reason}. {tests.remedy}.")
        return warnings

    def remarks(self, *sections: str) -> list[str]:
        """Return the facts of these sections, except those that `needs_user` has."""
        facts = dict.fromkeys(self.review.facts)
        return [f.text for f in facts if f.section in sections and f.source != CHANGED_TEST]

    def lines(self, finding: Finding) -> list[str]:
        """Return the lines of the reviewed version of a finding's file, if it can be shown."""
        snapshot = self.subject.project.snapshot(finding.file) if finding.file else None
        return snapshot.lines if snapshot and not snapshot.skipped else []

    def coverage(self, most: int = 5) -> list[str]:
        """Return sentences that say which files were read and which were skipped."""
        sentences = []
        if read := self.review.read:
            verb = "Read" if self.review.model else "Checked"
            sentences.append(f"{verb} {pluralise(len(read), 'file')}: {join_names(read, most)}.")
        skipped_by_reason: dict[str, list[str]] = {}
        for path, reason in self.review.skipped.items():
            skipped_by_reason.setdefault(reason, []).append(path)
        for reason, paths in skipped_by_reason.items():
            sentences.append(f"Skipped ({reason}): {join_names(paths, most)}.")
        return sentences

    @property
    def conclusion(self) -> str:
        """Return the test result and the headline, for places that show only one line."""
        return f"{self.verification.line}. {self.headline}"

    @property
    def headline(self) -> str:
        """Return the verdict and its grounds. It may name files, so escape it as untrusted text."""
        verdict = self.review.verdict.capitalize()
        if not self.subject.patches and not self.findings:
            return "Nothing to review: no line has changed."
        if self.review.outcome == "incomplete":
            if not self.findings:
                return "Incomplete: nothing is approved."
            if self.review.verdict == "reject":
                return f"Reject: {self._tally} so far, as the review is incomplete."
            return f"Incomplete: {self._tally} so far."
        if not verdict:
            return "Nothing to review: every file was skipped."
        unchecked = " and ".join(self._unchecked)
        if unchecked and not self.findings:
            return f"{verdict}{self._basis}{self._dissent}, but {unchecked}."
        grounds = f"{verdict}: {self._tally}{self._basis}{self._dissent}"
        if unchecked and self.review.verdict == "approve":
            return f"{grounds}, but {unchecked}."
        return f"{grounds}."

    @property
    def _tally(self) -> str:
        severities = Counter(finding.severity for finding in most_severe_first(self.findings))
        if not severities:
            return "no findings"
        counts = ", ".join(f"{count} {severity}" for severity, count in severities.items())
        return f"{pluralise(severities.total(), 'finding')} ({counts})"

    @property
    def _basis(self) -> str:
        """Return a clause that says what the verdict rests on, if no model took part."""
        if self.review.model:
            return ""
        if self.verification.status in ("passed", "failed"):
            return " from the checks and tests"
        return " from the checks alone"

    @property
    def _unchecked(self) -> list[str]:
        """Return a clause for each gap that an approval has to mention."""
        tests = self.verification
        clauses = []
        if tests.status == "untested" and tests.passed:
            clauses.append(f"no test ran {join_names(tests.untested_files, 3)}")
        elif tests.status in ("untested", "skipped"):
            clauses.append("no test ran")
        if self.failed_checks:
            clauses.append(f"{pluralise(len(self.failed_checks), 'check')} did not finish")
        if self.has_other_behaviour and not self.findings:
            clauses.append("behaviour has changed")
        kinds = {item.kind for item in self.needs_user}
        if "changed-test" in kinds:
            clauses.append("the tests now expect something else")
        if "test-settings" in kinds:
            clauses.append("the settings now run the tests in another way")
        return clauses

    @property
    def _dissent(self) -> str:
        """Return a clause about the votes, if the seats and the findings disagree."""
        votes = [opinion.vote for opinion in verdicts.last_votes(self.review.opinions).values()]
        if self.review.verdict != verdicts.by_findings(self.review.findings, ()):
            return ", by the seats' votes"
        if self.review.verdict == "approve" and "reject" in votes:
            return f", though {pluralise(votes.count('reject'), 'seat')} voted to reject"
        return ""
