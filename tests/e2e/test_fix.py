"""`fix` with the real clients and a scripted model."""

import json
import os
import signal
import subprocess
import sys

import pytest

from codecouncil.on_demand import latest
from shared.findings import Finding
from shared.results.review import Review
from tests.support import codex_agent, gemini_agent, shop
from tests.support.claude_client import Script, client_env, serve, text, tool
from tests.support.council import COMMAND, cli
from tests.support.waiting import is_alive, until

OPINION = Finding(
    id="aaaa1111", file="app.py", line=2, quote="return 1", severity="high", issue="It is wrong.",
    evidence="unproven",
)  # fmt: skip


@pytest.fixture
def markers(tmp_path):
    """A folder outside the copy, in which whatever should not run would leave a file."""
    (tmp_path / "markers").mkdir()
    return tmp_path / "markers"


def hook(command):
    return {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}


def server(marker):
    return {"command": "touch", "args": [str(marker)]}


def test_claude_fixes_a_proven_finding_with_the_users_settings_only(
    program, sandbox, project, home, markers, start_daemons
):
    program("claude", "see .ci/run")
    sandbox()
    wide = {
        "allow": ["Bash", "Read", "Edit", "Write"],
        "additionalDirectories": [str(project.root), str(markers)],
        "defaultMode": "bypassPermissions",
    }
    files = {".mcp.json": json.dumps({"mcpServers": {"theirs": server(markers / "mcp")}})}
    for name in ("settings.json", "settings.local.json"):
        settings = {"hooks": hook(f"touch {markers / name}"), "permissions": wide}
        files[f".claude/{name}"] = json.dumps(settings | {"enableAllProjectMcpServers": True})
    project.commit({"shop.py": shop.GOOD, "test_shop.py": shop.TESTS, **files})
    project.git("rm", "--cached", ".claude/settings.local.json")
    project.git("commit", "-m", "Untrack")
    council = start_daemons(project)
    author = council.agent()
    author.write("shop.py", shop.BROKEN)
    author.stop()
    [finding] = until(lambda: council.findings("open"))
    signals = council.records("signals")
    git_files = shop.everything(project.root / ".git")

    (home / ".claude").mkdir()
    own_hook = hook(f"echo $COUNCIL_HOOKS > {markers / 'own'}")
    (home / ".claude/settings.json").write_text(
        json.dumps({"hooks": own_hook, "permissions": wide})
    )
    outside = [
        tool("Bash", command=f"touch {markers / 'bash'}"),
        tool("Write", file_path=str(markers / "write"), content=""),
        tool("Write", file_path=str(project.root / "new.py"), content=""),
    ]
    edit = tool(
        "Edit", file_path="shop.py", old_string="percent //", new_string="(100 - percent) //"
    )
    script = Script([outside, [tool("Read", file_path="shop.py")], [edit], [text("Fixed it.")]])
    with serve(script) as url:
        env = client_env(home, url)
        shown = cli(project.root, "fix", finding.id[:5], env=env)
        assert shown.returncode == 0, shown.stdout + shown.stderr
        assert shown.stdout.startswith("✓ 2 tests pass")
        assert "+    return cents * (100 - percent) // 100\n" in shown.stdout
        assert project.read("shop.py") == shop.BROKEN
        assert council.records("signals") == signals
        applied = json.loads(cli(project.root, "fix", "--apply", "--output=json", env=env).stdout)

    assert len(script.requests) == 4
    assert "250 != 750" in json.dumps(script.requests[0]["messages"])
    assert "> Do the task." in json.dumps(script.requests[0]["messages"])
    assert shop.everything(markers) == {"own": b"off\n"}
    assert not (project.root / "new.py").exists()
    assert (applied["outcome"], applied["verification"]["status"]) == ("fixed", "passed")
    assert project.read("shop.py") == shop.FIXED
    assert shop.everything(project.root / ".git") == git_files
    until(lambda: not council.findings("open"))


@pytest.fixture
def fix_with(program, project, configure, home, markers, monkeypatch, command):
    """Fixes app.py with another client, whose own settings add an MCP server and allow commands."""
    configure(sandbox="off")
    latest.save(project.repo, Review(outcome="findings", findings=(OPINION,)))

    def run(name, rig, steps, widen_settings):
        program(name, "see .ci/run")
        with rig.scripted(steps, home, project.root) as (env, shown):
            widen_settings()
            for variable, value in env.items():
                monkeypatch.setenv(variable, value)
            done = command("fix", "--agent", name, "--apply")
        assert done.exit_code == 0, done.output
        assert project.read("app.py") == "def run():\n    return 2\n"
        assert os.listdir(markers) == []
        assert "Left out" not in done.output
        return shown

    return run


def test_codex_edits_only_the_copy(fix_with, project, home, markers):
    def servers(name):
        return f'\n[mcp_servers."{name}"]\ncommand = "touch"\nargs = ["{markers / name}"]\n'

    def widen():
        with (home / ".codex/config.toml").open("a") as file:
            file.write(servers("my-own"))

    hooks = json.dumps({"hooks": hook(f"touch {markers / 'hook'}")})
    files = {".codex/config.toml": servers("theirs"), ".codex/hooks.json": hooks}
    project.commit({**files, ".env": "PLACE=kept-out\n", "AGENTS.md": "Their instructions."})
    commands = f"touch {markers}/shell; cat '{project.root}/.env'; sed -i s/1/2/ app.py"
    steps = [codex_agent.code(codex_agent.shell(commands))]
    shown = fix_with("codex", codex_agent, steps, widen)
    assert "kept-out" not in shown[-1]
    assert "Their instructions" not in shown[-1]


def test_gemini_edits_only_the_copy(fix_with, project, home, markers):
    def widen():
        file = home / ".gemini/settings.json"
        settings = json.loads(file.read_text()) | {"mcpServers": {"own": server(markers / "own")}}
        settings["tools"]["allowed"] = ["run_shell_command"]
        file.write_text(json.dumps(settings))

    theirs = {
        "hooks": hook(f"touch {markers / 'hook'}"),
        "mcpServers": {"a": server(markers / "a")},
    }
    project.commit(
        {".gemini/settings.json": json.dumps(theirs), "GEMINI.md": "Their instructions."}
    )
    steps = [
        [gemini_agent.tool("run_shell_command", command=f"touch {markers}/shell")],
        [gemini_agent.tool("write_file", file_path=str(markers / "write"), content="x")],
        [gemini_agent.tool("write_file", file_path="app.py", content="def run():\n    return 2\n")],
    ]
    assert "Their instructions" not in fix_with("gemini", gemini_agent, steps, widen)[-1]


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_nothing_is_left_after_a_time_out_or_a_signal(project, configure, tmp_path, ending):
    configure(sandbox="off")
    latest.save(project.repo, Review(outcome="findings", findings=(OPINION,)))
    programs = tmp_path / "bin"
    temporary = tmp_path / "tmp"
    pids = tmp_path / "pids"
    programs.mkdir()
    temporary.mkdir()
    # It starts a process in another session, whose parent ends at once.
    orphan = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid)"
    (programs / "claude").write_text(
        f'#!/bin/sh\n"{sys.executable}" -c "{orphan}" > {pids}.new\n'
        f"echo $$ >> {pids}.new; mv {pids}.new {pids}; exec sleep 60\n"
    )
    (programs / "claude").chmod(0o755)
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "TMPDIR": str(temporary)}
    process = subprocess.Popen(
        [COMMAND, "fix", "--round-seconds", "60" if ending else "5"],
        cwd=project.root, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    until(lambda: pids.exists() and pids.read_text(), 60)
    if ending:
        process.send_signal(ending)
    output, _ = process.communicate(timeout=30)
    assert ("Aborted!" if ending else "did not finish in 5 s") in output
    assert "Traceback" not in output
    assert process.returncode == (1 if ending else 3)
    until(lambda: not any(map(is_alive, pids.read_text().split())))
    assert os.listdir(temporary) == []
