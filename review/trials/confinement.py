"""What the sandbox is known to lack.

This is asked only where the old code cannot settle whose fault a failure is: of a new test and
of a model's script. A test that passed on the old code in the same sandbox is never excused.
"""

import os
import re
from pathlib import Path

from review.languages.errors import error_line, missing_module
from review.subject import Subject
from shared import git
from shared.files import decode, read_inside
from shared.skips import is_credential_file

_NETWORK = re.compile(
    r"\[Errno (-[23]|8|51|61|65|99|101|111|113)\]|\bfetch failed\b|\bgaierror\b"
    r"|\bE(NETUNREACH|CONNREFUSED|AI_AGAIN|NOTFOUND)\b"
    r"|OperationalError: (connection (to server|failed)|could not (connect|translate))"
    r"|ConnectionError: Error (111|61|-3) connecting"
)
_REFUSED = re.compile(r"\[Errno (1|11|13|27|30)\]|\bE(ACCES|PERM|ROFS):|^MemoryError")
_GIT = re.compile(r"fatal: not a git repository|Command '\W*git\b|Command failed: git\b")
_ENVIRON_LOOKUP = re.compile(r"(<frozen os>|\bos\.py)\W+(line )?\d+\W+in __getitem__|\benviron\[")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_ASSIGNED = re.compile(r"(?m)^\s*(?:export\s+)?(\w+)\s*=")
_NO_FILE = re.compile(r"(?:No such file or directory: |ENOENT[^'\n]{0,80})'([^'\n]+)'")


def lacking(subject: Subject, output: str, folder: str = "") -> str:
    """Name what the failure needed and the sandbox lacks, or return nothing.

    `output` has paths relative to the project, or to `folder`, in which the code ran.
    """
    error = error_line(output)
    if _NETWORK.search(output):
        return "a network connection"
    if _REFUSED.search(error):
        return "an operation that is not allowed there"
    if _GIT.search(output):
        return "the .git folder"
    if error.startswith("KeyError") and _ENVIRON_LOOKUP.search(output):
        return "an environment variable"
    names = set(_VARIABLE.findall(output))
    if variables := names and sorted(names & _variables(subject.root, folder)):
        return f"the environment variable {variables[0]}"
    module = missing_module(output)
    stem = module if module.startswith((".", "/")) else module.replace(".", "/")
    wanted = [*_NO_FILE.findall(error), *((stem, f"{stem}.py", f"{stem}.js") if module else ())]
    for name in wanted:
        if _is_left_out(subject, name) or _is_left_out(subject, os.path.join(folder, name)):
            return f"{name}, which is not copied"
    return ""


def _variables(root: Path, folder: str) -> set[str]:
    """Return the names that are set here or in the project's env files, and not in the sandbox."""
    files = [file for place in {root, root / folder} for file in place.glob(".env*")]
    texts = [
        decode(read_inside(root, str(file.relative_to(root)), 100_000) or b"")
        for file in files
        if is_credential_file(file.name)
    ]
    assigned = {name for text in texts for name in _ASSIGNED.findall(text)}
    return assigned | os.environ.keys() - {"NO_COLOR"}


def _is_left_out(subject: Subject, name: str) -> bool:
    """Whether a file exists on this machine, but not in the copy."""
    path = os.path.normpath(name)
    if "\0" in path or not os.path.lexists(subject.root / path):
        return False
    if os.path.isabs(path) or path.startswith("..") or is_credential_file(path):
        return True
    return bool(git.ignored(subject.root, [path]))
