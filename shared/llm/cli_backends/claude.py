"""Uses Claude Code as a model, through `claude --print`."""

import re
from contextlib import suppress

import msgspec
from msgspec import Struct

from shared.llm.cli_backends.process import Launcher, Program, ProgramError
from shared.results.review import Usage

_ARGUMENTS = (
    "--print",
    "--output-format=stream-json",  # Plain json changes shape with the user's verbose setting.
    "--verbose",
    "--safe-mode",  # --bare would also drop the subscription login.
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    '--settings={"disableAllHooks":true}',
    "--setting-sources=user",
    "--permission-mode=dontAsk",
    "--no-session-persistence",
)
_VARIABLES = {
    # Otherwise an @path in the reviewed code would send that file along.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Otherwise a refusal would be retried until it looked like a timeout.
    "CLAUDE_CODE_MAX_RETRIES": "1",
}


class _Tokens(Struct, frozen=True):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct, frozen=True):
    type: str
    is_error: bool = False
    result: str = ""
    api_error_status: int | None = None
    usage: _Tokens = _Tokens()


async def _ask(launcher: Launcher, model: str, system: str, user: str) -> tuple[str, Usage]:
    arguments = [*_ARGUMENTS, f"--system-prompt-file={launcher.write('system', system)}"]
    if model:
        arguments.append(f"--model={model}")
    # A prompt that starts with a slash would be taken for a command.
    prompt = f"Input:\n{user}" if user.lstrip().startswith("/") else user
    return parse(*await launcher.run(arguments, _VARIABLES, prompt))


def parse(stdout: str, stderr: str) -> tuple[str, Usage]:
    """Return the final reply and the usage from a stream of events, or raise `ProgramError`."""
    for line in reversed(stdout.split("\n")):
        with suppress(msgspec.DecodeError):
            event = msgspec.json.decode(line, type=_Event)
            if event.type == "result":
                if event.is_error:
                    raise ProgramError(event.result or stderr, event.api_error_status or 0)
                return event.result, Usage(sum(msgspec.structs.astuple(event.usage)))
    raise ProgramError(stderr)


PROGRAM = Program(
    command="claude",
    package="@anthropic-ai/claude-code",
    login="run `claude auth login` (an exported ANTHROPIC_API_KEY is not used)",
    # ANTHROPIC_API_KEY is left out, since `claude --print` would bill it and not use the login.
    own_variables=re.compile(
        r"ANTHROPIC_(?!API_KEY$)\w+|AWS_BEARER_TOKEN_BEDROCK|CLAUDE_CONFIG_DIR"
        r"|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH|CLIENT_(CERT|KEY)\w*)"
    ),
    ask=_ask,
)
