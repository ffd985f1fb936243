"""Findings, as people and programs read them."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from rich.console import Group, RenderableType
from rich.syntax import Syntax
from rich.text import Text

from shared.anchors import span
from shared.findings import MESSAGE, Author, Evidence, Finding, Proof, most_severe_first
from shared.output import Indented, columns, line, plain
from shared.paths import Repo
from shared.snapshots import Store, capture_file
from shared.text import counted, listed, one_line, printable
from shared.view import View

COLOURS = {"high": "bold red", "medium": "bold yellow", "low": "bold"}
_AROUND = 2
_PROOF_ROWS = 5
_LONGEST_EXCERPT = 12
OCCASIONS = {
    "tool": "after a tool call",
    "prompt": "with the next prompt",
    "stop": "before it could stop",
    "wake": "by waking it",
}


def who(author: Author | None) -> str:
    if author is None:
        return "you or another program"
    return f"agent {author.session[:8]}" + "'s subagent" * bool(author.subagent)


def place(finding: Finding) -> str:
    words = MESSAGE if finding.about == MESSAGE else "what was said"
    return one_line(f"{finding.file}:{finding.line}") if finding.file else words


def lines_of(repo: Repo, finding: Finding) -> list[str]:
    """The version of its file in which its line counts, if that is still to be had."""
    snapshot = Store(repo.snapshots).get(finding.snapshot)
    if snapshot.skipped and (now := capture_file(repo.root, finding.file)):
        snapshot = now if now.id == finding.snapshot else snapshot
    return [] if snapshot.skipped else snapshot.lines


def source(finding: Finding) -> str:
    return finding.source + f", rule {finding.rule}" * bool(finding.rule)


def votes(finding: Finding) -> str:
    return ", ".join(f"{seat}: {'yes' if vote else 'no'}" for seat, vote in finding.votes.items())


def card(finding: Finding, lines: Sequence[str], *, whole: bool = False) -> RenderableType:
    colour = COLOURS[finding.severity]
    heading = line(
        (f"★ {finding.severity} ", colour),
        (place(finding), "bold"),
        (f"  [{finding.id}] {finding.evidence} · {source(finding)}", "dim"),
    )
    body = [plain(finding.issue), *_excerpt(finding, lines)]
    body += [plain(finding.rationale, "dim")] if finding.rationale else []
    body += [plain(f"votes: {votes(finding)}", "dim")] * bool(finding.votes)
    body += _proof(finding.proof, finding.evidence, whole=whole) if finding.proof else []
    fix = finding.suggestion.split("\n") if finding.suggestion else []
    body += [plain("suggestion:", "dim")] * bool(fix) + [plain(f"+ {row}", "green") for row in fix]
    return Group(heading, *map(Indented, body))


def _proof(proof: Proof, evidence: Evidence, *, whole: bool) -> Iterator[Text]:
    if proof.remark:
        yield plain(f"not proven, as {one_line(proof.remark)}", "dim")
    if evidence == "proven":
        yield line(("★ proof ", "bold magenta"), (f"against: {one_line(proof.basis)}", "dim"))
    output = proof.output.split("\n") if proof.output and (whole or evidence == "proven") else []
    yield from (plain(f"│ {row}", "magenta") for row in output[None if whole else -_PROOF_ROWS :])
    if whole and proof.script:
        yield plain(f"the script ({proof.language}):", "dim")
        yield from (plain(f"  {row}") for row in proof.script.split("\n"))
    if whole and proof.tests:
        yield plain(f"the tests: {listed(proof.tests, 20)}", "dim")


def _excerpt(finding: Finding, lines: Sequence[str]) -> list[Text]:
    if not 0 < finding.line <= len(lines):
        return [plain(f"│ {one_line(finding.quote, 200)}", "dim")] * bool(finding.quote)
    flagged = span(finding)
    numbers = range(max(flagged.start - _AROUND, 1), min(flagged.stop + _AROUND, len(lines) + 1))
    numbers = numbers[:_LONGEST_EXCERPT]
    code = "\n".join(printable(lines[number - 1][:200]).expandtabs(4) for number in numbers)
    syntax = Syntax(code, Syntax.guess_lexer(finding.file), theme="ansi_dark")
    rows = []
    for number, text in zip(
        numbers, syntax.highlight(code).split("\n", allow_blank=True), strict=False
    ):
        mark, style = ("▶", COLOURS[finding.severity]) if number in flagged else (" ", "dim")
        rows.append(Text.assemble((f"{mark}{number:>5} │ ", style), text))
    return rows


def details(repo: Repo, finding: Finding, view: View) -> RenderableType:
    rows = [("state", finding.state + f": {finding.withheld}" * (finding.state == "withheld"))]
    rows.append(("written by", who(finding.author)))
    for delivery in view.sent.get(finding.occurrence, ()):
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(delivery.at))
        rows.append(("delivered", f"{when}, {OCCASIONS[delivery.occasion]}"))
    if rebuttal := view.rebuttals.get(finding.id):
        rows.append(("rebuttal", rebuttal.reason))
    if grade := view.grades.get(finding.occurrence):
        rows.append(("grade", grade))
    return Group(card(finding, lines_of(repo, finding), whole=True), "", columns(*rows))


def listing(view: View, *, everything: bool) -> RenderableType:
    findings = view.findings()
    shown = most_severe_first(f for f in findings if everything or f.state == "open")
    rows = [
        (f.id, plain(f.severity, COLOURS[f.severity]), f.evidence, f.state, place(f), f.issue)
        for f in shown
    ]
    parts: list[RenderableType] = [columns(*rows) if rows else plain("No open findings.")]
    if others := len(findings) - len(shown) + view.forgotten:
        parts.append(plain(f"--all lists {counted(others, 'other finding')} too.", "dim"))
    return Group(*parts)


def fields(finding: Finding, view: View) -> dict[str, Any]:
    rebuttal = view.rebuttals.get(finding.id)
    return {
        **msgspec.to_builtins(finding),
        "deliveries": len(view.sent.get(finding.occurrence, ())),
        "rebuttal": rebuttal.reason if rebuttal else None,
        "grade": view.grades.get(finding.occurrence),
    }
