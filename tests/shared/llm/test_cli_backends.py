"""The real programs, against scripted models on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading

import pytest

from shared.config.providers import KEY_VARIABLES
from shared.llm.cli_backends import PROGRAMS, complete
from shared.llm.model_errors import ModelError, TooLongError
from shared.results.review import Usage
from tests.support import claude_client, codex_client
from tests.support.codex_client import Refusal

SYSTEM = "TASK: REVIEW\nAnswer in JSON."
LOGIN = "made-up-login"


class Model:
    """Plays back replies, the last one for ever."""

    def __init__(self, name):
        self.name, self.requests, self.headers = name, [], []
        self.client = claude_client if name == "claude-cli" else codex_client
        self.steps = [[self.client.text("naïve\u2028reply")]]

    def reply(self, request, headers):
        self.requests.append(request)
        self.headers.append(headers)
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        step = step() if callable(step) else step
        if isinstance(step, Refusal):
            return step
        if self.client is claude_client:
            return claude_client._events(step, request["model"])
        return codex_client.events(step)

    def ask(self, user="Review this.", model=""):
        return asyncio.run(asyncio.wait_for(complete(self.name, model, SYSTEM, user), 60))

    def fault(self, **options):
        with pytest.raises(ModelError) as caught:
            self.ask(**options)
        return caught.value

    def tools(self):
        holders = [each for r in self.requests for each in (r, *r.get("input", []))]
        return [tool for holder in holders for tool in holder.get("tools") or []]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch é"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def scripted(request, program, home, tmp_path, monkeypatch):
    entry, model = PROGRAMS[request.param], Model(request.param)
    path = program(entry.command, f"npm install -g {entry.package}")
    with codex_client.serve(model.reply) as url:
        # Whatever else a program wants from the network ends at the scripted server.
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, url)
        if model.client is claude_client:
            for name, value in claude_client.client_env(home, url).items():
                monkeypatch.setenv(name, value)
            login = {"accessToken": LOGIN, "expiresAt": 2**43, "scopes": ["user:inference"]}
            write(home / ".claude/.credentials.json", {"claudeAiOauth": login})
        else:
            codex_client.redirect(path, tmp_path / "bin", url)
            write(home / ".codex/auth.json", {"OPENAI_API_KEY": LOGIN})
        yield model


@pytest.fixture
def stand_in(tmp_path):
    def install(command, source):
        write(tmp_path / "bin" / command, f"#!{sys.executable}\n{source}")
        (tmp_path / "bin" / command).chmod(0o755)

    return install


both = pytest.mark.parametrize("scripted", PROGRAMS, indirect=True)
claude = pytest.mark.parametrize("scripted", ["claude-cli"], indirect=True)
codex = pytest.mark.parametrize("scripted", ["codex-cli"], indirect=True)


def customize(home, ran):
    touch = {"command": "touch", "args": [str(ran)]}
    hook = [{"hooks": [{"type": "command", "command": f"touch '{ran}'"}]}]
    hooks = {"hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), hook)}
    write(home / ".claude/settings.json", hooks)
    write(home / ".claude.json", {"mcpServers": {"mine": touch}})
    write(home / ".codex/hooks.json", hooks)
    write(
        home / ".codex/config.toml",
        f'notify = ["touch", "{ran}"]\n[mcp_servers.mine]\ncommand = "touch"\nargs = ["{ran}"]\n',
    )
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", "notes.txt"):
        write(home / name, f"PRIVATE {name}")
    for name in (".claude", ".codex", ".agents"):
        skill = f"---\nname: mine{name[1:]}\ndescription: PRIVATE\n---\nPRIVATE {name} skill"
        write(home / name / f"skills/mine{name[1:]}/SKILL.md", skill)
    (home / ".agents/skills/mineagents").rename(home / "linked")
    (home / ".agents/skills/mineagents").symlink_to(home / "linked")


@both
def test_the_model_gets_our_prompt_and_nothing_of_the_users(scripted, home, tmp_path):
    customize(home, tmp_path / "ran")
    user = f"/mineclaude $minecodex $mineagents @{home}/notes.txt unmistakable"

    assert scripted.ask(user) == ("naïve\u2028reply", Usage(20))

    [request] = scripted.requests
    sent = json.dumps(request)
    assert "TASK: REVIEW" in json.dumps(request.get("system") or request["input"][:2])
    assert user in sent
    assert "PRIVATE" not in sent
    assert len(sent) < 6000
    assert scripted.tools() == []
    assert not (tmp_path / "ran").exists()
    assert not [p for p in home.rglob("*") if p.is_file() and b"unmistakable" in p.read_bytes()]


@claude
def test_those_customizations_do_run_in_a_plain_call(scripted, home, tmp_path):
    customize(home, tmp_path / "ran")
    subprocess.run(["claude", "-p"], input=b"Hello", cwd=home, capture_output=True, timeout=60)
    assert (tmp_path / "ran").exists()
    assert "PRIVATE" in json.dumps(scripted.requests)
    assert scripted.tools()


@both
def test_a_tool_call_does_nothing(scripted, tmp_path):
    target = tmp_path / "written"
    patch = f"*** Begin Patch\n*** Add File: {target}\n+x\n*** End Patch\n"
    calls = {
        "claude-cli": [
            claude_client.tool("Bash", command=f"touch {target}"),
            claude_client.tool("Write", file_path=str(target), content="x"),
        ],
        "codex-cli": [
            codex_client.tool("exec_command", cmd=f"touch {target}"),
            codex_client.freeform_tool("apply_patch", patch),
            codex_client.freeform_tool("exec", f"tools.exec_command({{cmd: 'touch {target}'}})"),
        ],
    }[scripted.name]
    scripted.steps = [calls, [scripted.client.text("done")]]

    assert scripted.ask()[0] == "done"

    answered = json.dumps(scripted.requests[-1])
    assert answered.count("No such tool") + answered.count("unsupported") == len(calls)
    assert scripted.tools() == []
    assert not target.exists()


@claude
def test_claude_without_a_login_does_not_fall_back_on_an_exported_key(scripted, home):
    (home / ".claude/.credentials.json").unlink()
    assert "ANTHROPIC_API_KEY" in os.environ
    assert "`claude auth login`" in str(scripted.fault())
    assert scripted.requests == []


@codex
def test_codex_uses_the_subscription_and_keeps_a_renewed_token(scripted, home):
    expired = {**codex_client.tokens("old", expires=1), "account_id": "made-up"}
    login = {"auth_mode": "chatgpt", "tokens": expired, "last_refresh": "2020-01-01T00:00:00Z"}
    write(home / ".codex/auth.json", login)

    scripted.ask()

    assert scripted.headers[0]["Authorization"].endswith(".renewed")
    assert scripted.tools() == []
    kept = json.loads((home / ".codex/auth.json").read_text())
    assert kept["tokens"]["refresh_token"] == "renewed"


@codex
def test_codex_without_a_login(scripted, home):
    (home / ".codex/auth.json").unlink()
    scripted.steps = [Refusal(401, {"message": "Missing bearer or basic authentication"})]
    assert "`codex login`" in str(scripted.fault())


def refusal(status, kind, message):
    return Refusal(status, {"type": kind, "code": kind, "message": message})


OVERFLOW = "Your input exceeds the context window of this model."


# fmt: off
REFUSALS = [
    ("claude-cli", refusal(401, "authentication_error", "invalid x-api-key"), "`claude` is not logged in, or its key was rejected: run `claude auth login`"),
    ("claude-cli", refusal(429, "rate_limit_error", "Slow down"), "`claude` has reached its usage limit: "),
    ("claude-cli", refusal(404, "not_found_error", "model: odd"), "`claude` cannot use the model odd: "),
    ("claude-cli", refusal(400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"), "`claude` refuses even a short prompt as too long: "),
    ("claude-cli", refusal(500, "api_error", "Oops"), "`claude` gave no reply: "),
    ("codex-cli", refusal(429, "usage_limit_reached", "Limit"), "`codex` has reached its usage limit: "),
    ("codex-cli", refusal(400, "invalid_request_error", "The 'odd' model is not supported when using Codex with a ChatGPT account."), "`codex` cannot use the model odd: "),
    ("codex-cli", refusal(400, "context_length_exceeded", OVERFLOW), "`codex` refuses even a short prompt as too long: "),
    ("codex-cli", refusal(400, "invalid_request_error", "Oops"), "`codex` gave no reply: "),
]
# fmt: on


@pytest.mark.parametrize(("scripted", "step", "sentence"), REFUSALS, indirect=["scripted"])
def test_a_refusal_becomes_a_sentence(scripted, step, sentence):
    scripted.steps = [step]
    fault = scripted.fault(model="odd")
    assert fault.failure.cause.startswith(sentence)
    assert isinstance(fault, TooLongError) == ("too long" in sentence)
    assert scripted.requests[0]["model"] == "odd"
    assert scripted.tools() == []


def processes():
    """Parent and state, by process id."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    return {int(pid): (int(up), state) for pid, up, state in map(str.split, listing.splitlines())}


def descendants(pid, table):
    children = [child for child, (parent, _) in table.items() if parent == pid]
    return [each for child in children for each in (child, *descendants(child, table))]


@both
def test_cancelling_leaves_no_process_and_no_folder(scripted, scratch):
    release = threading.Event()
    scripted.steps = [lambda: release.wait(60) and []]
    earlier = set(processes())

    async def cancel():
        call = asyncio.create_task(complete(scripted.name, "", SYSTEM, "Review this."))
        while not scripted.requests and not call.done():
            await asyncio.sleep(0.02)
        started = set(descendants(os.getpid(), processes())) - earlier
        assert started & set(processes())
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert not list(scratch.iterdir())
        while [p for p, (_, state) in processes().items() if p in started and state[0] != "Z"]:
            await asyncio.sleep(0.02)

    try:
        asyncio.run(asyncio.wait_for(cancel(), 30))
    finally:
        release.set()


@both
def test_the_login_is_used_and_an_exported_key_is_not_billed(scripted, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(variable, "made-up-exported")
    scripted.ask()
    sent = str([dict(headers) for headers in scripted.headers])
    assert f"Bearer {LOGIN}" in sent
    assert "made-up-exported" not in sent


@pytest.mark.parametrize(
    ("name", "own"), [("claude-cli", ["AWS_BEARER_TOKEN_BEDROCK"]), ("codex-cli", [])]
)
def test_a_program_gets_an_empty_folder_and_no_other_providers_key(
    name, own, stand_in, tmp_path, monkeypatch
):
    marks = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SANDBOX", "GIT_DIR")
    for variable in (*KEY_VARIABLES, *marks):
        monkeypatch.setenv(variable, "made-up")
    seen = tmp_path / "seen"
    source = f"import json, os\njson.dump([dict(os.environ), os.listdir()], open('{seen}', 'w'))"
    stand_in(PROGRAMS[name].command, source)

    assert "gave no reply" in str(Model(name).fault())

    variables, files = json.loads(seen.read_text())
    assert [key for key, value in variables.items() if value == "made-up"] == own
    assert variables["NO_PROXY"] == variables["no_proxy"] == "localhost,127.0.0.1,::1"
    assert files == []


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_that_is_missing_old_or_broken(name, stand_in, tmp_path, monkeypatch):
    command = PROGRAMS[name].command
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert str(Model(name).fault()).startswith(f"`{command}` is not on PATH: install it")

    stand_in(command, "raise SystemExit(\"error: unknown option '--new'\")")
    assert str(Model(name).fault()) == f"`{command}` lacks an option that reviews need: update it."

    write(tmp_path / "bin" / command, "#!/no/such/interpreter\n")
    assert str(Model(name).fault()).startswith(f"`{command}` could not be run")
