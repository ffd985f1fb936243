"""`landlock_launcher.py POLICY COMMAND...`: sandlock supervises from inside a process of its own.

It starts for every run, so it imports little.
"""

import ctypes
import json
import os
import sys
import threading
from contextlib import suppress

import sandlock

_PR_SET_CHILD_SUBREAPER = 36


def launch(policy: str, *command: str) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay within reach
    leash = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_leave_with_caller, args=(leash,), daemon=True).start()
    _leave(sandlock.Sandbox(**json.loads(policy)).run_interactive(command))


def _leave_with_caller(leash: int) -> None:
    os.read(leash, 1)
    _leave(1)


def _leave(status: int) -> None:
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)  # raises once nobody is left
            import psutil

            for member in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    member.kill()
    os._exit(status)


if __name__ == "__main__":
    launch(*sys.argv[1:])
