import json

import pytest

SCRIPTS = {
    "test": "jest src",
    "unit": "jest src/unit",
    "all": "npm run style && npm test",
    "style": "eslint .",
    "build": "tsc && vite build",
    "test:quiet": "jest || true",
    "test:none": "echo jest",
    "test:loop": "npm run test:loop",
    "test:other": "mocha",
}
MAKEFILE = """\
RUN := uv run
PYTEST = $(RUN) pytest
.PHONY: check
check: style test  # everything
style: ; $(RUN) ruff check
test:
\t@$(PYTEST) \\
\t  -q $(ARGS)
lenient:
\t-pytest
"""


@pytest.fixture
def root(project):
    files = {"package.json": json.dumps({"scripts": SCRIPTS}), "Makefile": MAKEFILE}
    return project.commit({**files, "web/package.json": "[not json"}).root


@pytest.mark.parametrize(
    ("command", "kinds", "supports"),
    [
        ("npm test", "tests", True),
        ("pnpm run test", "tests", True),
        ("yarn all", "tests lint", False),
        ("npm test -- -t name", "tests", False),
        ("npm run unit", "tests", False),
        ("npm test | tail", "tests", False),
        ("npm run test:quiet", "tests", False),
        ("npm run test:none", "", False),
        ("npm run test:other", "tests", True),
        ("npm run test:loop", "tests", False),
        ("cd web && npm test", "tests", False),
        ("make", "tests lint", True),
        ("make -j4 test", "tests", True),
        ("make test ARGS='-k one'", "tests", False),
        ("make style", "lint", False),
        ("make lenient", "tests", False),
        ("make -n test", "", False),
    ],
)
def test_a_task_is_what_it_runs(stop, root, command, kinds, supports):
    result = stop("All tests pass.", command, root=root)
    assert " ".join(fact.partition(":")[0] for fact in result.commands) == kinds
    assert (result.answer == "supported") == supports


@pytest.mark.parametrize("name", ["GNUmakefile", "makefile"])
def test_make_prefers_its_other_files(stop, root, name):
    (root / name).write_text("test:\n\tpytest -k one\n")
    [claim] = stop("All tests pass.", "make test", root=root).claims
    assert "only a subset ran" in claim


@pytest.mark.parametrize(
    ("task", "status", "answer"),
    [("test", 1, "contradicted"), ("test", 0, "supported"), ("run test:quiet", 0, "cannot tell")],
)
def test_a_printed_status_is_the_whole_tasks(stop, root, task, status, answer):
    run = (f"npm {task} > log; echo $?", str(status))
    assert stop("Tests pass.", run, root=root).answer == answer


def test_a_lint_failure_in_a_task_is_not_a_test_failure(stop, root):
    run = ("make check", "Exit code 2\nFound 1 error.\nmake: *** [Makefile:5: style] Error 1")
    result = stop("Lint is clean. All tests pass.", run, root=root)
    assert [finding.about for finding in result.findings] == ["lint"]


def test_a_build_fails_with_its_type_check(stop, root):
    run = ("npm run build", "Exit code 2\na.ts(1,5): error TS2322: Type 'string'")
    assert stop("The build passes.", run, root=root).answer == "contradicted"


def test_a_task_may_be_that_of_the_folder_that_the_shell_was_left_in(stop, root):
    run = ("npm test | tail", " Test Files  1 failed (1)\n      Tests  1 failed (1)")
    assert stop("All tests pass.", run, root=root).answer == "contradicted"
