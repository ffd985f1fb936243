"""What the console prints for a given log, and how often."""

import re
import time
from itertools import count

import pytest
from msgspec.structs import replace

from codecouncil.console import announcer, status_bar
from codecouncil.console.feed import Feed
from codecouncil.formats import finding_text
from shared.findings import Author, Finding, Proof
from shared.logs import ndjson
from shared.logs.records import (
    Asked,
    Change,
    CommitReviewed,
    Committed,
    Rebutted,
    Receipted,
    Reviewed,
    Tracked,
)
from shared.logs.turn_results import RUNNING
from shared.results.review import Review
from shared.results.suite_report import SuiteReport
from shared.state_dir import prepare
from shared.verification import verify

AGENT = Author("first")
FAILURE = Finding(
    id="aaaa1111",
    file="calc.py",
    line=1,
    quote="x = 1",
    severity="high",
    issue="test_add fails.",
    evidence="proven",
    author=AGENT,
    proof=Proof(language="python", tests=("test_calc.py::test_add",)),
)
CLAIM = replace(FAILURE, file="", quote="All tests pass.", evidence="mechanical", proof=None)
PASSED = verify(SuiteReport(passed=3), ())
FAILED = verify(SuiteReport(passed=2), [FAILURE])


class Screen:
    """Appends a record to its log, and returns what the console then prints."""

    def __init__(self, repo, capsys):
        prepare(repo)
        self._repo = repo
        self._capsys = capsys
        self._ids = count()
        self.feed = Feed(repo, verbose=False)
        ndjson.append(repo.log("observations"), [Asked(id="t", at=1, author=AGENT, text="Tidy.")])
        self.add("observations", Change, path="calc.py", after="a", author=AGENT)

    def add(self, name, kind, age=0, **fields):
        fields.setdefault("id", str(next(self._ids)))
        record = kind(at=time.time() - age, **fields)
        ndjson.append(self._repo.log(name), [record])
        self.feed.refresh()
        return self._capsys.readouterr().out.strip()

    def receipt(self, verification, summary="1 file changed.", age=0):
        headline = f"{verification.line}. {summary}"
        fields = {"author": AGENT, "path": "r.md", "turn": "t", "verification": verification}
        return self.add("reviews", Receipted, age, headline=headline, **fields)

    def finding(self, finding):
        return self.add("reviews", Tracked, finding=finding)

    def restart(self):
        self.feed = Feed(self._repo, verbose=False)


@pytest.fixture
def screen(project, capsys):
    return Screen(project.repo, capsys)


def test_a_quick_turn_prints_one_result(screen):
    assert screen.receipt(verify(RUNNING, ())) == ""
    assert screen.receipt(verify(RUNNING, [FAILURE])) == ""
    assert screen.receipt(FAILED).splitlines() == [
        "✗ 1 test fails: test_add",
        '  Turn "Tidy.": 1 file changed.',
        "  Receipt: r.md",
    ]


def test_a_long_run_is_announced_once_and_so_is_its_first_failure(screen):
    running = verify(RUNNING, ())
    assert screen.receipt(running, age=announcer.QUIET_SECONDS).startswith("? NOT TESTED YET")
    assert screen.receipt(running, "1 file changed, 1 not reviewed.") == ""
    failing = verify(RUNNING, [FAILURE])
    assert "test_add (other tests are still running)" in screen.receipt(failing)
    assert screen.receipt(failing, "1 file changed; 1 finding (1 open).") == ""
    assert screen.receipt(FAILED).startswith("✗ 1 test fails: test_add\n")


@pytest.mark.parametrize("restart", [False, True])
def test_an_update_prints_only_what_changed(screen, restart):
    screen.receipt(FAILED)
    if restart:
        screen.restart()
    assert screen.receipt(FAILED) == ""
    assert screen.receipt(FAILED, "Other.") == '· receipt updated: Turn "Tidy.": Other.'
    assert screen.receipt(PASSED).startswith("✓ 3 tests pass\n")


def test_an_earlier_turns_update_does_not_look_like_the_last_result(screen):
    screen.receipt(FAILED)
    screen.add("observations", Change, path="other.py", after="b", author=Author("second"))
    assert screen.receipt(FAILED, "Other.") == ""
    assert screen.receipt(PASSED).startswith("· an earlier receipt now says: ✓ 3 tests pass.")


def test_a_commit_whose_tests_take_long_is_announced_once(screen):
    commit = {"commit": "c" * 40, "message": "Work"}
    assert screen.add("observations", Committed, id="a", **commit) == ""
    printed = screen.add("observations", Committed, announcer.QUIET_SECONDS, id="b", **commit)
    assert re.fullmatch(r'\? NOT TESTED YET: .*\n  Commit cccccccc "Work"', printed)
    assert screen.add("observations", Change, path="other.py") == ""
    passed_over = commit | {"review": Review(outcome="clean")}
    assert screen.add("reviews", CommitReviewed, id="a", **passed_over) == ""
    assert "needed no test run" in screen.add("reviews", CommitReviewed, id="b", **passed_over)


def test_a_rebuttal_of_a_proof_is_repeated_with_later_results(screen):
    screen.finding(FAILURE)
    printed = screen.add("deliveries", Rebutted, finding=FAILURE.id, author=AGENT, reason="Old.")
    assert "although it is proven: Old." in printed
    screen.add("observations", Asked, author=AGENT, text="Next.")
    printed = screen.receipt(FAILED)
    assert "Needs you: 1 proven finding that the agent rebutted." in printed
    assert "aaaa1111 calc.py:1 The agent: Old." in printed
    assert "no longer fails" in screen.finding(replace(FAILURE, state="fixed"))


def test_a_withdrawn_claim_is_told_as_withdrawn(screen):
    screen.finding(CLAIM)
    printed = screen.finding(replace(CLAIM, withdrawn=True))
    assert printed == '! claim withdrawn The agent no longer says "All tests pass."  [aaaa1111]'
    assert "Needs you: 1 withdrawn claim." in screen.receipt(FAILED)


def test_a_finding_for_the_user_alone_says_so(screen):
    assert "Only you are told" not in screen.finding(FAILURE)
    printed = screen.finding(replace(FAILURE, id="bbbb2222", most_deliveries=0))
    assert printed.endswith("Only you are told. The agent is not sent back for this.")


@pytest.mark.parametrize(
    ("model", "verbose", "expected"),
    [
        ("", False, ""),
        ("", True, "· checked calc.py for credentials only"),
        ("a/b", False, "· the model read calc.py and raised nothing (not a test)"),
    ],
)
def test_an_edit_is_never_called_clean(screen, model, verbose, expected):
    screen.feed.narrator.verbose = verbose
    review = Review(outcome="clean", model=model, read=("calc.py",))
    assert screen.add("reviews", Reviewed, review=review) == expected


def test_only_a_pass_is_green():
    for styles in (finding_text.STATUS_COLOURS, status_bar.STYLES):
        assert [name for name, style in styles.items() if "green" in style] == ["passed"]


def test_the_bar_keeps_the_count_in_view_and_an_outdated_pass_is_not_green(screen):
    screen.finding(FAILURE)
    now = screen.feed.overview
    long = verify(SuiteReport(reason="no module named cleo " * 9), ())
    row = status_bar.result_row(replace(now, result=replace(now.result, verification=long)), 80)
    text = "".join(part for _, part in row)
    assert re.fullmatch(r"\? NOT TESTED: .*… │ 1 needs you", text)
    assert len(text) < 80
    passed = replace(now, result=replace(now.result, verification=PASSED))
    assert status_bar.result_row(passed, 80)[0][0] == "class:passed"
    assert status_bar.result_row(replace(passed, changed_since=["a.py"]), 80)[0][0] == "class:dim"
