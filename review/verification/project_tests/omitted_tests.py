"""Finds the tests that may reach a change and have not run, and decides which of them matter."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from review.languages.command.declared import SETTINGS_FILE
from review.languages.marks import cases
from review.languages.python import hints
from review.languages.suite import CaseResult, Gap, Suite
from review.project_copy.project_copy import ProjectCopy
from review.subject import Subject
from review.verification.project_tests import changed_code
from review.verification.project_tests.suite_run import SuiteRun
from shared.shell import tasks
from shared.text import join_names

MOST_FILES = 60
_ASSIGNED = re.compile(r"\b([A-Z][A-Z0-9_]+) *[:?]?=")
_JAVA_TEST = re.compile(r"(?m)^\s*@[\w.]*Test\b(?:[^;{]|\{[^;{}]*\}\s*[,)])*?\bvoid\s+(\w+)")
_DROP_SILENTLY = ("go", "java", "javascript")
"""The ecosystems in which a runner may report nothing of a test that a filter leaves out."""


@dataclass(frozen=True)
class OmittedTest:
    file: str
    name: str
    """It is empty for a whole file."""
    uses: frozenset[str]
    """The changed functions that it names."""
    is_filtered: bool
    """Whether the command or the settings leave it out, and not a condition of its own."""

    @property
    def id(self) -> str:
        return f"{self.name} in {self.file}" if self.name else self.file


def may_exist(run: SuiteRun) -> bool:
    """Return false if a detected runner's results show that every test has run."""
    if run.suite.entry.command or run.suite.language in _DROP_SILENTLY:
        return True
    return bool(run.result.having("skipped", "deselected"))


def of_runner(
    copy: ProjectCopy,
    run: SuiteRun,
    reaching: Sequence[str],
    names: Collection[str],
    *,
    misses_lines: bool,
) -> Iterator[OmittedTest]:
    """Yield the tests that a detected runner has skipped, deselected or passed over in a file."""
    language = run.suite.language
    by_file: dict[str, list[CaseResult]] = {}
    for case in run.result.cases.values():
        by_file.setdefault(case.file, []).append(case)
    files = {case.file for case in run.result.having("skipped", "deselected")}
    if language in _DROP_SILENTLY and misses_lines:
        files.update(reaching)
    elif language in _DROP_SILENTLY and names:
        files.update(copy.subject.project.files_containing(*names))
    variables = variables_of(copy.subject, run.suite)
    for file in [file for file in reaching if file in files and file in by_file][:MOST_FILES]:
        parsed = changed_code.read(copy, file)
        if parsed is None or run.result.status(file) == "failed":
            continue
        is_switched = names_one(parsed.data, variables)
        # The test map keeps the number of a file's passes, and not their names.
        is_kept = any(case.id in run.jobs.kept for case in by_file[file])
        for test in cases.find(parsed, names):
            statuses = {case.status for case in by_file[file] if _is_of(case, test.name)}
            if not test.name or not statuses <= {"skipped", "deselected"}:
                continue
            if is_kept and not statuses:
                continue
            if language == "javascript":
                # Its runners report a filter's tests as skipped, and may rewrite a title.
                if not statuses and re.search(r"[\\$%]|\s\s", test.name):
                    continue
                is_filtered = not test.may_skip
            elif language == "go":
                is_filtered = not statuses and test.name in _go_tests(parsed.data)
            elif language == "java":
                is_filtered = not statuses and test.name in _java_tests(parsed.data, by_file[file])
            else:
                is_filtered = "deselected" in statuses
            if is_filtered and not statuses and run.mapped:
                run.mapped.forget(by_file[file])  # Only a new run shows this test to be missing.
            if statuses or is_filtered:
                yield OmittedTest(file, test.name, test.names, is_filtered or is_switched)


def variables_of(subject: Subject, suite: Suite) -> set[str]:
    """Return the variables that a suite's settings, command or tasks set."""
    names = {*suite.entry.env, *_ASSIGNED.findall(suite.entry.command)}
    if suite.entry.command:
        folder = f"{suite.folder}/".lstrip("/")
        files = (suite.manifest, *(folder + name for name in (*tasks.MAKEFILES, "tox.ini")))
        names.update(_ASSIGNED.findall("\n".join(subject.project.read(f) or "" for f in files)))
    elif suite.language == "python":
        found = hints.find(subject, suite.folder)
        names.update(found.variables.keys() - set(found.agents_variables))
    return names - {"PATH", "HOME", "PYTHONPATH"}


def names_one(source: bytes, variables: Iterable[str]) -> bool:
    return any(re.search(rb"\b%s\b" % re.escape(name.encode()), source) for name in variables)


def gap(omitted: Sequence[OmittedTest], not_run: Collection[str]) -> Gap | None:
    """Say why the change is not tested, if a test that has not run is needed for that.

    `not_run` names the functions none of whose changed statements has run.
    """
    remedy = f"Run it yourself, or give [[tests]] in {SETTINGS_FILE} a `command` that runs it"
    for test in omitted:
        if used := sorted(test.uses if test.is_filtered else test.uses.intersection(not_run)):
            return Gap(f"{test.id} did not run, and it uses the changed {used[0]}", remedy)
    for test in omitted:
        if test.is_filtered and not_run:
            code = f"the change to {min(not_run)}" if min(not_run) else "some of the change"
            return Gap(f"no test ran {code}, and {test.id} is left out", remedy)
    return None


def remark(omitted: Sequence[OmittedTest]) -> str:
    """Name the tests that have not run, apart from those that skip themselves and use no change."""
    names = [test.name or test.file for test in omitted if test.is_filtered or test.uses]
    return f"did not run: {join_names(names, 3)}" if names else ""


def _go_tests(source: bytes) -> tuple[str, ...]:
    # This is imported on use, as an ecosystem is.
    from review.languages.go import sources

    return sources.test_names(source.decode(errors="replace"))


def _java_tests(source: bytes, reported: Sequence[CaseResult]) -> set[str]:
    """Return a file's test methods, unless the runner gives some of its tests other names."""
    text = source.decode(errors="replace")
    names = {case.base_name.rpartition("::")[2] for case in reported if case.test}
    if not all(re.search(rf"\s{re.escape(name)}\s*\(", text) for name in names):
        return set()
    return set(_JAVA_TEST.findall(text)) if "abstract class" not in text else set()


def _is_of(case: CaseResult, name: str) -> bool:
    """Return whether a case is of the test with a name or title, in any class or group."""
    pattern = rf"(^|::| ){re.escape(name.strip())}($|\[|/| )"
    return bool(re.search(pattern, case.test)) or (not case.test and case.status != "loaded")
