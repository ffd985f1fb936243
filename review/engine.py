"""Runs one review: the checks, the tests, the context, the models, the proofs and the decision."""

import asyncio
import dataclasses
import logging
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from review import hide_secrets, progress
from review.anchoring import Reports
from review.context import background
from review.limits import Limits, wait_or_cancel
from review.modes import PROJECT_TESTS, Mode
from review.panel import merge
from review.panel.round_runner import RoundRunner
from review.panel.seats import Seat
from review.project_copy.project_copy import ProjectCopy
from review.sources import PromptSection, Source
from review.subject import Patch, Subject
from review.verification.behaviour.reporting import compare_behaviour
from review.verification.run_context import RunContext, Verifier
from shared.behaviour import BehaviourReport
from shared.file_kinds import is_prose
from shared.findings import Finding
from shared.llm.gateway import TokenBudget
from shared.results.review import ReportLine, Review, ReviewFailure, ReviewOutcome
from shared.results.suite_report import SuiteReport
from shared.text import join_names
from shared.verification import verify

NO_CODE = "no code changed"
"""The reason for skipping the files of a change that gives a model nothing to review."""

_POLL_SECONDS = 0.05

_Item = TypeVar("_Item")


@dataclass
class _Results:
    """Holds what a review has found so far. It stays valid if verification is cancelled."""

    findings: dict[str, Finding]
    """The findings by id, so that a verifier's newer version replaces the older one."""
    report_lines: list[ReportLine]
    tests: SuiteReport | None = None
    """The latest report on the project's tests, if the mode runs them."""
    behaviour: BehaviourReport | None = None
    reports: Reports = dataclasses.field(default_factory=dict)


async def review(
    subject: Subject,
    mode: Mode,
    panel: Sequence[Seat],
    limits: Limits | None = None,
    *,
    unreadable: Mapping[str, str] = {},
) -> Review:
    """Review a subject. With an empty panel no model takes part.

    `unreadable` gives the reason for each file that had to be read and cannot be.
    """
    limits = limits or Limits()
    budget = TokenBudget(limits.tokens)
    panel, skipped = _choose_panel_and_skipped_files(subject, mode, panel)

    # 1. Run the checks, and hide any secret that they found before a model can see it.
    limits.progress("checks")
    checks = await asyncio.to_thread(gather, mode.checks, subject)
    subject, check_findings = hide_secrets.hide(subject, _of_type(Finding, checks))
    check_findings = merge.apply_floor(check_findings, limits.min_severity)

    # 2. Run the project's tests, and then the old code against the new.
    tested = _Results({each.id: each for each in check_findings}, _of_type(ReportLine, checks))
    tests = [verifier for verifier in mode.verifiers if verifier in PROJECT_TESTS]
    await _verify("tests", subject, tests, panel, limits, budget, tested)
    if compare_behaviour in mode.verifiers and limits.behaviour_seconds:
        step = _comparison_step(tested)
        await _verify(step, subject, [compare_behaviour], panel, limits, budget, tested)
    if tested.tests and tested.tests.lines_not_run:
        subject = dataclasses.replace(subject, lines_not_run=tested.tests.lines_not_run)

    # 3. Gather context for the prompts.
    if panel and (shown := [each for each in tested.findings.values() if each.is_shown_by_run]):
        subject = dataclasses.replace(subject, earlier=(*subject.earlier, *shown))
    limits.progress("context")
    context = await asyncio.to_thread(gather, mode.context, subject) if panel else []
    sections = _of_type(PromptSection, context)

    # 4. Ask the models.
    patches = _changed_patches(subject, skipped)
    rounds = RoundRunner(subject, patches, sections, check_findings, budget, limits)
    await rounds.run(mode.rounds, panel)
    from_tests = [each for each in tested.findings.values() if each not in check_findings]
    results = _Results(
        findings={finding.id: finding for finding in (*rounds.findings, *from_tests)},
        report_lines=[*tested.report_lines, *_of_type(ReportLine, context), *rounds.report_lines],
        tests=tested.tests,
        behaviour=tested.behaviour,
        reports=rounds.reports,
    )

    # 5. Prove the findings by running code.
    proofs = [each for each in mode.verifiers if each not in (*PROJECT_TESTS, compare_behaviour)]
    await _verify("proofs", subject, proofs, panel, limits, budget, results)

    # 6. Decide.
    return _decide(subject, mode, panel, rounds, results, skipped, unreadable)


def gather(
    sources: Iterable[Source], subject: Subject
) -> list[PromptSection | Finding | ReportLine]:
    """Return all that the sources yield. A source that crashes adds a warning."""
    gathered: list[PromptSection | Finding | ReportLine] = []
    for source in sources:
        try:
            gathered += source(subject)
        except Exception as error:
            name = f"{source.__module__}.{source.__name__}"
            logging.exception("%s failed, and the review goes on without it.", name)
            text = f"{name} failed ({type(error).__name__}), so what it checks is unchecked."
            gathered.append(ReportLine("warnings", text, source=name, failed=True))
    return gathered


def outcome_of(
    findings: Sequence[Finding], trouble: ReviewFailure | None, tests: SuiteReport | None
) -> ReviewOutcome:
    """Return a review's outcome, which is incomplete if a model or the tests gave no result."""
    if trouble or (tests and verify(tests, findings).status == "incomplete"):
        return "incomplete"
    return "findings" if any(finding.state == "open" for finding in findings) else "clean"


def _of_type(kind: type[_Item], items: Iterable[object]) -> list[_Item]:
    return [item for item in items if isinstance(item, kind)]


def _choose_panel_and_skipped_files(
    subject: Subject, mode: Mode, panel: Sequence[Seat]
) -> tuple[Sequence[Seat], dict[str, str]]:
    """Return the seats that take part, and the reason for each file that they will not read."""
    skipped = {patch.path: patch.skipped for patch in subject.patches if patch.skipped}
    changed = _changed_patches(subject, skipped)
    if panel and mode.only_code and not any(_is_code(patch, mode) for patch in changed):
        return (), skipped | {patch.path: NO_CODE for patch in changed}
    return panel, skipped


def _changed_patches(subject: Subject, skipped: Container[str]) -> list[Patch]:
    """Return the patches that edit or move a file, and are not skipped."""
    return [
        patch
        for patch in subject.patches
        if patch.path not in skipped and (patch.hunks or patch.moved_from)
    ]


def _is_code(patch: Patch, mode: Mode) -> bool:
    """Tell whether a patch has a line on which a model could report wrong behaviour."""
    is_shown = patch.after is not None or background.deletions in mode.context
    return is_shown and not is_prose(patch.path)


def _comparison_step(tested: _Results) -> str:
    """Name the step after the tests together with their result, which need not wait for it."""
    result = f" ({verify(tested.tests, tested.findings.values()).line})" if tested.tests else ""
    return f"old against new code{result}"


async def _verify(
    step: str,
    subject: Subject,
    verifiers: Sequence[Verifier],
    panel: Sequence[Seat],
    limits: Limits,
    budget: TokenBudget,
    results: _Results,
) -> None:
    """Run some verifiers on a copy of the project, until they end or are cancelled."""
    if not verifiers:
        return
    copy = ProjectCopy(subject, limits.sandbox)
    gateway = panel[0].gateway if panel else None
    reports_early = limits.on_interim_review is not None
    context = RunContext(
        copy,
        limits.seconds,
        gateway,
        budget,
        reports_early,
        limits.seconds_setting,
        limits.behaviour_seconds,
        results.reports,
    )
    limits.progress(step)
    progress_task = asyncio.create_task(progress.follow_tests(copy, step, limits.progress))
    warm_up_task = asyncio.create_task(_warm_up_during_run(copy, panel))
    try:
        verifying = asyncio.create_task(_run_verifiers(context, verifiers, limits, results))
        await wait_or_cancel(verifying, limits.cancel)
    finally:
        progress_task.cancel()
        warm_up_task.cancel()
        copy.close()


async def _warm_up_during_run(copy: ProjectCopy, panel: Sequence[Seat]) -> None:
    """Load the models' libraries once a run has begun. Any earlier, that would delay the run."""
    for seat in panel:
        while copy.latest_folders is None:
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.to_thread(seat.gateway.warm_up)


async def _run_verifiers(
    context: RunContext, verifiers: Sequence[Verifier], limits: Limits, results: _Results
) -> None:
    """Add what each verifier yields to the results, as it arrives."""
    for verifier in verifiers:
        async for item in verifier(context, list(results.findings.values())):
            if isinstance(item, ReportLine):
                results.report_lines.append(item)
            elif isinstance(item, Finding):
                results.findings[item.id] = item
            elif isinstance(item, BehaviourReport):
                results.behaviour = item
            else:
                results.tests = item
                if item.running and limits.on_interim_review:
                    limits.on_interim_review(_interim_review(results))


def _interim_review(results: _Results) -> Review:
    findings = tuple(results.findings.values())
    return Review(
        outcome=outcome_of(findings, None, results.tests),
        findings=findings,
        facts=tuple(results.report_lines),
        tests=results.tests,
    )


def _decide(
    subject: Subject,
    mode: Mode,
    panel: Sequence[Seat],
    rounds: RoundRunner,
    results: _Results,
    skipped: dict[str, str],
    unreadable: Mapping[str, str],
) -> Review:
    """Make the final review: its findings, its outcome and its verdict."""
    findings = _final_findings(results.findings.values(), subject, mode, panel)
    failure = rounds.failure or _unreadable_failure(unreadable)
    outcome = outcome_of(findings, failure, results.tests)

    unread = {*skipped, *unreadable, *rounds.unread}
    read = tuple(patch.path for patch in subject.patches if patch.path not in unread)
    opinions = rounds.opinions
    verdict = mode.decide(findings, opinions) if mode.decide else ""
    checked_anything = bool(read) or NO_CODE in skipped.values()
    if verdict == "approve" and (outcome == "incomplete" or not checked_anything):
        verdict = ""

    earlier_ids = {finding.id for finding in subject.earlier}
    return Review(
        outcome=outcome,
        model=", ".join(dict.fromkeys(seat.gateway.endpoint.model for seat in panel)),
        summary=rounds.summary,
        findings=tuple(findings),
        resolved=tuple(name for name in rounds.resolved_ids if name in earlier_ids),
        read=read,
        skipped=skipped,
        facts=tuple(results.report_lines),
        trouble=failure,
        usage=rounds.budget.usage,
        prompts=tuple(rounds.budget.prompts),
        verdict=verdict,
        opinions=tuple(opinions) if mode.decide else (),
        lessons=rounds.lessons,
        tests=results.tests,
        behaviour=results.behaviour,
    )


def _final_findings(
    findings: Iterable[Finding], subject: Subject, mode: Mode, panel: Sequence[Seat]
) -> list[Finding]:
    """Label the findings that too few seats support, and those that the user has dismissed."""
    labelled = [
        merge.withhold_if_unsupported(finding, panel, majority=mode.majority)
        for finding in findings
    ]
    return [
        replace(finding, state="dismissed") if finding.id in subject.dismissed else finding
        for finding in merge.add_models_to_votes(labelled, panel)
    ]


def _unreadable_failure(unreadable: Mapping[str, str]) -> ReviewFailure | None:
    if not unreadable:
        return None
    files = [f"{path} ({reason})" for path, reason in unreadable.items()]
    return ReviewFailure(f"Some code was not read: {join_names(files)}.", content=True)
