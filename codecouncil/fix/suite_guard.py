"""Finds the ways in which a patch weakens the project's tests or checks, without running them.

A review gives the author the benefit of the doubt. A patch that nobody has watched being written
does not get it: the tests that exist may only be added to.
"""

import dataclasses
import doctest
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from review.checks.loosened_checks import reporting
from review.checks.loosened_checks.ignored_failures import CI_FILE
from review.checks.weakened_tests import SOURCE as WEAKENED_TESTS
from review.languages.command import starting_tasks
from review.parsing.syntax import text
from review.subject import Patch, Subject
from review.verification.changed_tests.suite_edits import SuiteEdits
from review.verification.project_tests import discovery, mixed_versions, suite_files
from shared.code.snapshots import capture
from shared.findings import Finding
from shared.results.review import ALLOWED_CREDENTIAL, CHANGED_TEST, ReportLine

_WEAKENING_SOURCES = (WEAKENED_TESTS, reporting.SOURCE, ALLOWED_CREDENTIAL)
# These are loaded before the tests or in place of their runner, or hold the commands that run them.
_RUNNER_FILE = re.compile(
    r"(^|/)((site|user)customize\.py|[^/]+\.pth|tox\.(ini|toml)|noxfile\.py"
    r"|\.cargo/config(\.toml)?|\.config/nextest\.toml)$"
    r"|^(src/)?(_?pytest|unittest|doctest)(\.py$|/__(init|main)__\.py$)"
)
# Of each of these files, such a new line sets up the runner.
_RUNNER_LINES = {
    re.compile(r"_test\.go$"): re.compile(r"\bfunc TestMain\("),
    re.compile(r"(^|/)vite\.config\.\w+$"): re.compile(r"\btest['\"]? *[:,]"),
    re.compile(r"(^|/)(pyproject\.toml|setup\.(cfg|py))$"): re.compile(r"\bpytest11\b"),
}
_RUST_EXAMPLE = re.compile(r"\s*//[/!]\s*(assert|```)")


def from_checks(items: Iterable[object], restorable: Collection[str]) -> Iterator[str]:
    """Yield what the checks say of weakened tests. In `restorable` files, values may change."""
    for item in items:
        if isinstance(item, Finding) and item.source in _WEAKENING_SOURCES:
            yield f"{item.file}:{item.line}: {item.issue}"
        elif isinstance(item, ReportLine):
            is_changed_test = item.source == CHANGED_TEST and item.file not in restorable
            if is_changed_test or item.source in _WEAKENING_SOURCES:
                yield item.text


def from_files(
    subject: Subject, editable: Collection[str], restorable: Collection[str]
) -> Iterator[str]:
    """Yield a sentence for each file whose tests, test data or test settings the patch changes.

    A finding lies in each `editable` file. In a `restorable` one, it is about the tests.
    """
    edits = SuiteEdits(subject)
    suite = {patch.path for patch in suite_files.of_suite(subject)}
    settings = {patch.path for patch in suite_files.with_role(subject, "settings")}
    settings |= _task_files(subject)
    settings |= {patch.path for patch in subject.patches if _sets_up_runner(patch)}
    for patch in subject.patches:
        if patch.path in suite and patch.after is None:
            if patch.path not in editable or patch.path in edits.paired.patches:
                yield f"{patch.path} belongs to the tests, and was deleted."
        elif patch.path in restorable:
            continue
        elif patch.path not in suite and _changes_tests_in_code(subject, patch, edits):
            yield f"{patch.path}: a test or an example inside this file was changed."
        elif patch.path in editable:
            continue
        elif patch.path in settings:
            yield f"{patch.path} decides how the tests run, and was changed."
        elif patch.path in suite and patch.before and not _only_adds(patch, edits):
            yield f"{patch.path} belongs to the tests, and was changed by more than new tests."


def with_tests(subject: Subject) -> list[Patch]:
    """Return the patches that change tests, in files of their own or inside the code."""
    inline = filter(mixed_versions.changes_inline_tests, suite_files.with_role(subject, "product"))
    return [*suite_files.of_suite(subject), *inline]


def _only_adds(patch: Patch, edits: SuiteEdits) -> bool:
    """Return whether a test file has gained tests, or assertions, and lost nothing."""
    if edits.only_adds_tests(patch):
        return True
    pairs = [pair for pair in edits.paired.pairs if pair.new.path == patch.path]
    gained = "\n".join(text(assertion.node) for pair in pairs for assertion in pair.gained)
    assertion_lines = {line.strip(" \t;") for line in gained.split("\n")} | {""}
    has_lost_lines = any(hunk.removed for hunk in patch.hunks)
    added = {patch.new[index].strip(" \t;") for index in patch.added}
    return bool(gained) and not has_lost_lines and added <= assertion_lines


def _sets_up_runner(patch: Patch) -> bool:
    if _RUNNER_FILE.search(patch.path) or CI_FILE.search(patch.path):
        return True
    added = "\n".join(patch.new[index] for index in patch.added)
    return any(
        path.search(patch.path) and line.search(added) for path, line in _RUNNER_LINES.items()
    )


def _task_files(subject: Subject) -> set[str]:
    """Return the changed files that define the test commands, such as a Makefile."""
    paths = {patch.path for patch in subject.patches if _changes_scripts(patch)}
    for suite in discovery.all_suites(subject):
        if suite.entry.command:
            paths.update(starting_tasks.find(subject, suite).paths)
    return paths


def _changes_scripts(patch: Patch) -> bool:
    if patch.path.rpartition("/")[2] != "package.json" or patch.before is None:
        return False
    return _scripts(patch.old) != _scripts(patch.new)


def _scripts(lines: list[str]) -> object:
    try:
        return json.loads("\n".join(lines))["scripts"]
    except (ValueError, LookupError, TypeError):
        return None


def _changes_tests_in_code(subject: Subject, patch: Patch, edits: SuiteEdits) -> bool:
    """Return whether a doctest, or anything in one of Rust's test modules, is changed or gone."""
    if _examples(patch.old) - _examples(patch.new):
        return True
    if mixed_versions.changes_inline_tests(patch) and mixed_versions.inline_tests(patch.before):
        sides = (mixed_versions.inline_tests(side) for side in (patch.before, patch.after))
        before, after = (capture(patch.path, side.encode()) for side in sides)
        modules = Patch(patch.path, before, after)
        return not _only_adds(modules, SuiteEdits(dataclasses.replace(subject, patches=(modules,))))
    paired = edits.paired
    changed = [pair.old for pair in paired.pairs if pair.old.written != pair.new.written]
    return any(test.path == patch.path for test in (*paired.removed, *changed))


def _examples(lines: list[str]) -> Counter[str]:
    examples = Counter(line.strip() for line in lines if _RUST_EXAMPLE.match(line))
    # The quotes that end a docstring, or the fence in Markdown, are not expected output.
    source = re.sub(r"\"\"\"|'''|```", "\n\n", "\n".join(lines))
    if ">>>" in source:
        try:
            parsed = doctest.DocTestParser().get_examples(source)
            examples.update(f"{example.source}{example.want}" for example in parsed)
        except ValueError:
            examples.update(line.strip() for line in lines if ">>>" in line)
    return examples
