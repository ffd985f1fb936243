"""Stops a scenario before it changes a file that it has not made in the temporary folder.

It runs inside the sandbox, on the project's own Python (3.8 or later). The sandbox protects the
user from a scenario, but a reported one becomes a script, which is also run outside it.
"""

from __future__ import annotations

import os
import sys
import tempfile
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGING: dict[str, dict[int, int | None]] = {
    "os.chmod": {0: 2},
    "os.chown": {0: 3},
    "os.link": {0: 2, 1: 3},
    "os.mkdir": {0: 2},
    "os.remove": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.rmdir": {0: 1},
    "os.symlink": {1: 2},
    "os.truncate": {0: None},
    "shutil.rmtree": {0: None},
    "sqlite3.connect": {0: None},
}
"""The positions of each audit event's paths, each with that of the folder handle for it."""
_STARTING = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_WATCHED = frozenset(("open", *_CHANGING, *_STARTING))
_NO_FILES = ("", ":memory:", os.devnull)


class Refused(BaseException):
    """Ends a scenario that has tried to change a file which is not its own."""


class FileGuard:
    def __init__(self) -> None:
        self._temporary = os.path.realpath(tempfile.gettempdir())
        self._own: list[str] = []
        self.has_refused = False
        """It stays set even if the project's code catches the error."""
        sys.dont_write_bytecode = True
        sys.addaudithook(self._check)

    def reset(self) -> None:
        self._own = []
        self.has_refused = False

    def _check(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _WATCHED and not self._allows(event, arguments):
            self.has_refused = True
            raise Refused

    def _allows(self, event: str, arguments: tuple[Any, ...]) -> bool:
        if event in _STARTING:
            folder = arguments[2] if event == "subprocess.Popen" else None
            return self._is_own(os.path.realpath(os.fsdecode(folder or ".")))
        if event == "open":
            return not arguments[2] & _WRITING or self._may_change(arguments[0], keeps_folder=True)
        # A folder handle comes from a call such as `rmtree`, whose own path has been checked.
        return all(
            self._may_change(arguments[path], keeps_folder=event == "os.mkdir")
            for path, handle in _CHANGING[event].items()
            if handle is None or arguments[handle] in (None, -1)
        )

    def _may_change(self, name: Any, keeps_folder: bool) -> bool:
        if not isinstance(name, (str, bytes, os.PathLike)) or name in _NO_FILES:
            return True
        path = os.path.realpath(os.fsdecode(name))
        if self._is_own(path) or (keeps_folder and os.path.isdir(path)):
            return True
        is_new = os.path.dirname(path) == self._temporary and not os.path.lexists(path)
        if is_new:
            self._own.append(path)
        return is_new

    def _is_own(self, path: str) -> bool:
        return any(path == own or path.startswith(own + os.sep) for own in self._own)
