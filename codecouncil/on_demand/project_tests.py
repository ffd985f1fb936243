"""Decides whether a review on demand runs the tests, for how long, and what it says if not."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from codecouncil.on_demand.targets import Target
from review.subject import NOWHERE, Subject
from review.verification.project_tests import discovery
from review.verification.project_tests.affected import changed_lines
from shared.config.settings import Config
from shared.file_kinds import is_prose, is_source, is_test
from shared.results.suite_report import SuiteReport
from shared.text import join_names

_PROJECT_MARKERS = (
    ".git", "pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml",
    "build.gradle", "build.gradle.kts", "Gemfile", "composer.json",
)  # fmt: skip
_TEST_FOLDERS = ("tests", "test", "spec", "__tests__", "src/test")
_MOST_FOLDERS = 200


def time_limit(config: Config, *, hook: bool) -> tuple[str, float]:
    """Return the name and the value of the setting that limits the tests."""
    only_gate_is_set = "gate_seconds" in config.sources and "test_seconds" not in config.sources
    if hook or only_gate_is_set:
        return "gate_seconds", config.settings.gate_seconds
    return "test_seconds", config.settings.test_seconds


def report_if_not_run(subject: Subject, target: Target, cwd: Path, flag: str) -> SuiteReport | None:
    """Return the report that explains why no test runs, or None if the tests can run.

    `flag` is the option with which the user turned the tests off, if there is one.
    """
    if target.commit_msg is not None:
        return SuiteReport(skipped="only the commit message was reviewed")
    if not subject.patches:
        return SuiteReport(skipped="nothing changed")
    if flag:
        return SuiteReport(skipped=flag)
    if all(is_prose(patch.path) for patch in subject.patches):
        return None  # The verifier itself skips prose.
    if subject.root == NOWHERE:
        return _report_outside_repository(subject, target, cwd)
    if any(patch.partial for patch in subject.patches):
        return _report_for_partial_diff(subject)
    return None


def _report_for_partial_diff(subject: Subject) -> SuiteReport:
    suites = discovery.all_suites(subject)
    if not suites:
        return _report_without_tests(subject)
    names = join_names([patch.path for patch in subject.patches if patch.partial], 3)
    return SuiteReport(
        not_run=sum(len(suite.files) for suite in suites),
        reason=f"the diff does not fit {names} here",
        remedy="Check out the commit that the diff starts from, or pass --no-prove",
        changed_lines=changed_lines(subject),
    )


def _report_outside_repository(subject: Subject, target: Target, cwd: Path) -> SuiteReport:
    paths = [patch.path for patch in subject.patches]
    files = [cwd / target.file] if target.file else [cwd / path for path in paths]
    parents = dict.fromkeys(file.resolve().parent for file in files)
    folders = dict.fromkeys(
        folder for parent in parents for folder in _folders_to_search(parent, cwd)
    )
    nearby = (test for folder in folders for test in _tests_in(folder))
    example = next(chain(filter(is_test, paths), nearby), "")
    if not example:
        return _report_without_tests(subject)
    return SuiteReport(
        reason=f"tests such as {example} run only inside their git repository",
        remedy="Run the review there (`git init` makes one), or pass --no-prove",
        changed_lines=changed_lines(subject),
    )


def _report_without_tests(subject: Subject) -> SuiteReport:
    sources = (patch.path for patch in subject.patches if patch.after and is_source(patch.path))
    return SuiteReport(
        has_tests=False, unloaded=tuple(sources), changed_lines=changed_lines(subject)
    )


def _folders_to_search(folder: Path, cwd: Path) -> list[Path]:
    """Return a folder and those above it, up to the top of its project or else up to `cwd`."""
    folders = [folder, *folder.parents]
    for index, candidate in enumerate(folders):
        if any(os.path.exists(candidate / marker) for marker in _PROJECT_MARKERS):
            return folders[: index + 1]
    return [
        candidate for candidate in folders if candidate == folder or candidate.is_relative_to(cwd)
    ]


def _tests_in(folder: Path) -> Iterator[str]:
    """Yield the test files that are directly in a folder, or in one of its usual test folders."""
    walks = [islice(os.walk(folder), 1)]
    walks += [islice(os.walk(folder / name), _MOST_FOLDERS) for name in _TEST_FOLDERS]
    for walk in walks:
        for parent, _, names in walk:
            paths = (os.path.relpath(Path(parent, name), folder) for name in sorted(names))
            yield from (path for path in paths if path.isprintable() and is_test(path))
