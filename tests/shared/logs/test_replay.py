"""A reader that follows the logs as they grow, and one that reads them afterwards, agree."""

import tempfile
from itertools import count
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from shared.file_kinds import TOO_LARGE
from shared.findings import Author, Finding, Proof
from shared.logs import attention, ndjson, records, turn_results
from shared.logs.follower import Follower
from shared.paths import Repo
from shared.results.review import CHANGED_TEST, ReportLine, Review, ReviewFailure
from shared.results.suite_report import SuiteReport

REPORTS = [
    SuiteReport(passed=3),
    SuiteReport(reason="no module named x"),
    SuiteReport(passed=1, unloaded=("a.py",)),
    turn_results.RUNNING,
]


class World:
    """Writes what the daemons would, each record from the live view as it then is."""

    def __init__(self, repo):
        self.repo = repo
        self.live = Follower(repo)
        self.clock = count(1000)
        self.files = {}
        self.stops = []

    def write(self, name, kind, id=None, /, **fields):
        at = next(self.clock)
        record = kind(id=id or f"r{at}", at=at, **fields)
        ndjson.append(self.repo.log(name), [record])
        self.live.catch_up()
        return record

    def turn(self, author):
        session = self.live.view.sessions.get(author.session)
        return session.current_turn.id if session else ""

    def prompt(self, author, _):
        signal = self.write("signals", records.Prompted, author=author, text="Do it.")
        self.write("observations", records.Asked, signal.id, author=author, text="Do it.")

    def edit(self, author, number, kind="edit"):
        path = "abc"[number % 3] + ".py"
        before, self.files[path] = self.files.get(path, ""), f"v{number % 4}"
        fields = {"path": path, "before": before, "after": self.files[path], "kind": kind}
        self.write("observations", records.Change, author=author, written=1, **fields)

    def hand_edit(self, _, number):
        self.edit(None, number, ("edit", "revert", "move")[number // 4])

    def review(self, _, number):
        if change := next(iter(self.live.view.queue.values()), None):
            review = [
                Review(outcome="clean", read=(change.path,)),
                Review(outcome="clean", skipped={change.path: TOO_LARGE}),
                Review(outcome="findings", read=(change.path,), findings=(finding(number, change.author),)),
                Review(outcome="incomplete", trouble=ReviewFailure("The provider is down.")),
            ][number % 4]  # fmt: skip
            author = change.author
            turn = author and self.live.view.sessions[author.session].turn_at(change.at).id
            changes = () if review.trouble else (change.id,)
            self.write("reviews", records.Reviewed, review=review, changes=changes, author=author, turn=turn)  # fmt: skip

    def stop(self, author, _):
        signal = self.write("signals", records.Stopped, author=author, text="Done.")
        self.write("observations", records.Said, author=author, text="Done.")
        self.write("observations", records.StopMarker, signal.id, author=author)
        self.stops.append(
            (signal, self.turn(author), self.live.view.sessions[author.session].edits)
        )

    def answer(self, _, number):
        """The oldest stop gets a result, perhaps long after its turn."""
        if not self.stops:
            return
        signal, turn, edits = self.stops[0]
        author = signal.author
        review = Review(
            outcome="clean",
            findings=(finding(number, author, failing=True),) if number % 3 == 0 else (),
            facts=(ReportLine("remarks", "It expects 2.", CHANGED_TEST, file="a.py"),) if number > 8 else (),
            tests=REPORTS[number % 4],
        )  # fmt: skip
        self.write("reviews", records.Closed, author=author, turn=turn, part="tests", state="s", edits=edits, review=review)  # fmt: skip
        self.write("reviews", records.Receipted, author=author, path=turn, headline="h", turn=turn)
        if not review.tests.running:
            self.write("reviews", records.Settled, self.stops.pop(0)[0].id, author=author)

    def answer_finding(self, author, number):
        if known := list(self.live.view.reported.values()):
            found = known[number % len(known)]
            if number % 3 == 0:
                self.write("signals", records.Dismissed, finding=found.id)
            elif number % 3 == 1:
                self.write("deliveries", records.Rebutted, finding=found.id, author=author, reason="No.")  # fmt: skip
            else:
                turn = found.author and self.turn(found.author)
                self.write("reviews", records.Tracked, finding=replace(found, state="fixed"), turn=turn)  # fmt: skip

    def commit(self, _, number):
        made = self.write("observations", records.Committed, commit="c", message="Work")
        review = Review(outcome="clean", tests=REPORTS[number % 3])
        self.write("reviews", records.CommitReviewed, made.id, commit="c", message="Work", review=review)  # fmt: skip


def finding(number, author, *, failing=False):
    proof = Proof(language="python", tests=(f"test_a.py::test_{number}",)) if failing else None
    evidence = "proven" if failing else "unproven"
    return Finding(id=f"{evidence}{number % 2}", file="a.py", line=1, quote="x", severity="high", issue="Wrong.", evidence=evidence, author=author, proof=proof)  # fmt: skip


STEPS = ("prompt", "edit", "edit", "hand_edit", "review", "stop", "answer", "answer_finding", "commit")  # fmt: skip
AUTHORS = (Author("one"), Author("one"), Author("two"))


def shown(view):
    turns = [
        turn_results.for_turn(view, name, ledger)
        for name, session in sorted(view.sessions.items())
        for ledger in session.turns
    ]
    return turns, turn_results.latest(view), attention.needs_user(view)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.sampled_from(AUTHORS), st.integers(0, 11)), min_size=12, max_size=50))  # fmt: skip
def test_a_replay_gives_the_live_view(steps):
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        repo.state.mkdir()
        world = World(repo)
        for step, author, number in steps:
            getattr(world, step)(author, number)
        replayed = Follower(repo).catch_up()
        assert replayed == world.live.view
        before = shown(replayed)
        assert before == shown(world.live.view)
        replayed.compact()
        assert shown(replayed)[1:] == before[1:]
