"""Holds the decision rules, which turn a review's findings and opinions into a verdict."""

from collections.abc import Callable, Sequence
from statistics import median_high

from review.panel.council_replies import DEBATE_VERDICTS, OPTIONS
from review.panel.replies import VERDICTS
from shared.findings import Finding
from shared.results.review import Opinion
from shared.text import slug

DecisionRule = Callable[[Sequence[Finding], Sequence[Opinion]], str]


def last_votes(opinions: Sequence[Opinion]) -> dict[str, Opinion]:
    """Return each seat's latest opinion that has a vote, by the seat's name."""
    return {opinion.seat: opinion for opinion in opinions if opinion.vote}


def by_findings(findings: Sequence[Finding], _: Sequence[Opinion]) -> str:
    """Decide by the open findings alone.

    Only a certain finding rejects, and a seat's objection counts only while a finding backs it.
    """
    objections = [
        finding for finding in findings if finding.state == "open" and finding.severity != "low"
    ]
    if any(finding.certain and finding.severity == "high" for finding in objections):
        return "reject"
    return "revise" if objections else "approve"


def by_count(findings: Sequence[Finding], opinions: Sequence[Opinion]) -> str:
    """Decide by the middle vote, which is the majority's if there is one.

    No vote outweighs a finding: the verdict is never milder than the findings' own.
    """
    ranks = [VERDICTS.index(opinion.vote) for opinion in last_votes(opinions).values()]
    middle_vote = VERDICTS[median_high(ranks)] if ranks else "approve"
    return max(middle_vote, by_findings(findings, ()), key=VERDICTS.index)


def by_most_severe(_: Sequence[Finding], opinions: Sequence[Opinion]) -> str:
    """Return the most severe of the members' last votes. It is a report, not a recommendation."""
    votes = [opinion.vote for opinion in last_votes(opinions).values()]
    return max(votes, key=DEBATE_VERDICTS.index, default="")


def by_findings_and_blocks(findings: Sequence[Finding], opinions: Sequence[Opinion]) -> str:
    """Decide by the findings, but do not approve if a member blocks or escalates."""
    verdict = by_findings(findings, ())
    is_blocked = by_most_severe((), opinions) in ("escalate", "block")
    return "revise" if is_blocked and verdict == "approve" else verdict


def tally(opinions: Sequence[Opinion]) -> dict[str, int]:
    """Count the votes for each option. A vote for no listed option is an abstention."""
    options = next((opinion.lists[OPTIONS] for opinion in opinions if OPTIONS in opinion.lists), ())
    votes = [slug(opinion.vote) for opinion in last_votes(opinions).values()]
    counts = {}
    for number, option in enumerate(options, 1):
        text = option.removeprefix(f"{number}. ")
        spellings = {str(number), f"option-{number}", slug(text), slug(option)}
        counts[option] = len([vote for vote in votes if vote in spellings])
    return counts


def abstentions(opinions: Sequence[Opinion]) -> int:
    """Count the members whose vote names no listed option."""
    counts = tally(opinions)
    if not counts:
        return 0
    return len(last_votes(opinions)) - sum(counts.values())


def by_ballot(_: Sequence[Finding], opinions: Sequence[Opinion]) -> str:
    """Return the option with the most votes, or "" for a tie or unless most members voted."""
    counts = tally(opinions)
    leaders = [option for option, votes in counts.items() if votes == max(counts.values())]
    most_voted = sum(counts.values()) > abstentions(opinions)
    return leaders[0] if len(leaders) == 1 and most_voted else ""
