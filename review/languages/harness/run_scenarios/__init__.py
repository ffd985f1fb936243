"""Runs scenarios on one version of the project, as review/languages/scenarios/support.py lays down.

It runs inside the sandbox, on the project's own Python (3.8 or later). This process only imports.
Scenarios run in forks of it, so that one which hangs or ends its process costs only itself.
"""

from __future__ import annotations

import gc
import json
import os
import resource
import signal
import socket
import sys
import time
import warnings
from importlib import import_module
from typing import Any

from .recorder import Recorder
from .runner import ScenarioRunner, note_threads
from .steps import compile_ahead, interrupt

_DJANGO = import_module("run_proof.django_setup")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_CPU_SECONDS = 0.2
_MORE_BYTES = 400_000_000
_IDLE_SECONDS = 0.3
_LEAST_WORK_SECONDS = 0.001


class Server:
    def __init__(self, watched: list[Any]) -> None:
        self._recorder = Recorder(os.getcwd(), watched)
        self._recorder.install()
        self._imported: set[str] = set()
        self._problem = ""

    def answer(self, request: dict[str, Any]) -> bytes:
        scenarios = request["scenarios"]
        for imports, steps in scenarios:
            for statement in imports:
                self._import(statement)
            compile_ahead([*imports, *steps])
        loaded = json.dumps(self._recorder.take_arcs()).encode()
        self._recorder.take_comparisons()
        gc.freeze()
        deadline = time.monotonic() + request["seconds"]
        traces: list[bytes] = []
        while len(traces) < len(scenarios) and (not traces or time.monotonic() < deadline):
            waiting = scenarios[len(traces) :]
            traces += self._in_fork(waiting[:1] if request["is_isolated"] else waiting, deadline)
        problem = _encode(self._problem)
        return b'{"traces":[%b],"loaded":%b,"problem":%b}\n' % (b",".join(traces), loaded, problem)

    def set_up_django(self, manage: str) -> None:
        try:
            _DJANGO.set_up(os.path.abspath(manage))
        except (Exception, SystemExit) as error:  # noqa: BLE001  (a scenario may not need Django)
            self._problem = f"Django could not be set up: {error!r}"

    def _import(self, statement: str) -> None:
        if statement not in self._imported:
            self._imported.add(statement)
            try:
                with warnings.catch_warnings(record=True):
                    exec(statement, {})
            except BaseException as error:  # noqa: BLE001  (each scenario will meet it again)
                self._problem = self._problem or f"{type(error).__name__}: {error}"

    def _in_fork(self, scenarios: list[Any], deadline: float) -> list[bytes]:
        """Return some scenarios' traces as JSON. That of one which ends the process is empty."""
        reading, writing = os.pipe()
        child = os.fork()
        if not child:
            try:
                self._run_all(scenarios, deadline, writing)
                os._exit(0)
            finally:
                os._exit(1)
        os.close(writing)
        with open(reading, "rb") as pipe:
            traces = [line[:-1] for line in pipe if line.endswith(b"\n")]
        has_died = os.waitpid(child, 0)[1] != 0
        return [*traces, b"{}"][: len(scenarios)] if has_died or not traces else traces

    def _run_all(self, scenarios: list[Any], deadline: float, output: int) -> None:
        own_process = os.getpid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for handle in (0, 1, 2):
            os.dup2(nowhere, handle)
        _limit_memory()
        signal.signal(signal.SIGPROF, interrupt)
        signal.signal(signal.SIGALRM, _ending_if_idle())
        runner = ScenarioRunner(self._recorder)
        # A scenario may replace any of these.
        write, clock = os.write, time.monotonic
        for imports, steps in scenarios:
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
            signal.setitimer(signal.ITIMER_VIRTUAL, 3 * _CPU_SECONDS)  # This one ends the process.
            signal.setitimer(signal.ITIMER_REAL, _IDLE_SECONDS, _IDLE_SECONDS)
            trace = runner.run(imports, steps)
            if os.getpid() != own_process:
                return
            write(output, _encode(trace) + b"\n")
            if clock() > deadline:
                return


def _encode(value: object) -> bytes:
    """Return JSON without lone surrogates, which the reader would refuse."""
    return _ENCODER.encode(value).encode(errors="replace")


def _limit_memory() -> None:
    """Have a scenario that takes much memory fail by itself, before the sandbox ends them all."""
    if sys.platform == "linux":  # macOS does not enforce this limit.
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[5]) * resource.getpagesize()
        limit, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if limit == resource.RLIM_INFINITY or used + _MORE_BYTES < limit:
            resource.setrlimit(resource.RLIMIT_DATA, (used + _MORE_BYTES, hard))


def _ending_if_idle() -> Any:
    """Return a handler that ends a process which waits, and not one that a busy machine slows."""
    used = [time.process_time()]

    def check(*_: object) -> None:
        used.append(time.process_time())
        if used[-1] - used[-2] < _LEAST_WORK_SECONDS:
            os._exit(1)

    return check


def main(handle: str, manage: str) -> None:
    os.environ.pop("COUNCIL_REPORT")
    os.set_inheritable(int(handle), False)
    sys.argv = ["scenario"]
    note_threads()
    with socket.socket(fileno=int(handle)) as connection, connection.makefile("rb") as requests:
        server = Server(json.loads(requests.readline())["watched"])
        if manage:
            server.set_up_django(manage)
        for line in requests:
            connection.sendall(server.answer(json.loads(line)))
