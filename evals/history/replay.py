"""Takes a real commit through the engine as a whole project, as `review` does."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from msgspec import Struct

from evals.history import cases
from evals.history.cases import CommitCase
from evals.history.clone import Clone
from review import modes
from review.engine import review
from review.limits import Limits
from review.panel.seats import Seat
from review.project_copy.project_copy import ProjectCopy
from review.verification.proofs.rerun_proof import rerun_proof
from review.verification.run_context import RunContext
from shared import git
from shared.behaviour import BehaviourReport
from shared.errors import CouncilError
from shared.findings import Finding, Proof
from shared.results.review import Review, Usage
from shared.verification import Verification, verify

MODE = modes.SIMPLE


class CommitResult(Struct, frozen=True, kw_only=True):
    """Holds one replay's result. `--save` writes one on each line."""

    case: CommitCase
    model: str = ""
    request: str = ""
    verification: Verification | None = None
    findings: tuple[Finding, ...] = ()
    behaviour: BehaviourReport | None = None
    undone_by_fix: tuple[str, ...] = ()
    """The ids of the findings, and the calls of the behaviour changes, that the later fix ends."""
    warnings: tuple[str, ...] = ()
    trouble: str = ""
    """Why there was no full review, if there was none."""
    usage: Usage = Usage()
    seconds: float = 0.0

    @property
    def delivered(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.state == "open"]

    @property
    def is_incomplete(self) -> bool:
        """Tell whether the review or its tests gave no result."""
        return bool(
            self.trouble or (self.verification and self.verification.status == "incomplete")
        )


def model_of(panel: Sequence[Seat]) -> str:
    return panel[0].gateway.endpoint.model if panel else ""


async def replay(
    clone: Clone, case: CommitCase, panel: Sequence[Seat], rules: str, limits: Limits
) -> CommitResult:
    started = time.monotonic()
    try:
        subject = replace(cases.subject_of(clone, case), heuristics=rules)
    except (CouncilError, git.GitError) as error:
        return CommitResult(case=case, model=model_of(panel), trouble=str(error))
    result = await review(subject, MODE, panel, limits)
    seconds = round(time.monotonic() - started, 2)
    return CommitResult(
        case=case,
        model=model_of(panel),
        request=subject.requests[0],
        verification=verify(result.tests, result.findings) if result.tests else None,
        findings=result.findings,
        behaviour=result.behaviour,
        undone_by_fix=await _undone_by_fix(clone, case.fix, result, limits) if case.fix else (),
        warnings=tuple(line.text for line in result.facts if line.section == "warnings"),
        trouble=result.trouble.cause if result.trouble else "",
        usage=result.usage,
        seconds=seconds,
    )


async def _undone_by_fix(clone: Clone, fix: str, result: Review, limits: Limits) -> tuple[str, ...]:
    """Name what was reported and is the regression: its proof fails before the fix, and not after.

    Its place says too little, since such a commit also changes those lines on purpose.
    """
    proofs = {
        finding.id: (finding.file, finding.proof)
        for finding in result.findings
        if finding.state == "open" and finding.evidence == "proven" and finding.proof
    }
    for change in result.behaviour.changes if result.behaviour else ():
        if change.script:
            proofs[change.call] = (change.file, Proof(language="", script=change.script))
    commit = clone.commit(fix)
    for revision, expected in ((commit.id, "passes"), (commit.parent, "fails")):
        with closing(ProjectCopy(clone.subject(revision, revision), limits.sandbox)) as copy:
            context = RunContext(copy, limits.seconds)
            proofs = {
                name: (file, proof)
                for name, (file, proof) in proofs.items()
                if await rerun_proof(context, file, proof) == expected
            }
    return tuple(proofs)
