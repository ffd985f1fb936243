"""The first page: can this turn be trusted, and what needs the user?"""

import time

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from codecouncil.dashboard import agents
from codecouncil.dashboard.agents import ACTIVE_SECONDS
from codecouncil.dashboard.history import DashboardHistory
from shared.findings import Proof
from shared.logs import records
from shared.logs.follower import LogFollower
from shared.results.review import CHANGED_TEST, ReportLine, Review
from tests.codecouncil.dashboard.looking import (
    AGENT,
    BROKEN,
    CALC,
    TESTS,
    TIDIED,
    finding,
    go,
    green,
    record,
    sees,
)
from tests.support.council import cli
from tests.support.waiting import until


def status(page):
    return page.locator(".result .badge")


def test_behaviour_changes_are_a_table_of_text(page, calc, start_daemons, serve, monkeypatch):
    monkeypatch.setenv("COUNCIL_BEHAVIOUR_SECONDS", "1")
    label = "def label(name: str):\n    return name + '| <img src=x> `a`'\n"
    agent = start_daemons(calc.commit({"label.py": label})).agent("Pad the labels.")
    agent.write("label.py", label.replace("| <", "|  <"))
    agent.stop()
    page.goto(serve(calc).address)
    cells = ["label('')", "'| <img src=x> `a`'", "'|  <img src=x> `a`'"]
    for tab in ("Now", "Receipts"):
        go(page, tab)
        sees(page, f"behaviour-{tab}", "1 behaviour change on")
        until(lambda: page.locator("main td").all_text_contents() == cells)


@pytest.mark.long
def test_each_status_leads_the_page_and_only_passed_is_green(page, calc, start_daemons, serve):
    dependency = calc.venv() / "some_dependency.py"
    dependency.write_text("")
    council = start_daemons(calc.commit({"test_calc.py": f"import some_dependency\n{TESTS}"}))
    page.goto(serve(calc).address)

    def turn(prompt, path, content, expected):
        agent.prompt(prompt)
        agent.write(path, content)
        agent.stop()
        expect(page.locator(".result")).to_contain_text(prompt)
        expect(status(page)).to_have_text(expected)

    agent = council.agent(prompt=None)
    turn("Write a README.", "README.md", "It adds.\n", "skipped")
    sees(page, "status-skipped", "Tests not run")
    assert green(page) == []

    turn("Add billing.", "billing.py", "def total():\n    return 0\n", "untested")
    sees(page, "status-untested", "No test runs billing.py")
    assert green(page) == []

    turn("Make add faster.", "calc.py", BROKEN, "failed")
    sees(page, "status-failed", "✗ 1 test fails: test_add", "Needs you: 1 open finding")
    assert green(page) == []
    for part in (".result h1", ".result .button", ".need"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.locator(".result").get_by_text("test_calc.py::T::test_add").click()
    sees(page, "regression", "-1 != 3")
    page.go_back()

    turn("Put it right.", "calc.py", TIDIED, "passed")
    sees(page, "status-passed", "✓ 1 test passes", "None has read this change.")
    assert "✓ 1 test passes; 1 of 1 changed line ran" in green(page)
    assert "clean" not in page.locator("main").inner_text()

    calc.write("calc.py", BROKEN)
    sees(page, "outdated", "Changed since, and not covered by this result: calc.py")
    assert not [text for text in green(page) if text.startswith("✓")]
    calc.write("calc.py", TIDIED)
    expect(page.locator(".result")).not_to_contain_text("Changed since")

    dependency.unlink()
    turn("Tidy it again.", "calc.py", CALC, "incomplete")
    result = council.records("reviews", records.Receipted)[-1].verification
    remedy = result.remedy.replace("`", "")
    sees(page, "status-incomplete", "? Not tested", "some_dependency", remedy)
    assert remedy
    expect(page.locator(".events li").first).to_contain_text("NOT TESTED")
    assert green(page) == ["passed"]  # one row of the activity, however often it was rewritten

    rows = page.locator(".events li").all_inner_texts()
    replay = page.context.new_page()
    replay.goto(serve(calc).address)
    expect(replay.locator(".events li")).to_have_text(rows, use_inner_text=True)

    page.get_by_text("Read the receipt").click()
    expect(page.locator("article")).to_contain_text("Tidy it again.")
    statuses = ["incomplete", "passed", "failed", "untested", "skipped"]
    expect(page.locator("a.row .badge")).to_have_text(statuses)
    sees(page, "receipts")


def test_a_commit_by_the_user_leads_the_page(page, calc, start_daemons, serve):
    start_daemons(calc)
    page.goto(serve(calc).address)
    calc.commit({"calc.py": BROKEN}, "Subtract instead")
    commit = calc.git("rev-parse", "HEAD")[:8]
    sees(page, "commit", f"Last commit, {commit}", "✗ 1 test fails: test_add")
    expect(page.locator(".result")).not_to_contain_text("Changed since")
    row = page.locator(".events li", has_text=f"Commit {commit}: Subtract instead")
    expect(row.locator(".badge")).to_have_text("failed")
    row.get_by_role("link").click()
    sees(page, "commit-finding", "Not an agent's edit, so only you are told.")

    command = page.locator(".dismissal").inner_text()
    assert cli(calc.root, *command.split()[1:]).returncode == 0
    page.goto(serve(calc).address)  # which reads the dismissal before the commit's review
    sees(page, "commit-dismissed", "Failing, but dismissedtest_calc.py::T::test_add")
    expect(row.locator(".badge")).to_have_text("failed")


def test_all_that_needs_the_user_is_listed_until_it_is_dismissed(
    page, project, start_daemons, serve
):
    disputed = finding("d15b0000", evidence="proven", severity="medium", proof=Proof(language="x"))
    claim = finding("c1a10000", file="", quote="All tests pass.", source="claims")
    plain = [finding(f"f000000{number}", line=number) for number in range(1, 8)]
    for each in (*plain, claim, replace(claim, withdrawn=True), disputed):
        record(project, records.Tracked, finding=each)
    record(project, records.Rebutted, finding=disputed.id, author=AGENT, reason="It is meant.")
    fact = ReportLine("remarks", "test_add now expects -1.", CHANGED_TEST, file="test_calc.py")
    checks = {"author": AGENT, "turn": "", "part": "checks", "state": "", "edits": 0}
    record(project, records.Closed, review=Review(outcome="clean", facts=(fact,)), **checks)
    council = start_daemons(project)
    project.write("huge.py", "x = 1\n" * 500_000)
    until(lambda: council.view.unread)

    page.goto(serve(project).address)
    rest = "2 open findings, 1 withdrawn claim, 1 test changed to pass, 1 file that nobody read"
    sees(page, "needs", f"Show the rest: {rest}")
    expect(page.locator(".need").first).to_contain_text("The agent: It is meant.")
    assert page.title().startswith("(11) ")
    expect(page.locator(".events li", has_text="All tests pass.").first).to_contain_text(
        "withdrawn"
    )
    page.get_by_text("Show the rest").click()
    expect(page.locator(".need")).to_have_count(11)
    sees(page, "needs-all", "test_add now expects -1.", "huge.py")

    for left, text in ((10, "It is meant."), (9, "All tests"), (8, "now expects"), (7, "huge.py")):
        command = page.locator(".need", has_text=text).locator(".dismissal").inner_text()
        assert cli(project.root, *command.split()[1:]).returncode == 0
        expect(page.locator(".need")).to_have_count(left)


@pytest.mark.long
def test_an_agent_that_was_killed_does_not_stay_active(page, project, start_daemons, serve):
    call = records.Call("1", command="sleep 9")
    start_daemons(project)
    page.goto(serve(project).address)
    expect(page.get_by_role("status")).to_have_text("watching")
    almost = time.time() - ACTIVE_SECONDS + 8
    record(project, records.ToolStarted, author=AGENT, call=call, at=almost)
    expect(page.locator(".agent .badge")).to_have_text("active")
    expect(page.locator(".agent .badge")).to_have_text("silent")  # with no further record
    sees(page, "killed", "Started sleep 9", "It has sent nothing since.")
    assert green(page) == []


def test_an_agent_that_is_sent_back_after_a_long_wait_is_active(project):
    stop = record(project, records.Stopped, author=AGENT, at=time.time() - 2 * ACTIVE_SECONDS)
    follower = LogFollower(project.repo, "dashboard", DashboardHistory)
    [row] = agents.rows(project.repo, follower.catch_up())
    assert (row["state"], row["at"]) == ("stopped", stop.at)
    sent = record(project, records.Delivered, occurrences=(), to=AGENT, occasion="wake")
    [row] = agents.rows(project.repo, follower.catch_up())
    assert (row["state"], row["at"]) == ("active", sent.at)


def test_a_receipt_from_an_earlier_version_has_no_status(page, project, serve):
    name = "2026-01-02-030405-abcdef"
    path = f".codecouncil/receipts/{name}.md"
    record(project, records.Receipted, author=AGENT, path=path, headline="1 file; no findings.")
    project.write(path, "# Receipt\n\n1 file; no findings.\n")
    page.goto(serve(project).address)
    sees(page, "old-now", "It records no test result.")
    assert "no findings" not in page.locator("main").inner_text()
    go(page, "Receipts")
    sees(page, "old-receipt", "This receipt has no test result.")
    expect(page.locator("a.row .badge")).to_have_text("no test result")
    assert green(page) == []
