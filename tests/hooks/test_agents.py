"""Codex's, Gemini's and OpenCode's payloads, in the shapes that their real clients send."""

import json
import os
import pty
import subprocess
import sys
import threading
import time

import pytest

from hooks.agents import AGENTS, processes
from hooks.agents.agent import HookRequest
from hooks.agents.turn_state import TurnStates
from hooks.hook_command import shell_line
from hooks.installer import agent_hooks
from observer import attribution
from review import claims
from review.subject import Subject, Turn
from shared.findings import Author
from shared.logs.records import Asked, Delivered, Ran, Stopped
from shared.results.review import ReportLine
from tests.support.codex_agent import patch
from tests.support.waiting import until

PROMPT = {"codex": "UserPromptSubmit", "gemini": "BeforeAgent"}
BEFORE = {"codex": "PreToolUse", "gemini": "BeforeTool"}
AFTER = {"codex": "PostToolUse", "gemini": "AfterTool"}
STOP = {"codex": "Stop", "gemini": "AfterAgent"}
RUNS_HOOK = "import os, subprocess; subprocess.run(os.environ['HOOK'], shell=True)"


@pytest.fixture
def read(tmp_path):
    turn_states, clock = TurnStates(), iter(range(1000))

    def signal(agent, event, **fields):
        fields |= {"hook_event_name": event, "session_id": "s", "cwd": str(tmp_path)}
        request = HookRequest(agent, "", json.dumps(fields).encode())
        return AGENTS[agent].read(request, next(clock), turn_states).signal

    signal.turn_states = turn_states
    return signal


class Client:
    """Runs the installed hooks from a process that looks like the agent's, at a terminal."""

    def __init__(self, project, agent, *arguments):
        agent_hooks.install(project.repo, AGENTS[agent])
        self.project, self.agent, self.arguments = project, agent, arguments
        self.script = project.root.parent / agent
        self.script.write_text(RUNS_HOOK)

    def fire(self, events, **fields):
        event, root = events[self.agent], self.project.root
        [group] = json.loads(self.project.read(AGENTS[self.agent].file))["hooks"][event]
        fields |= {"hook_event_name": event, "session_id": "s", "cwd": str(root)}
        (root.parent / "in").write_text(json.dumps(fields))
        hook = f"exec <../in >../out; {group['hooks'][0]['command']}"
        ends = pty.openpty()
        command = [sys.executable, "-S", self.script, *self.arguments]
        subprocess.run(
            command, cwd=root, env=os.environ | {"HOOK": hook}, stdin=ends[1], stdout=ends[1]
        )
        for end in ends:
            os.close(end)
        return (root.parent / "out").read_text()

    def write(self, name, content):
        call = {"tool_name": "write_file", "tool_input": {"file_path": name}}
        if self.agent == "codex":
            given = {"command": patch({name: content})}
            call = {"tool_name": "apply_patch", "tool_input": given, "tool_use_id": name}
        self.fire(BEFORE, **call)
        self.project.write(name, content)
        return self.fire(AFTER, **call)


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_a_person_is_not_held_and_a_late_finding_goes_with_the_next_prompt(
    project, reviewer, start_daemons, configure, agent
):
    configure(gate_seconds=1)
    council, client = start_daemons(project), Client(project, agent)
    reviewer.open.clear()
    client.write("a.py", "x = 0  # BUG\n")
    council.wait_for_change("a.py")
    answer = json.loads(client.fire(STOP))
    assert list(answer) == ["systemMessage"]
    assert "1 not reviewed" in answer["systemMessage"]
    assert council.records("signals", Stopped)[0].interactive
    reviewer.open.set()
    until(council.findings)
    assert "a.py:1" in client.fire(PROMPT, prompt="Go on.")


@pytest.mark.parametrize(("agent", "option"), [("codex", "exec"), ("gemini", "-yp")])
@pytest.mark.long
def test_a_headless_run_at_a_terminal_goes_on_three_times_at_most(
    project, council, reviewer, agent, option
):
    client = Client(project, agent, option)
    client.fire(PROMPT, prompt="Do it.")
    for number in range(4):
        reviewer.open.clear()
        client.write(f"{number}.py", "x = 0  # BUG\n")
        reviewer.open.set()
        answer = json.loads(client.fire(STOP))
        if agent == "gemini" and "reason" in answer:
            assert client.fire(PROMPT, prompt=answer["reason"]) == ""
    assert "1 finding left open" in answer["systemMessage"]
    assert [d.occasion for d in council.records("deliveries", Delivered)] == ["stop"] * 3
    assert len(council.records("observations", Asked)) == 1
    assert "3.py:1" in client.fire(AFTER, tool_name="read_file")


def test_a_late_finding_wakes_opencode(project, council, reviewer):
    line = shell_line(project.repo, "opencode", guarded=False, quiet=False)

    def send(event, **fields):
        fields |= {"event": event, "session": "s", "cwd": str(project.root), "interactive": True}
        done = subprocess.run(
            line, shell=True, input=json.dumps(fields), capture_output=True, text=True, timeout=60
        )
        return json.loads(done.stdout or "{}")

    reviewer.open.clear()
    call = {"call": "c", "tool": "apply_patch", "arguments": {"patchText": patch({"a.py": ""})}}
    send("tool.before", **call)
    project.write("a.py", "x = 0  # BUG\n")
    send("tool.after", **call)
    council.wait_for_change("a.py")
    assert list(send("stop", text="Done.")) == ["forUser"]
    reviewer.open.set()
    assert "a.py:1" in send("idle")["forAgent"]
    until(lambda: [d.occasion for d in council.records("deliveries", Delivered)] == ["wake"])


def test_a_patch_names_every_file_that_it_touches(read, tmp_path):
    text = (
        "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n+*** Add File: no.py\n"
        "*** Delete File: c d.py\n*** End Patch"
    )
    signal = read("codex", "PreToolUse", tool_name="apply_patch", tool_input={"command": text})
    assert signal.call.paths == tuple(str(tmp_path / name) for name in ("a.py", "b.py", "c d.py"))


def test_credential_files_give_away_nothing(read):
    line = f"ls; apply_patch <<'EOF'\n{patch({'.env': 'WORD=plain'})}\nEOF"
    call = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_response": "WORD=plain"}
    assert "plain" not in repr(read("codex", "PostToolUse", **call))
    call["tool_input"] = {"command": "cat >x <<'EOF'\n*** Begin Patch\nEOF\ncat .env"}
    assert "plain" not in repr(read("codex", "PostToolUse", **call))
    attached = "See @.env\n--- Content from referenced files ---\nWORD=plain"
    assert read("gemini", "BeforeAgent", prompt=attached).text == "See @.env"


@pytest.mark.parametrize(
    ("output", "code", "answer"),
    [
        ("1 failed, 2 passed in 0.1s", None, "contradicted"),
        ("3 passed in 0.1s", None, "supported"),
        ("Segmentation fault", None, "cannot tell"),
        ("Segmentation fault", 1, "contradicted"),
        ("", 0, "supported"),
    ],
)
def test_codex_runs_are_judged_with_or_without_an_exit_code(read, tmp_path, output, code, answer):
    transcript = tmp_path / "rollout.jsonl"
    read("codex", "UserPromptSubmit", prompt="Test.", transcript_path=str(transcript))
    transcript.write_text(json.dumps({"payload": {"item": {"id": "1", "exit_code": code}}}) + "\n")
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "1"}
    end = read(
        "codex", "PostToolUse", **call, tool_response=output, transcript_path=str(transcript)
    )
    assert (end.output, end.exit_code) == (output, code)
    fields = ("author", "output", "failed", "status_unknown", "exit_code")
    told = {name: getattr(end, name) for name in fields}
    turn = Turn("t", "All tests pass.", (Ran(id="1", at=9, command="pytest", **told),))
    facts = [f for f in claims.check(Subject(tmp_path, (), turn=turn)) if isinstance(f, ReportLine)]
    assert f"): {answer}:" in next(fact.text for fact in facts if fact.section == "claims")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Output: no\nExit Code: 3\nProcess Group PGID: 9", ("no", 3, True, False, False)),
        ("Output: Exit Code: 3\nok\nProcess Group PGID: 9", ("Exit Code: 3\nok", 0, False, False, False)),
        ("Output: a\nSignal: 9\nProcess Group PGID: 9", ("a", None, False, True, False)),
        ("Command was cancelled", ("Command was cancelled", None, False, True, False)),
        ("Command moved to background", ("Command moved to background", None, False, True, True)),
    ],
)  # fmt: skip
def test_how_a_gemini_command_ended(read, content, expected):
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "make"}}
    response = {"llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>"}
    start = read("gemini", "BeforeTool", **call)
    end = read("gemini", "AfterTool", **call, tool_response=response)
    assert (end.output, end.exit_code, end.failed, end.status_unknown, end.background) == expected
    assert start.call == end.call != read("gemini", "BeforeTool", **call).call


@pytest.mark.parametrize(
    ("agent", "event", "result"),
    [
        ("claude", "PostToolUse", {}),
        ("claude", "PostToolUse", {"tool_response": {"output": "?"}}),
        ("claude", "PostToolUse", {"tool_response": "?"}),
        ("claude", "PostToolUse", {"tool_response": {"stdout": "", "interrupted": True}}),
        ("claude", "PostToolUse", {"tool_response": {"stdout": "", "returnCodeInterpretation": "No"}}),
        ("claude", "PostToolUseFailure", {}),
        ("codex", "PostToolUse", {}),
        ("gemini", "AfterTool", {"tool_response": {"content": "Output: ?"}}),
    ],
)  # fmt: skip
def test_a_payload_without_a_result_tells_no_status(read, agent, event, result):
    tool = "run_shell_command" if agent == "gemini" else "Bash"
    end = read(agent, event, tool_name=tool, tool_input={"command": "pytest"}, **result)
    assert (end.status_unknown, end.exit_code) == (True, None)


@pytest.mark.parametrize(
    ("event", "result", "code"),
    [
        ("PostToolUse", {"tool_response": {"stdout": "Exit code 3\nno"}}, 0),
        ("PostToolUseFailure", {"error": "Exit code 1\nExit code 3\nno"}, 1),
    ],
)
def test_claudes_exit_code_leaves_the_output(read, event, result, code):
    end = read("claude", event, tool_name="Bash", tool_input={"command": "make"}, **result)
    assert (end.output, end.exit_code, end.status_unknown) == ("Exit code 3\nno", code, False)


def test_what_gemini_said_before_a_continuation_is_not_said_again(read):
    assert read("gemini", "AfterAgent", prompt_response="Tests pass.").text == "Tests pass."
    read.turn_states.get(Author("s")).stop_message = "1 finding"
    assert read("gemini", "BeforeAgent", prompt="1 finding") is None
    assert read("gemini", "AfterAgent", prompt_response="Tests pass.\nNo.").text == "No."
    assert read("gemini", "BeforeAgent", prompt="Why ignore 1 finding?").text
    assert read("gemini", "AfterAgent", prompt_response="Tests pass.").text == "Tests pass."


FORMAT = {"tool_input": {"command": "make format"}, "tool_use_id": "1"}


class Call:
    """One call of a command that could write any file, and whose the edits around it are."""

    def __init__(self, agent, tool, folder):
        self.agent, self.folder = agent, folder
        self.fields = FORMAT | {"tool_name": tool, "transcript_path": str(folder / "rollout")}
        self.turn_states, self.windows = TurnStates(), {}

    def fire(self, event, at, **fields):
        fields |= self.fields | {"hook_event_name": event, "session_id": "s"}
        request = HookRequest(self.agent, "", json.dumps(fields).encode())
        if signal := AGENTS[self.agent].read(request, at, self.turn_states).signal:
            attribution.update_windows(self.windows, signal)

    def author_at(self, at):
        return attribution.attribute(
            self.windows.values(), self.folder / "a.py", at, 0, at + 100
        ).author


@pytest.mark.parametrize(
    ("asked", "timed", "agents_edits"),
    [
        (True, True, [150, 179.5]),
        (False, True, [150, 179.5]),  # the user has yet to approve the hook that tells of it
        (True, False, [179.5]),
        (False, False, [120, 150, 179.5]),
    ],
)
def test_codex_does_not_get_an_edit_made_while_it_waits(tmp_path, asked, timed, agents_edits):
    call = Call("codex", "Bash", tmp_path)
    call.fire("PreToolUse", 100)
    if asked:
        call.fire("PermissionRequest", 100)
    if timed:  # it ran from 140 to 160, and the model polled for it at 180
        item = {"id": "1", "exit_code": 0, "duration": {"secs": 20, "nanos": 5}}
        row = {"payload": {"item": item, "started_at_ms": 100_000, "completed_at_ms": 160_000}}
        (tmp_path / "rollout").write_text(json.dumps(row) + "\n")
    call.fire("PostToolUse", 180, tool_response="")
    assert [at for at in (120, 150, 179.5) if call.author_at(at)] == agents_edits


def test_gemini_does_not_get_an_edit_made_while_it_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "find", lambda *_: processes.Client([], True, os.getpid()))
    call, asked = Call("gemini", "run_shell_command", tmp_path), time.time() - 60
    others = set(threading.enumerate())
    call.fire("BeforeTool", asked)
    call.fire("Notification", asked, notification_type="ToolPermission")
    [poller] = set(threading.enumerate()) - others
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as command:
        began, turn = time.time(), call.turn_states.get(Author("s"))
        until(lambda: turn.start_times.seconds_since(command.pid, time.time()))
    result = {"llmContent": f"Output: \nProcess Group PGID: {command.pid}"}
    call.fire("AfterTool", began + 60, tool_response=result)
    assert call.author_at(asked + 30) is None
    assert call.author_at(began + 30) == Author("s")
    until(lambda: not poller.is_alive())


@pytest.mark.parametrize(("asked", "agents_edits"), [(True, [179.5]), (False, [120, 179.5])])
def test_gemini_with_a_process_that_was_not_seen(tmp_path, asked, agents_edits):
    call = Call("gemini", "run_shell_command", tmp_path)
    call.fire("BeforeTool", 100)
    if asked:
        call.fire("Notification", 100, notification_type="ToolPermission")
    call.fire("AfterTool", 180, tool_response={"llmContent": "Output: \nProcess Group PGID: 7"})
    assert [at for at in (120, 179.5) if call.author_at(at)] == agents_edits
