"""Defines what `fix` knows of an agent program, and runs one for a limited time."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from shared import process_tree, search_path
from shared.llm.cli_backends import cli_errors
from shared.llm.cli_backends.process import Launcher, ProgramError, filtered_environment
from shared.redaction import redact
from shared.results.review import Usage
from shared.text import one_line, without_colours


class AgentError(Exception):
    """The agent did not finish its round. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class Agent:
    command: str
    package: str
    login: str
    """The steps by which the user logs in."""
    own_variables: re.Pattern[str]
    """The variables that hold the program's login, its key and its route to the model."""
    edit: Callable[[Launcher, Path, str], Awaitable[tuple[str, Usage]]]
    """A function that takes the user's repository, which it keeps from the agent, and a prompt.

    It returns the agent's final message, or raises `ProgramError`.
    """


@dataclass(frozen=True)
class InstalledAgent:
    agent: Agent
    path: str
    root: Path

    @property
    def name(self) -> str:
        return self.agent.command

    def launcher(self, folder: Path) -> Launcher:
        environment = filtered_environment(self.agent.own_variables)
        environment.pop("OLDPWD", None)
        environment |= {"COUNCIL_HOOKS": "off", "PATH": search_path.path_for_child(self.root)}
        return Launcher(self.path, folder, environment)

    async def edit(self, launcher: Launcher, prompt: str, seconds: float) -> tuple[str, Usage]:
        """Return the agent's final message, redacted, and its usage. None of it is left running."""
        try:
            async with asyncio.timeout(seconds):
                message, usage = await self.agent.edit(launcher, self.root, prompt)
        except TimeoutError:
            raise AgentError(
                f"`{self.name}` did not finish in {seconds:,.0f} s: raise --round-seconds."
            ) from None
        except ProgramError as error:
            raise AgentError(self._explain(error)) from None
        except OSError as error:
            raise AgentError(
                f"`{self.name}` could not be run ({error.strerror}): check that it starts."
            ) from None
        finally:
            process_tree.kill(process_tree.with_variable("TMPDIR", str(launcher.temporary)))
        return redact(message), usage

    def _explain(self, error: ProgramError) -> str:
        if cli_errors.is_about_login(error):
            return f"`{self.name}` is not logged in, or its key was rejected: {self.agent.login}."
        if cli_errors.is_about_an_option(error):
            return f"`{self.name}` lacks an option that `fix` needs: update it."
        cause = one_line(redact(without_colours(str(error)))[-300:]) or "it gave no reason"
        return f"`{self.name}` failed ({cause}): see that it works in a terminal, and try again."
