import pytest
from msgspec.structs import replace

from review import claims
from review.subject import Subject, Turn
from shared.agent_input import claude_code
from shared.findings import Author, Finding
from shared.logs.records import Call, Change, Ran
from shared.results.review import ReportLine

AGENT = Author("s")
_ENDING = ("output", "failed", "status_unknown", "exit_code")


def ran(at, command, output="", more=None):
    """A command as Claude Code reports it: the text of a failure starts with its exit code."""
    failed = output.startswith("Exit code")
    call = Call("1", command=command)
    end = claude_code.parse_result(call, AGENT, output, at, failed=failed, seconds=None)
    fields = {name: getattr(end, name) for name in _ENDING} | {"background": output == "background"}
    return Ran(id=str(at), at=at, author=AGENT, command=command, **fields | (more or {}))


class Stop:
    """A stop after some events: "edit", a `Change`, a command, or the arguments of `ran`."""

    def __init__(self, root, words, events, **known):
        runs = []
        changes = []
        version = "0"
        for index, event in enumerate(events, 1):
            at = index * 10
            if event == "edit":
                edit = Change(id="", at=0, path="app.py", before=version, after=str(at))
                event = replace(edit, author=AGENT)
                version = str(at)
            if isinstance(event, Change):
                changes.append(replace(event, at=at, written=event.written or at))
            else:
                runs.append(ran(at, event) if isinstance(event, str) else ran(at, *event))
        turn = Turn("turn", words, tuple(runs), changes=tuple(changes), **known)
        self.subject = Subject(root, (), turn=turn)
        results = list(claims.check(self.subject))
        lines = [result for result in results if isinstance(result, ReportLine)]
        self.findings = [result for result in results if isinstance(result, Finding)]
        self.commands = [line.text for line in lines if line.section == "commands"]
        self.claims = [line.text for line in lines if line.section == "claims"]

    @property
    def answer(self):
        [answer] = {claim.partition("): ")[2].partition(":")[0] for claim in self.claims}
        assert bool(self.findings) == (answer == "contradicted")
        return answer


@pytest.fixture
def stop(tmp_path):
    return lambda words, *events, root=tmp_path, **known: Stop(root, words, events, **known)
