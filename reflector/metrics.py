"""Computes the numbers that `codecouncil report` and the dashboard show."""

from collections import Counter
from copy import deepcopy
from statistics import median
from typing import get_args

from msgspec import Struct

from evals.scoring import Rate, rate
from reflector.history import UNRECORDED, History, Tally, Totals
from reflector.rules import rulebook
from reflector.rules.file_format import parse
from review.context import knowledge, review_rules
from shared.logs.records import Missed, Proposed
from shared.paths import Repo
from shared.results.review import Usage
from shared.verification import VerificationStatus


class MetricsRow(Struct, frozen=True):
    """The grades of one group of findings, such as those of one rule or one check."""

    name: str
    about: str
    acceptance: Rate
    rebutted: int
    ignored: int
    missed: int = 0


class Metrics(Struct, frozen=True, kw_only=True):
    turns: dict[str, int]
    """The number of turns that ended with each status."""
    withdrawn_claims: int
    """The number of false claims that the agent stopped making and that have not come true."""
    reviews: int
    overall: MetricsRow
    versions: list[MetricsRow]
    """A row per version of the rules. Like `rules`, it counts only the model's findings."""
    rules: list[MetricsRow]
    checks: list[MetricsRow]
    misses: list[Missed]
    proposals: list[Proposed]
    facts: int
    delivery_seconds: dict[str, float]
    """The time from an edit to the first delivery: the median, and the 90th percentile."""
    usage: Usage
    learning_usage: Usage


def totals(history: History) -> Totals:
    """Count the findings of the history, on top of those that have been pruned."""
    counts = deepcopy(history.pruned)
    for occurrence, grade in history.grades.items():
        tallies = [counts.overall]
        report = history.raised.get(occurrence)
        if report and report.finding.kind == "review":
            rules_digest = report.covered.rules if report.covered else ""
            version = _rules_version(history, rules_digest, report.at)
            tallies.append(counts.by_version.setdefault(version, {}))
            tallies.append(counts.by_rule.setdefault(report.finding.rule, {}))
        elif report:
            source = "the request" if report.finding.kind == "request" else report.finding.source
            tallies.append(counts.by_check.setdefault(source, {}))
        for tally in tallies:
            tally[grade] = tally.get(grade, 0) + 1
    withdrawn = [finding for finding in history.reported.values() if finding.withdrawn]
    counts.withdrawn_claims += len(withdrawn)
    counts.delays += [seconds for _, seconds in delays(history)]
    return counts


def measure(repo: Repo, history: History) -> Metrics:
    """Return all the numbers of the report."""
    counts = totals(history)
    misses = list(history.missed.values())
    statuses = (*get_args(VerificationStatus), UNRECORDED)
    return Metrics(
        turns={status: history.turns_by_status.get(status, 0) for status in statuses},
        withdrawn_claims=counts.withdrawn_claims,
        reviews=history.reviews,
        overall=_row("all", "", counts.overall, len({miss.review for miss in misses})),
        versions=_version_rows(history, counts),
        rules=_rule_rows(repo, counts),
        checks=[_row(source, "", tally) for source, tally in sorted(counts.by_check.items())],
        misses=misses,
        proposals=history.proposals,
        facts=len(knowledge.read(repo)),
        delivery_seconds=_typical_delays(sorted(counts.delays)),
        usage=sum(history.spent.values(), Usage()),
        learning_usage=sum(history.learning.values(), Usage()),
    )


def delays(history: History) -> list[tuple[float, float]]:
    """Return when each finding was first delivered, and how many seconds after its edit."""
    pairs = []
    for occurrence, report in history.raised.items():
        if deliveries := history.sent.get(occurrence):
            delivered_at = deliveries[0].at
            pairs.append((delivered_at, max(delivered_at - report.edited, 0.0)))
    return sorted(pairs)


def _version_rows(history: History, counts: Totals) -> list[MetricsRow]:
    one_miss_per_review = {miss.review: miss for miss in history.missed.values()}.values()
    missed = Counter(_rules_version(history, miss.rules, miss.at) for miss in one_miss_per_review)
    return [
        _row(
            str(change.version),
            rulebook.describe(change),
            counts.by_version.get(change.version, {}),
            missed[change.version],
        )
        for change in history.changes
    ]


def _rule_rows(repo: Repo, counts: Totals) -> list[MetricsRow]:
    """Return a row per rule with its latest wording. Findings without a rule come last."""
    wordings = {}
    for rules in review_rules.versions(repo).values():
        for number, wording in parse(rules).items():
            wordings[str(number)] = wording
    in_order = sorted(counts.by_rule, key=lambda rule: int(rule) if rule else 10**9)
    return [_row(rule or "none", wordings.get(rule, ""), counts.by_rule[rule]) for rule in in_order]


def _rules_version(history: History, rules_digest: str, at: float) -> int:
    """Return the version number of the rules that had this digest at this time.

    A rollback brings a text back under a new number, so the time decides between the two.
    """
    same_text = [change for change in history.changes if change.rules == rules_digest]
    same_text_by_then = [change for change in same_text if change.at <= at]
    if same_text_by_then:
        return same_text_by_then[-1].version
    if same_text:
        return same_text[0].version
    by_then = [change for change in history.changes if change.at <= at]
    return by_then[-1].version if by_then else 0


def _row(name: str, about: str, tally: Tally, missed: int = 0) -> MetricsRow:
    grades = Counter(tally)
    acceptance = rate(grade == "accepted" for grade in grades.elements())
    return MetricsRow(name, about, acceptance, grades["rebutted"], grades["ignored"], missed)


def _typical_delays(sorted_seconds: list[float]) -> dict[str, float]:
    if not sorted_seconds:
        return {}
    p90 = sorted_seconds[len(sorted_seconds) * 9 // 10]
    return {"median": round(median(sorted_seconds), 2), "p90": round(p90, 2)}
