"""Confirms a difference with a script that runs on both versions at one path, and words it."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass

from review import languages
from review.languages.proof_support import ProofScript
from review.languages.scenarios.scenario import (
    CLOSED,
    HANG,
    PRINTED,
    WARNED,
    WHOLE,
    Difference,
    StepResult,
)
from review.languages.scenarios.support import ScenarioSource
from review.project_copy.project_copy import ProjectCopy
from review.verification.behaviour import misuse
from review.verification.behaviour.changed_spans import ChangedPlace
from review.verification.proofs.judge_proof import SCRIPT_SECONDS
from shared.behaviour import BehaviourChange
from shared.text import printable, truncate_middle

_LONGEST_CALL = 600
_LONGEST_VALUE = 200
_LONGEST_SCRIPT = 20_000
_KEPT_OUTPUT = 2000
_SHARED_START = 40
_LITERAL = re.compile(r"""'[^']*'|"[^"]*"|\b\d+|\b(?:[Tt]rue|[Ff]alse)\b""")


@dataclass(frozen=True)
class ConfirmedChange:
    change: BehaviourChange
    is_crash: bool
    """Whether the call used to return, and now raises an error by accident."""
    is_internal: bool
    output: str
    """What the script printed on the new code."""

    def repeats(self, other: "ConfirmedChange") -> bool:
        """Return whether it has the call of another, or the same results from the same values."""
        ours, theirs = (
            (each.before, each.after, set(_LITERAL.findall(each.call)))
            for each in (self.change, other.change)
        )
        return ours == theirs or self.change.call == other.change.call


async def confirm(
    copy: ProjectCopy,
    old: Collection[str],
    source: ScenarioSource,
    difference: Difference,
    place: ChangedPlace,
) -> ConfirmedChange | None:
    """Return a difference as it may be shown, if its script passes before and fails now."""
    path = place.patch.path
    proofs = languages.proofs_for(path)
    assert proofs
    text = source.script(difference)

    def hidden(raw: str) -> str:
        return copy.mask.output(copy.folders.clean_output(raw))

    # The script that is run is the one that is stored, so it cannot rest on a secret.
    script = ProofScript(await asyncio.to_thread(hidden, text), path, 0)
    if len(script.text) > _LONGEST_SCRIPT:
        return None
    if (await proofs.run(copy, script, old, SCRIPT_SECONDS)).how != "passed":
        return None
    now = await proofs.run(copy, script, (), SCRIPT_SECONDS)
    if not now.failed:
        return None
    raw = (_call(difference), *_outcomes(difference), now.output)
    call, before, after, output = await asyncio.to_thread(lambda: list(map(hidden, raw)))
    before, after = _without_shared_start(before, after)
    change = BehaviourChange(
        call=printable(truncate_middle(call, _LONGEST_CALL)),
        before=_shortened(before),
        after=_shortened(after),
        file=path,
        line=place.line,
        function=place.function,
        script=script.text,
    )
    is_crash = difference.is_crash and not misuse.is_likely(source, difference)
    output = truncate_middle(output.strip(), _KEPT_OUTPUT)
    return ConfirmedChange(change, is_crash, difference.scenario.is_internal, output)


def _call(difference: Difference) -> str:
    *steps, last = difference.scenario.steps
    if WHOLE in difference.accessor and not difference.before.error:
        last = difference.accessor.replace(WHOLE, last, 1)
    has_blocks = any("\n" in step for step in steps)
    return ("\n" if has_blocks else "; ").join([*steps, last])


def _shortened(value: str) -> str:
    """Return a value on one line, with its spaces, since they may be all that differs."""
    line = printable(value.replace("\n", "\\n"))
    return line if len(line) <= _LONGEST_VALUE else f"{line[:_LONGEST_VALUE]}…"


def _outcomes(difference: Difference) -> tuple[str, str]:
    accessor = difference.accessor
    return _outcome(difference.before, accessor), _outcome(difference.after, accessor)


def _outcome(result: StepResult, accessor: str) -> str:
    value = result.values.get(accessor, "")
    if result.error == HANG:
        return "does not end"
    if accessor == PRINTED:
        return f"prints {value}"
    if accessor == CLOSED:
        return "closes stdout" if value == "True" else "leaves stdout open"
    if accessor == WARNED:
        return f"gives the warnings {value}"
    main = next((each for each in result.values if WHOLE in each), "")
    if result.error and accessor not in ("", main):
        return f"raises {result.error} with {accessor.replace(WHOLE, 'error', 1)} = {value}"
    if result.error:
        return f"raises {result.error}: {result.values.get(main, '')}".removesuffix(": ")
    return value or result.values.get(main, "no error")


def _without_shared_start(before: str, after: str) -> tuple[str, str]:
    """Cut the start of two long texts, so that the place where they differ is shown."""
    pairs = enumerate(zip(before, after, strict=False))
    first = next((index for index, (old, new) in pairs if old != new), min(len(before), len(after)))
    if first < _LONGEST_VALUE - _SHARED_START:
        return before, after
    return f"…{before[first - _SHARED_START :]}", f"…{after[first - _SHARED_START :]}"
