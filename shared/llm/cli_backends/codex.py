"""Uses Codex as a model, through `codex exec`."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from shared.llm.cli_backends.process import Launcher, Program, ProgramError
from shared.results.review import Usage

_ARGUMENTS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only")
_SETTINGS = """\
approval_policy = "never"
web_search = "disabled"
cli_auth_credentials_store = "file"
project_doc_max_bytes = 0
project_root_markers = []
include_environment_context = false
include_permissions_instructions = false
agents.enabled = false
analytics.enabled = false
tools.experimental_request_user_input.enabled = false
tools.update_plan.enabled = false

[skills]
bundled.enabled = false
include_instructions = false

[features]
apps = false
browser_use = false
code_mode_host = false
computer_use = false
daemon_auto_start = false
goals = false
hooks = false
image_generation = false
memories = false
multi_agent = false
plugins = false
shell_snapshot = false
shell_tool = false
sleep_tool = false
tool_suggest = false
unbounded_connection_retries = false
unified_exec = false
view_image = false
"""
_SKILL_DEPTH = 6
_NO_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class _Catalog(Struct, frozen=True):
    models: list[dict[str, Any]]


class _Item(Struct, frozen=True):
    type: str = ""
    text: str = ""
    message: str = ""


class _Tokens(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct, frozen=True):
    type: str
    item: _Item = _Item()
    error: _Item = _Item()
    usage: _Tokens = _Tokens()


async def _ask(launcher: Launcher, model: str, system: str, user: str) -> tuple[str, Usage]:
    variables = _make_home(launcher)
    catalog = _without_tools(*await launcher.run(["debug", "models"], variables))
    arguments = [
        *_ARGUMENTS,
        f"--config=model_catalog_json={launcher.write('models.json', catalog)}",
        f"--config=model_instructions_file={launcher.write('system', system)}",
    ]
    if model:
        arguments.append(f"--model={model}")
    return parse(*await launcher.run(arguments, variables, user))


def _make_home(launcher: Launcher) -> dict[str, str]:
    """Make a Codex home that has only the login, and return the variable that names it.

    No option keeps the user's AGENTS.md and skills out, so their own home cannot be used.
    """
    users_home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
    home = launcher.folder / "home"
    home.mkdir()
    # This is a link, because a token renewed in a copy would log the user out.
    (home / "auth.json").symlink_to(users_home / "auth.json")
    launcher.write("home/config.toml", _SETTINGS + _without_skills())
    return {"CODEX_HOME": str(home)}


def _without_skills() -> str:
    """Return the settings that disable the user's skills, which a $name in the code would load.

    Hiding HOME instead would break the shims of version managers.
    """
    root = Path.home() / ".agents" / "skills"
    tables = []
    for depth in range(_SKILL_DEPTH + 1):
        for skill in root.glob("*/" * depth + "SKILL.md"):
            path = json.dumps(str(skill), ensure_ascii=False)
            tables.append(f"[[skills.config]]\npath = {path}\nenabled = false\n")
    return "".join(tables)


def _without_tools(stdout: str, stderr: str) -> str:
    """Return the model catalog without the tools that it grants, which no setting removes."""
    try:
        models = msgspec.json.decode(stdout, type=_Catalog).models
    except msgspec.DecodeError:
        raise ProgramError(stderr) from None
    return json.dumps({"models": [{**model, **_NO_TOOLS} for model in models]})


def parse(stdout: str, stderr: str) -> tuple[str, Usage]:
    """Return the final reply and the usage from a stream of events, or raise `ProgramError`."""
    reply = ""
    for line in stdout.split("\n"):
        with suppress(msgspec.DecodeError):
            event = msgspec.json.decode(line, type=_Event)
            if event.item.type == "agent_message":
                reply = event.item.text
            elif event.type == "turn.completed":
                return reply, Usage(event.usage.input_tokens + event.usage.output_tokens)
            elif event.type == "turn.failed":
                status = re.search(r"status:? (\d{3})\b", event.error.message)
                raise ProgramError(event.error.message, int(status[1]) if status else 0)
    raise ProgramError(stderr)


PROGRAM = Program(
    command="codex",
    package="@openai/codex",
    login="run `codex login` (a login kept in the keyring cannot be used)",
    # OPENAI_API_KEY and CODEX_API_KEY are left out, since they would be billed and not the login.
    own_variables=re.compile(r"OPENAI_(?!API_KEY$)\w+|CODEX_(ACCESS_TOKEN|CA_CERTIFICATE)"),
    ask=_ask,
)
