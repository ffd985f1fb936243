"""Runs tests with pytest if the project has it, else with unittest, and reports each as it ends.

It runs inside the sandbox, on the project's own Python (3.8 or later). A test, or a file that is
being loaded, is reported as `unfinished` when it starts. That stands if it hangs or takes the
process down.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
import traceback
import unittest
from typing import Any, Iterator  # noqa: UP035

ROOT = os.environ.pop("COUNCIL_ROOT")
# Opened now, as a test may replace `open` or the whole file system.
REPORT = os.open(os.environ.pop("COUNCIL_REPORT"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
write, dumps = os.write, json.JSONEncoder().encode
NEEDS_PYTEST = "ModuleNotFoundError: No module named 'pytest'"
USUAL_NAMES = ["test_*.py", "*_test.py"]


def tell(file: str, test: str, status: str, output: str = "", in_setup: bool = False) -> None:
    row: dict[str, object] = {"file": file, "test": test, "status": status}
    if output:
        row.update(output=output[-20_000:], in_setup=in_setup)
    write(REPORT, (dumps(row) + "\n").encode())


class Request:
    def __init__(self, tests: list[str], whole: bool, ignore: list[str]) -> None:
        """`tests` are files or `file::test` ids, the likeliest first."""
        self.whole = whole
        self.ignore = ignore
        self.wanted = set(tests)
        files = dict.fromkeys(test.partition("::")[0] for test in tests)
        self.files = [file for file in files if os.path.exists(os.path.join(ROOT, file))]

    def wants(self, file: str, test: str) -> bool:
        names = (file, f"{file}::{test}", f"{file}::{test.split('[')[0]}")
        return self.whole or not self.wanted.isdisjoint(names)


class Plugin:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.base = ""

    def pytest_configure(self, config: Any) -> None:
        self.base = os.path.relpath(str(config.rootdir), ROOT)
        names = config.getini("python_files")
        if names == USUAL_NAMES:  # unittest and Django also find files such as tests.py
            others = {os.path.basename(file) for file in self.request.files}
            names += [n for n in others if not (n.startswith("test_") or n.endswith("_test.py"))]

    def place(self, node: str) -> tuple[str, str]:
        file, _, test = node.partition("::")
        return os.path.normpath(os.path.join(self.base, file)), test

    def pytest_collectstart(self, collector: Any) -> None:
        if collector.nodeid.endswith(".py"):
            tell(*self.place(collector.nodeid), "unfinished")

    def pytest_collectreport(self, report: Any) -> None:
        path = self.place(report.nodeid)[0]
        if report.failed:
            inside = [f for f in self.request.files if path == "." or f.startswith(f"{path}/")]
            for file in inside or [path]:
                tell(file, "", "failed", report.longreprtext)
        elif report.nodeid.endswith(".py"):
            tell(path, "", "skipped" if report.skipped else "loaded")

    def pytest_deselected(self, items: list[Any]) -> None:
        for item in items:
            tell(*self.place(item.nodeid), "deselected")

    def pytest_collection_finish(self, session: Any) -> None:
        rank = {file: index for index, file in enumerate(self.request.files)}
        items = [item for item in session.items if self.request.wants(*self.place(item.nodeid))]
        # A project that orders its tests across files, with a plugin or a hook, keeps its order.
        files = [self.place(item.nodeid)[0] for item in items]
        if sum(a != b for a, b in zip(files, files[1:])) < len(set(files)):  # noqa: B905, RUF007
            items.sort(key=lambda item: rank.get(self.place(item.nodeid)[0], len(rank)))
        session.items[:] = items
        for item in items:
            tell(*self.place(item.nodeid), "collected")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        tell(*self.place(nodeid), "unfinished")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            output = report.longreprtext if report.failed else ""
            tell(*self.place(report.nodeid), report.outcome, output, report.when == "setup")


def with_pytest(request: Request) -> None:
    import pytest

    options = ["-q", "--tb=short", "--color=no", "--continue-on-collection-errors", "--maxfail=0"]
    if importlib.util.find_spec("xdist"):
        options.append("-n0")
    if importlib.util.find_spec("pytest_cov"):  # its report reads files that no test loads
        options.append("--no-cov")
    if request.whole:
        options += [f"--ignore={os.path.join(ROOT, folder)}" for folder in request.ignore]
    else:
        options += [os.path.join(ROOT, file) for file in request.files]
    status = pytest.main(options, [Plugin(request)])
    if status not in (0, 1, 5):  # all passed, some failed, none was found
        sys.stdout.flush()
        os._exit(int(status))


def _cases(suite: Any) -> Iterator[Any]:
    for member in suite:
        yield from _cases(member) if isinstance(member, unittest.TestSuite) else [member]


class Result(unittest.TestResult):
    def __init__(self, file: str) -> None:
        super().__init__()
        self.file, self.seen = file, (0, 0, 0)
        self.started: set[str] = set()

    def stopTest(self, test: Any) -> None:
        errors, failures, skipped = self.seen
        faults = [*self.errors[errors:], *self.failures[failures:]]
        status = "failed" if faults else "skipped" if self.skipped[skipped:] else "passed"
        tell(self.file, _name(test), status, "".join(text for _, text in faults))

    def startTest(self, test: Any) -> None:
        self.started.add(_name(test))
        tell(self.file, _name(test), "unfinished")
        self.seen = (len(self.errors), len(self.failures), len(self.skipped))


def _name(test: Any) -> str:
    return "::".join(test.id().split(".")[-2:])


def with_unittest(request: Request) -> None:
    for file in request.files:
        folder = os.path.dirname(os.path.join(ROOT, file))
        parts = [os.path.basename(file)[:-3]]
        while os.path.exists(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            parts.insert(0, package)
        sys.path.insert(0, folder)
        sys.modules.pop(".".join(parts), None)
        tell(file, "", "unfinished")
        try:
            module = importlib.import_module(".".join(parts))
        except unittest.SkipTest:
            tell(file, "", "skipped")
            continue
        except Exception:  # noqa: BLE001  (whatever it is, the file does not load)
            tell(file, "", "failed", traceback.format_exc(-3))
            continue
        cases = list(_cases(unittest.defaultTestLoader.loadTestsFromModule(module)))
        if not cases and _has_pytest_tests(module):
            tell(file, "", "failed", NEEDS_PYTEST)
        else:
            tell(file, "", "loaded")
        _run(file, [case for case in cases if request.wants(file, _name(case))])


def _has_pytest_tests(module: Any) -> bool:
    return any(
        name.startswith(("test", "Test")) and getattr(value, "__module__", "") == module.__name__
        for name, value in vars(module).items()
    )


def _run(file: str, cases: list[Any]) -> None:
    for case in cases:
        tell(file, _name(case), "collected")
    names = [_name(case) for case in cases]
    result = Result(file)
    unittest.TestSuite(cases).run(result)
    # A class or module that could not be set up starts none of its tests.
    faults = "".join(
        text for test, text in result.errors if not isinstance(test, unittest.TestCase)
    )
    for name in names:
        if name not in result.started:
            tell(file, name, "failed" if faults else "skipped", faults, in_setup=True)


def main(listing: str) -> None:
    """`listing` is a JSON file with the arguments of `Request`."""
    with open(listing, encoding="utf-8") as file:
        request = Request(**json.load(file))
    if request.files or request.whole:
        (with_pytest if importlib.util.find_spec("pytest") else with_unittest)(request)
