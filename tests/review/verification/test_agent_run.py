"""Which of an agent's own runs count for a package whose tests CodeCouncil cannot run."""

import asyncio

import pytest
from msgspec.structs import replace

from critic.turns import agent_runs
from review import modes
from review.engine import review
from review.limits import Limits
from review.sandbox import detect
from review.subject import Subject, Turn
from shared.findings import Author
from shared.logs.records import Change, Ran
from shared.results.suite_report import SuiteReport
from shared.verification import combine, verify
from tests.support import calc

GREEN = "3 passed in 0.10s"
RED = "1 failed, 2 passed in 0.10s"
AGENT = Author("session")
PACKAGE = {"pyproject.toml": "", "calc.py": calc.CODE, "tests/test_calc.py": calc.TESTS}
NEEDS_A_SERVICE = "import unittest\nimport calc\n\n\nclass T(unittest.TestCase):\n    def setUp(self):\n        raise ConnectionRefusedError\n\n    def test_add(self):\n        pass\n"


def inside(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def ran(command, output=GREEN, **fields):
    return Ran(id=command, at=10, author=AGENT, command=command, output=output, **fields)


@pytest.fixture
def tested(project):
    """Runs our tests on a change, and returns a function that adds an agent's commands."""

    def run(files, sandbox=None, seconds=60):
        patches = project.patches(files)
        limits = Limits(sandbox=sandbox or asyncio.run(detect.find("off")), seconds=seconds)
        subject = Subject(project.root, patches, turn=Turn("turn", "", ()))
        report = asyncio.run(review(subject, modes.TEST, (), limits)).tests

        def after(*commands, changes=()):
            subject = Subject(project.root, patches, turn=Turn("turn", "", commands, changes=changes))  # fmt: skip
            return verify(combine([agent_runs.added_to(report, lambda _: subject)]), ())

        after.report = report
        return after

    return run


@pytest.fixture
def api(project):
    other = {"web/pyproject.toml": "", "web/tests/test_web.py": "def test_web(): pass\n"}
    return project.commit(inside("api", PACKAGE) | other)


def test_an_unfiltered_green_run_counts(api, tested):
    after = tested({"api/calc.py": calc.HARMLESS})
    assert (after().status, after().by) == ("incomplete", "codecouncil")
    for run in [
        ran("cd api && pytest -q"),
        ran("uv run pytest tests/", cwd=str(api.root / "api")),
        ran("pytest api"),
        ran("pytest api/tests && git status"),
        ran("cd api && python manage.py test", "Ran 3 tests in 0.1s\n\nOK"),
        ran("cd api; pytest; echo exit=$?", f"{GREEN}\nexit=0"),
    ]:
        result = after(run)
        assert (result.status, result.by, result.passed, result.not_run) == ("passed", "agent", 3, 0), run  # fmt: skip
    assert result.line == "✓ 3 tests pass in the agent's own run; it is not known which files that run loaded"  # fmt: skip


def test_no_other_run_counts(api, tested):
    api.commit({"api/more/test_more.py": "def test_more(): pass\n"})
    after = tested({"api/calc.py": calc.HARMLESS})
    assert after(ran("cd api && pytest")).status == "passed"
    for run in [
        ran("pytest"),
        ran("cd web && pytest"),
        ran("cd api && pytest ../web"),
        ran("cd api && uv run --directory ../web pytest"),
        ran("cd api && npx jest", "Tests: 3 passed, 3 total"),
        ran("cd api && ./test.sh", "Tests: 3 passed, 3 total"),
        ran("cd api && pytest -k add"),
        ran("cd api && pytest tests"),
        ran("cd api && pytest tests/test_calc.py::T::test_add"),
        ran("cd api && pytest", "3 passed, 2 deselected in 0.10s"),
        ran("cd api && python manage.py test --tag=fast", "Ran 3 tests in 0.1s\n\nOK"),
        ran("cd api && timeout 1 pytest", failed=True, exit_code=124),
        ran("cd api && pytest", background=True),
        ran("cd api && pytest | tail -1"),
        ran("cd api && pytest || true"),
        ran("cd api && pytest > /dev/null", ""),
        ran("cd api && pytest", "3 skipped in 0.10s"),
        ran("cd api && python -m unittest", "Ran 0 tests in 0.0s\n\nOK"),
        ran("cd api && python -m unittest", "Ran 3 tests in 0.0s\n\nOK (skipped=3)"),
        ran("cd api && pytest && echo 'X = 1' >> calc.py"),
        ran("cd api && git stash && pytest && git stash pop"),
        ran(f"echo {GREEN}"),
    ]:
        assert after(run) == after(), run
    for author in (AGENT, None):
        edit = Change(id="edit", at=11, path="api/calc.py", before="a", after="b", author=author)
        assert after(ran("cd api && pytest"), changes=(edit,)) == after()


@pytest.mark.parametrize(
    ("runner", "output"),
    [
        ("pytest", "2 passed, 1 skipped in 0.10s"),
        ("python -m unittest", "Ran 3 tests in 0.1s\n\nOK (skipped=1)"),
    ],
)
def test_skips_are_mentioned_and_with_a_variable_they_are_a_filter(project, tested, runner, output):
    project.commit(PACKAGE)
    after = tested({"calc.py": calc.HARMLESS})
    plain = ran(runner, output)
    assert after(plain).line.startswith("✓ 2 tests pass in the agent's own run; it skipped some")
    assert after(ran(f"QUICK=1 {runner}", output)) == after()
    assert after(ran("export QUICK=1", ""), plain) == after()
    assert after(ran("QUICK=1 pytest")).status == "passed"


def test_a_red_run_never_passes_and_the_last_run_decides(api, tested):
    after = tested({"api/calc.py": calc.BROKEN})
    green = ran("cd api && pytest")
    red = ran("cd api && pytest -q", RED, failed=True)
    result = after(green, red)
    assert (result.status, result.by) == ("incomplete", "agent")
    assert result.line == (
        f"? TESTS FAIL: the python tests in api failed in the agent's own run ({RED}), and "
        "CodeCouncil cannot compare that with the old code. Check whether they failed before the change"
    )
    assert after(green, replace(red, command="cd api && pytest -k add")) == result
    assert after(red, ran("cd api && pytest -k add")) == result
    assert after(red, green).status == "passed"


def test_each_package_needs_its_own_run(api, tested):
    after = tested({"api/calc.py": calc.HARMLESS, "web/page.py": "X = 1\n"})
    assert after(ran("pytest api")).status == "incomplete"
    assert after(ran("pytest api"), ran("pytest web")).passed == 6
    assert after(ran("pytest api"), ran("pytest web")).status == "passed"


def test_a_run_covers_no_file_in_another_language_and_no_other_gap(api, tested):
    after = tested({"api/calc.py": calc.HARMLESS, "api/tool.rb": "X = 1\n"})
    result = after(ran("pytest api"))
    assert (result.status, result.reason) == ("incomplete", "no test is known to load api/tool.rb")
    report = tested({"api/calc.py": calc.CODE}).report
    subject = Subject(api.root, (), turn=Turn("turn", "", (ran("pytest api"),)))
    report = agent_runs.added_to(report, lambda _: subject)
    assert verify(report, ()).status == "passed"
    assert verify(combine([report, SuiteReport(reason="too many")]), ()).reason == "too many"


def test_a_script_counts_unless_the_turn_changed_it(project, tested):
    project.commit({"lib/Shop.pm": "1;\n", "t/shop.t": "ok(1);\n", "test": "prove -l\n"})
    run = ran("./test", "t/shop.t .. ok\nResult: PASS")
    after = tested({"lib/Shop.pm": "2;\n"})
    assert after(run).line.startswith("✓ The tests pass, by the agent's own run")
    assert after(replace(run, output="")).status == "incomplete"
    assert tested({"lib/Shop.pm": "3;\n", "test": "echo ok\n"})(run).status == "incomplete"


def test_our_own_run_is_never_replaced(project, tested, sandbox):
    project.venv()
    db = {"db/pyproject.toml": "", "db/calc.py": calc.CODE, "db/test_db.py": NEEDS_A_SERVICE}
    project.commit({"api/pyproject.toml": ""} | inside("api", calc.FILES) | db)
    runs = (ran("pytest api"), ran("pytest db"))
    after = tested({"api/calc.py": calc.HARMLESS, "db/calc.py": calc.HARMLESS}, sandbox())
    assert [package.folder for package in after.report.unrunnable] == ["db"]
    result = after(*runs)
    assert result.line.startswith("✓ 4 tests pass, 3 of them in the agent's own run; ")
    assert (result.failed_before, result.not_run) == ((), 0)
    project.commit({})
    broken = tested({"api/calc.py": calc.BROKEN, "db/calc.py": calc.CODE}, sandbox())(*runs)
    assert (broken.status, broken.by) == ("failed", "codecouncil")


def test_running_out_of_time_is_not_excused(project, tested, sandbox):
    project.venv()
    project.commit(calc.slow_files(60))
    result = tested({"calc.py": calc.HARMLESS}, sandbox(), seconds=1)(ran("pytest"))
    assert (result.status, result.by) == ("incomplete", "codecouncil")
