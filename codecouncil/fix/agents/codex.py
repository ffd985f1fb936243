"""Has Codex edit the copy. It reads files with commands, so its own sandbox has to confine it."""

import json
import re
from pathlib import Path

import msgspec

from codecouncil.fix.agents.agent import Agent, AgentError
from shared.llm.cli_backends import codex
from shared.llm.cli_backends.process import Launcher, ProgramError
from shared.redaction import redact
from shared.results.review import Usage
from shared.text import one_line

_ARGUMENTS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules")
_PROFILE = "codecouncil-fix"
_FEATURES_OFF = (
    "apps", "browser_use", "computer_use", "daemon_auto_start", "image_generation", "memories",
    "multi_agent", "plugins", "shell_snapshot", "tool_suggest", "unbounded_connection_retries",
)  # fmt: skip
_SETTINGS = (
    f'default_permissions="{_PROFILE}"',
    'approval_policy="never"',
    'web_search="disabled"',
    'shell_environment_policy.inherit="core"',
    "project_doc_max_bytes=0",
    "project_root_markers=[]",
    *(f"features.{name}=false" for name in _FEATURES_OFF),
)
_CONFINED = "confined"


class _Server(msgspec.Struct):
    name: str


async def _edit(launcher: Launcher, root: Path, prompt: str) -> tuple[str, Usage]:
    options = [f"--config={setting}" for setting in (*_SETTINGS, _file_access(launcher, root))]
    await _check_sandbox(launcher, options)
    options.append(f"--config={await _without_servers(launcher, options)}")
    return codex.parse(*await launcher.run([*_ARGUMENTS, *options], {}, prompt))


def _file_access(launcher: Launcher, root: Path) -> str:
    """Return the setting that lets commands see the system's programs and the copy, and no more."""
    program = Path(launcher.path).resolve()
    # Codex starts itself again inside its sandbox. From npm, that is a program in another package.
    installation = next((each for each in program.parents if each.name == "@openai"), program)
    access = {":minimal": "read", ":workspace_roots": "write", str(installation): "read"}
    access[str(root)] = "deny"
    entries = ", ".join(f'{_toml_string(path)}="{level}"' for path, level in access.items())
    return f"permissions.{_PROFILE}.filesystem={{{entries}}}"


async def _check_sandbox(launcher: Launcher, options: list[str]) -> None:
    """Raise an error unless a command runs in the sandbox, and cannot see a file outside it."""
    outside = launcher.write("outside", "")
    command = ["sh", "-c", f'test -e "$0" || echo {_CONFINED}', outside]
    stdout, stderr = await launcher.run(["sandbox", *options, "--", *command], {})
    if stdout.strip() != _CONFINED:
        cause = one_line(redact(stderr.strip().rpartition("\n")[2]), 300) or "it sees other files"
        raise AgentError(
            f"The sandbox of `codex` does not work here ({cause}): update it, put the program "
            "itself on PATH in place of a shim, or choose another --agent."
        )


async def _without_servers(launcher: Launcher, options: list[str]) -> str:
    """Return the setting that turns off the user's MCP servers, which run outside the sandbox."""
    stdout, stderr = await launcher.run(["mcp", "list", "--json", *options], {})
    try:
        servers = msgspec.json.decode(stdout, type=list[_Server])
    except msgspec.DecodeError:
        raise ProgramError(stderr) from None
    entries = ", ".join(f"{_toml_string(server.name)}={{enabled=false}}" for server in servers)
    return f"mcp_servers={{{entries}}}"


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


AGENT = Agent(
    command=codex.PROGRAM.command,
    package=codex.PROGRAM.package,
    login="run `codex login`",
    # The user's settings may name any provider's key as the one for their model.
    own_variables=re.compile(
        rf"CODEX_HOME|(?!COUNCIL_)\w+_API_KEY|{codex.PROGRAM.own_variables.pattern}"
    ),
    edit=_edit,
)
