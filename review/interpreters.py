"""The project's own Python and Node. Nothing from the project is run to find them."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from shared import git, search_path
from shared.files import decode, read_inside

_VENV_NAMES = (".venv", "venv", "env", ".env")
_VERSION_FILES = (".tool-versions", ".python-version", ".node-version")


@dataclass(frozen=True)
class Interpreter:
    program: Path
    folders: tuple[Path, ...]
    """What it has to read in order to run."""

    @property
    def site_packages(self) -> list[Path]:
        """Of a Python: its virtual environment's, or else its own."""
        prefix = self.program.parent.parent
        patterns = ("lib*/python3*/*-packages", "local/lib/python3*/*-packages")
        return sorted({path.resolve() for pattern in patterns for path in prefix.glob(pattern)})


def homes(root: Path) -> list[Path]:
    """Where dependencies are installed: a linked worktree often borrows the main one's."""
    if not (root / ".git").is_file():
        return [root]
    common = root / git.text(root, "rev-parse", "--git-common-dir", ok=(0, 128))
    return [root, *[common.resolve().parent] * (common.name == ".git")]


def own_python(root: Path, folder: str = "") -> Interpreter | None:
    """Find the virtual environment in a folder of the project, or in the nearest one above."""
    places = [
        home / place for place in (Path(folder), *Path(folder).parents) for home in homes(root)
    ]
    for venv in (place / name for place in places for name in _VENV_NAMES):
        if (venv / "pyvenv.cfg").is_file() and (venv / "bin" / "python").exists():
            return python_at(venv / "bin" / "python")
    return None


def python(root: Path, folder: str = "") -> Interpreter | None:
    """The project's virtual environment, else the one on PATH."""
    if own := own_python(root, folder):
        return own
    program = _on_path("python3", root, "-I", "-c", "import sys; print(sys.executable)")
    return python_at(program) if program else None


def node(root: Path) -> Interpreter | None:
    program = _on_path("node", root, "-p", "process.execPath")
    return Interpreter(program, tuple(_installation(program))) if program else None


def python_at(program: Path) -> Interpreter:
    venv = program.parent.parent
    config = decode(read_inside(venv.resolve(), "pyvenv.cfg", 10_000) or b"")
    hops = [program]
    while hops[-1].is_symlink() and len(hops) < 10:
        hops.append(Path(os.path.normpath(hops[-1].parent / os.readlink(hops[-1]))))
    hops.append(program.resolve())
    hops += [Path(home.strip(), "python3") for home in re.findall(r"(?m)^home *= *(/.*)", config)]
    # A link or a pyvenv.cfg may have come with the clone, so only a real Python is let in.
    real = [hop for hop in hops if any(hop.parent.parent.glob("lib*/python3*/os.py"))]
    folders = [venv] * bool(config) + [folder for hop in real for folder in _installation(hop)]
    return Interpreter(program, tuple(dict.fromkeys(folders)))


def _installation(program: Path) -> list[Path]:
    prefix = program.parent.parent
    shared = Path.home().is_relative_to(prefix) or prefix == Path.home() / ".local"
    return [program, *prefix.glob("lib/*python3*")] if shared else [prefix]


def _on_path(name: str, root: Path, *question: str) -> Path | None:
    found = search_path.which(name, root)
    return _behind_shims(found, root, question) if found else None


def _names_a_folder(root: Path) -> bool:
    """Whether a version file gives a path for a version, which may lead to the project's code."""
    names = [name for name in _VERSION_FILES if (root / name).exists()]
    texts = (read_inside(root, name, 100_000) for name in names)
    return any(text is None or b"path:" in text or b"../" in text for text in texts)


@cache
def _behind_shims(program: str, root: Path, question: tuple[str, ...]) -> Path | None:
    """A version manager picks the real program by the folder that it is asked in."""
    try:
        said = subprocess.run(
            [program, *question],
            cwd="/" if _names_a_folder(root) else root,
            env=os.environ | {"PATH": search_path.for_child(root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return Path(os.fsdecode(said.stdout).strip())
