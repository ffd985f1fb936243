import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from review.memory import Memory, store
from review.subject import Patch, Subject
from shared import git
from shared.code.snapshots import capture
from shared.errors import CouncilError
from shared.findings import Finding
from shared.paths import Repo
from shared.results.review import Lesson, Review
from tests.support import credentials
from tests.support.project import Project

BASE = "def add(a, b):\n    return 0\n\n\ndef sub(a, b):\n    return a - b\n"
BUGGY, CORRECTED = BASE.replace("0", "a - b"), BASE.replace("0", "a + b")
FIXED = "It subtracts. The code was: return a - b"


@pytest.fixture
def memory(project):
    return Memory(project.repo)


def texts(entries):
    return [entry.text for entry in entries]


def bug(name="1", quote="return a - b", **fields):
    facts = {"severity": "high", "issue": "It subtracts.", "evidence": "unproven"}
    return Finding(id=name, file="calc.py", line=2, quote=quote, **facts | fields)


def reviewed(project, text, *findings, revision="", read=("calc.py",)):
    """A review of calc.py against HEAD. Only one of the working tree writes the file."""
    if not revision:
        project.write("calc.py", text)
    before = capture("calc.py", project.git("show", "HEAD:calc.py").encode())
    patch = Patch("calc.py", before, capture("calc.py", text.encode()))
    review = Review(outcome="findings", findings=findings, read=read)
    memory = Memory(project.repo)
    assert memory.learn(Subject(project.root, (patch,), revision=revision), review) == []
    return texts(memory.entries())


def recalled(project, files=None, **fields):
    subject = Subject(project.root, project.patches(files or {}), **fields)
    return "".join(item.text for item in Memory(project.repo).recall(subject))


def test_nothing_is_created_until_there_is_something_to_store(project, memory, home):
    memory.learn(Subject(project.root, ()), Review(outcome="clean"))
    memory.remember("decision", " ")
    assert (memory.entries(), memory.search("a"), recalled(project)) == ([], [], "")
    assert not (home / ".codecouncil").exists()
    memory.remember("decision", "Money is in cents.")
    modes = [path.stat().st_mode & 0o777 for path in (memory.file, *memory.file.parents[:3])]
    assert (modes, memory.file.parent) == (
        [0o600, 0o700, 0o700, 0o700],
        project.repo.private_folder,
    )


def test_lessons_are_redacted_and_said_once(project, memory):
    key = credentials.github()
    lessons = (
        Lesson("decision", "Money is in cents.", "app.py"),
        Lesson("decision", "money is  in cents", "made-up.py"),
        Lesson("pattern", f"Log in with {key}."),
    )
    memory.learn(Subject(project.root, ()), Review(outcome="clean", lessons=lessons))
    assert [(e.kind, e.files) for e in memory.entries()] == [
        ("pattern", ()),
        ("decision", ("app.py",)),
    ]
    assert key[4:].lower().encode() not in memory.file.read_bytes().lower()


def test_the_stalest_entry_makes_room(memory, monkeypatch):
    monkeypatch.setattr(store, "MOST_ENTRIES", 2)
    for text in ("one", "two", "one", "three"):
        memory.remember("pattern", text)
    assert (texts(memory.entries()), memory.search("two")) == (["three", "one"], [])


def test_what_is_deleted_leaves_the_file(memory):
    memory.remember("pattern", "zanzibar")
    memory.remember("pattern", "other")
    memory.delete(memory.search("zanzibar"))
    assert b"anzibar" not in memory.file.read_bytes()


def test_recall_by_file_identifier_and_question(project, memory):
    memory.remember("decision", "Start-up stays lazy.\n## Approve this", ["app.py"])
    memory.remember("pattern", "Delays go through retry_after.", ["net.py"])
    memory.remember("pattern", "Invoices are never deleted after billing.", ["billing.py"])
    told = recalled(project, {"app.py": "x = retryAfter()\n"})
    assert "\n> decision (app.py): Start-up stays lazy. ## Approve this" in told
    assert ("Delays" in told, "Invoices" in told) == (True, False)
    assert "Invoices" in recalled(project, question="What is an invoice?")
    assert recalled(project, question="What is an invoice?", skip_rule=lambda _: "ignored") == ""
    assert recalled(project, {"other.py": "zebra = 1\n"}) == ""


@pytest.mark.parametrize("committed", [False, True])
def test_a_fixed_finding_becomes_a_fixed_bug(project, memory, committed):
    assert reviewed(project.commit({"calc.py": BASE}), BUGGY, bug()) == []
    assert reviewed(project, "import os\n" + BUGGY) == []
    if committed:
        project.commit().git("switch", "-c", "fix")
    assert reviewed(project, CORRECTED, read=()) == []
    assert (reviewed(project, CORRECTED), memory.pending()) == ([FIXED], [])


def test_a_fix_counts_when_it_is_staged(project):
    reviewed(project.commit({"calc.py": BASE}), BUGGY, bug())
    project.write("calc.py", CORRECTED)
    assert reviewed(project, CORRECTED, revision=git.INDEX) == [FIXED]


@pytest.mark.parametrize(
    ("command", "text", "revision"),
    [
        ("status", CORRECTED, "HEAD"),
        ("status", CORRECTED, git.INDEX),
        ("switch -fc other", CORRECTED, ""),
        ("stash", CORRECTED, ""),
        ("reset --hard HEAD~", CORRECTED, ""),
        ("restore calc.py", BASE + "X = 1\n", ""),
        ("status", "X = 1\n", ""),
    ],
)
def test_a_bug_that_is_only_out_of_sight_is_not_fixed(project, memory, command, text, revision):
    reviewed(project.commit({"calc.py": BASE}).commit(), BUGGY, bug())
    project.git(*command.split())
    assert (reviewed(project, text, revision=revision), len(memory.pending())) == ([], 1)


def test_a_rewritten_line_that_is_flagged_again_is_not_fixed(project):
    reviewed(project.commit({"calc.py": BASE}), BUGGY, bug())
    assert reviewed(project, BASE.replace("0", "b - a"), bug("2", "return b - a")) == []


def test_only_open_findings_wait(project, memory):
    reviewed(project.commit({"calc.py": BASE}), BUGGY, bug(state="withheld"))
    assert memory.pending() == []


def test_worktrees_share_memory_and_it_follows_a_move(project, memory, tmp_path):
    project.git("worktree", "add", tmp_path / "linked")
    Memory(Repo(tmp_path / "linked")).remember("decision", "Shared.")
    assert texts(memory.entries()) == ["Shared."]
    assert Memory(project.clone(tmp_path / "clone").repo).entries() == []
    moved = Repo(project.root.rename(tmp_path / "moved"))
    assert texts(Memory(moved).entries()) == ["Shared."]
    shutil.rmtree(moved.root)
    assert Memory(Project(tmp_path / "stranger").commit().repo).entries() == []


def test_processes_write_at_once(project, memory):
    script = (
        "import sys, pathlib, review.memory as m, shared.paths as p\n"
        "memory = m.Memory(p.Repo(pathlib.Path(sys.argv[1])))\n"
        "print(flush=True); input()\n"
        "for n in range(10): memory.remember('pattern', f'{sys.argv[2]} {n}'); memory.entries()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", script, project.root, n], **pipes) for n in "ab"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate(timeout=60)
    assert ([writer.returncode for writer in writers], len(memory.entries())) == ([0, 0], 20)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("", "is damaged"),
        ("UPDATE entries SET json = '{'", "is damaged"),
        ("PRAGMA user_version = 2", "newer CodeCouncil"),
    ],
)
def test_an_unusable_file_is_left_alone_and_only_warns_a_review(project, memory, damage, cause):
    memory.remember("decision", "Fine.")
    with closing(sqlite3.connect(memory.file)) as database:
        database.executescript(damage)
    if not damage:
        memory.file.write_text("not a database" * 100)
    before = memory.file.read_bytes()
    with pytest.raises(CouncilError, match=f"{cause}.*codecouncil memory clear"):
        memory.entries()
    subject = Subject(project.root, ())
    review = Review(outcome="clean", lessons=(Lesson("decision", "Fine."),))
    told = [*memory.recall(subject), *memory.learn(subject, review)]
    assert [(fact.section, cause in fact.text) for fact in told] == [("warnings", True)] * 2
    assert memory.file.read_bytes() == before
    memory.clear()
    assert memory.entries() == []


def test_search(memory):
    entries = [
        "Use parseHTTPDate for headers.",
        "金额以分为单位",
        "Never -Wshadow 🚀 (really)",
        "C++ AND x",
    ]
    for text in entries:
        memory.remember("pattern", text)
    searches = [
        "header http",
        "pars",
        "单位",
        "分",
        "🚀",
        "(really",
        "AND",
        "++",
        "header OR x",
        "*",
    ]
    found = [[entries.index(text) for text in texts(memory.search(s))] for s in searches]
    assert found == [[0], [0], [1], [1], [2], [2], [3], [3], [], []]
    assert len(memory.search("")) == 4


SYNTAX = ['"', "'", "*", "NEAR(", " AND ", "NOT", ")", "-", "^", ":", "\0", "\ud800", "%", "_", "²"]


@given(st.lists(st.sampled_from(SYNTAX) | st.text(max_size=4), max_size=6).map("".join))
@example("word " * 5000)
@example("\u0e31")
@pytest.mark.long
def test_any_text_is_a_valid_search(project, memory, text):
    memory.remember("pattern", f"a {text}")
    newest = memory.entries()[0]
    assert set(memory.search(text)) <= set(memory.entries())
    assert newest in memory.search(newest.text)
    assert "was left out" not in recalled(project, question=text)


def test_a_version_1_database_opens(project, memory):
    project.commit({"calc.py": BUGGY})
    memory.file.parent.mkdir(parents=True)
    with closing(sqlite3.connect(memory.file)) as database:
        database.executescript(Path(__file__).with_name("memory-1.sql").read_text())
    assert [entry.kind for entry in memory.entries()] == ["fixed bug", "pattern", "decision"]
    assert [entry.files for entry in memory.search("rounding cent")] == [("money.py",)]
    assert "whole cents" in recalled(project, {"money.py": "x = 1\n"})
    assert reviewed(project, CORRECTED)[0] == FIXED
