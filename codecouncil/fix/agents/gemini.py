"""Has Gemini CLI edit the copy, with its file tools and nothing else."""

import os
import re
from http import HTTPStatus
from pathlib import Path

import msgspec

from codecouncil.fix.agents import user_settings
from codecouncil.fix.agents.agent import Agent
from shared.errors import CouncilError
from shared.llm.cli_backends.process import Launcher, ProgramError
from shared.results.review import Usage

_ARGUMENTS = (
    "--output-format=json",
    "--skip-trust",  # The copy has none of the settings that trust would load.
    "--approval-mode=default",
    "--allowed-mcp-server-names=codecouncil-allows-none",
    "--extensions=none",
)
_LOGIN_EXIT_CODE = 41
_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search", "write_file", "replace"]
decision = "allow"
priority = 999
"""


class _Tokens(msgspec.Struct):
    total: int = 0


class _Model(msgspec.Struct):
    tokens: _Tokens = msgspec.field(default_factory=_Tokens)


class _Stats(msgspec.Struct):
    models: dict[str, _Model] = {}


class _Output(msgspec.Struct):
    response: str
    stats: _Stats = msgspec.field(default_factory=_Stats)


class _Error(msgspec.Struct):
    message: str
    code: int | str = 0
    """An HTTP status, or the program's exit code."""


class _Failure(msgspec.Struct):
    error: _Error


async def _edit(launcher: Launcher, _root: Path, prompt: str) -> tuple[str, Usage]:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute()
    _check_settings(home / ".gemini" / "settings.json")
    _link_users_variables(home, launcher.folder / ".env")
    policy = launcher.write("policy.toml", _POLICY)
    # An admin policy outranks the user's rules, but is ignored if the machine has one of its own.
    arguments = [*_ARGUMENTS, f"--admin-policy={policy}", f"--policy={policy}"]
    stdout, stderr = await launcher.run(arguments, {}, prompt)
    try:
        output = msgspec.json.decode(stdout, type=_Output)
    except msgspec.DecodeError:
        raise _error_in(stderr or stdout) from None
    return output.response, Usage(sum(each.tokens.total for each in output.stats.models.values()))


def _error_in(output: str) -> ProgramError:
    """Return the error in the JSON object with which the output ends, or else the whole output."""
    try:
        error = msgspec.json.decode(output[output.rfind("\n{") + 1 :], type=_Failure).error
    except msgspec.DecodeError:
        return ProgramError(output)
    if error.code == _LOGIN_EXIT_CODE or "API key not valid" in error.message:
        return ProgramError(error.message, HTTPStatus.UNAUTHORIZED)
    return ProgramError(error.message, error.code if isinstance(error.code, int) else 0)


def _check_settings(file: Path) -> None:
    if user_settings.nested(user_settings.load(file), "context", "includeDirectories"):
        raise CouncilError(
            f"`context.includeDirectories` in {file} would let `gemini` edit files outside the "
            "copy: move it to a project's settings, or choose another --agent."
        )


def _link_users_variables(home: Path, link: Path) -> None:
    """Put the user's `.env` above the copy, or Gemini CLI would load one from a shared folder."""
    if not os.path.lexists(link):
        candidates = (home / ".gemini" / ".env", home / ".env")
        link.symlink_to(next((file for file in candidates if file.is_file()), os.devnull))


AGENT = Agent(
    command="gemini",
    package="@google/gemini-cli",
    login="run `gemini` to sign in, or export GEMINI_API_KEY",
    own_variables=re.compile(r"GEMINI_API_KEY|GOOGLE_API_KEY"),
    edit=_edit,
)
