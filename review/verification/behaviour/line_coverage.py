"""Counts the changed lines that a search has run."""

from collections.abc import Collection, Sequence

from review import languages
from review.subject import Patch
from review.verification.behaviour.changed_spans import Arc
from shared.behaviour import BehaviourReport


def report(patches: Sequence[Patch], old: Collection[Arc], new: Collection[Arc]) -> BehaviourReport:
    """Count the added lines, and the removed lines that nothing has taken the place of."""
    changed = 0
    covered = 0
    for number, patch in enumerate(patches):
        removed = [index for hunk in patch.hunks if not hunk.added for index in hunk.removed]
        for lines, indexes, arcs in ((patch.old, removed, old), (patch.new, patch.added, new)):
            run = {line - 1 for file, _, line in arcs if file == number}
            changed += len(indexes)
            covered += _covered(patch.path, lines, indexes, run) if indexes else 0
    return BehaviourReport(changed_lines=changed, covered_lines=covered)


def _covered(path: str, lines: Sequence[str], indexes: Collection[int], run: set[int]) -> int:
    """Count a line as run if the statement that it belongs to has run."""
    ecosystem = languages.of_file(path)
    support = ecosystem.map_support if ecosystem else None
    source = "\n".join(lines).encode(errors="replace")
    keys = (support.line_keys(path, source) if support else None) or list(
        map(str, range(len(lines)))
    )
    ran = {keys[index] for index in run if 0 <= index < len(keys)}
    return sum(1 for index in indexes if keys[min(index, len(keys) - 1)] in ran)
