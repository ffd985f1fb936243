"""Finds the agent's own run of a package's tests, which counts where CodeCouncil cannot run them.

Judging a claim gives the agent the benefit of the doubt. Here a run counts only if nothing about it
is in doubt.
"""

import posixpath
import re
from collections.abc import Sequence

from msgspec.structs import replace

from review.claims.commands import runs
from review.claims.commands.runs import CheckRun
from review.claims.commands.steps import steps
from review.claims.versions import Versions
from review.project import Project
from review.subject import Subject
from shared.folders import is_within
from shared.logs.records import Ran
from shared.results.suite_report import AgentRun, UnrunnablePackage
from shared.shell import summaries
from shared.shell.effects import READ_ONLY
from shared.shell.known_commands import KNOWN_COMMANDS, KnownCommand

_TEST_RUNNERS = [tool for tool in KNOWN_COMMANDS if tool.kind == "tests"]
# The table of known commands has other names for these languages.
_RUNNER_LANGUAGES = {"javascript": "node", "jvm": "java", "c and c++": "c", "c#": "dotnet"}
# With one of these, a line may have run in another folder than the one that is recorded for it.
_ELSEWHERE = re.compile(
    r"""\b(cd|pushd) +["']?[$~`]"""
    r"|\s(-C|--(manifest-path|package-path|directory|project|package|prefix|cwd|root|rootDir))\b"
)
# Any other option of an unknown command may be a filter.
_HARMLESS_OPTION = re.compile(
    r"-(m|q|v+|B|j\d*)|--(quiet|verbose|batch-mode|offline|no-daemon|noinput|keepdb|parallel)"
)
_SIGN_OF_SUCCESS = re.compile(r"(?i)\b(pass(ed|ing)?|ok|successful)\b|✓")
_SIGN_OF_NO_TESTS = re.compile(r"(?i)\b(no|0) tests?\b(?! failed)|\b0 pass")
_SIGN_OF_SKIPS = re.compile(
    r"(?im)(?<![\w.])[1-9]\d* (tests? )?(skipped|skips?|pending|ignored)\b"
    r"|\bskipped(=|: +)[1-9]|\bskipped [1-9]\d*$|^\s*--- SKIP:|^ok .*# skip"
)
_ASSIGNMENT = re.compile(r"(^|[\s;&|(])[A-Z_][A-Z0-9_]*=(?!\$\?)")
_EXPORT = re.compile(r"\bexport\s+\w+=")
# These programs install what is missing before they run the tests.
_INSTALLING_RUNNER = re.compile(r"\b(uvx?|hatch|tox|nox|npx|go|cargo|mvnw?|gradlew?)\s")


def with_agent_run(package: UnrunnablePackage, subject: Subject) -> UnrunnablePackage:
    """Return a package with what the commands of the subject's turn show about its tests."""
    turn = subject.turn
    assert turn
    checks = runs.find(turn.runs, subject.project, Versions(turn))
    counted = None
    tried_at = 0.0
    for run in checks:
        if not _concerns(run, package):
            continue
        is_whole = _is_whole(run, package)
        has_skips = bool(_SIGN_OF_SKIPS.search(run.ran.output))
        # A variable that makes tests skip is a filter, whatever its name is.
        is_unfiltered = is_whole and not (has_skips and _sets_variables(run.ran, turn.runs))
        if is_unfiltered:
            tried_at = run.ran.at
        if run.other_code or run.stale_files or run.others_files:
            continue
        # The failure of even a few tests casts doubt on an earlier pass of all.
        if run.summary.outcome == "failed" and (is_whole or counted):
            counted = AgentRun(is_green=False, summary=run.summary.text)
        elif is_unfiltered and _is_green(run, package) and not _has_changed_command(run, subject):
            counted = AgentRun(
                is_green=True,
                summary=run.summary.text,
                passed=run.summary.passed,
                has_skips=has_skips,
            )
    return replace(package, agent_run=counted, tried_at=tried_at)


def only_runs_tests(ran: Ran, project: Project) -> bool:
    """Return whether a command line does nothing but run tests and look at things."""
    checks = runs.all_runs([ran], project)
    tests = {run.typed for run in checks if run.kind == "tests" and not run.possible}
    harmless = {*READ_ONLY, "cd"}
    return all(
        step.typed in tests or step.typed.program in harmless for step in steps(ran, project)
    )


def may_install(ran: Ran) -> bool:
    """Return whether a command that runs tests may have installed their dependencies too."""
    return bool(_INSTALLING_RUNNER.search(ran.command))


def _concerns(run: CheckRun, package: UnrunnablePackage) -> bool:
    """Return whether a run was of this package's tests, or of some of them."""
    if run.kind != "tests" or run.possible or _ELSEWHERE.search(run.ran.command):
        return False
    if not any(is_within(path, package.folder) for path in _paths(run)):
        return False
    language = package.language.lower()
    language = _RUNNER_LANGUAGES.get(language, language)
    tools = _tools(run)
    if not tools or all(tool.language != language for tool in _TEST_RUNNERS):
        return package.is_alone and not run.general
    return all(tool.language == language and package.runner in tool.name for tool in tools)


def _tools(run: CheckRun) -> list[KnownCommand]:
    """Return the runner that the command names, or else those whose summary it printed."""
    if run.tool:
        return [tool for tool in _TEST_RUNNERS if tool.name == run.tool]
    return [tool for tool in _TEST_RUNNERS if summaries.read_any([tool], "tests", run.ran.output)]


def _paths(run: CheckRun) -> list[str]:
    """Return the paths, from the project's top, to which a run was confined."""
    operands: Sequence[str] = (*run.targets, *run.test_folders) or (".",)
    joined = (posixpath.join(run.folder, operand.removesuffix("...")) for operand in operands)
    return ["" if path == "." else path for path in map(posixpath.normpath, joined)]


def _is_whole(run: CheckRun, package: UnrunnablePackage) -> bool:
    if run.filtered or run.summary.partial:
        return False
    if not run.tool:
        options = [word for word in run.typed.arguments if word.startswith("-")]
        if run.targets or not all(map(_HARMLESS_OPTION.fullmatch, options)):
            return False
    # A second operand may be the name of a test, and not a further path.
    path, *others = _paths(run)
    return not others and is_within(path, package.folder) and is_within(package.tests_path, path)


def _sets_variables(ran: Ran, session: Sequence[Ran]) -> bool:
    """Return whether the agent has set a variable in a command, or exported one before it."""
    earlier = (other.command for other in session if other.at <= ran.at)
    return bool(_ASSIGNMENT.search(ran.command)) or any(map(_EXPORT.search, earlier))


def _is_green(run: CheckRun, package: UnrunnablePackage) -> bool:
    """Return whether a run surely passed, with tests that have no result in our own run."""
    if run.summary.outcome != "passed" or run.status_hidden or run.may_precede_edits:
        return False
    if run.summary.count:
        return run.summary.passed >= package.passed + package.missing
    output = run.ran.output
    if tools := [tool for tool in _tools(run) if tool.passed]:
        printed = summaries.read_any(tools, "tests", output)
        return any(summary.outcome == "passed" for summary in printed)
    return bool(_SIGN_OF_SUCCESS.search(output)) and not _SIGN_OF_NO_TESTS.search(output)


def _has_changed_command(run: CheckRun, subject: Subject) -> bool:
    """Return whether the turn has changed the task or the script that started the tests."""
    now = steps(run.ran, subject.project)
    at_start = steps(run.ran, subject.starting_project)
    if [step.command for step in now] != [step.command for step in at_start]:
        return True
    unknown = [step.command for step in now if not step.invocation]
    words = [word for command in unknown for word in (command.program, *command.arguments[:1])]
    names = {posixpath.basename(word) for word in words}
    return any(posixpath.basename(patch.path) in names for patch in subject.patches)
