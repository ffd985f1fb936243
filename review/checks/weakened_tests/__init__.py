"""Finds existing tests that were switched off, hollowed out or deleted.

A test that only expects something else is no finding. It is listed in the receipt and shown to the
model.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from review.checks.make_finding import MOST_FINDINGS, finding_at, patch_for
from review.checks.weakened_tests import deleted
from review.checks.weakened_tests.assertions import Assertion
from review.checks.weakened_tests.cases import ParsedTest, Skip
from review.checks.weakened_tests.pairing import Pair, PairedTests
from review.parsing.nodes import MASK, field_text, start_row
from review.parsing.syntax import text, walk
from review.sources import PromptSection
from review.subject import Patch, Subject
from shared.code.anchors import normalise
from shared.findings import Finding
from shared.results.review import CHANGED_TEST, ReportLine
from shared.text import one_line, pluralise

SOURCE = "weakened-tests"

_REMEDY = "Restore the test and fix the code, or tell the user why the test no longer applies."
_ADVICE = "Report one only if it hides behaviour that the user did not ask to change."
_MAX_CHANGED_TESTS = 20
_ONLY_PRINTS = {
    "print", "println", "printf", "eprintln", "dbg", "console.log", "t.Log", "t.Logf",
    "fmt.Println", "fmt.Printf",
}  # fmt: skip


class _Weakening(NamedTuple):
    """One way in which a test was weakened, and the line to report it at."""

    test: ParsedTest
    """The test as it was before the change, or the new test if there was none."""
    patch: Patch
    line_index: int
    description: str
    """The words that complete the sentence "The test `name` …"."""


def check(subject: Subject) -> Iterator[Finding | PromptSection | ReportLine]:
    """Yield a finding for each weakened test, and list the tests that changed in other ways."""
    suite = PairedTests(subject)
    if not suite.patches:
        return
    weakenings: list[_Weakening] = []
    changed_tests: list[ReportLine] = []
    for pair in suite.pairs:
        weakening = _switched_off(suite, pair) or _loosened(suite, pair) or _dropped(suite, pair)
        if weakening:
            weakenings.append(weakening)
        else:
            changed_tests += changed_test_lines(suite, pair)
    all_weakenings = chain(weakenings, _focused(suite), _deleted(subject, suite))
    for weakening in islice(all_weakenings, MOST_FINDINGS):
        yield _finding(subject, weakening)
    if shown := changed_tests[:_MAX_CHANGED_TESTS]:
        yield from shown
        body = "\n".join([_ADVICE, *(line.text for line in shown)])
        yield PromptSection("Tests that now expect something else", body, 0.05)


def _finding(subject: Subject, weakening: _Weakening) -> Finding:
    return finding_at(
        subject,
        weakening.patch,
        weakening.line_index,
        source=SOURCE,
        about=weakening.test.name,
        severity="medium",
        issue=f"The test `{weakening.test.name}` {weakening.description}.",
        remedy=_REMEDY,
        cause=weakening.test.path,
    )


def changed_test_lines(suite: PairedTests, pair: Pair) -> Iterator[ReportLine]:
    test = pair.new
    for description in chain(_changed_expectations(pair), _lost_rows(suite, pair)):
        sentence = f"{test.path}: `{test.name}` {description}."
        yield ReportLine("remarks", sentence, CHANGED_TEST, file=test.path)


def _switched_off(suite: PairedTests, pair: Pair) -> _Weakening | None:
    """Find a new unconditional skip. One with a condition is usually about the platform."""
    if any(not skip.condition for skip in pair.old.skips):
        return None
    for skip in pair.new.skips:
        if not skip.condition:
            return _Weakening(
                pair.old, suite.patches[pair.new.path], start_row(skip.node), _effect(skip)
            )
    return None


def _focused(suite: PairedTests) -> Iterator[_Weakening]:
    """Find new tests marked `only`. A new test may be skipped, but may not stop the old ones."""
    running = {pair.new.path for pair in suite.pairs if not (pair.old.skips or pair.new.skips)}
    for new in suite.added:
        for skip in new.skips:
            if skip.label == "only" and new.path in running:
                yield _Weakening(new, suite.patches[new.path], start_row(skip.node), _effect(skip))


def _effect(skip: Skip) -> str:
    if skip.label == "only":
        return "is marked `only`, so the others in its file do not run"
    return f"is switched off by `{skip.label}`"


def _loosened(suite: PairedTests, pair: Pair) -> _Weakening | None:
    """Find an exact assertion that was replaced by one that accepts more values."""
    for old in pair.lost:
        for new in pair.gained:
            if new.is_looser_than(old) and not _is_checked_otherwise(suite, new):
                description = f"was loosened: {_quoted(old)} became {_quoted(new)}"
                return _Weakening(
                    pair.old, suite.patches[pair.new.path], start_row(new.node), description
                )
    return None


def _is_checked_otherwise(suite: PairedTests, loose: Assertion) -> bool:
    """Return whether a firm assertion covers the same value as a loose one.

    `assert user` is no loss when `assert user.name == "Ann"` comes with it.
    """
    firm = (other for other in suite.added_assertions if other.kind in ("equal", "other"))
    return any(loose.operands[0] in other.written for other in firm)


def _dropped(suite: PairedTests, pair: Pair) -> _Weakening | None:
    """Find an assertion that was removed, when none that can fail was added."""
    # What redaction hid cannot be compared.
    lost = [assertion for assertion in pair.lost if MASK not in assertion.written]
    if not lost or any(assertion.kind != "cannot fail" for assertion in pair.gained):
        return None
    patch = suite.patches[pair.new.path]
    if pair.gained:
        description = f"has an assertion that cannot fail in place of {_quoted(lost[0])}"
        return _Weakening(pair.old, patch, start_row(pair.gained[0].node), description)
    if _may_check_otherwise(pair):
        return None
    for old in lost:
        if not suite.is_taken_over(old) and not suite.went_with_feature(text(old.node)):
            return _Weakening(
                pair.old, patch, start_row(pair.new.node), f"no longer checks {_quoted(old)}"
            )
    return None


def _may_check_otherwise(pair: Pair) -> bool:
    """Return whether a new fixture, a newly called helper or a new `raise` may do the checking."""
    old = pair.old
    new = pair.new
    return (
        normalise(field_text(old.node, "parameters"))
        != normalise(field_text(new.node, "parameters"))
        or not new.calls <= old.calls | _ONLY_PRINTS
        or _count_raises(new) > _count_raises(old)
    )


def _count_raises(test: ParsedTest) -> int:
    return sum(node.type in ("raise_statement", "throw_statement") for node in walk(test.node))


def _deleted(subject: Subject, suite: PairedTests) -> Iterator[_Weakening]:
    for old, tested in deleted.unexplained(subject, suite):
        patch = suite.patches[old.path]
        description = f"was deleted from {old.path}, but `{tested.name}` is still there"
        if normalise("".join(patch.new)):
            hunk = min(patch.hunks, key=lambda hunk: abs(hunk.removed.start - start_row(old.node)))
            yield _Weakening(old, patch, hunk.added.start, description)
        else:
            # The file has no line left to point at.
            yield _Weakening(
                old, patch_for(subject, tested.path, patch), start_row(tested.node), description
            )


def _changed_expectations(pair: Pair) -> Iterator[str]:
    """Describe a test's new conditional skips, and the values that it now expects instead."""
    known = {normalise(skip.condition) for skip in pair.old.skips}
    for skip in pair.new.skips:
        if skip.condition and normalise(skip.condition) not in known:
            yield f"is now skipped depending on `{one_line(skip.condition, 120)}`"
    unmatched = list(pair.gained)
    for old in pair.lost:
        new = next((new for new in unmatched if new.operands[:1] == old.operands[:1]), None)
        if new:
            unmatched.remove(new)
            if (new.kind, new.operands) != (old.kind, old.operands):
                yield f"expected {_quoted(old)} and now expects {_quoted(new)}"


def _lost_rows(suite: PairedTests, pair: Pair) -> Iterator[str]:
    """Name the rows of a parametrised test that were removed or changed, and did not move."""
    old = pair.old.table
    new = pair.new.table
    if not old or new is None:
        return
    if not new:
        # The rows may now be in a loop, in a fixture or in a mark that several tests share.
        file = normalise("".join(suite.patches[pair.new.path].new))
        if any(normalise(written) not in file for written in old.values()):
            yield f"had {pluralise(len(old), 'row')} and now has none"
        return
    if normalise(_parameters(pair.old)) != normalise(_parameters(pair.new)):
        # With other columns every row differs, so only the number of rows can be compared.
        if len(new) < len(old):
            yield f"had {pluralise(len(old), 'row')} and now has {len(new)}"
        return
    lost = [old[key] for key in old if key not in new and key not in suite.arrived_rows]
    if lost:
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        yield f"no longer has the row `{one_line(lost[0], 120)}`{others}"


def _parameters(test: ParsedTest) -> str:
    return field_text(test.body.parent, "parameters") if test.body else ""


def _quoted(assertion: Assertion) -> str:
    return f"`{one_line(text(assertion.node), 120)}`"
