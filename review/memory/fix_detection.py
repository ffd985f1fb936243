"""Tells a finding that was fixed from one that is merely out of sight."""

from collections.abc import Collection, Sequence
from functools import cached_property

from review.memory.location import head_commit
from review.memory.records import PendingFix
from review.parsing.definitions import definitions, innermost
from review.subject import Subject
from shared import git
from shared.code.anchors import fingerprint, locate
from shared.code.snapshots import capture_file
from shared.files import digest
from shared.findings import Finding
from shared.redaction import redact
from shared.results.review import Review
from shared.verification import verify


class FixDetector:
    """Works out from one review which findings are open, and which earlier ones are fixed."""

    def __init__(self, subject: Subject, review: Review) -> None:
        self._subject = subject
        self._review = review
        self._patches = {patch.path: patch for patch in subject.patches}
        self._is_current = subject.revision in ("", git.INDEX)

    @cached_property
    def _head(self) -> str:
        return head_commit(self._subject.root)

    @cached_property
    def _checkout(self) -> str:
        """Return a digest of the working tree's path, its branch and its stash."""
        root = self._subject.root
        branch = git.text(root, "symbolic-ref", "-q", "HEAD", ok=(0, 1, 128))
        stash = git.text(root, "rev-parse", "-q", "--verify", "refs/stash", ok=(0, 1, 128))
        return digest(root, branch, stash)

    @cached_property
    def _tests_pass(self) -> bool:
        tests = self._review.tests
        # A test whose finding was dismissed still fails.
        failing = any(finding.proof and finding.proof.tests for finding in self._review.findings)
        return tests is not None and not failing and verify(tests, ()).status == "passed"

    @cached_property
    def open_findings(self) -> list[PendingFix]:
        """Return the review's open findings, in the form in which they are stored."""
        pending = []
        for finding in self._review.findings:
            if finding.state != "open" or finding.evidence == "refuted":
                continue
            if record := self._as_pending(finding):
                pending.append(record)
        return pending

    def _as_pending(self, finding: Finding) -> PendingFix | None:
        """Return the record for a finding, or None if its code cannot be found again."""
        patch = self._patches.get(finding.file)
        if patch and patch.partial:
            return None
        file = self._subject.project.snapshot(finding.file)
        lines = file.lines if file and finding.file.isprintable() else []
        enclosing = innermost(definitions(lines), finding.line - 1)
        function = enclosing.name if enclosing else ""
        copies = len(locate(_function_lines(lines, function), finding.quote))
        if not copies:
            return None
        old_lines = patch.old if patch else lines
        return PendingFix(
            id=finding.id,
            file=finding.file,
            issue=redact(finding.issue),
            quote=redact(finding.quote),
            function=function,
            copies=copies,
            base=digest(fingerprint(_function_lines(old_lines, function))),
            checkout=self._checkout if self._is_current else "",
            head=self._head,
            by_tests=bool(finding.failing_tests),
        )

    def is_fixed(self, finding: PendingFix, pending_ids: Collection[str]) -> bool:
        """Return whether this review shows that a pending finding was fixed."""
        patch = self._patches.get(finding.file)
        if not self._is_current or not patch or finding.file not in self._review.read:
            return False
        if finding.by_tests and not self._tests_pass:
            return False
        new_lines = _function_lines(patch.new, finding.function)
        if patch.partial or patch.skipped or not new_lines or _contains_quote(patch.new, finding):
            return False
        # The index may lack the flagged code only because that was never staged.
        on_disk = capture_file(self._subject.root, finding.file)
        if not on_disk or _contains_quote(on_disk.lines, finding):
            return False
        if self._is_reworded(finding, pending_ids):
            return False
        if _contains_quote(patch.old, finding):
            return True
        # The flagged code was never committed, so it may have been thrown away or left on
        # another branch.
        was_reverted = digest(fingerprint(new_lines)) == finding.base
        return not was_reverted and self._is_same_line_of_work(finding)

    def _is_reworded(self, finding: PendingFix, pending_ids: Collection[str]) -> bool:
        """Return whether the function has a new finding, which may be the same bug rewritten."""
        return any(
            (other.file, other.function) == (finding.file, finding.function)
            and (other.id == finding.id or other.id not in pending_ids)
            for other in self.open_findings
        )

    def _is_same_line_of_work(self, finding: PendingFix) -> bool:
        """Return whether the checkout is the same, and HEAD has at most moved forward."""
        if finding.checkout != self._checkout:
            return False
        if finding.head in ("", self._head):
            return True
        merge_base = git.text(
            self._subject.root, "merge-base", finding.head, "HEAD", ok=(0, 1, 128)
        )
        return merge_base == finding.head


def _function_lines(lines: Sequence[str], function: str) -> Sequence[str]:
    """Return the lines of the functions with this name, or every line if the name is empty."""
    if not function:
        return lines
    spans = [span for name, span in definitions(lines) if name == function]
    return [lines[index] for span in spans for index in span]


def _contains_quote(lines: Sequence[str], finding: PendingFix) -> bool:
    """Return whether the flagged line is still in its function as often as it was."""
    return len(locate(_function_lines(lines, finding.function), finding.quote)) >= finding.copies
