"""Formats a review on demand for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from codecouncil.formats import behaviour_table, debate_text, finding_text
from codecouncil.on_demand.result import OnDemandResult
from review.subject import NOWHERE
from shared.logs import attention
from shared.output.printing import Indented, columns, line, plain
from shared.results.review import Opinion
from shared.text import one_line, pluralise

_MOST_ITEMS = 20


def report(result: OnDemandResult, *, verbose: bool) -> RenderableType:
    return Group(*_parts(result, verbose))


def _parts(result: OnDemandResult, verbose: bool) -> Iterator[RenderableType]:
    review = result.review
    yield finding_text.result_line(result.verification)
    how = " · ".join(filter(None, (result.mode_label, review.model)))
    yield line((f"Review of {one_line(result.title)}", "bold"), (f"  {how}", "dim"))
    if review.summary:
        yield plain(review.summary)
    yield from _needs_user(result, verbose)
    yield from _findings(result, verbose)
    yield from behaviour_table.in_terminal(review.behaviour)
    if debate_text.is_debate(review.opinions):
        yield from debate_text.rounds_in_terminal(review.opinions)
    elif voters := [opinion for opinion in review.opinions if opinion.vote]:
        yield ""
        yield votes(voters)
    yield ""
    for sentence in _coverage(result, verbose):
        yield plain(sentence, "dim")
    if result.subject.root != NOWHERE and any(finding.file for finding in result.findings):
        yield plain(finding_text.FIX_HINT, "dim")
    for warning in result.warnings:
        yield line(("! ", "bold yellow"), warning)
    if review.trouble:
        yield line(("! ", "bold yellow"), review.trouble.cause)
    yield _last_line(result, verbose)


def _needs_user(result: OnDemandResult, verbose: bool) -> Iterator[RenderableType]:
    items = result.needs_user
    if not items:
        return
    yield ""
    yield plain(f"Needs you: {attention.summary(items)}", "bold yellow")
    shown = items if verbose else items[:_MOST_ITEMS]
    for item in shown:
        yield Indented(plain(item.text))
    if len(shown) < len(items):
        yield Indented(plain(f"--verbose lists {len(items) - len(shown):,} more."))


def _findings(result: OnDemandResult, verbose: bool) -> Iterator[RenderableType]:
    group = ""
    for finding in result.findings:
        if finding.group != group:
            group = finding.group
            yield ""
            yield plain(group or "Other findings", "bold underline")
        yield ""
        yield finding_text.card(finding, result.lines(finding), whole=verbose)


def _last_line(result: OnDemandResult, verbose: bool) -> RenderableType:
    review = result.review
    text = line((result.headline, _headline_style(result)))
    # The test result is repeated, since the first line of a long report has scrolled away by now.
    if result.findings or result.needs_user or review.opinions or verbose:
        text = finding_text.result_line(result.verification) + ". " + text
    if review.usage.tokens:
        text += plain(f"  {review.usage}", "dim")
    return text


def _headline_style(result: OnDemandResult) -> str:
    if not result.subject.patches and not result.findings:
        return "bold"
    if result.review.verdict == "approve" and not result.is_all_clear:
        return "bold yellow"
    return debate_text.colour(result.review.verdict)


def votes(opinions: Sequence[Opinion]) -> RenderableType:
    """Show a table of votes. The round and the model are named only if there are several."""
    several_rounds = len({opinion.round for opinion in opinions}) > 1
    several_models = len({opinion.model for opinion in opinions}) > 1
    rows = []
    for opinion in opinions:
        details = ""
        if several_rounds:
            details += f" {opinion.round}"
        if several_models:
            details += f" {opinion.model}"
        seat = line((opinion.seat, "bold"), (details, "dim"))
        confidence = f" {opinion.confidence_text}".rstrip()
        vote = line((opinion.vote, debate_text.colour(opinion.vote)), (confidence, "dim"))
        rows.append((seat, vote, opinion.reason))
    return columns(*rows)


def _coverage(result: OnDemandResult, verbose: bool) -> Iterator[str]:
    """Yield the sentences that say what was read, run and withheld."""
    yield from result.coverage(10**6 if verbose else 5)
    yield from result.remarks("tests", "remarks")
    if verbose:
        yield from result.remarks("commands")
        for finding in result.withheld:
            place = finding_text.place(finding)
            reason = finding.withheld or "you dismissed it"
            yield f"Withheld [{finding.id}] {place}, as {reason}: {finding.issue}"
    elif result.withheld:
        yield f"Withheld {pluralise(len(result.withheld), 'finding')}: --verbose says why."
