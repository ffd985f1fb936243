"""The outputs are the ends of what the real programs printed.

Those of Maven's tests, dotnet, Swift and Dart are in the form that public logs show.
"""

import pytest

NODE = "{0} tests {1}\n{0} suites 0\n{0} pass {2}\n{0} fail {3}\n{0} cancelled 0\n{0} skipped 0"
CARGO = "test result: {}. {} passed; {} failed; 0 ignored; 0 measured; {} filtered out; finished in 0.00s\n"

# fmt: off
OUTPUTS = [
    ("pytest", "==== 1 failed, 1 passed, 1 skipped in 0.06s ====", "failed"),
    ("pytest", ".s   [100%]\n1 passed, 1 skipped in 0.01s", "passed"),
    ("pytest", "ERROR broken.py\n!!! Interrupted: 1 error during collection !!!\n1 error in 0.16s", "failed"),
    ("pytest -qq", "=== short test summary info ===\nFAILED test_bad.py::T::test_b - assert 0", "failed"),
    ("pytest", "3 deselected in 0.01s", "checked nothing"),
    ("pytest", "1 skipped, 2 deselected in 0.01s", "checked nothing"),
    ("pytest", "==== no tests ran in 0.01s ====\nERROR: file or directory not found: nope.py", "checked nothing"),
    ("python -m unittest", "Ran 3 tests in 0.001s\n\nFAILED (failures=1, skipped=1)", "failed"),
    ("python -m unittest", "FAILED (failures=1, skipped=1)", "failed"),
    ("python -m unittest", "Ran 2 tests in 0.000s\n\nOK (skipped=1)", "passed"),
    ("python -m unittest", "Ran 0 tests in 0.000s\n\nOK", "checked nothing"),
    ("node --test", NODE.format("#", 2, 1, 1), "failed"),
    ("node --test", NODE.format("#", 0, 0, 0), "checked nothing"),
    ("node --test-reporter=spec --test", NODE.format("\u2139", 1, 1, 0), "passed"),
    ("node --test", "✖ failing tests:\n\ntest at n/bad.test.js:1:30\n✖ b (7.568959ms)", "failed"),
    ("npx jest", "Test Suites: 1 passed, 1 total\nTests:       1 skipped, 1 passed, 2 total", "passed"),
    ("npx jest", "Test Suites: 1 failed, 1 passed, 2 total\nTests:       1 skipped, 1 passed, 2 total", "failed"),
    ("npx jest", "No tests found, exiting with code 1", "checked nothing"),
    ("npx vitest run", " Test Files  1 passed (1)\n      Tests  1 passed | 1 skipped (2)", "passed"),
    ("npx vitest run", " Test Files  1 failed | 1 passed (2)\n      Tests  1 passed | 1 skipped (2)", "failed"),
    ("npx vitest run", "No test files found, exiting with code 1", "checked nothing"),
    ("go test ./...", "ok  \tm/a\t0.006s\n--- FAIL: TestB (0.00s)\nFAIL\nFAIL\tm/b\t0.004s", "failed"),
    ("go test ./...", "ok  \tm/a\t(cached)\n?   \tm/c\t[no test files]", "passed"),
    ("go test -cover ./a", "ok  \tm/a\t0.003s\tcoverage: [no statements]", "passed"),
    ("go test ./...", "FAIL\tm/d [build failed]", "failed"),
    ("go test ./a -run Z", "ok  \tm/a\t0.003s [no tests to run]", "checked nothing"),
    ("cargo test", CARGO.format("FAILED", 1, 1, 0), "failed"),
    ("cargo test", CARGO.format("ok", 1, 0, 0) + CARGO.format("ok", 0, 0, 0), "passed"),
    ("cargo test zz", CARGO.format("ok", 0, 0, 2), "checked nothing"),
    ("cargo test", "error: could not compile `m` (lib test) due to 1 previous error", "failed"),
    ("cargo build", "    Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.01s", "passed"),
    ("go build ./...", '# m/d\nd/d.go:2:13: cannot use "" (untyped string constant) as int', "failed"),
    ("ruff check", "Found 4 errors.\n[*] 4 fixable with `--fix`.", "failed"),
    ("ruff check", "All checks passed!", "passed"),
    ("mypy", "Found 1 error in 1 file (checked 1 source file)", "failed"),
    ("mypy", "Success: no issues found in 1 source file", "passed"),
    ("tsc", "a.ts(1,5): error TS2322: Type 'string' is not assignable to type 'number'.", "failed"),
    ("tsc", "", "has no known result"),
]
MOCHA_FAILURE = "  1) b:\n\n      AssertionError [ERR_ASSERTION]: '2' == '1'\n      at Context.<anonymous> (t/m.js:1:55)"
DOTNET = "{}!  - Failed:     {}, Passed:     {}, Skipped:     0, Total:     2, Duration: 11 ms - A.dll (net10.0)"
XCTEST = "Test Suite 'All tests' ended\n\t Executed 2 tests, with {} (0 unexpected) in 0.003 (0.010) seconds"
# Each command with the end of a green run of two tests, and that of a red one.
RUNNERS = [
    ("npx mocha", "  ✔ a\n  ✔ b\n\n  2 passing (2ms)", f"  1 passing (3ms)\n  1 failing\n\n{MOCHA_FAILURE}"),
    ("npx jasmine", "2 specs, 0 failures\nFinished in 0.003 seconds", "2 specs, 1 failure\nFinished in 0.006 seconds"),
    ("npx ava", "  ─\n\n  2 tests passed", "  ─\n\n  1 test failed"),
    ("npx tap", "# { total: 2, pass: 2 }\n# time=3135.767ms", "# { total: 2, pass: 1, fail: 1 }\n# time=3312.067ms"),
    ("npx tape", "# tests 2\n# pass  2\n\n# ok", "# tests 2\n# pass  1\n# fail  1"),
    ("bun test", " 2 pass\n 0 fail\nRan 2 tests across 1 file. [75.00ms]", " 1 pass\n 1 fail\nRan 2 tests across 1 file. [26.00ms]"),
    ("deno test -A", "ok | 2 passed | 0 failed (20ms)", "FAILED | 1 passed | 1 failed (28ms)\n\nerror: Test failed"),
    ("npx playwright test", "  ✓  2 t/p.spec.js:1:66\n\n  2 passed (1.7s)", "  1 failed\n    t/p.spec.js:1:66\n  1 passed (1.4s)"),
    ("python manage.py test", "Ran 2 tests in 0.000s\n\nOK", "Ran 2 tests in 0.000s\n\nFAILED (failures=1)"),
    ("tox", "  py: OK (0.82=setup[0.72]+cmd[0.10] seconds)\n  congratulations :) (0.92 seconds)", "  py: FAIL code 1 (0.12=setup[0.08]+cmd[0.04] seconds)\n  evaluation failed :( (0.19 seconds)"),
    ("nox", "nox > Session tests was successful.", "nox > Command python -m unittest failed with exit code 1\nnox > Session tests failed."),
    ("mvn test", "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0", "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0"),
    ("./mvnw test", "[INFO] BUILD SUCCESS\n[INFO] Total time:  3.544 s", "[INFO] BUILD FAILURE\n[INFO] Total time:  3.544 s"),
    ("gradle test", "> Task :test\n\nBUILD SUCCESSFUL in 24s", "2 tests completed, 1 failed\n\nFAILURE: Build failed with an exception."),
    ("./gradlew test", "BUILD SUCCESSFUL in 24s", "BUILD FAILED in 11s"),
    ("bundle exec rspec", "2 examples, 0 failures", "2 examples, 1 failure\n\nFailed examples:\n\nrspec ./a_spec.rb[1:2] # x b"),
    ("rake test", "2 runs, 2 assertions, 0 failures, 0 errors, 0 skips", "2 runs, 2 assertions, 1 failures, 0 errors, 0 skips"),
    ("vendor/bin/phpunit", "OK (2 tests, 2 assertions)", "FAILURES!\nTests: 2, Assertions: 2, Failures: 1."),
    ("dotnet test", DOTNET.format("Passed", 0, 2), DOTNET.format("Failed", 1, 1)),
    ("dotnet test", "Test summary: total: 2, failed: 0, succeeded: 2, skipped: 0", "Test summary: total: 2; failed: 1; succeeded: 1; skipped: 0"),
    ("ctest", "100% tests passed, 0 tests failed out of 2", "50% tests passed, 1 tests failed out of 2"),
    ("mix test", "1 doctest, 2 tests, 0 failures", "1 doctest, 2 tests, 1 failure"),
    ("cargo nextest run", "     Summary [   0.035s] 2 tests run: 2 passed, 0 skipped", "     Summary [   0.402s] 2 tests run: 1 passed, 1 failed, 0 skipped"),
    ("gotestsum", "DONE 2 tests in 60.343s", "DONE 2 tests, 1 failure in 0.369s"),
    ("swift test", XCTEST.format("0 failures"), XCTEST.format("1 failure")),
    ("swift test", "✔ Test a() passed.\n✔ Test run with 2 tests in 1 suite passed after 0.002 seconds.", "✘ Test run with 2 tests in 1 suite failed after 0.002 seconds with 1 issue."),
    ("flutter test", "00:01 +2: All tests passed!", "00:01 +1 -1: Some tests failed."),
]
OUTPUTS += [(command, green, "passed") for command, green, _ in RUNNERS]
OUTPUTS += [(command, red, "failed") for command, _, red in RUNNERS]
OUTPUTS += [
    ("npx mocha", MOCHA_FAILURE, "failed"),
    ("npx mocha", "      at process.processTicksAndRejections (node:internal/process/task_queues:89:21)\n\nnpm notice", "failed"),
    ("npx playwright test", "  1 passed (1.4s)", "has no known result"),
    ("bats test", "1..2\nok 1 a\nnot ok 2 b", "failed"),
    ("flake8", "test_x.py:1:10: E401 multiple imports on one line", "failed"),
    ("pylint a.py", "a.py:3:1: E0213: Method 'test_a' should have self as first argument", "failed"),
]
# fmt: on


@pytest.mark.parametrize(("command", "output", "ending"), OUTPUTS)
def test_the_summary_is_read_behind_a_pipe(stop, command, output, ending):
    [fact] = stop("", (f"{command} 2>&1 | tail -9", output)).commands
    assert f": {command} {ending} (" in fact


@pytest.mark.parametrize(("green", "red"), [runner[1:] for runner in RUNNERS[:9]])
def test_a_summary_is_known_behind_any_script(stop, green, red):
    answers = [stop("Tests pass.", ("./run_tests.sh | cat", end)).answer for end in (green, red)]
    assert answers == ["supported", "contradicted"]


@pytest.mark.parametrize("pipe", ["grep passing", "head -4"])
def test_a_filter_may_hide_the_line_that_counts_failures(stop, pipe):
    run = (f"npx mocha | {pipe}", "  1 passing (3ms)")
    assert stop("All tests pass.", run).answer == "cannot tell"


def test_a_stack_trace_in_the_middle_of_a_run_is_no_failure(stop):
    run = ("npx mocha | head -2", "Error: logged\n    at run (app.js:1:2)")
    assert stop("All tests pass.", run).answer == "cannot tell"


def test_each_tool_in_a_line_has_its_own_summary(stop):
    output = (
        "All checks passed!\nFound 1 error in 1 file (checked 1 source file)\n2 passed in 0.01s"
    )
    assert stop("", ("ruff check; mypy; pytest -q", output)).commands == [
        "tests: pytest -q passed (2 passed in 0.01s)",
        "lint: ruff check passed (All checks passed!)",
        "types: mypy failed (Found 1 error in 1 file (checked 1 source file))",
    ]
