"""Runs one step of a scenario, and notes all that a caller could see of it.

It runs inside the sandbox, on the project's own Python (3.8 or later).
"""

from __future__ import annotations

import contextlib
import functools
import io
import linecache
import sys
import traceback
import warnings
from collections.abc import Iterator
from types import CodeType, CoroutineType
from typing import Any

from .recorder import Recorder
from .values import describe, describe_error, is_projects, is_stable, kinds_of

_FROM_ADDRESSES = ("hash(", "id(")
_FILE = "<scenario>"


class Hang(BaseException):
    """Interrupts a step that has used up its time."""


def interrupt(*_: object) -> None:
    raise Hang


def compile_ahead(steps: list[str]) -> None:
    """Compile steps before a fork, so that later forks need not do it again."""
    for step in steps:
        with contextlib.suppress(Exception):  # The step will meet the error again.
            compiled(step)


def run_step(step: str, names: dict[str, Any], recorder: Recorder, is_last: bool) -> dict[str, Any]:
    printed = io.BytesIO()
    stdout = io.TextIOWrapper(printed, "utf-8", "replace", write_through=True)
    sys.stdout = stdout
    result: dict[str, Any] = {"values": {}}
    value = None
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            code, is_expression = compiled(step)
            value = eval(code, names)
            if isinstance(value, CoroutineType):
                raise NotImplementedError("A scenario has to run its coroutines.")
            if is_expression and not step.startswith(_FROM_ADDRESSES):
                is_name = step.isidentifier()
                result["values"] = describe(value, is_name, may_consume=is_last or not is_name)
                result["kinds"] = kinds_of(value, recorder.root)
        except BaseException as error:  # noqa: BLE001  (how it ends is the result)
            name = type(error).__name__
            result = {
                "values": describe_error(error),
                "error": name,
                "cause": _cause(error, recorder.root),
            }
            if isinstance(value, Iterator):
                result["values"]["(consumed)"] = ""
    sys.stdout = sys.__stdout__
    if not printed.closed:
        output = repr(printed.getvalue().decode(errors="replace"))
        if is_stable(output):
            result["values"]["(printed)"] = output
    result["values"]["(closed)"] = repr(printed.closed)
    result["values"]["(warnings)"] = repr(sorted({each.category.__name__ for each in warned}))
    result["arcs"] = recorder.take_arcs()
    return result


@functools.lru_cache(maxsize=5000)
def compiled(step: str) -> tuple[CodeType, bool]:
    """Return a step's code, and whether it is an expression."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return compile(step, _FILE, "eval", dont_inherit=True), True
        except SyntaxError:
            return compile(step, _FILE, "exec", dont_inherit=True), False


def _cause(error: BaseException, root: str) -> str:
    """Tell whether the project has raised an error, and whether it meant to."""
    places = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    own = [place for place in places if place[0].startswith(root) or place[0] == _FILE]
    if isinstance(error, Hang):
        return "by accident"
    if is_projects(type(error), root):
        return "on purpose"
    if not own or own[-1][0] == _FILE or isinstance(error, ImportError):
        return "outside"
    statement = linecache.getline(*own[-1]).strip()
    is_deliberate = statement.startswith(("raise", "assert")) or ": raise " in statement
    return "on purpose" if is_deliberate or isinstance(error, SystemExit) else "by accident"
