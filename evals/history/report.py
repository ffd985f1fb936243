"""Adds up the results of replayed commits, and words them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import get_args

from msgspec import Struct
from rich.console import RenderableType
from rich.text import Text

from evals.history.cases import CaseKind
from evals.history.replay import CommitResult
from evals.scoring import Rate, rate
from shared.output import printing
from shared.results.review import Usage
from shared.text import one_line

_MEASURES: dict[str, tuple[str, Callable[[CommitResult], object]]] = {
    "finding": ("with a finding", lambda result: result.delivered),
    "proven": (
        "with a proven finding",
        lambda result: any(finding.evidence == "proven" for finding in result.delivered),
    ),
    "behaviour_change": (
        "with a behaviour change",
        lambda result: result.behaviour and result.behaviour.changes,
    ),
}
_REGRESSION_SHOWN = "regression_shown"
_TITLES = {name: title for name, (title, _) in _MEASURES.items()} | {
    _REGRESSION_SHOWN: "with one that the later fix ends"
}


class Total(Struct, frozen=True, kw_only=True):
    """Holds the measures of one kind of case, for one model."""

    kind: CaseKind
    model: str
    cases: int
    not_reviewed: int
    """The number of cases that got no full review. They count in no rate."""
    statuses: dict[str, int]
    """The number of cases with each status of the tests."""
    rates: dict[str, Rate]
    usage: Usage
    seconds: float


def totals(results: Sequence[CommitResult]) -> Iterator[Total]:
    for model in sorted({result.model for result in results}):
        for kind in get_args(CaseKind):
            if group := [r for r in results if r.model == model and r.case.kind == kind]:
                yield _total(kind, model, group)


def _total(kind: CaseKind, model: str, results: Sequence[CommitResult]) -> Total:
    reviewed = [result for result in results if not result.trouble]
    rates = {name: rate(map(holds, reviewed)) for name, (_, holds) in _MEASURES.items()}
    if with_fix := [result for result in reviewed if result.case.fix]:
        rates[_REGRESSION_SHOWN] = rate(result.undone_by_fix for result in with_fix)
    return Total(
        kind=kind,
        model=model,
        cases=len(results),
        not_reviewed=len(results) - len(reviewed),
        statuses=dict(Counter(r.verification.status for r in reviewed if r.verification)),
        rates=rates,
        usage=sum((result.usage for result in results), Usage()),
        seconds=round(sum(result.seconds for result in results), 2),
    )


def describe_totals(results: Sequence[CommitResult]) -> Iterator[RenderableType]:
    for total in totals(results):
        yield printing.plain(f"{total.kind}, {total.model or 'no model'}", "bold")
        cases = str(total.cases)
        if total.not_reviewed:
            cases += f", {total.not_reviewed} not reviewed"
        statuses = ", ".join(f"{count} {name}" for name, count in sorted(total.statuses.items()))
        yield printing.columns(
            ("  cases", cases),
            ("  tests", statuses or "-"),
            *((f"  {_TITLES[name]}", str(share)) for name, share in total.rates.items()),
            ("  spent", f"{total.usage}, {total.seconds / total.cases:.1f} s per case"),
        )
    yield Text("Ranges are 95% intervals.", "dim")


def describe(result: CommitResult) -> Iterator[RenderableType]:
    """Yield a case's heading, and a line for each thing that its review found."""
    yield printing.line((result.case.name, "bold"), " ", one_line(result.request, 200))
    for line in _details(result):
        yield printing.Indented(printing.plain(one_line(line, 500)))


def _details(result: CommitResult) -> Iterator[str]:
    def mark(name: str) -> str:
        return " The later fix ends this." if name in result.undone_by_fix else ""

    if result.trouble:
        yield f"Not reviewed: {result.trouble}"
    if result.verification:
        yield f"{result.verification.status}: {result.verification.line}"
    for finding in result.delivered:
        place = f"{finding.file}:{finding.line}"
        issue = one_line(finding.issue, 300)
        yield f"{finding.evidence} ({finding.source}) {place}: {issue}{mark(finding.id)}"
    if result.behaviour:
        if result.behaviour.line:
            yield result.behaviour.line
        for change in result.behaviour.changes:
            call, before, after = (
                one_line(text, 140) for text in (change.call, change.before, change.after)
            )
            yield f"`{call}` Before: {before}. Now: {after}.{mark(change.call)}"
    yield from result.warnings
    yield f"{result.usage}, {result.seconds:.1f} s"
