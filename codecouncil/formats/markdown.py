"""Formats a review on demand as Markdown that is safe to post."""

from collections.abc import Iterator

from codecouncil.formats import debate_text, finding_text
from codecouncil.on_demand.result import OnDemandResult
from shared.behaviour import HEADINGS
from shared.file_kinds import is_source
from shared.findings import Finding
from shared.logs import attention
from shared.output.markdown import escape_for_github, fenced, table
from shared.results.review import Opinion
from shared.text import pluralise

_MOST_ITEMS = 40


def report(result: OnDemandResult, *, verbose: bool = False) -> str:
    return "\n\n".join(
        [*opening(result), *finding_blocks(result.findings), *closing(result, verbose)]
    )


def opening(result: OnDemandResult) -> Iterator[str]:
    """Yield the blocks before the findings: the result, the verdict and what needs the user."""
    yield f"**{escape_for_github(result.verification.line)}**"
    yield f"## Review of {escape_for_github(result.title)}"
    headline = escape_for_github(result.headline)
    yield f"**{headline}** {escape_for_github(result.review.summary)}".rstrip()
    if result.review.trouble:
        yield f"> {escape_for_github(result.review.trouble.cause)}"
    for warning in result.warnings:
        yield f"> {escape_for_github(warning)}"
    if items := result.needs_user:
        rows = [f"- {escape_for_github(item.text)}" for item in items[:_MOST_ITEMS]]
        if len(rows) < len(items):
            rows.append(f"- And {len(items) - len(rows):,} more.")
        yield f"**Needs you: {attention.summary(items)}**\n\n" + "\n".join(rows)


def finding_blocks(findings: list[Finding]) -> Iterator[str]:
    """Yield a block for each finding, and a heading for each group."""
    group = ""
    for finding in findings:
        if finding.group != group:
            group = finding.group
            yield f"### {escape_for_github(group) or 'Other findings'}"
        place = escape_for_github(finding_text.place(finding))
        quote = fenced(finding.quote, _language(finding))
        yield f"#### {place}\n\n{quote}\n\n{finding_body(finding)}"


def finding_body(finding: Finding) -> str:
    """Format a finding without its place and its code, which a comment on a diff already shows."""
    parts = [
        f"**{finding.severity}, {finding.evidence}:** {escape_for_github(finding.issue)}",
        escape_for_github(finding.rationale),
    ]
    if finding.suggestion:
        parts += ["Suggestion:", fenced(finding.suggestion, _language(finding))]
    if finding.proof and finding.evidence == "proven":
        parts += [
            f"Proof, against: {escape_for_github(finding.proof.basis)}",
            fenced(finding.proof.output),
        ]
        if finding.proof.script:
            parts.append(fenced(finding.proof.script, finding.proof.language))
    details = (finding.id, finding_text.source(finding), finding_text.votes(finding))
    footer = "; ".join(filter(None, details))
    return "\n\n".join([*filter(None, parts), f"<sub>{escape_for_github(footer)}</sub>"])


def _vote(opinion: Opinion) -> str:
    vote = f"{opinion.vote} {opinion.confidence_text}".strip()
    return debate_text.vote_as_markdown(opinion, vote)


def closing(result: OnDemandResult, verbose: bool = False) -> Iterator[str]:
    """Yield the blocks after the findings: the debate or the votes, and then the coverage."""
    review = result.review
    if behaviour := review.behaviour:
        yield f"### Old against new code\n\n{escape_for_github(behaviour.line)}"
        if behaviour.changes:
            yield table(HEADINGS, [change.cells for change in behaviour.changes])
    if debate_text.is_debate(review.opinions):
        yield from debate_text.rounds_as_markdown(review.opinions)
    elif voters := [opinion for opinion in review.opinions if opinion.vote]:
        yield "### Votes\n\n" + "\n".join(f"- {_vote(opinion)}" for opinion in voters)
    coverage = [*result.coverage(20), *result.remarks("tests", "remarks", "commands")]
    if verbose:
        coverage += [f"Withheld, as {f.withheld or f.state}: {f.issue}" for f in result.withheld]
    elif result.withheld:
        coverage.append(f"Withheld {pluralise(len(result.withheld), 'finding')}.")
    coverage.append(
        f"{result.mode_label}; {review.model}; {review.usage}"
        if review.model
        else result.mode_label
    )
    rows = [f"- {escape_for_github(sentence)}" for sentence in dict.fromkeys(coverage)]
    yield "### Coverage\n\n" + "\n".join(rows)


def _language(finding: Finding) -> str:
    """Return the language for a finding's code block, if the file is source code.

    Any other suffix could select one of the kinds of block that GitHub renders specially.
    """
    return finding.file.rpartition(".")[2] if is_source(finding.file) else ""
