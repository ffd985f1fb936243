"""Each finding's page gives the true reason for its state, its whole history and its own prompts."""

from msgspec.structs import replace
from playwright.sync_api import expect

from shared.logs import records
from shared.results.review import Review
from tests.codecouncil.dashboard.looking import AGENT, CALC, finding, go, history, record, sees
from tests.support.council import cli
from tests.support.scripted_model import proof, report, review
from tests.support.waiting import until

BUGGY = CALC.replace("a + b", "a - b  # BUG")


def choose(page, text):
    go(page, "Findings")
    page.locator("a.row", has_text=text).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(text)


def calls(page):
    return page.locator("summary", has_text="Call ")


def test_an_unchanged_file_a_refutation_and_a_dismissal(page, calc, reviewer, start_daemons, serve):
    reviewer.script = lambda _: review(
        report("app.py", "def run():", issue="Nobody calls run."),
        report("calc.py", "return b + a", issue="The sum is wrong."),
        report("calc.py", "return a * 3", issue="It triples."),
    )
    passing = proof("import calc\nassert calc.add(1, 2) == 3", "The sum of both.")
    reviewer.scripts["PROVE"] = lambda call: passing if "sum is wrong" in call.prompt else proof("")
    council = start_daemons(calc)
    agent = council.agent()
    agent.write(
        "calc.py", CALC.replace("a + b", "b + a") + "\n\ndef double(a):\n    return a * 3\n"
    )
    agent.stop()
    page.goto(serve(calc).address)

    choose(page, "Nobody calls run.")
    sees(page, "unchanged", "as it is about a file that is not in the reviewed change.")
    expect(calls(page)).to_have_text(["Call 1: review"])

    choose(page, "The sum is wrong.")
    sees(page, "refuted", "The script passed")
    expect(calls(page)).to_have_text(["Call 1: review", "Call 2: prove"])
    calls(page).last.click()
    expect(page.locator(".prompt").last).to_contain_text("The sum is wrong.")

    [triples] = council.findings("open")
    assert cli(calc.root, "dismiss", triples.id).returncode == 0
    until(lambda: list(council.view.grades.values()) == ["rebutted"])
    choose(page, "It triples.")
    sees(page, "dismissed", "You dismissed it.")
    expect(history(page)).to_have_text(["found", "told", "dismissed"])
    assert "rebutted" not in page.locator("article").inner_text()
    go(page, "Now")
    page.locator(".events li", has_text="dismissed").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("It triples.")


def test_a_finding_that_is_fixed_and_comes_back(page, calc, reviewer, start_daemons, serve):
    calc.git("rm", "test_calc.py")
    council = start_daemons(calc.commit())
    agent = council.agent()
    agent.write("calc.py", BUGGY)
    agent.stop()
    agent.write("calc.py", CALC.replace("a + b", "sum((a, b))"))
    agent.stop()
    until(lambda: list(council.view.grades.values()) == ["accepted"])
    page.goto(serve(calc).address)
    choose(page, "BUG")
    sees(page, "fixed", "This is the old code, from before the fix.")
    expect(page.locator(".flagged")).to_contain_text("a - b")

    agent.write("calc.py", BUGGY)
    agent.stop()
    expect(history(page)).to_have_text(["found", "told", "fixed", "graded", "came back", "told"])
    sees(page, "came-back", "Call 1: review")
    expect(page.locator("article")).not_to_contain_text("old code")


def test_lapsed_withdrawn_and_for_the_user_alone(page, project, serve):
    issue = "Half of the request is missing."
    lapsed = finding("1a950000", file="", issue=issue, about="request", evidence="unproven")
    judged = Review(outcome="findings", findings=(lapsed,), prompts=("judge.txt",))
    record(
        project,
        records.Closed,
        author=AGENT,
        turn="",
        part="judge",
        state="",
        edits=0,
        review=judged,
    )
    project.write(".codecouncil/prompts/judge.txt", "TASK: JUDGE\n")
    claim = finding("c1a10000", file="", issue="The claim is false.", source="claims")
    for each in (claim, finding("a10e0000", issue="It is shared.", most_deliveries=0)):
        record(project, records.Tracked, finding=each)
    for sent in ((lapsed.occurrence, claim.occurrence), (lapsed.occurrence,)):
        record(project, records.Delivered, occurrences=sent, to=AGENT, occasion="stop")
    over = replace(lapsed, state="withheld", withheld="its turn is over")
    for each in (over, replace(claim, withdrawn=True)):
        record(project, records.Tracked, finding=each)
    page.goto(serve(project).address)

    choose(page, lapsed.issue)
    sees(page, "lapsed", "It lapsed, as its turn is over. The agent was told 2 times.")
    expect(history(page)).to_have_text(["found", "told", "told", "lapsed"])
    expect(calls(page)).to_have_text(["Call 1: judge"])
    assert "No agent" not in page.locator("main").inner_text()

    choose(page, "It is shared.")
    sees(page, "alone", "Only you are told.")

    page.locator(".chip", has_text="withdrawn").click()
    sees(page, "withdrawn", "stopped making this claim", "codecouncil dismiss c1a10000")
    expect(history(page)).to_have_text(["found", "told", "withdrawn"])


def test_an_unknown_id_keeps_the_page_and_a_long_list_says_how_many_more(page, project, serve):
    many = tuple(finding(f"{number:08x}") for number in range(503))
    record(project, records.Reviewed, review=Review(outcome="findings", findings=many))
    project.write(".codecouncil/receipts/one.md", "# Receipt\n")
    dashboard = serve(project)
    page.goto(f"{dashboard.address}#/findings/open/nosuchid")
    expect(page.locator("article")).to_contain_text("No finding has the id nosuchid")
    expect(page.locator("a.row")).to_have_count(500)
    expect(page.locator(".list")).to_contain_text("There are 3 more.")
    page.goto(f"{dashboard.origin}#/receipts/nosuchname")
    sees(page, "unknown-receipt", "There is no such receipt")
    expect(page.locator("a.row")).to_have_count(1)
    go(page, "Now")
    sees(page, "many", "Needs you: 503 open findings", "Show the rest: 497 open findings")
