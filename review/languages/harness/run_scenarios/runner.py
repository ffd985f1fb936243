"""Runs scenarios one after another, and undoes what each has done to the process.

It runs inside the sandbox, on the project's own Python (3.8 or later).
"""

from __future__ import annotations

import random
import re
import sys
import threading
from os import chdir, environ
from tempfile import mkdtemp
from time import perf_counter, thread_time
from types import ModuleType
from typing import Any

from .file_guard import FileGuard
from .recorder import Recorder
from .steps import Hang, compiled, run_step

_THREADS: list[str] = []
_WAITING_SHARE = 0.05
"""Time without the processor counts for little, since other programs may have caused it."""
_MODULE = "__main__"
"""A proof script has this name too, and it shows in the names of the classes that it defines."""
_NOT_RUN = {"error": "NotRun", "cause": "outside"}


class ScenarioRunner:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._variables = dict(environ)
        self._guard = FileGuard()

    def run(self, imports: list[str], steps: list[str]) -> dict[str, Any]:
        """Return a scenario's trace. One that writes files is run again in an empty folder."""
        started = perf_counter()
        used = thread_time()  # With a timer set, the process's clock counts only whole ticks.
        chance = random.getstate()
        _THREADS.clear()
        self._guard.reset()
        results = self._run_steps(imports, steps)
        if self._guard.has_refused:
            self._guard.reset()
            chdir(mkdtemp())
            results = [
                {**each, "needs_empty_folder": True} for each in self._run_steps(imports, steps)
            ]
        return {
            "steps": results,
            "seconds": max(thread_time() - used, _WAITING_SHARE * (perf_counter() - started)),
            "is_unstable": bool(_THREADS) or random.getstate() != chance,
            "comparisons": self._recorder.take_comparisons(),
        }

    def _run_steps(self, imports: list[str], steps: list[str]) -> list[dict[str, Any]]:
        module = ModuleType(_MODULE)
        sys.modules[_MODULE] = module
        names = vars(module)
        missing = {name for statement in imports for name in _import(statement, names)}
        self._recorder.take_arcs()  # An import that fails runs its lines each time.
        results = []
        for number, step in enumerate(steps, 1):
            if missing and _needs_any(step, missing):
                results.append(_NOT_RUN)
                continue
            result = run_step(step, names, self._recorder, is_last=number == len(steps))
            if self._guard.has_refused:
                break
            results.append(result)
            if result.get("error") == Hang.__name__:
                break
        self._undo(names)
        return results

    def _undo(self, names: dict[str, Any]) -> None:
        if hasattr(names.get("monkeypatch"), "undo"):
            names["monkeypatch"].undo()
        if dict(environ) != self._variables:
            environ.clear()
            environ.update(self._variables)
        chdir(self._recorder.root)


def note_threads() -> None:
    """Have the start of a thread noted, since the order in which threads run is left to chance."""
    start = threading.Thread.start

    def start_and_note(thread: threading.Thread) -> None:
        _THREADS.append(thread.name)
        start(thread)

    threading.Thread.start = start_and_note  # type: ignore[method-assign,assignment]


def _import(statement: str, names: dict[str, Any]) -> list[str]:
    """Run an import, and return the names in it if it fails."""
    try:
        exec(compiled(statement)[0], names)
    except Exception:  # noqa: BLE001  (the server has noted why)
        return re.findall(r"[\w*]+", statement.partition("import ")[2])
    return []


def _needs_any(step: str, missing: set[str]) -> bool:
    return "*" in missing or not missing.isdisjoint(re.findall(r"\w+", step))
