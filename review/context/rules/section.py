"""Provides the prompt section with the rules that cover a change, and reports which they are."""

from collections.abc import Iterator, Sequence
from functools import partial

from review.context import editable_file, knowledge
from review.context.rules import selection, starting_files
from review.context.rules.selection import RuleFile
from review.sources import PromptSection
from review.subject import Subject
from shared.results.review import RULES, ReportLine
from shared.text import join_names, one_line, quoted

MAX_CHARACTERS = 24_000
MAX_FILES = 30
_NAMES_IN_LABEL = 8
_CUT_MARK = "\n[…]"


def project_rules(subject: Subject) -> Iterator[PromptSection | ReportLine]:
    """Show the rules of the project and of the user that cover the changed files."""
    paths = [patch.path for patch in subject.patches if not patch.skipped]
    found = selection.select(subject, paths)
    rules = [rule for rule in found if not rule.unused]
    for rule in found:
        if rule.problem:
            yield ReportLine("warnings", one_line(rule.problem), source=RULES)
    if withheld := [rule.name for rule in found if rule.is_withheld]:
        yield ReportLine("warnings", editable_file.describe_withheld(withheld), source=RULES)
    if len(rules) > MAX_FILES:
        left_out = [rule.name for rule in rules[MAX_FILES:]]
        text = f"A review takes {MAX_FILES} rule files, so it left out {join_names(left_out)}."
        yield ReportLine("warnings", text, source=RULES)
        rules = rules[:MAX_FILES]
    if rules:
        yield from _section(rules)
    if edited := _edited_files(subject, found):
        text = f"What is new in {join_names(edited)} does not apply, as it is part of the work."
        yield ReportLine("remarks", text, source=RULES)


def _section(rules: Sequence[RuleFile]) -> Iterator[PromptSection | ReportLine]:
    lengths = _fair_lengths(rules, MAX_CHARACTERS)
    too_large = "The rules are too long for this model's context window, so some were cut out."
    yield PromptSection(
        "The project's own rules",
        _body(rules, MAX_CHARACTERS),
        share=0.2,
        cut_warning=too_large,
        shorten=partial(_body_within, rules),
    )
    applied = "; ".join(_label(rule, 3) for rule in rules)
    yield ReportLine("remarks", f"Rules applied: {applied}.", source=RULES)
    if cut := [rule.name for rule in rules if lengths[rule] < len(rule.text)]:
        text = (
            f"The rules are over {MAX_CHARACTERS:,} characters, so the model got only the start "
            f"of {join_names(cut)}: shorten them, or give them globs."
        )
        yield ReportLine("warnings", text, source=RULES)


def _body(rules: Sequence[RuleFile], rule_characters: int) -> str:
    lengths = _fair_lengths(rules, rule_characters)
    return "\n".join(_entry(rule, lengths[rule]) for rule in rules)


def _body_within(rules: Sequence[RuleFile], limit: int) -> str:
    """Shorten the rules until they fit with their labels, so that each stays under its own."""
    rule_characters = min(limit, MAX_CHARACTERS)
    while rule_characters and len(_body(rules, rule_characters)) > limit:
        rule_characters = rule_characters * 19 // 20
    return _body(rules, rule_characters)[:limit]


def _fair_lengths(rules: Sequence[RuleFile], limit: int) -> dict[RuleFile, int]:
    """Give each rule an equal share of the limit. Longer rules get what shorter ones leave."""
    lengths = {}
    remaining = limit
    for rank, rule in enumerate(sorted(rules, key=lambda rule: len(rule.text))):
        lengths[rule] = min(len(rule.text), remaining // (len(rules) - rank))
        remaining -= lengths[rule]
    return lengths


def _label(rule: RuleFile, most_names: int) -> str:
    name = one_line(rule.name, 200)
    return f"{name} (for {join_names(rule.covers, most_names)})" if rule.scope else name


def _entry(rule: RuleFile, length: int) -> str:
    text = rule.text[:length]
    if length < len(rule.text):
        text += _CUT_MARK
    if len(rule.covers) > _NAMES_IN_LABEL:
        text = f"For the files that match {join_names(rule.scope, _NAMES_IN_LABEL)}:\n{text}"
    return f"{_label(rule, _NAMES_IN_LABEL)}:\n{quoted(text)}"


def _edited_files(subject: Subject, found: Sequence[RuleFile]) -> list[str]:
    """Return the files of rules and of shared knowledge that the work has added or changed."""
    known = {knowledge.SHARED_FILE, *(rule.name for rule in found)}

    def holds_rules(path: str) -> bool:
        return path in known or selection.is_rule_file(path)

    edited = {patch.path for patch in subject.patches}
    if subject.turn_start:
        edited.update(subject.turn_start.snapshot_ids)
    elif subject.base and not subject.revision:  # The review may be narrowed to other paths.
        files = starting_files.of(subject)
        markdown = [path for path in subject.project.paths if path.endswith((".md", ".mdc"))]
        edited.update(path for path in markdown if holds_rules(path) and not files.has(path))
    return sorted(filter(holds_rules, edited))
