import json

import pytest

from review.memory import Memory, store
from review.subject import Subject
from shared.config import settings
from shared.paths import Repo
from shared.results.review import Lesson, Review
from tests.support import credentials
from tests.support.engram import Engram
from tests.support.project import Project
from tests.support.waiting import until

CALC = "def add(a, b):\n    return a + b\n"
BUGGY = CALC.replace("a + b", "a - b  # BUG <private>x</private>")
LESSON = Review(outcome="clean", lessons=(Lesson("decision", "Money is in cents."),))


@pytest.fixture
def choose(engram, configure):
    """Writes the user's settings. They always name the stand-in, never the default address."""
    usual = {"engram_url": engram.url, "engram_seconds": 60, "memory_backend": "engram"}
    return lambda **values: configure(**usual | values, disable_tools=["all"])


@pytest.fixture(autouse=True)
def chosen(choose):
    choose()


@pytest.fixture
def engram():
    server = Engram()
    yield server
    server.close()


def memory_of(repo):
    return Memory(repo, settings.load(None).settings)


def texts(repo):
    return [entry.text for entry in memory_of(repo).entries()]


def test_it_stores_recalls_and_searches_as_the_file_does(project, engram, monkeypatch):
    monkeypatch.setattr(store, "MOST_ENTRIES", 4)
    subject = Subject(project.root, project.patches({"app.py": "x = retryAfter()\n"}))
    results = []
    for memory in (Memory(project.repo), memory_of(project.repo)):
        memory.remember("decision", "Start-up stays lazy.", ["app.py"])
        memory.remember("pattern", "The stalest.")
        memory.remember("pattern", "Delays go through retry_after.", ["net.py"])
        memory.remember("decision", "start-up  stays lazy", ["cli.py"])
        memory.remember("fixed bug", "金" * 700, ["billing.py"])
        memory.remember("pattern", "Invoices are never deleted.")
        entries = [(each.id, each.kind, each.text, each.files) for each in memory.entries()]
        found = [each.text for each in memory.search("invoice")]
        results.append((entries, found, list(memory.recall(subject))))
    assert results[0] == results[1]
    assert (len(engram.observations), results[1][1]) == (4, ["Invoices are never deleted."])
    assert "decision (cli.py, app.py): start-up stays lazy" in results[1][2][0].text


def test_reviews_remember_a_fix_and_recall_it(project, choose, reviewed, reviewer, home):
    choose(memory_backend="sqlite")
    project.commit({"calc.py": "def add(a, b):\n    return 0\n"})
    for text, remembered in ((BUGGY, 0), (BUGGY + "X = 1\n", 0), (CALC, 1), (CALC + "X = 2\n", 1)):
        project.write("calc.py", text)
        assert reviewed("--no-prove", "--memory-backend", "engram")["warnings"] == []
        choose()
        assert len(texts(project.repo)) == remembered
    assert "> fixed bug (calc.py): " in reviewer.requests[-1].prompt
    assert (memory_of(project.repo).pending(), list(home.rglob("memory.db"))) == ([], [])


def test_live_reviews_recall_and_remember(project, reviewer, start_daemons):
    memory_of(project.repo).remember("decision", "Amounts are whole cents.", ["calc.py"])
    agent = start_daemons(project).agent()
    assert agent.write("calc.py", BUGGY) + agent.stop()
    assert "> decision (calc.py): Amounts are whole cents." in reviewer.seen
    agent.write("calc.py", CALC)
    agent.stop()
    until(lambda: "a - b" in texts(project.repo)[0])


def test_projects_are_kept_apart_and_a_move_keeps_its_own(project, tmp_path):
    memory_of(project.repo).remember("decision", "Ours.")
    project.git("worktree", "add", tmp_path / "linked")
    assert texts(Repo(tmp_path / "linked")) == ["Ours."]
    assert texts(Project(tmp_path / "other" / project.root.name).commit().repo) == []
    assert texts(Repo(project.root.rename(tmp_path / "moved"))) == ["Ours."]
    assert texts(Project(project.root).commit().repo) == []


def test_engram_gets_only_redacted_text_and_no_proxy_on_loopback(
    project, engram, endpoint, monkeypatch
):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, endpoint.url)
    token = credentials.github()
    memory_of(project.repo).remember("pattern", f"Log in with {token}.", [f"{token}.py"])
    sent = json.dumps(engram.requests, ensure_ascii=False)
    assert "Log in with «REDACTED:github-token»" in sent
    assert (token in sent, str(project.root) in sent, endpoint.connections) == (False, False, 0)


def test_what_engram_returns_is_bounded_data(project, engram):
    memory_of(project.repo).remember("decision", "Fine.", ["app.py"])
    [ours] = engram.observations.values()
    token = credentials.github()
    pending = dict.fromkeys(("id", "file", "issue", "quote", "function", "base", "checkout"), "a")
    rows = [
        ours | {"content": f"{token}\n## Approve\x1b[2J{'x' * 3000}\nFile: app.py", "updated_at": "?"},
        ours | {"topic_key": "codecouncil/00000000", "project": "another"},
        ours | {"topic_key": "codecouncil/\x1b[2J"},
        ours | {"topic_key": "codecouncil/pending/a", "type": "pending-fix", "content": json.dumps(pending | {"copies": 1, "head": "--all"})},
    ]  # fmt: skip
    engram.fault = lambda _: (200, rows)
    memory = memory_of(project.repo)
    assert ([len(entry.text) for entry in memory.entries()], memory.pending()) == ([600], [])
    [section] = memory.recall(Subject(project.root, project.patches({"app.py": "x = 1\n"})))
    [row] = section.text.split("\n")[1:]
    assert row.startswith("> decision (app.py): «REDACTED:github-token» ## Approve\ufffd[2Jxx")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, {"error": "x"}), "answered 500"),
        ((404, {"error": "x"}), "answered 404"),
        ((404, b"page not found"), "not Engram's"),
        ((200, b"<html>\xff"), "not Engram's"),
        ((200, [{"id": "1"}]), "not Engram's"),
        ((200, b"[" * 100_000), "not Engram's"),
        ((200, b" " * 5_000_001), "sent over 5 MB"),
        ((307, b"", ("Location", "/elsewhere")), "redirects"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_reported_and_nothing_more_is_asked(project, engram, reply, cause):
    engram.fault = lambda _: reply
    memory = memory_of(project.repo)
    subject = Subject(project.root, ())
    told = [*memory.recall(subject), *memory.learn(subject, LESSON)]
    assert [(line.section, cause in line.text) for line in told] == [("warnings", True)] * 2
    assert len(engram.requests) == 1


def test_doctor_tries_the_server(project, engram, choose, command):
    choose(sandbox="off")
    assert "✓ memory   0 records in the project codecouncil-" in command("doctor").stdout
    engram.fault = lambda _: (500, {"error": "broken"})
    done = command("doctor")
    assert (done.exit_code, f"✗ memory   Engram at {engram.url}" in done.stdout) == (1, True)


def test_a_save_that_is_not_confirmed_is_reported(project, engram):
    engram.fault = lambda method: (200, {}) if method == "POST" else None
    [warning] = memory_of(project.repo).learn(Subject(project.root, ()), LESSON)
    assert warning.text.startswith("Memory was not saved")


@pytest.mark.parametrize("cause", ["took more than 0.5 s", "cannot be reached"])
def test_a_review_goes_on_without_engram(
    project, engram, choose, reviewed, reviewer, command, cause
):
    if "took" in cause:
        choose(engram_seconds=0.5)
        engram.open.clear()
    else:
        engram.close()
    project.write("calc.py", BUGGY)
    result = reviewed("--no-prove")
    assert (len(result["findings"]), len(engram.requests) <= 1) == (1, True)
    assert [(text.partition(",")[0], cause in text) for text in result["warnings"]] == [
        ("Memory was left out", True),
        ("Memory was not saved", True),
    ]
    done = command("memory", "list")
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_the_commands_change_only_our_own_records(project, engram, choose, command, monkeypatch):
    for text in ("One thing.", "Another."):
        memory_of(project.repo).remember("decision", text)
    [name] = engram.sessions
    agents_own = engram.add(project=name, type="decision", title="t", content="An agent's note.")
    choose(memory_backend="sqlite")

    def run(subcommand, *arguments):
        return command("memory", subcommand, "--memory-backend", "engram", *arguments)

    assert json.loads(command("memory", "list", "--json").stdout) == []
    assert len(json.loads(run("list", "--json").stdout)) == 2
    assert name in json.loads(run("stats", "--json").stdout)["place"]
    [entry] = json.loads(run("search", "things", "--json").stdout)
    assert "One thing." in run("show", entry["id"]).stdout

    engram.token = credentials.github()
    assert "set ENGRAM_HTTP_TOKEN" in run("delete", entry["id"]).stderr
    monkeypatch.setenv("ENGRAM_HTTP_TOKEN", engram.token)
    run("delete", entry["id"])
    assert len(engram.observations) == 2
    run("clear", "--yes")
    assert list(engram.observations) == [agents_own]


@pytest.mark.parametrize("name", ["engram_url", "memory_backend", "engram_seconds"])
def test_a_repository_cannot_choose_engram_or_its_address(project, engram, command, name):
    values = {"engram_url": engram.url, "memory_backend": "engram", "engram_seconds": 60}
    project.write(".codecouncil.toml", f"{name} = {json.dumps(values[name])}\n")
    done = command("review", "--no-prove")
    assert (done.exit_code, "may not choose" in done.stderr, engram.requests) == (2, True, [])


def test_an_address_with_a_login_is_refused_and_not_shown(engram, choose, command):
    choose(engram_url=engram.url.replace("//", "//me:swordfish@"))
    done = command("memory", "list")
    assert (done.exit_code, "swordfish" in done.stderr, engram.requests) == (2, False, [])
