"""Tells whether a finding still holds, by running its proof or its check again."""

import asyncio
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from review import analysers, engine
from review.checks import CHECKS, FINAL_CHECKS
from review.limits import Limits
from review.project_copy.project_copy import ProjectCopy
from review.subject import Patch, Subject
from review.verification.proofs.rerun_proof import rerun_with_output
from review.verification.run_context import RunContext
from shared import git
from shared.code.snapshots import Snapshot, SnapshotStore, capture
from shared.file_kinds import MAX_FILE_BYTES
from shared.findings import Finding
from shared.results.review import ReportLine

ProofState = Literal["passes", "fails", "unknown", "none"]
"""`unknown` means that the proof could not be run, and `none` that the finding has no proof."""

_MOST_COMMITS = "--max-count=30"


class Recheck(NamedTuple):
    state: ProofState
    output: str = ""


@dataclass(frozen=True)
class Target:
    """Holds a finding together with what is needed to check it again."""

    finding: Finding
    earlier: Mapping[str, Snapshot | None] = field(default_factory=dict)
    """The versions of files that the finding was raised against, as far as they are still known."""
    times_raised: int | None = None
    """How many such findings its check or analyser raises in the working tree, if that can run."""

    @property
    def restorable(self) -> set[str]:
        """Return the files in which the finding asks for a test or its settings to be put right."""
        finding = self.finding
        paths = set(finding.proof.put_back) if finding.proof else set()
        if finding.origin and finding.source in ("weakened-tests", "loosened-checks"):
            paths.add(finding.origin.path)
        return paths

    @property
    def editable(self) -> set[str]:
        """Return the files that a fix may edit even if they belong to the tests."""
        is_failing_test = self.finding.kind == "regression"
        return self.restorable if is_failing_test else {*self.restorable, self.finding.file}


async def prepare(
    finding: Finding, subject: Subject, store: SnapshotStore, limits: Limits
) -> Target:
    """Look up a finding's earlier files, and see whether its check raises it in the subject."""
    names = dict(finding.proof.put_back) if finding.proof else {}
    if finding.origin:
        names[finding.origin.path] = finding.origin.before
    earlier: dict[str, Snapshot | None] = {}
    for path, name in names.items():
        if not name:
            earlier[path] = None
        elif snapshot := _find_snapshot(subject, store, path, name):
            earlier[path] = snapshot
    target = Target(finding, earlier)
    raised = await asyncio.to_thread(_raised_again, target, subject, limits)
    return dataclasses.replace(target, times_raised=None if raised is None else len(raised))


async def recheck(
    target: Target, subject: Subject, limits: Limits, put_back: Sequence[Patch] = ()
) -> Recheck:
    """Run a finding's check and its proof on a subject. Tests run with `put_back` taken back."""
    finding = target.finding
    if finding.kind in ("check", "analyser") and finding.fixed_when != "proof passes":
        checked = await asyncio.to_thread(_run_check, target, subject, limits)
        if checked.state != "passes" or finding.evidence != "proven":
            return checked
    if finding.evidence != "proven":
        return Recheck("none")
    return await _run_proof(target, subject, limits, put_back)


def _run_check(target: Target, subject: Subject, limits: Limits) -> Recheck:
    if not target.times_raised:
        return Recheck("none")  # That it is not raised afterwards would show nothing.
    raised = _raised_again(target, subject, limits)
    if raised is None:
        return Recheck("unknown")
    is_still_there = any(each.quote == target.finding.quote for each in raised)
    if is_still_there or len(raised) >= target.times_raised:
        return Recheck("fails", "\n".join(each.issue for each in raised[:3]))
    return Recheck("passes")


def _raised_again(target: Target, subject: Subject, limits: Limits) -> list[Finding] | None:
    """Return what a finding's check raises about the same thing, or None if it cannot tell."""
    finding = target.finding
    path = finding.origin.path if finding.origin else finding.file
    if finding.kind not in ("check", "analyser") or (finding.origin and path not in target.earlier):
        return None
    sources = (*CHECKS, *FINAL_CHECKS)
    if finding.kind == "analyser":
        tools = [tool for tool in analysers.ANALYSERS if tool.name == finding.source]
        sources = (analysers.source(tools, limits.sandbox),)
        # An edit to the analyser's settings must not count as a fix.
        own = {name: data for name, data in subject.unwritten.items() if name == path}
        subject = dataclasses.replace(subject, unwritten=own)
    patch = Patch(path, target.earlier.get(path), subject.project.snapshot(path))
    items = engine.gather(sources, dataclasses.replace(subject, patches=(patch,)))
    if any(isinstance(item, ReportLine) and item.failed for item in items):
        return None
    wanted = (finding.source, finding.file, finding.about)
    findings = [item for item in items if isinstance(item, Finding)]
    return [each for each in findings if (each.source, each.file, each.about) == wanted]


async def _run_proof(
    target: Target, subject: Subject, limits: Limits, put_back: Sequence[Patch]
) -> Recheck:
    proof = target.finding.proof
    if not (proof and limits.sandbox.name and target.earlier.keys() >= proof.put_back.keys()):
        return Recheck("unknown")
    patches = {p.path: p for p in put_back if proof.tests and p.path not in target.editable}
    for path in proof.put_back:
        patches[path] = Patch(path, target.earlier[path], subject.project.snapshot(path))
    differing = tuple(patch for patch in patches.values() if patch.before != patch.after)
    copy = ProjectCopy(dataclasses.replace(subject, patches=differing), limits.sandbox)
    try:
        rerun = await rerun_with_output(RunContext(copy, limits.seconds), target.finding)
    finally:
        copy.close()
    if rerun.ran_nothing and subject.patches:
        return Recheck("fails", "Its tests no longer run.")
    return Recheck(rerun.result, rerun.output)


def _find_snapshot(subject: Subject, store: SnapshotStore, path: str, name: str) -> Snapshot | None:
    """Find a version of a file by its id. A review on demand stores none, so git is asked too."""
    stored = store.load(name)
    if not stored.skipped:
        return stored
    pathspec = f":(literal){path}"
    commits = git.text(subject.root, "rev-list", _MOST_COMMITS, "HEAD", "--", pathspec, ok=(0, 128))
    names = [f"{revision}:{path}" for revision in (git.INDEX, *commits.split())]
    versions = git.blobs(subject.root, names, MAX_FILE_BYTES).values()
    snapshots = (capture(path, data) for data in versions)
    return next((snapshot for snapshot in snapshots if snapshot.id == name), None)
