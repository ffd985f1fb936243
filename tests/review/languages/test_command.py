"""Any test command runs in the sandbox: one from the settings, a declared one or the agent's."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

from critic import starting_settings
from review import modes
from review.engine import review
from review.limits import Limits
from review.subject import Subject, Turn
from review.verification import readiness
from shared.config import suite_entries
from shared.logs.records import Author, Ran
from shared.verification import verify

SHOP_C = "int total(int a, int b) {\n    return a + b;\n}\n"
TEST_C = "int total(int, int);\nint main(void) {\n    return total(2, 3) != 5;\n}\n"
MAKEFILE = (
    "test: check\n\t./check\ncheck: shop.c test_shop.c\n\t$(CC) -o check shop.c test_shop.c\n"
)
SHOP_SH = "total() { echo $(($1 + $2)); }\n"
CHECK_SH = '. ./shop.sh\n[ "$(total 2 3)" = 5 ]\n'
BATS = """setup() { . ./shop.sh; }
@test "adds" { [ "$(total 2 3)" = 5 ]; }
@test "adds nothing" { [ "$(total 2 0)" = 2 ]; }
@test "was broken" { false; }
"""


def broken(text):
    return text.replace("+", "-")


def entry(**keys):
    lines = [f"{name} = {value if name == 'env' else json.dumps(value)}" for name, value in keys.items()]  # fmt: skip
    return "\n".join(["[[tests]]", *lines, ""])


@pytest.fixture
def turn(project, sandbox):
    """Makes a change in a turn, returns its verification, and takes the change back."""

    def run(files, typed=(), kind="bubblewrap"):
        patches = project.patches(files)
        author = Author("session")
        runs = tuple(Ran(id="1", at=0, author=author, command=command) for command in typed)
        entries = starting_settings.suite_entries(project.repo, "", patches)
        subject = Subject(project.root, patches, turn=Turn("t", "", runs), suite_entries=entries)
        result = asyncio.run(review(subject, modes.TEST, (), Limits(sandbox=sandbox(kind), seconds=60)))  # fmt: skip
        project.git("reset", "--hard")
        project.git("clean", "-fd")
        return verify(result.tests, result.findings)

    return run


@pytest.fixture
def c_library(project, program):
    program("make", "install it with your package manager")
    program("cc", "install gcc with your package manager")
    return project.commit({"shop.c": SHOP_C, "test_shop.c": TEST_C, "Makefile": MAKEFILE})


def test_under_sandlock_a_script_runs_and_a_linked_program_says_why_not(c_library, turn):
    result = turn({"shop.c": broken(SHOP_C)}, kind="sandlock")
    assert (result.status, result.remedy.startswith("Install bubblewrap")) == ("incomplete", True)
    c_library.commit({"shop.sh": SHOP_SH, "check.sh": CHECK_SH, "Makefile": "test:\n\tsh check.sh\n"})  # fmt: skip
    assert turn({"shop.sh": broken(SHOP_SH)}, kind="sandlock").line == "✗ `make test` fails"


def test_make_test_runs_and_a_stale_program_is_built_again(c_library, turn):
    subprocess.run(["make", "check"], cwd=c_library.root, check=True, capture_output=True)
    c_library.commit()
    assert turn({"shop.c": broken(SHOP_C)}).line == "✗ `make test` fails"
    harmless = turn({"shop.c": SHOP_C.replace("a + b", "b + a")})
    assert (harmless.status, harmless.line) == ("passed", "✓ `make test` passes")


def test_a_file_that_is_only_compiled_does_not_pass(c_library, turn):
    c_library.commit({"Makefile": MAKEFILE.replace("shop.c test_shop.c", "*.c")})
    result = turn({"billing.c": "int rate(void) {\n    return 1;\n}\n"})
    assert result.status == "incomplete"
    assert "may only have compiled or linted billing.c" in result.reason
    assert turn({"extra/tax.c": "int tax;\n"}).untested_files == ("extra/tax.c",)


def test_a_turn_cannot_weaken_the_recipe_but_may_add_a_file_to_it(c_library, turn):
    weakened = {"shop.c": broken(SHOP_C), "Makefile": MAKEFILE.replace("\t./check", "\t-./check")}
    assert turn(weakened).status == "failed"
    split = {
        "shop.c": "int add(int, int);\n" + SHOP_C.replace("a + b", "add(a, b)"),
        "add.c": SHOP_C.replace("total", "add"),
        "Makefile": MAKEFILE.replace(" shop.c", " shop.c add.c"),
    }
    assert turn(split).status == "passed"
    both = {**split, "add.c": broken(split["add.c"])}
    both["Makefile"] = split["Makefile"].replace("\t./check", "\tls")
    assert "leaves out a step" in turn(both).reason


def test_a_turn_cannot_weaken_the_settings(project, turn):
    settings = entry(command="sh check.sh")
    project.commit({"shop.sh": SHOP_SH, "check.sh": CHECK_SH, ".codecouncil.toml": settings})
    for weakened in (entry(command="sh shop.sh"), None):
        result = turn({"shop.sh": broken(SHOP_SH), ".codecouncil.toml": weakened})
        assert result.line == "✗ `sh check.sh` fails"


def test_a_turn_cannot_weaken_the_test_script(project, turn, program):
    program("npm", "install Node.js")
    manifest = '{"scripts": {"test": "node test/shop.js"}}'
    shop = "module.exports = (a, b) => a + b\n"
    test = "process.exit(require('../shop')(2, 3) === 5 ? 0 : 1)\n"
    project.commit({"package.json": manifest, "shop.js": shop, "test/shop.js": test})
    weakened = manifest.replace("shop.js", "shop.js || true")
    assert turn({"shop.js": broken(shop), "package.json": weakened}).line == "✗ `npm test` fails"


def test_a_test_script_that_builds_first_is_run(project, turn, program):
    program("npm", "install Node.js")
    scripts = {"build": "cp -r src dist", "pretest": "npm run build", "test": "node --test"}
    shop = "module.exports = (a, b) => a + b\n"
    test = "require('node:test')('adds', () => require('assert').equal(require('../dist/shop')(2, 3), 5))\n"
    project.commit({"package.json": json.dumps({"scripts": scripts}), ".gitignore": "dist\n", "src/shop.js": shop, "test/a.test.js": test})  # fmt: skip
    assert turn({"src/shop.js": shop + "\n"}).line == "✓ 1 test passes"


def test_the_agents_command_runs_without_its_filters_and_an_old_failure_hides_nothing(
    project, turn, program
):
    program("bats", "install it with your package manager")
    project.commit({"shop.sh": SHOP_SH, "test/shop.bats": BATS})
    typed = ["bats -f nothing test/shop.bats | tail"]
    assert turn({"shop.sh": broken(SHOP_SH)}, typed).line == "✗ 1 test fails: adds"
    harmless = turn({"shop.sh": SHOP_SH + "# More.\n"}, typed)
    assert harmless.line == "✓ 2 tests pass; 1 failed before too: was broken"
    assert turn({"shop.sh": broken(SHOP_SH)}).line == (
        "? NOT TESTED: no command is known for the shell tests, such as test/shop.bats. "
        "Add a [[tests]] entry with the `command` that runs them to .codecouncil.toml"
    )


def test_failure_lines_are_compared_test_by_test(project, turn, program):
    program("prove", "install perl with your package manager")
    shop = "package Shop;\nsub total { $_[0] + $_[1] }\n1;\n"
    test = "use Test::More;\nuse Shop;\nis(Shop::total(2, 3), 5, 'adds');\nok(0, 'was broken');\ndone_testing;\n"
    project.commit({"lib/Shop.pm": shop, "t/shop.t": test, "Makefile": "test:\n\tprove -l\n"})
    assert turn({"lib/Shop.pm": broken(shop)}).line == "✗ 1 test fails: adds"
    assert turn({"lib/Shop.pm": shop + "\n"}).line == "✓ 1 test passes; 1 failed before too: was broken"  # fmt: skip


def test_an_old_failure_that_may_hide_others_is_no_pass(project, turn):
    first = ". ./shop.sh\nprintf '1..2\\nok 1 fine\\nnot ok 2 was broken\\n'\nexit 1\n"
    project.commit({"shop.sh": SHOP_SH, "first.sh": first, "check.sh": CHECK_SH})
    project.commit({".codecouncil.toml": entry(command="sh first.sh && sh check.sh")})
    assert "may stop at the first test that fails" in turn({"shop.sh": broken(SHOP_SH)}).reason
    project.commit({".codecouncil.toml": entry(command=". ./shop.sh; false")})
    result = turn({"shop.sh": broken(SHOP_SH)})
    assert (result.status, "fails before the change too" in result.reason) == ("incomplete", True)


def test_a_report_gives_the_tests_and_the_copy_is_imported(project, turn):
    site = project.venv(with_pytest=True)
    (site / "shop.pth").write_text(f"{project.root}/backend/src\n")
    shop = "def total(a, b):\n    return a + b\n"
    test = "import os, shop\ndef test_total():\n    assert shop.total(2, 3) == 5\ndef test_set_up():\n    assert open('made').read() == os.environ['REGION'] + '\\n'\ndef test_old():\n    assert False\n"
    settings = entry(
        path="backend",
        command="python -m pytest -q --junitxml out/all.xml >/dev/null",
        report="out/*.xml",
        setup="echo $REGION > made",
        env='{ REGION = "eu" }',
    )
    stale = '<testsuite><testcase name="stale"/></testsuite>'
    project.commit({"backend/src/shop.py": shop, "backend/tests/test_shop.py": test, "backend/out/old.xml": stale, ".codecouncil.toml": settings})  # fmt: skip
    result = turn({"backend/src/shop.py": broken(shop)})
    assert result.failing == ("backend/tests/test_shop.py::test_total",)
    assert (result.passed, result.failed_before) == (1, ("backend/tests/test_shop.py::test_old",))


@pytest.mark.parametrize(
    ("keys", "reason", "setting"),
    [
        ({"command": "echo fine"}, "ran no tests", "`command`"),
        ({"command": "sh -c 'sleep 0'"}, "ran no tests", "`command`"),
        ({"command": "sh test_shop.sh; printf 'Ran 0 tests in 0.0s\\n\\nOK\\n'"}, "ran no tests", "`command`"),
        ({"command": "no-such-runner"}, "no-such-runner: not found", "`command`"),
        ({"command": "sh test_shop.sh", "report": "*.xml"}, "wrote no report *.xml", "`report`"),
        ({"command": "echo '<a' > a.xml", "report": "*.xml"}, "a.xml is not a JUnit report", "`report`"),
        ({"command": "sh test_shop.sh", "setup": "exit 3"}, "setup command ended with status 3", "`setup`"),
        ({"command": "sh test_shop.sh", "path": "backnd"}, "backnd, and the project has no such folder", "`path`"),
    ],
)  # fmt: skip
def test_a_wrong_setting_is_named(project, turn, keys, reason, setting):
    project.commit({"shop.sh": SHOP_SH, "test_shop.sh": CHECK_SH, ".codecouncil.toml": entry(**keys)})  # fmt: skip
    result = turn({"shop.sh": SHOP_SH + "\n"})
    assert result.status == "incomplete"
    assert reason in result.reason
    assert setting in result.line


def test_entries_share_a_folder_and_a_named_program_is_mounted_alone(project, turn, monkeypatch):
    tools = project.root.parent / "tools"
    (tools / "bin").mkdir(parents=True)
    (tools / "credentials").write_text("made up")
    (tools / "bin/run-checks").write_text(f'#!/bin/sh\n! cat "{tools}/credentials" && sh "$1"\n')
    (tools / "bin/run-checks").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}/bin{os.pathsep}{os.environ['PATH']}")
    settings = entry(command="run-checks test_shop.sh") + entry(command="printf '1..1\\nok 1\\n'")
    project.commit({"shop.sh": SHOP_SH, "test_shop.sh": CHECK_SH, ".codecouncil.toml": settings})
    assert turn({"shop.sh": SHOP_SH + "\n"}).line == "✓ 1 test and `run-checks test_shop.sh` pass"


def test_an_entry_without_a_command_adds_to_the_package_around_it(project, turn):
    project.venv(with_pytest=True)
    test = "import os, shop\ndef test_it():\n    assert open('api/made').read() == os.environ['REGION']\n"
    settings = entry(path="api", setup="printf eu > made") + entry(env='{ REGION = "eu" }')
    project.commit({"shop.py": "", "api/notes.py": "", "test_it.py": test, ".codecouncil.toml": settings})  # fmt: skip
    assert turn({"shop.py": "X = 1\n"}).line == "✓ 1 test passes; 1 of 1 changed line ran"


def test_data_and_vendored_files_pass_only_if_they_are_read(project, turn):
    check = CHECK_SH + "read -r rate < rates.csv\n. vendor/used.sh\n"
    project.commit({"shop.sh": SHOP_SH, "test_shop.sh": check, "rates.csv": "1\n", "vendor/used.sh": ":\n", "Makefile": "test:\n\tsh test_shop.sh\n"})  # fmt: skip
    read = {"rates.csv": "2\n", "vendor/used.sh": "true\n"}
    assert turn({**read, ".github/ci.yml": "a: 1\n"}).status == "passed"
    unread = turn({**read, "prices.csv": "2\n", "vendor/unused.sh": "true\n"})
    assert (unread.status, unread.untested_files) == ("untested", ("prices.csv", "vendor/unused.sh"))  # fmt: skip
    assert turn({"logo.svg": "<svg/>\n"}).status == "untested"


CALC = "def add(a, b):\n    return a + b\n\ndef sub(a, b):\n    return a - b\n"
WRONG_SUB = {"calc.py": CALC.replace("a - b", "b - a")}
HARMLESS = {"calc.py": CALC.replace("a + b", "b + a")}
UNITTEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_{0}(self):\n        self.assertEqual(calc.{0}(3, 1), {1})\n"
EVERY_TEST = "python -m unittest"
ONE_TEST = "python -m unittest test_add"


@pytest.fixture
def calc(project):
    project.venv()
    tests = {"test_add.py": UNITTEST.format("add", 4), "test_sub.py": UNITTEST.format("sub", 2)}
    return project.commit({"calc.py": CALC, **tests})


def test_a_runner_that_does_not_reach_its_end_does_not_pass(calc, turn):
    exits = {"calc.py": CALC.replace("return a - b", "import os; os._exit(0)")}
    calc.commit({".codecouncil.toml": entry(command="sh ci.sh"), "ci.sh": f"{EVERY_TEST}\n"})
    assert turn(exits).line == "✗ `sh ci.sh` fails"
    calc.commit({".codecouncil.toml": entry(command=f"{EVERY_TEST} 2>/dev/null")})
    assert "printed no summary for `python -m unittest`" in turn(exits).reason


def test_tap_that_falls_short_of_its_plan_fails(project, turn):
    test = ". ./shop.sh\necho 1..2\necho ok 1\ntotal 2 3\necho ok 2\n"
    project.commit({"shop.sh": SHOP_SH, "test_shop.sh": test, "Makefile": "test:\n\tsh test_shop.sh | cat\n"})  # fmt: skip
    assert turn({"shop.sh": "total() { exit 0; }\n"}).line == "✗ `make test` fails"
    assert turn({"shop.sh": SHOP_SH + "\n"}).line == "✓ 2 tests pass"


def test_a_hidden_exit_status_is_no_pass(project, turn):
    project.commit({"shop.sh": SHOP_SH, "test_shop.sh": CHECK_SH, "Makefile": "test:\n\tsh test_shop.sh | tee log\n"})  # fmt: skip
    result = turn({"shop.sh": broken(SHOP_SH)})
    assert (result.status, result.reason) == ("incomplete", "`make test` hides the exit status of `sh test_shop.sh`")  # fmt: skip


def test_a_step_after_an_old_failure_is_named(project, turn):
    first = ". ./shop.sh\nprintf '1..2\\nok 1 fine\\nnot ok 2 was broken\\n'\nexit 1\n"
    settings = entry(command="sh test_first.sh && sh check.sh")
    project.commit({"shop.sh": SHOP_SH, "test_first.sh": first, "check.sh": CHECK_SH, ".codecouncil.toml": settings})  # fmt: skip
    assert turn({"shop.sh": SHOP_SH + "\n"}).reason == (
        "a test fails, so `sh test_first.sh && sh check.sh` may not have reached `sh check.sh`"
    )


def test_a_script_that_starts_the_tests_cannot_be_narrowed(calc, turn):
    calc.commit({".codecouncil.toml": entry(command="sh ci.sh"), "ci.sh": f"{EVERY_TEST}\n"})
    assert turn({**WRONG_SUB, "ci.sh": f"{EVERY_TEST} -k add\n"}).status == "failed"
    (calc.root / "ci.sh").write_text(f"{ONE_TEST}\n")  # This stands for an earlier turn.
    assert turn(WRONG_SUB).reason == "`sh ci.sh` does not run test_sub.py, which reaches the change"


def test_left_out_tests_are_named_and_only_committed_settings_may_leave_them_out(calc, turn):
    (calc.root / ".codecouncil.toml").write_text(entry(command=ONE_TEST))
    assert "does not run test_sub.py" in turn(WRONG_SUB).reason
    calc.commit({".codecouncil.toml": entry(command="sh ci.sh"), "ci.sh": f"{ONE_TEST}\n"})
    assert turn(HARMLESS).line == "✓ 1 test passes; did not run: test_sub.py"
    assert turn(WRONG_SUB).reason == "test_sub.py did not run, and it uses the changed sub"
    assert turn({**HARMLESS, "ci.sh": f"{ONE_TEST} -v\n"}).status == "passed"


def test_a_filter_inside_a_file_is_no_pass(project, turn):
    project.venv(with_pytest=True)
    tests = "import calc\ndef test_zero():\n    assert calc.sub(0, 0) == 0\ndef test_slow():\n    assert calc.sub(3, 1) == 2\n"
    project.commit({"calc.py": CALC, "test_calc.py": tests, "pytest.ini": "[pytest]\naddopts = -k zero\n"})  # fmt: skip
    reason = "test_slow in test_calc.py did not run, and it uses the changed sub"
    assert turn(WRONG_SUB).reason == reason
    project.commit({".codecouncil.toml": entry(command="python -m pytest")})
    assert turn(WRONG_SUB).reason == reason


def test_a_program_that_runs_nothing_or_ends_early_is_no_pass(project, turn):
    code = f"{SHOP_SH}tax() {{ echo 1; }}\nround() {{ :; }}\n"
    test = f"{CHECK_SH}round\n[ $(total 1 1) = 2 ]\n"
    project.commit({"shop.sh": code, "test_shop.sh": test, "Makefile": "test:\n\tsh test_shop.sh\n"})  # fmt: skip
    never_called = turn({"shop.sh": code.replace("echo 1", "echo 2")})
    assert never_called.status == "untested"
    assert "No test runs the changed lines of shop.sh" in never_called.line
    ends = turn({"shop.sh": code.replace(":;", "exit 0;")})
    assert ends.reason.endswith("test_shop.sh stops earlier than with the old code")


def test_a_failure_in_a_programs_own_words_is_no_pass(project, turn):
    code = "total() { sum=$(($1 + $2)); }\n"
    test = (
        'set -e\n. ./shop.sh\ntotal 2 3\n[ $sum = 5 ] || echo "sum is off"\necho $$ $(date +%N)\n'
    )
    project.commit({"shop.sh": code, "test_shop.sh": test, "Makefile": "test:\n\tsh test_shop.sh\n"})  # fmt: skip
    assert "prints `sum is off`, which it does not" in turn({"shop.sh": broken(code)}).reason
    assert turn({"shop.sh": code.replace("sum=", 'echo "adding up $1"; sum=')}).status == "passed"


def test_a_status_that_an_unread_task_hides_is_no_pass(project, turn):
    start = "for my $test (@ARGV) { $status = system 'sh', $test }\nexit($status ? 1 : 0);\n"
    settings = entry(command="perl tasks.pl test_a.sh test_b.sh")
    project.commit({"shop.sh": SHOP_SH, "tasks.pl": start, "test_a.sh": CHECK_SH, "test_b.sh": "true\n", ".codecouncil.toml": settings})  # fmt: skip
    wrong = {"shop.sh": broken(SHOP_SH)}
    assert turn(wrong).reason.endswith("passes even if the changed code in shop.sh is made to fail")
    project.commit({"test_b.sh": '. ./shop.sh\n[ "$(total 2 0)" = 2 ]\n'})
    assert turn(wrong).reason.endswith("passes even if test_a.sh is made to fail")


def test_a_review_sees_what_its_own_settings_leave_out(calc, sandbox):
    settings = entry(command=ONE_TEST)
    patches = calc.patches({**WRONG_SUB, ".codecouncil.toml": settings})
    subject = Subject(
        calc.root, patches, base="HEAD", suite_entries=suite_entries.in_text(settings)
    )
    result = asyncio.run(review(subject, modes.TEST, (), Limits(sandbox=sandbox("bubblewrap"), seconds=60)))  # fmt: skip
    assert "does not run test_sub.py" in verify(result.tests, result.findings).reason


def test_a_command_cannot_read_a_private_program_by_naming_it(project, turn, monkeypatch):
    tools = Path.home() / "tools"
    (tools / "bin").mkdir(parents=True)
    (tools / "bin/deploy").write_text("#!/bin/sh\n")
    (tools / "bin/deploy").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}/bin{os.pathsep}{os.environ['PATH']}")
    project.commit({"shop.sh": SHOP_SH, ".codecouncil.toml": entry(command=". ./shop.sh; deploy")})
    result = turn({"shop.sh": SHOP_SH + "\n"})
    assert "deploy: not found" in result.reason
    assert "only toolchains from your home folder" in result.remedy


def test_setup_finds_a_fresh_copy_for_each_step_of_a_script(project, turn, program):
    program("node", "install Node.js")
    test = (
        "require('node:test')('adds', () => require('assert').equal(require('./shop')(2, 3), 5))\n"
    )
    project.commit({
        "package.json": '{"scripts": {"test": "node --test a.test.js && node --test b.test.js"}}',
        "shop.js": "module.exports = (a, b) => a + b\n", "a.test.js": test, "b.test.js": test,
        ".codecouncil.toml": entry(setup="mkdir ~/data && mkdir made"),
    })  # fmt: skip
    assert turn({"shop.js": "module.exports = (a, b) => b + a\n"}).passed == 2


def test_doctor_names_the_environment_of_a_command(calc, sandbox):
    subject = Subject(calc.root, (), suite_entries=suite_entries.in_text(entry(command=EVERY_TEST)))
    found = sandbox("bubblewrap")

    async def try_all():
        suites = readiness.suites_with_tests(subject)
        return [each async for each in readiness.try_each(subject, found, suites)]

    [tried] = asyncio.run(try_all())
    assert (tried.program, tried.gap) == (".venv/bin/python", None)
