"""The numbers of the report."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import get_args

from msgspec import Struct

from evals.scoring import Rate, rate
from reflector import rulebook
from reflector.history import UNRECORDED, History
from reflector.rules import parse
from review import heuristics, knowledge
from shared.findings import Usage
from shared.paths import Repo
from shared.records import Grade, Missed, Proposed
from shared.verification import Status


class Row(Struct, frozen=True):
    name: str
    about: str
    acceptance: Rate
    rebutted: int
    ignored: int
    missed: int = 0


class Figures(Struct, frozen=True, kw_only=True):
    turns: dict[str, int]
    """How many turns ended with each status."""
    withdrawn_claims: int
    """False claims that the agent stopped making, and that have not come true since."""
    reviews: int
    overall: Row
    versions: list[Row]
    """Of the rules, and so of the model's findings alone, as `rules` is."""
    rules: list[Row]
    checks: list[Row]
    misses: list[Missed]
    proposals: list[Proposed]
    facts: int
    delivery_seconds: dict[str, float]
    """From the edit to the first delivery: the median, and the 90th percentile."""
    usage: Usage
    learning_usage: Usage


def measure(repo: Repo, history: History) -> Figures:
    by_version: dict[int, list[Grade]] = {}
    by_rule: dict[str, list[Grade]] = {}
    by_check: dict[str, list[Grade]] = {}
    for occurrence, raised in history.raised.items():
        finding, grade = raised.finding, history.grades.get(occurrence)
        if grade and finding.by_model:
            version = _version(history, raised.covered.rules if raised.covered else "", raised.at)
            by_version.setdefault(version, []).append(grade)
            by_rule.setdefault(finding.rule, []).append(grade)
        elif grade:
            source = "the request" if finding.about == "request" else finding.source
            by_check.setdefault(source, []).append(grade)
    misses = list(history.missed.values())
    reviews = {miss.review: miss for miss in misses}.values()
    missed = Counter(_version(history, miss.rules, miss.at) for miss in reviews)
    texts = {
        str(number): text
        for version in heuristics.versions(repo).values()
        for number, text in parse(version).items()
    }
    statuses = (*get_args(Status), UNRECORDED)
    return Figures(
        turns={status: history.turns_by_status.get(status, 0) for status in statuses},
        withdrawn_claims=sum(finding.withdrawn for finding in history.reported.values()),
        reviews=history.reviews,
        overall=_row("all", "", list(history.grades.values()), len({m.review for m in misses})),
        versions=[
            _row(
                str(c.version),
                rulebook.describe(c),
                by_version.get(c.version, []),
                missed[c.version],
            )
            for c in history.changes
        ],
        rules=[
            _row(rule or "none", texts.get(rule, ""), by_rule[rule])
            for rule in sorted(by_rule, key=lambda rule: int(rule or 10**9))
        ],
        checks=[_row(source, "", grades) for source, grades in sorted(by_check.items())],
        misses=misses,
        proposals=history.proposals,
        facts=len(knowledge.read(repo)),
        delivery_seconds=_typical_delays(history),
        usage=sum(history.spent.values(), Usage()),
        learning_usage=sum(history.learning.values(), Usage()),
    )


def _version(history: History, rules: str, at: float) -> int:
    """A rollback brings a text back under a new number, so the time decides between them."""
    same = [change for change in history.changes if change.rules == rules]
    earlier = [change for change in history.changes if change.at <= at]
    chosen = [change for change in same if change in earlier][-1:] or same[:1] or earlier[-1:]
    return chosen[0].version if chosen else 0


def _row(name: str, about: str, grades: Sequence[Grade], missed: int = 0) -> Row:
    accepted = rate(grade == "accepted" for grade in grades)
    return Row(name, about, accepted, grades.count("rebutted"), grades.count("ignored"), missed)


def delays(history: History) -> list[tuple[float, float]]:
    """Of each finding, when it was first delivered, and how many seconds after its edit."""
    return sorted(
        (sent[0].at, max(sent[0].at - raised.edited, 0.0))
        for occurrence, raised in history.raised.items()
        if (sent := history.sent.get(occurrence))
    )


def _typical_delays(history: History) -> dict[str, float]:
    taken = sorted(seconds for _, seconds in delays(history))
    if not taken:
        return {}
    return {"median": round(median(taken), 2), "p90": round(taken[len(taken) * 9 // 10], 2)}
