"""Puts one question to the council, for `ask`, `decide` and each turn of `chat`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from codecouncil.council.request import CouncilRequest
from codecouncil.council.result import (
    CouncilResult,
    PanelTranscript,
    collect_disclaimers,
    collect_warnings,
)
from codecouncil.packs.council_dir import EVERYONE
from review import council_modes, prompts
from review.panel import verdicts
from review.panel.council_replies import MOVED
from shared.errors import CouncilError
from shared.files import open_no_follow
from shared.results.review import Opinion
from shared.text import slug

CHAIR = "chair"


def render_prompt(request: CouncilRequest, pack: str | None, *, vote: bool) -> str:
    """Return a prompt with which the user's own AI tool can answer for the council."""
    _require_question(request)
    councils = {slug(pack or EVERYONE): request.folder.panel(pack)}
    material = request.prompt_material(council_modes.ASK, councils)
    vote_instructions = prompts.render("council/count") if vote else ""
    return prompts.render("council/consult", vote=vote_instructions, material=material.rstrip())


async def run(
    request: CouncilRequest, pack: str | None, progress: Callable[[str], None], *, vote: bool
) -> CouncilResult:
    """Have the configured model answer the question as each member, and then as the chair."""
    _require_question(request)
    members = request.folder.panel(pack)
    mode = council_modes.DECIDE if vote else council_modes.ASK
    panel = request.seats([member.persona for member in members], CHAIR)
    review = await request.run(mode, panel, progress)

    opinions = review.opinions
    rejection = _triage_rejection(opinions)
    if not rejection:
        opinions = tuple(opinion for opinion in opinions if opinion.round != council_modes.TRIAGE)
    outcome = rejection or "answered"
    return CouncilResult(
        outcome="incomplete" if review.trouble else outcome,
        question=request.subject.question,
        target=request.title,
        sessions=(PanelTranscript(slug(pack or EVERYONE), opinions),),
        recommendation=review.summary,
        moved=_members_who_moved(opinions),
        tally=verdicts.tally(opinions),
        abstentions=verdicts.abstentions(opinions),
        decision="" if review.trouble else review.verdict,
        disclaimers=() if rejection else collect_disclaimers(members),
        warnings=collect_warnings([review]),
        usage=review.usage,
    )


def _require_question(request: CouncilRequest) -> None:
    if not request.question.strip():
        raise CouncilError("The question is empty: write it after the command.")


def _triage_rejection(opinions: Sequence[Opinion]) -> str:
    """Return `vague` or `off-topic` if triage rejected the question, and otherwise ""."""
    for opinion in opinions:
        if opinion.round == council_modes.TRIAGE:
            return opinion.vote
    return ""


def _members_who_moved(opinions: Sequence[Opinion]) -> tuple[str, ...]:
    """Return the members who changed their position after reading the others' answers."""
    return tuple(
        opinion.seat
        for opinion in opinions
        if opinion.round == council_modes.CRITIQUE and MOVED in opinion.lists
    )


def as_history(result: CouncilResult) -> str:
    """Summarise a turn of the chat for later turns: each member's last words, and the vote."""
    last_words: dict[str, Opinion] = {}
    votes = []
    for opinion in result.sessions[0].opinions:
        if opinion.round == council_modes.VOTE:
            votes.append(f"{opinion.seat} voted: {opinion.vote}")
        else:
            last_words[opinion.seat] = opinion

    lines = [f"The developer: {result.question}"]
    for seat, opinion in last_words.items():
        points = [point for listed in opinion.lists.values() for point in listed]
        lines.append(" ".join([f"{seat}: {opinion.reason}", *points]))
    lines += votes
    if result.tally:
        lines.append(f"Decision: {result.decision or 'none'}")
    return "\n".join(lines)


def check_log(file: Path) -> None:
    """Raise an error if the log cannot be written, so that no model call is wasted."""
    _append(file, b"")


def append_to_log(file: Path, result: CouncilResult) -> None:
    entry = {"v": 1, "at": time.time(), **msgspec.to_builtins(result)}
    _append(file, msgspec.json.encode(entry) + b"\n")


def _append(file: Path, data: bytes) -> None:
    try:
        with open(file, "ab", opener=open_no_follow) as log:
            log.write(data)
    except OSError as error:
        raise CouncilError(f"Cannot write the log {file} ({error.strerror}).") from None
