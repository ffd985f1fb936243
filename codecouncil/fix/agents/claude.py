"""Has Claude Code edit the copy, with its file tools and nothing else."""

import json
import re
from pathlib import Path
from typing import Any

from codecouncil.fix.agents import user_settings
from codecouncil.fix.agents.agent import Agent
from shared.agent_input import claude_settings
from shared.llm.cli_backends import claude
from shared.llm.cli_backends.process import Launcher
from shared.results.review import Usage

_ARGUMENTS = (
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--restricted",  # It confines the file tools to the folder, whatever a rule allows.
    "--setting-sources=user",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--tools=Read,Edit,Write,Glob,Grep",
    "--permission-mode=acceptEdits",
    "--no-session-persistence",
)
_VARIABLES = {
    # Otherwise an @path in a finding would send that file along.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Otherwise a rejected key would be tried for minutes, and look like a slow round.
    "CLAUDE_CODE_MAX_RETRIES": "5",
}


async def _edit(launcher: Launcher, _root: Path, prompt: str) -> tuple[str, Usage]:
    # --restricted loads no settings by itself, so the user's are passed, less what they allow.
    file = Path(claude_settings.user_file()).absolute()
    settings = user_settings.load(file)
    settings["permissions"] = {"deny": _denied(settings)}
    arguments = [*_ARGUMENTS, f"--settings={launcher.write('settings.json', json.dumps(settings))}"]
    instructions = file.with_name("CLAUDE.md")
    if instructions.is_file():
        arguments.append(f"--append-system-prompt-file={instructions}")
    return claude.parse(*await launcher.run(arguments, _VARIABLES, prompt))


def _denied(settings: dict[str, Any]) -> list[object]:
    """Return what the user denies, and what they want to be asked about before it is read."""
    denied, asked = (user_settings.nested(settings, "permissions", key) for key in ("deny", "ask"))
    return [*(denied or ()), *(rule for rule in asked or () if str(rule).startswith("Read("))]


AGENT = Agent(
    command=claude.PROGRAM.command,
    package=claude.PROGRAM.package,
    login="run `claude auth login`, or check ANTHROPIC_API_KEY if you export it",
    own_variables=re.compile(f"ANTHROPIC_API_KEY|{claude.PROGRAM.own_variables.pattern}"),
    edit=_edit,
)
