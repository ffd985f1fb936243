"""Checks what an agent says at a stop against what ran, and follows each false claim to its end."""

from msgspec.structs import replace

from critic.closing import Closing
from review import modes
from shared.records import Ran
from shared.sessions import REBUTTAL_MARK


class ClaimCheck:
    """One stop's check. `first` must be quick, and `last` runs once the tests have ended."""

    def __init__(self, closing: Closing) -> None:
        self._closing = closing

    async def first(self) -> None:
        closing = self._closing
        ran = any(isinstance(event, Ran) for event in closing.session.activity)
        earlier = closing.open_findings(lambda finding: finding.source == "claims")
        if closing.stop and (closing.changes or ran or earlier):
            tree = closing.changes[-1].tree if closing.changes else ""
            result = await closing.review(tree, (), modes.CLAIMS)
            known = closing.ledger.facts.get("claims", ())
            # An answer to us repeats no claim, and takes none back.
            answering = REBUTTAL_MARK in closing.stop.text and not result.findings
            claimed = any(fact.section == "claims" for fact in result.facts)
            if not claimed:
                kept = [fact for fact in known if fact.section == "claims"]
                kept = [fact for fact in kept if answering or not earlier]
                result = replace(result, facts=(*kept, *result.facts))
            if result.findings or earlier or result.facts != known:
                closing.record("claims", closing.stop.id, [result], [] if answering else earlier)

    async def last(self) -> None:
        pass
