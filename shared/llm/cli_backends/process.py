"""Runs a program in a scratch folder, and leaves none of it running."""

import asyncio
import os
import re
import signal
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from shared import process_tree
from shared.config.providers import KEY_VARIABLES
from shared.results.review import Usage

_POLL_SECONDS = 0.05
_LOOPBACK = "localhost,127.0.0.1,::1"
_AGENT_VARIABLE = re.compile(r"CLAUDE|CODEX_|ANTHROPIC_|OPENAI_|COUNCIL_|GIT_")
"""These include the other program's login, and the marks of an outer session or repository."""


class ProgramError(Exception):
    """A program gave no reply. This has its message, and the HTTP status if it named one."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Launcher:
    """Runs one program in a scratch folder, with a filtered environment."""

    path: str
    folder: Path
    """The scratch folder, which is removed after the call. The program works in a subfolder."""
    environment: Mapping[str, str]

    @property
    def work(self) -> Path:
        """Return the folder in which the program works."""
        return self.folder / "work"

    @property
    def temporary(self) -> Path:
        """Return the program's TMPDIR."""
        return self.folder / "tmp"

    def write(self, name: str, text: str) -> str:
        """Write a file into the scratch folder, and return its path."""
        (self.folder / name).write_bytes(text.encode(errors="replace"))
        return str(self.folder / name)

    async def run(
        self, arguments: Sequence[str], variables: Mapping[str, str], prompt: str = ""
    ) -> tuple[str, str]:
        """Run the program to its end, and return its standard output and standard error."""
        for folder in (self.work, self.temporary):
            folder.mkdir(exist_ok=True)
        folders = {
            "PWD": str(self.work),
            "TMPDIR": str(self.temporary),
            "GIT_CEILING_DIRECTORIES": str(self.folder),
        }
        stdout_file = self.folder / "out"
        stderr_file = self.folder / "err"
        # Files are used, because a child that inherits a pipe can keep it open after the program.
        with (
            open(self.write("in", prompt), "rb") as stdin,
            stdout_file.open("wb") as stdout,
            stderr_file.open("wb") as stderr,
        ):
            # With asyncio's subprocess, a cancellation during the start would spare the children.
            process = subprocess.Popen(
                [self.path, *arguments],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=self.work,
                env={**self.environment, **folders, **variables},
                start_new_session=True,
            )
        try:
            while process.poll() is None:
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            if process.returncode is None:
                # A child may have a process group of its own.
                process_tree.kill(process_tree.with_descendants(process.pid))
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return stdout_file.read_bytes().decode(errors="replace"), stderr_file.read_bytes().decode(
            errors="replace"
        )


@dataclass(frozen=True)
class Program:
    """An installed coding agent that can serve as a model."""

    command: str
    package: str
    login: str
    """The steps by which the user logs in."""
    own_variables: re.Pattern[str]
    """The variables that hold the program's login and its route to the model."""
    ask: Callable[[Launcher, str, str, str], Awaitable[tuple[str, Usage]]]
    """A function that takes the model, the system text and the user text.

    It returns the reply, or raises `ProgramError`.
    """

    @property
    def missing_message(self) -> str:
        """Return the message for a user who does not have the program."""
        remedy = f"install it with `npm install -g {self.package}`, or choose another model"
        return f"`{self.command}` is not on PATH: {remedy}."

    def launcher(self, path: str, folder: Path) -> Launcher:
        """Return a launcher whose environment has no keys and no variables of other agents."""
        return Launcher(os.path.abspath(path), folder, filtered_environment(self.own_variables))


def filtered_environment(own_variables: re.Pattern[str]) -> dict[str, str]:
    """Return the environment without keys and agents' variables, apart from a program's own."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if own_variables.fullmatch(name)
        or not (name in KEY_VARIABLES or _AGENT_VARIABLE.match(name))
    }
    # A model on loopback is never reached through a proxy. Programs differ in the name.
    for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
        hosts = os.environ.get(name) or os.environ.get(other)
        if hosts != "*":
            environment[name] = f"{hosts},{_LOOPBACK}" if hosts else _LOOPBACK
    return environment
