"""Tells the user of an edit to `[[tests]]`, which decides how later changes are tested."""

from collections.abc import Iterator

from review.subject import Subject
from shared import git
from shared.config import settings, suite_entries
from shared.config.suite_entries import SETTINGS_FILE, SuiteEntry
from shared.files import decode, read_inside
from shared.results.review import CHANGED_TEST, ReportLine
from shared.text import join_names, one_line


def check(subject: Subject) -> Iterator[ReportLine]:
    if text := _describe_edit(subject):
        yield ReportLine("remarks", f"{SETTINGS_FILE}: {text}.", CHANGED_TEST, file=SETTINGS_FILE)


def _describe_edit(subject: Subject) -> str:
    patch = next((patch for patch in subject.patches if patch.path == SETTINGS_FILE), None)
    if patch is None:
        return _describe_unused_edit(subject) if subject.turn else ""
    if patch.skipped:
        return "it has changed, and may now set other [[tests]]"
    old = suite_entries.in_text("\n".join(patch.old))
    new = suite_entries.in_text("\n".join(patch.new))
    if added := [entry for entry in new if entry not in old]:
        return f"[[tests]] now has {join_names(list(map(_describe, added)), 3)}"
    if removed := [entry for entry in old if entry not in new]:
        return f"[[tests]] no longer has {join_names(list(map(_describe, removed)), 3)}"
    return ""


def _describe_unused_edit(subject: Subject) -> str:
    """Describe an edit that has no patch, because git ignores the file. Nothing is quoted."""
    data = read_inside(subject.root, SETTINGS_FILE, settings.FILE_LIMIT)
    if data is None or suite_entries.in_text(decode(data)) == subject.suite_entries:
        return ""
    if not git.ignored(subject.root, [SETTINGS_FILE]):
        return ""
    return (
        "[[tests]] was edited during an agent's turn, and git ignores the file, so the edit is "
        "not used. To accept it, save the file again while no agent is working"
    )


def _describe(entry: SuiteEntry) -> str:
    parts = []
    if entry.command:
        parts.append(f"the command `{one_line(entry.command, 120)}`")
    if entry.setup:
        parts.append(f"the setup `{one_line(entry.setup, 120)}`")
    if entry.env:
        parts.append(f"values for {join_names(sorted(entry.env), 3)}")
    where = f" in {entry.path}" if entry.path else ""
    return f"an entry{where} with {join_names(parts) or 'no command'}"
