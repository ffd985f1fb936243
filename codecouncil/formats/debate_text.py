"""Formats a debate or a consultation for a terminal and as Markdown."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.text import Text

from codecouncil.council.result import CouncilResult
from review import council_modes
from review.panel.council_replies import EXAMPLE, NOTES, OPTIONS
from review.panel.verdicts import last_votes
from shared.output.markdown import escape_for_github, fenced
from shared.output.printing import Indented, line, plain
from shared.results.review import Opinion
from shared.text import one_line, pluralise

_COLOURS = {
    **dict.fromkeys(("approve", "pass"), "bold green"),
    **dict.fromkeys(("reject", "block"), "bold red"),
}
_TITLES = {
    council_modes.OPENING: "The members speak",
    council_modes.FINAL_WORD: "Final words",
    council_modes.MODERATION: "The moderator",
    council_modes.ANSWER: "First answers",
    council_modes.CRITIQUE: "Critiques",
    council_modes.SYNTHESIS: "Recommendation",
    council_modes.VOTE: "The vote",
}
_BY_THE_CHAIR = (council_modes.MODERATION, council_modes.SYNTHESIS, council_modes.TRIAGE)
_STANCES = {"agree": "agrees with", "disagree": "disagrees with", "adds": "adds to"}


def colour(verdict: str) -> str:
    return _COLOURS.get(verdict, "bold yellow")


def is_debate(opinions: Sequence[Opinion]) -> bool:
    return any(opinion.round == council_modes.OPENING for opinion in opinions)


def _vote_text(opinion: Opinion, opinions: Sequence[Opinion]) -> str:
    """Return a member's vote and confidence. A final word also says if the vote has changed."""
    text = f"option {opinion.vote}" if opinion.vote.isdecimal() else opinion.vote
    first_vote = next(earlier.vote for earlier in opinions if earlier.seat == opinion.seat)
    if opinion.round == council_modes.FINAL_WORD and first_vote != opinion.vote:
        text += f", was {first_vote}"
    return f"{text} {opinion.confidence_text}".strip()


def _member_points(opinion: Opinion) -> Iterator[tuple[str, str]]:
    """Yield each of a member's points and replies, as a prefix and its text."""
    for heading, points in opinion.lists.items():
        prefix = "" if heading == NOTES else f"{heading}: "
        for point in points:
            yield prefix, point
    for reply in opinion.replies:
        yield f"{_STANCES[reply.stance]} {reply.to}: ", reply.text


def _chair_lists(opinion: Opinion) -> dict[str, tuple[str, ...]]:
    """Return the chair's lists, except the options, which are shown with their votes."""
    return {heading: points for heading, points in opinion.lists.items() if heading != OPTIONS}


def _title(result: CouncilResult) -> str:
    return " · ".join(filter(None, (one_line(result.question, 300), result.target))) or "A debate"


def _closing_lines(result: CouncilResult) -> Iterator[str]:
    """Yield the lines that sum up the votes, the decision and the verdicts."""
    if result.recommendation:
        yield f"Who moved: {', '.join(result.moved) or 'nobody'}."
    for option, count in result.tally.items():
        yield f"{option}: {pluralise(count, 'vote')}"
    if result.abstentions:
        yield f"{pluralise(result.abstentions, 'member')} chose none of these"
    if result.tally and result.outcome == "answered":
        yield f"Decision: {_decision(result)}"
    for session in result.sessions:
        if is_debate(session.opinions):
            label = f"Verdicts of {session.name}" if len(result.sessions) > 1 else "Verdicts"
            votes = last_votes(session.opinions)
            verdicts = ", ".join(f"{seat}: {opinion.vote}" for seat, opinion in votes.items())
            yield f"{label} · {verdicts}"
    if result.outcome == "incomplete":
        yield "Incomplete: not every member answered."


def _decision(result: CouncilResult) -> str:
    if result.decision:
        return result.decision
    if sum(result.tally.values()) > result.abstentions:
        return "a tie, so it is yours"
    return "too few voted, so it is yours"


def in_terminal(result: CouncilResult) -> RenderableType:
    rows: list[RenderableType] = [plain(_title(result), "bold")]
    if result.verification:
        rows.append(plain(result.verification.line, "bold"))
    for session in result.sessions:
        if len(result.sessions) > 1:
            rows += ["", plain(f"━━ {session.name}", "bold magenta")]
        rows += rounds_in_terminal(session.opinions)
    rows.append("")
    rows += [plain(text, "bold") for text in _closing_lines(result)]
    rows += [line(("! ", "bold yellow"), warning) for warning in result.warnings]
    rows += [plain(disclaimer, "dim") for disclaimer in result.disclaimers]
    if result.usage.tokens:
        rows.append(plain(result.usage, "dim"))
    return Group(*rows)


def rounds_in_terminal(opinions: Sequence[Opinion]) -> Iterator[RenderableType]:
    for name, round_opinions in groupby(opinions, lambda opinion: opinion.round):
        if name in _TITLES:
            yield ""
            yield plain(_TITLES[name], "bold underline")
        for opinion in round_opinions:
            if name in _BY_THE_CHAIR:
                yield from _chair_in_terminal(opinion)
            else:
                yield from _member_in_terminal(opinion, _vote_text(opinion, opinions))


def _member_in_terminal(opinion: Opinion, vote: str) -> Iterator[RenderableType]:
    yield line((opinion.seat, "bold"), (f"  {vote}", colour(opinion.vote)))
    rows = [line("- ", (prefix, "cyan"), text) for prefix, text in _member_points(opinion)]
    yield _indented(plain(opinion.reason), *rows)


def _chair_in_terminal(opinion: Opinion) -> Iterator[RenderableType]:
    if opinion.reason:
        yield plain(opinion.reason)
    for heading, points in _chair_lists(opinion).items():
        yield plain(heading, "bold")
        if heading == EXAMPLE:
            yield _indented(*(plain(point, "green") for point in points))
        else:
            yield _indented(*(plain(f"- {point}") for point in points))


def _indented(*rows: Text) -> RenderableType:
    return Group(*map(Indented, rows))


def as_markdown(result: CouncilResult) -> str:
    parts = [f"# {escape_for_github(_title(result))}"]
    if result.verification:
        parts.append(f"**{escape_for_github(result.verification.line)}**")
    for session in result.sessions:
        if len(result.sessions) > 1:
            parts.append(f"## {escape_for_github(session.name)}")
        parts += rounds_as_markdown(session.opinions)
    parts += [f"**{escape_for_github(text)}**" for text in _closing_lines(result)]
    parts += [f"> {escape_for_github(text)}" for text in (*result.warnings, *result.disclaimers)]
    return "\n\n".join(parts)


def rounds_as_markdown(opinions: Sequence[Opinion]) -> Iterator[str]:
    for name, round_opinions in groupby(opinions, lambda opinion: opinion.round):
        if name in _TITLES:
            yield f"### {_TITLES[name]}"
        for opinion in round_opinions:
            if name in _BY_THE_CHAIR:
                yield from _chair_as_markdown(opinion)
            else:
                yield from _member_as_markdown(opinion, _vote_text(opinion, opinions))


def vote_as_markdown(opinion: Opinion, vote: str) -> str:
    """Return one line with the seat, its vote if it has one, and its reason."""
    speaker = f"**{escape_for_github(opinion.seat)}**"
    if vote:
        speaker += f" ({escape_for_github(vote)})"
    return f"{speaker}: {escape_for_github(opinion.reason)}"


def _member_as_markdown(opinion: Opinion, vote: str) -> Iterator[str]:
    yield vote_as_markdown(opinion, vote)
    rows = [f"- {escape_for_github(prefix + text)}" for prefix, text in _member_points(opinion)]
    if rows:
        yield "\n".join(rows)


def _chair_as_markdown(opinion: Opinion) -> Iterator[str]:
    if opinion.reason:
        yield escape_for_github(opinion.reason)
    for heading, points in _chair_lists(opinion).items():
        yield f"**{heading}**"
        if heading == EXAMPLE:
            yield "\n".join(fenced(point) for point in points)
        else:
            yield "\n".join(f"- {escape_for_github(point)}" for point in points)
