"""Decides which behaviour changes are findings, and which are only listed for the user."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from review import intent, languages, prompts
from review.subject import Subject
from review.verification.behaviour import comparison
from review.verification.behaviour.comparison import Comparison
from review.verification.behaviour.confirmation import ConfirmedChange
from review.verification.behaviour.search import SearchBudget
from review.verification.proofs.judge_proof import CRASH, PREVIOUS
from review.verification.run_context import RunContext
from shared.behaviour import BehaviourReport
from shared.files import digest
from shared.findings import BEHAVIOUR, Finding, Proof
from shared.llm.model_errors import ModelError
from shared.results.review import ReportLine
from shared.text import one_line, quoted, truncate_middle

_LONGEST_REQUEST = 4000
_MEANT_TO_STAY = "Behaviour was meant to stay the same. Restore it, or say why it has to change."
_ACCIDENT = "This does not seem to be on purpose. Handle the input as the old code did."
_NOT_ASKED = "The request does not ask for this. Restore it, or say why it has to change."


class BehaviourReply(Struct, frozen=True):
    unwanted: list[int] = []


async def compare_behaviour(
    context: RunContext,
    findings: Sequence[Finding],
    start: Callable[[Subject], Awaitable[Comparison]] | None = None,
) -> AsyncIterator[Finding | ReportLine | BehaviourReport]:
    """Compare old and new code and report the result. `start` may have a comparison under way."""
    subject = context.subject
    sandbox = context.copy.sandbox
    if not (context.behaviour_seconds and sandbox.name):
        return
    budget = SearchBudget(context.behaviour_seconds)
    compared = await (start(subject) if start else comparison.compare(subject, sandbox, budget))
    if compared.report is None:
        return
    # A failing test has told the agent of that file already.
    failing = {finding.file for finding in findings if finding.failing_tests}
    candidates = [each for each in compared.changes if each.change.file not in failing]
    candidates = [each for each in candidates if not each.is_internal]
    reasons = _certain_faults(subject, candidates)
    try:
        unwanted = await _unwanted(context, [each for each in candidates if each not in reasons])
        reasons |= dict.fromkeys(unwanted, _NOT_ASKED)
    except ModelError:
        yield ReportLine("warnings", "The model did not judge the behaviour changes.")
    raised: dict[tuple[str, str], Finding] = {}
    changes = []
    for each in sorted(compared.changes, key=lambda each: not each.is_crash):
        change = each.change
        if each in reasons:
            finding = _finding(subject, each, reasons[each])
            finding = raised.setdefault((change.file, change.function), finding)
            change = replace(change, finding=finding.id)
        changes.append(change)
    for finding in raised.values():
        yield finding
    yield replace(compared.report, changes=tuple(changes))


def _certain_faults(
    subject: Subject, changes: Sequence[ConfirmedChange]
) -> dict[ConfirmedChange, str]:
    """Return the changes that are faults by rule, each with what to tell the agent."""
    reasons = dict.fromkeys(changes, _MEANT_TO_STAY) if intent.keeps_behaviour(subject) else {}
    if not intent.drops_support(subject):
        reasons |= {each: _ACCIDENT for each in changes if each.is_crash}
    return reasons


async def _unwanted(
    context: RunContext, changes: Sequence[ConfirmedChange]
) -> list[ConfirmedChange]:
    """Return the changes that the request does not ask for, if there is a model to say so."""
    if not (changes and context.gateway and context.subject.requests):
        return []
    question = _question(context.subject, changes)
    system = prompts.render("behaviour")
    reply = await context.gateway.ask(system, question, BehaviourReply, context.budget)
    return [each for number, each in enumerate(changes, 1) if number in reply.unwanted]


def _question(subject: Subject, changes: Sequence[ConfirmedChange]) -> str:
    request = truncate_middle("\n".join(subject.requests[-2:]), _LONGEST_REQUEST)
    sections = [f"## What the user asked\n{quoted(request)}"]
    for number, each in enumerate(changes, 1):
        change = each.change
        text = f"{change.call}\nBefore: {change.before}\nNow: {change.after}"
        sections.append(f"## Difference {number}\n{quoted(text)}")
    return "\n\n".join(sections)


def _finding(subject: Subject, confirmed: ConfirmedChange, rationale: str) -> Finding:
    change = confirmed.change
    patch = next(patch for patch in subject.patches if patch.path == change.file)
    ecosystem = languages.of_file(change.file)
    assert ecosystem and patch.after
    call = one_line(change.call)
    return Finding(
        id=digest(patch.tree, change.file, change.function, BEHAVIOUR, change.call)[:8],
        file=change.file,
        line=change.line,
        quote=patch.new[change.line - 1].strip()[:2000] if patch.new else "",
        severity="high",
        issue=f"`{call}` has changed. Before: {change.before}. Now: {change.after}.",
        rationale=rationale,
        evidence="proven",
        source=BEHAVIOUR,
        about=change.function or change.file,
        snapshot=patch.after.id,
        proof=Proof(
            language=ecosystem.name,
            script=change.script,
            basis=CRASH if confirmed.is_crash else PREVIOUS,
            output=confirmed.output,
        ),
    )
