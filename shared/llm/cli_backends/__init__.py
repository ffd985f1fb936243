"""Uses installed coding agents as models, with the user's own login and without their tools."""

import shutil

from shared import temp_dirs
from shared.llm.cli_backends import claude, codex
from shared.llm.cli_backends.cli_errors import explain
from shared.llm.cli_backends.process import Program, ProgramError
from shared.llm.model_errors import failure
from shared.results.review import Usage

PROGRAMS: dict[str, Program] = {"claude-cli": claude.PROGRAM, "codex-cli": codex.PROGRAM}


def installed() -> list[str]:
    """Return the model ids of the programs that are on PATH."""
    return [name for name, program in PROGRAMS.items() if shutil.which(program.command)]


def login_offer(command_prefix: str) -> str:
    """Return a sentence, with a space before it, that offers the installed programs as models.

    The user types `command_prefix` before the id. The result is empty if no program is installed.
    """
    commands = " or ".join(f"`{command_prefix} {name}`" for name in installed())
    return f" Without a key, {commands} reviews with that program's login." if commands else ""


async def complete(name: str, model: str, system: str, user: str) -> tuple[str, Usage]:
    """Return a program's reply and usage, or raise `ModelError`.

    An empty `model` means the program's default. The caller sets the deadline.
    """
    program = PROGRAMS[name]
    path = shutil.which(program.command)
    if path is None:
        raise failure(program.missing_message)
    try:
        with temp_dirs.temporary() as folder:
            return await program.ask(program.launcher(path, folder), model, system, user)
    except ProgramError as error:
        raise explain(error, program, model) from None
    except OSError as error:
        raise failure(
            f"`{program.command}` could not be run ({error.strerror}): "
            "check that it starts in a terminal and that the temporary folder is writable."
        ) from None
