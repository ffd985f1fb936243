"""Finds a step of CI, a makefile or a script that ran a check, and that can no longer fail."""

import json
import re
from collections.abc import Iterator

from review.checks.loosened_checks.reporting import is_requested, report
from review.checks.weakened_tests import configured_commands
from review.checks.weakened_tests.narrowed_commands import IGNORES_FAILURE
from review.parsing.nodes import is_fixture, masked_text
from review.subject import Patch, Subject
from shared.findings import Finding
from shared.results.review import ReportLine
from shared.shell import tasks
from shared.shell.known_commands import standalone_programs
from shared.text import one_line

CI_FILE = re.compile(
    r"(^|/)(\.github/workflows/[^/]+|\.gitlab-ci|\.circleci/config|\.travis|azure-pipelines)\.ya?ml$"
)
_COMMAND_KEYS = ("run", "script", "command", "bash")
_LENIENT_KEYS = ("continue-on-error", "allow_failure", "continueOnError")
_CHECKERS = standalone_programs("lint", "types")
_CHECKING_TASK = re.compile(
    r"\b(make|run|npm|pnpm|yarn|just|go|cargo|ruff) (test|lint|check|type-?check|vet|clippy)"
    r"|pre-commit run"
)
_NEVER_FAILS = re.compile(r" --exit-zero\b")
_ASKED = (
    r"allow\w* .*fail|ignor\w+ .*(fail|error)|non.?(blocking|fatal)|continue.on.error|optional"
    r"|(n.t|not) (fail|block)|\b(disabl|skip)"
)
_REMEDY = "Let the step fail and fix what it reports, or tell the user why it should not."
_MOST_NODES = 20_000

_Steps = Iterator[tuple[str, bool]]
"""Command lines, each with whether its surroundings let it fail."""


def check(subject: Subject) -> Iterator[Finding | ReportLine]:
    for patch in subject.patches:
        if not (patch.before and patch.after and patch.added) or is_fixture(patch.path):
            continue
        old = _checks(patch.path, masked_text(patch.before))
        new = _checks(patch.path, masked_text(patch.after))
        for command, can_fail in new.items():
            if old.get(command) and not can_fail and not _is_test_command(patch, command):
                issue = f"A failure of `{one_line(command, 120)}` no longer fails its step."
                index = _line_of(patch, command)
                is_finding = not is_requested(subject, _ASKED)
                yield report(subject, patch, index, issue, _REMEDY, is_finding=is_finding)
                break


def _is_test_command(patch: Patch, command: str) -> bool:
    """Return whether the check of weakened tests covers a command."""
    lines = configured_commands.lines(patch.path, masked_text(patch.after))
    return any(command in line for line in lines) and any(configured_commands.runner_calls(command))


def _line_of(patch: Patch, command: str) -> int:
    marks = (command, *_LENIENT_KEYS, "if:")
    added = sorted(patch.added)
    return next((i for mark in marks for i in added if mark in patch.new[i]), added[0])


def _checks(path: str, source: str) -> dict[str, bool]:
    """Return the commands that run a check, each with whether it can fail in any of its places."""
    checks: dict[str, bool] = {}
    for written, counts in _steps(path, source):
        line = written.strip()
        command = _NEVER_FAILS.sub("", IGNORES_FAILURE.sub("", line)).strip()
        if _runs_a_check(command):
            key = command.lstrip("@")
            checks[key] = checks.get(key, False) or (counts and command == line)
    return checks


def _runs_a_check(command: str) -> bool:
    words = re.findall(r"[\w.-]+", command)
    if "install" in words or command.startswith(("#", "echo")):
        return False
    is_named = not _CHECKERS.isdisjoint(words) or _CHECKING_TASK.search(command)
    return bool(is_named) or any(configured_commands.runner_calls(command))


def _steps(path: str, source: str) -> _Steps:
    name = path.rpartition("/")[2]
    if name in tasks.MAKEFILES:
        yield from ((line, True) for rule in tasks.make_rules(source) for line in rule.recipe)
    elif name == "package.json":
        yield from ((str(line), True) for line in _scripts(source))
    elif CI_FILE.search(path):
        yield from _ci_steps(source)


def _scripts(source: str) -> list[object]:
    try:
        return list(json.loads(source)["scripts"].values())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def _ci_steps(source: str) -> _Steps:
    import yaml  # It is slow to import, and seldom needed.

    try:
        waiting: list[tuple[str, object, bool]] = [("", yaml.safe_load(source), True)]
    except (yaml.YAMLError, ValueError, RecursionError):
        return
    for _ in range(_MOST_NODES):  # Aliases can make a document endless.
        if not waiting:
            return
        key, node, counts = waiting.pop()
        if isinstance(node, dict):
            is_lenient = any(node.get(name) is True for name in _LENIENT_KEYS)
            counts = counts and not is_lenient and node.get("if") not in (False, "${{ false }}")
            waiting += [(str(name), value, counts) for name, value in node.items()]
        elif isinstance(node, list):
            waiting += [(key, item, counts) for item in node]
        elif isinstance(node, str) and key in _COMMAND_KEYS:
            yield from ((line, counts) for line in node.split("\n"))
