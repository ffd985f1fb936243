"""Makes the result of a test command from its reports, its output and its exit status."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from review.languages import errors
from review.languages.command import declared, endings, report_files, steps
from review.languages.reports import plain_output
from review.languages.suite import CaseResult, CaseStatus, Suite, SuiteJob, SuiteResult
from review.project_copy.checkout import Checkout, CommandResult
from review.subject import Subject
from review.toolchains.toolchain import CannotRunError
from shared.file_kinds import is_test_or_example
from shared.shell.parser import ShellCommand
from shared.text import one_line, without_colours
from shared.verification import COMMAND

_NOT_FOUND = re.compile(r"(?m)^.*: (command )?not found$|^make.*: No such file or directory$")
_NOTHING_MADE = re.compile(r"(g?make.*(Nothing to be done for .*|is up to date\.)\s*)+")
_REPEAT = re.compile(r" #\d+$")
_KEPT_OUTPUT = 20_000
_UNFINISHED = "It ended with status 0, but "


def of_command(suite: Suite, status: CaseStatus, output: str = "") -> CaseResult:
    """Return a result for the command as a whole."""
    name = f"{COMMAND}[`{suite.entry.command}`{suite.in_folder}]"
    output = output[-_KEPT_OUTPUT:]
    missing = _NOT_FOUND.search(output)
    error = missing[0] if missing else ""
    return CaseResult(suite.manifest, name, status, output, error=error)


def is_not_found(case: CaseResult) -> bool:
    """Return whether a command failed because the shell could not find a program."""
    return case.is_command and bool(_NOT_FOUND.search(case.output))


def missing_program(case: CaseResult) -> str:
    """Name the program that the shell or make could not find."""
    parts = case.error.split(": ")
    return parts[-2] if is_not_found(case) and len(parts) > 1 else ""


def unfinished_reason(case: CaseResult) -> str:
    """Say how a command with status 0 failed to show that its tests ended, if it did."""
    is_unfinished = case.is_command and case.error.startswith(_UNFINISHED)
    return case.error.removeprefix("It ") if is_unfinished else ""


def no_tests_error(suite: Suite) -> CannotRunError:
    cause = f"`{suite.entry.command}`{suite.in_folder} ended with status 0, but ran no tests"
    return CannotRunError(cause, command_remedy(suite))


def command_remedy(suite: Suite) -> str:
    if suite.runner == declared.FROM_SETTINGS:
        return f"Correct `command` of [[tests]] in {declared.SETTINGS_FILE}"
    return declared.new_entry(suite.folder)


def read(
    checkout: Checkout,
    job: SuiteJob,
    run: CommandResult,
    commands: Sequence[ShellCommand],
    all_steps: Sequence[ShellCommand],
) -> SuiteResult:
    """Return what became of the tests, or raise CannotRunError if success shows nothing.

    `all_steps` are the `commands` with the steps of the scripts that they start.
    """
    suite = job.suite
    result = SuiteResult({}, run.stopped, run.timed_out, program=run.program)
    if run.stopped:
        result.problem = f"`{suite.entry.command}` did not finish: {run.stopped}"
        return result
    output = checkout.folders.relative(without_colours(run.report + run.output))
    printed = plain_output.read(output)
    cases = _reported_cases(checkout, job, run) if suite.entry.report else None
    if cases is None:
        result.add(_printed_cases(suite, printed))
        result.counted = printed.count or 0
        is_empty = printed.count == 0 or bool(_NOTHING_MADE.fullmatch(output))
        has_failed = printed.has_failed
        reached_end = printed.reached_end
    else:
        result.add(cases)
        is_empty = not result.having("passed")
        has_failed = bool(result.having("failed"))
        reached_end = True

    has_succeeded = not (run.exit_code or has_failed)
    early_end = endings.early_end(printed, all_steps) if cases is None and not is_empty else ""
    if has_succeeded and early_end:
        # As a failure, it is compared with the old code, which may get further.
        error = f"{_UNFINISHED}{early_end}"
        result.counted = 0
        result.add([replace(of_command(suite, "failed", f"{output}\n{error}"), error=error)])
        is_complete = False
    elif has_succeeded:
        is_counted = bool(result.counted or result.having("passed"))
        if is_empty or not (is_counted or steps.can_run_tests(commands)):
            if job.tests is None or not job.old:
                raise no_tests_error(suite)
            return result  # The change brings the first tests.
        if cases is None and job.tests is None:
            endings.require_status(checkout.subject, suite, printed, all_steps)
        result.add([of_command(suite, "loaded" if is_counted else "passed")])
        result.printed = "" if is_counted else output
        is_complete = True
    elif not (result.having("failed") and reached_end):
        text = output.strip() or f"It ended with status {run.exit_code}, and printed nothing."
        result.add([of_command(suite, "failed", text)])
        is_complete = False
    else:
        is_complete = not (run.exit_code and steps.may_stop_early(commands))
        if is_complete:
            result.add([of_command(suite, "loaded")])
        elif job.tests is None:
            result.problem = _why_incomplete(suite, commands)
    _settle_requested(checkout.subject, job, result, infers=is_complete and cases is None)
    return result


def _why_incomplete(suite: Suite, commands: Sequence[ShellCommand]) -> str:
    """Say which tests may not have run after one has failed."""
    command = f"`{suite.entry.command}`{suite.in_folder}"
    if later := steps.after_tests(commands):
        return f"a test fails, so {command} may not have reached `{one_line(later[-1].text, 60)}`"
    return f"{command} may stop at the first test that fails"


def _reported_cases(
    checkout: Checkout, job: SuiteJob, run: CommandResult
) -> list[CaseResult] | None:
    """Return the tests in the reports, or None if the exit status has to do without them."""
    try:
        return report_files.read(checkout, job.suite)
    except CannotRunError:
        if run.exit_code or job.tests is not None:
            return None
        raise


def _printed_cases(suite: Suite, printed: plain_output.PrintedResults) -> list[CaseResult]:
    """Return the tests that the output names. The second failure with one name ends in `#2`."""
    cases = [_case(suite, name, "skipped") for name in printed.skipped]
    cases += [_case(suite, name, "loaded") for name in printed.passing]
    seen: Counter[str] = Counter()
    for name, output in printed.failures:
        seen[name] += 1
        numbered = f"{name} #{seen[name]}" if seen[name] > 1 else name
        cases.append(_case(suite, numbered, "failed", output))
    return cases


def _case(suite: Suite, name: str, status: CaseStatus, output: str = "") -> CaseResult:
    # A rerun asks for a test without what is in square brackets, and these need their whole name.
    test = name.replace("[", "(").replace("]", ")")
    if suite.folder:
        test = f"{suite.folder}::{test}"
    return CaseResult(suite.manifest, test, status, output)


def _settle_requested(
    subject: Subject, job: SuiteJob, result: SuiteResult, *, infers: bool
) -> None:
    """Deal with the tests that a rerun asks about, and that its output does not name.

    With `infers`, every test ran and only failures are sure to be named, so these have passed.
    """
    named = {case.base_id for case in result.cases.values()}
    failed = result.having("failed")
    for test in job.tests or ():
        file, _, name = test.partition("::")
        if not name or test in named or (job.old and _is_added(subject, name)):
            continue
        if infers or result.status(_REPEAT.sub("", test)) == "loaded":
            result.add([CaseResult(file, name, "loaded")])
        elif failed:
            error = errors.error_line(failed[-1].output)
            result.problem = f"`{job.suite.entry.command}` failed before it got there ({error})"


def _is_added(subject: Subject, name: str) -> bool:
    """Return whether a part of a test's name is in the changed files only since the change."""
    parts = [part.strip() for part in re.split(r"::|#|: | \(", name) if len(part.strip()) > 3]
    for patch in subject.patches:
        old = "\n".join(patch.old)
        new = "\n".join(patch.new)
        if is_test_or_example(patch.path) and any(p in new and p not in old for p in parts):
            return True
    return False
