"""Runs a debate with the configured model, or renders it as a prompt for the user's own AI tool."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from codecouncil.council import editing
from codecouncil.council.request import CouncilRequest
from codecouncil.council.result import (
    NOT_TESTED,
    CouncilResult,
    PanelTranscript,
    collect_disclaimers,
    collect_warnings,
)
from codecouncil.packs.council_dir import EVERYONE, REVIEWS, CouncilDir
from codecouncil.packs.members import Member
from review import council_modes, prompts
from review.panel.round_runner import transcript
from review.panel.seats import Persona
from shared.errors import CouncilError
from shared.results.review import Review, Usage
from shared.text import one_line, slug

SUMMIT = "the spokespeople"
"""The name of the last session when several councils debate: one spokesperson speaks for each."""
MAX_COUNCILS = 5
_CHAIR = "moderator"

Councils = dict[str, list[Member]]
"""The members of each council that takes part, by the name of its pack."""


def select_councils(folder: CouncilDir, pack: str | None, pack_list: str | None) -> Councils:
    """Return the councils for `--pack` or the comma-separated `--councils`, or else everyone."""
    if pack_list is None:
        name = slug(pack or EVERYONE)
        return {name: folder.panel(name)}
    if pack is not None:
        raise CouncilError("Use either --pack or --councils.")
    slugs = [slug(name) for name in pack_list.split(",")]
    names = list(dict.fromkeys(name for name in slugs if name))
    if not 2 <= len(names) <= MAX_COUNCILS:
        raise CouncilError(f"--councils takes 2 to {MAX_COUNCILS} packs, with commas between.")
    return {name: folder.panel(name) for name in names}


def render_prompt(request: CouncilRequest, councils: Councils) -> str:
    """Return a prompt for the whole debate. It ends with a blank JSON form for the answer."""
    council_forms = []
    for name, members in councils.items():
        speakers = [member.name for member in members]
        council_forms.append({"name": name} | _session_form(speakers))
    form: dict[str, object] = {
        "question": one_line(request.subject.question, 500),
        "target": request.title,
        "councils": council_forms,
    }
    summit_instructions = ""
    if len(councils) > 1:
        form["summit"] = _session_form(list(councils))
        summit_instructions = "\n" + prompts.render("council/summit")
    return prompts.render(
        "council/room",
        summit=summit_instructions,
        material=request.prompt_material(council_modes.DEBATE, councils).rstrip() + "\n",
        form=json.dumps(form, ensure_ascii=False),
    )


def _session_form(speakers: Sequence[str]) -> dict[str, object]:
    """Return the blank form for one session. The last speaker gets no final word."""

    def blank_speech(speaker: str) -> dict[str, object]:
        return {"member": speaker, "reason": "", "verdict": "", "replies": []}

    return {
        "speeches": [blank_speech(speaker) | {"notes": []} for speaker in speakers],
        "final_words": [blank_speech(speaker) for speaker in speakers[:-1]],
        "moderator": {"disagreements": [], "decide": [], "undisputed": []},
    }


async def run(
    request: CouncilRequest, councils: Councils, progress: Callable[[str], None]
) -> CouncilResult:
    """Run the councils' debates in parallel. If there are several, their spokespeople then meet."""
    everyone = [member for members in councils.values() for member in members]
    seat_names = [*councils, *(slug(member.name) for member in everyone)]
    panels = []
    for members in councils.values():
        personas = [member.persona for member in members]
        panels.append(request.seats(personas, _CHAIR, seat_names))
    reviews = await asyncio.gather(
        *(request.run(council_modes.DEBATE, panel, progress) for panel in panels)
    )
    sessions = [
        PanelTranscript(name, review.opinions)
        for name, review in zip(councils, reviews, strict=True)
    ]
    if len(councils) > 1 and not any(review.trouble for review in reviews):
        summit = await _run_summit(request, sessions, seat_names, progress)
        reviews.append(summit)
        sessions.append(PanelTranscript(SUMMIT, summit.opinions))
    return CouncilResult(
        verification=NOT_TESTED if request.title else None,
        outcome="incomplete" if any(review.trouble for review in reviews) else "answered",
        question=request.subject.question,
        target=request.title,
        sessions=tuple(sessions),
        disclaimers=collect_disclaimers(everyone),
        warnings=collect_warnings(reviews),
        usage=sum((review.usage for review in reviews), Usage()),
    )


async def _run_summit(
    request: CouncilRequest,
    sessions: Sequence[PanelTranscript],
    seat_names: Sequence[str],
    progress: Callable[[str], None],
) -> Review:
    """Run the debate of the spokespeople, who are shown what every council said."""
    history = tuple(
        f"The council {session.name}:\n{transcript(session.opinions)}" for session in sessions
    )
    spokespeople = [
        Persona(session.name, prompts.render("council/spokesperson", council=session.name))
        for session in sessions
    ]
    subject = replace(request.subject, history=history)
    panel = request.seats(spokespeople, _CHAIR, seat_names)
    return await request.run(council_modes.SPOKESPERSON_DEBATE, panel, progress, subject)


def save(folder: CouncilDir, result: CouncilResult, markdown: str) -> str:
    """Save a debate's Markdown, and return the file's path. The same debate is saved only once."""
    text = markdown + "\n"
    topic = slug(result.question or result.target) or "debate"
    stem = f"{REVIEWS}/{time.strftime('%Y-%m-%d')}-{topic}"
    for number in count(1):
        name = f"{stem}.md" if number == 1 else f"{stem}-{number}.md"
        path = folder.root / name
        if not path.exists() or (path.is_file() and path.read_bytes() == text.encode()):
            break
    return editing.write_file(folder, name, text)
