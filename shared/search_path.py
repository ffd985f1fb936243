"""Finds programs on PATH that may run outside the sandbox: never one from the repository."""

import os
import shutil
from pathlib import Path

# What a script's `#!/usr/bin/env` line, a version manager's shim or an analyser looks up.
_INTERPRETERS = (
    "python", "python3", "node", "sh", "bash", "ruby", "perl", "php", "java", "go", "rustc",
)  # fmt: skip


def which(name: str, root: Path | None) -> str | None:
    """Return the first program of this name that is not in the repository, nor a link into it."""
    found = (shutil.which(name, path=folder) for folder in _folders(root))
    return next((path for path in found if path and not _is_inside(path, root)), None)


def for_child(root: Path | None) -> str:
    """Return a PATH on which a child process finds none of the repository's interpreters."""
    return os.pathsep.join(
        folder
        for folder in _folders(root)
        if not any(_is_inside(os.path.join(folder, name), root) for name in _INTERPRETERS)
    )


def _folders(root: Path | None) -> list[str]:
    absolute = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    return [folder for folder in absolute if not _is_inside(folder, root)]


def _is_inside(path: str, root: Path | None) -> bool:
    """Compare files and not their names, since a link or another letter case gives a new name."""
    if root is None or not os.path.exists(path) or not root.exists():
        return False
    spellings = (Path(os.path.normpath(path)), Path(os.path.realpath(path)))
    places = {place for spelling in spellings for place in (spelling, *spelling.parents)}
    return any(os.path.exists(place) and place.samefile(root) for place in places)
