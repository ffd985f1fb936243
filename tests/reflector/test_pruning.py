"""What is stored stays within its size, and what was learned or decided outlasts that."""

import os
import shutil
from pathlib import Path

import pytest
from prompt_toolkit.history import FileHistory

from codecouncil.dashboard import findings as findings_page
from codecouncil.dashboard.history import DashboardHistory
from codecouncil.health import trend
from reflector import history, metrics
from reflector.retention import log_retention, pruning, user_folder
from review.memory import Memory
from shared import paths
from shared.findings import Author, Finding
from shared.logs import compaction, ndjson, records, segments
from shared.logs.follower import Follower, LogFollower
from shared.results.review import Review
from shared.state_dir import prepare
from tests.support.project import Project

AUTHOR = Author("one")
RELEASED = Path(__file__).parents[1] / "format-1"


def work(repo, number):
    """One edit with its finding. The first ones stay open, dismissed, rebutted and queued."""

    def write(name, kind, /, **fields):
        ndjson.append(repo.log(name), [kind(id=f"{kind.__name__}{number}", at=at, **fields)])

    at = 1000.0 + 100 * number
    write("observations", records.Change, path=f"{number}.py", before="", after="v", kind="edit")
    if number == 3:
        return
    fields = {"id": f"f{number:03}", "file": f"{number}.py", "line": 1, "quote": "x"}
    fields |= {"severity": "high", "issue": "Wrong.", "rule": str(number % 3)}
    fields |= (
        {"evidence": "unproven"} if number % 4 else {"evidence": "mechanical", "source": "syntax"}
    )
    found = Finding(**fields)
    review = Review(outcome="findings", read=(found.file,), findings=(found,))
    write("reviews", records.Reviewed, review=review, changes=(f"Change{number}",))
    at += number
    write("deliveries", records.Delivered, occurrences=(found.occurrence,), to=AUTHOR, occasion="tool")  # fmt: skip
    if number == 1:
        write("signals", records.Dismissed, finding=found.id)
    elif number == 2:
        write("deliveries", records.Rebutted, finding=found.id, author=AUTHOR, reason="Meant.")
    elif number:
        write("reviews", records.Tracked, finding=Finding(**fields, state="fixed", withdrawn=number == 5))  # fmt: skip
    grade = ("ignored", "rebutted", "accepted")[number % 3]
    write("outcomes", records.Graded, finding=found.id, occurrence=found.occurrence, grade=grade)


def report(repo):
    return metrics.measure(repo, history.follow(repo).read_all())


def stored_bytes(repo):
    return sum(file.stat().st_size for file in repo.segments.glob("*.gz"))


@pytest.mark.parametrize("pruned_every", [4, 60])
def test_decisions_and_totals_outlast_the_logs(project, tmp_path, monkeypatch, pruned_every):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 2000)
    monkeypatch.setattr(log_retention, "SEGMENTS_BYTES", 3000)
    monkeypatch.setattr(compaction, "_KEPT_FINDINGS", 2)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    repo = project.repo
    unpruned = Project(tmp_path / "unpruned").repo
    prepare(repo)
    prepare(unpruned)
    left_behind = Follower(repo)
    for number in range(60):
        work(repo, number)
        work(unpruned, number)
        if number == 1:
            left_behind.catch_up()
            left_behind.commit(now=True)
        if (number + 1) % pruned_every == 0:
            pruning.prune(repo, b"")
    assert 0 < stored_bytes(repo) <= 3000 < stored_bytes(unpruned)
    assert report(repo) == report(unpruned)
    assert (report(repo).overall.acceptance.of, report(repo).withdrawn_claims) == (59, 1)
    for follower in (left_behind, Follower(repo), Follower(repo, "without a checkpoint")):
        known = follower.catch_up()
        states = [known.finding(name).state for name in ("f000", "f001", "f002", "f059")]
        assert states == ["open", "dismissed", "rebutted", "fixed"]
        assert (list(known.queue), follower.bad_lines) == (["Change3"], 0)
        assert "f004" not in known.reported
    dashboard_history = LogFollower(repo, "dashboard", DashboardHistory).catch_up()
    assert findings_page.detail(repo, dashboard_history, "f000")["id"] == "f000"


def test_upgrading_prunes_nothing_within_the_limits(project):
    shutil.copytree(RELEASED, project.repo.state)
    prepare(project.repo)
    pruning.prune(project.repo, b"")
    for file in filter(Path.is_file, RELEASED.rglob("*")):
        assert (project.repo.state / file.relative_to(RELEASED)).read_bytes() == file.read_bytes()
    assert not project.repo.summary.exists()


def test_the_released_logs_give_the_same_report_from_a_summary(project, monkeypatch):
    shutil.copytree(RELEASED, project.repo.state)
    before = report(project.repo)
    monkeypatch.setattr(log_retention, "SEGMENTS_BYTES", 0)
    pruning.prune(project.repo, b"")
    shutil.rmtree(project.repo.cursors)
    assert (stored_bytes(project.repo), report(project.repo)) == (0, before)


def test_the_oldest_receipts_go(project, monkeypatch):
    prepare(project.repo)
    for age in (1, 2, 3):
        (file := project.repo.receipts / f"{age}.md").write_text("A receipt.")
        os.utime(file, (age, age))
    monkeypatch.setattr(pruning, "RECEIPT_BYTES", file.stat().st_blocks * 512)
    pruning.prune(project.repo, b"")
    assert os.listdir(project.repo.receipts) == ["3.md"]


def test_only_the_memory_of_a_repository_that_is_gone_makes_room(project, tmp_path, monkeypatch):
    gone, lately_gone = Project(tmp_path / "gone"), Project(tmp_path / "lately gone")
    for each in (project, gone, lately_gone):
        Memory(each.repo).remember("decision", "Prices are in cents.")
    for each in (project, gone):
        for path in (each.repo.private_folder, *each.repo.private_folder.iterdir()):
            os.utime(path, (1, 1))
    shutil.rmtree(gone.root)
    shutil.rmtree(lately_gone.root)
    pruning.prune(project.repo, b"")
    assert gone.repo.private_folder.exists()
    monkeypatch.setattr(user_folder, "REPOS_BYTES", 0)
    pruning.prune(project.repo, b"")
    assert set(gone.repo.private_folder.parent.iterdir()) == {
        project.repo.private_folder,
        lately_gone.repo.private_folder,
    }


def test_the_console_history_keeps_its_newest_entries(project, monkeypatch):
    prepare(project.repo)
    file = paths.user_folder() / "history"
    for number in range(100):
        FileHistory(file).store_string(f"/show {number}")
    monkeypatch.setattr(user_folder, "HISTORY_BYTES", 1000)
    pruning.prune(project.repo, b"")
    assert file.stat().st_size <= 1000
    assert list(FileHistory(file).load_history_strings())[:2] == ["/show 99", "/show 98"]


def test_the_health_scores_keep_their_newest_entries(project, monkeypatch):
    monkeypatch.setattr(trend, "_MAX_BYTES", 1000)
    for score in range(100):
        scores = trend.record_score(project.repo, "", [], score)
    assert scores[-3:] == [97, 98, 99]
    assert (project.repo.private_folder / "health.ndjson").stat().st_size < 1100
