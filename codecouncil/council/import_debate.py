"""Validates a debate that the user's own AI tool wrote, and lists everything it has to fix."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from codecouncil.council.debate import SUMMIT
from codecouncil.council.result import (
    NOT_TESTED,
    CouncilResult,
    PanelTranscript,
    collect_disclaimers,
)
from codecouncil.packs.council_dir import CouncilDir
from review import council_modes
from review.panel.council_replies import Moderation, Speech
from review.panel.replies import clean_line
from shared.errors import CouncilError
from shared.llm import json_reply
from shared.results.review import Opinion
from shared.text import slug

MAX_BYTES = 1_000_000
_MAX_PROBLEMS_SHOWN = 20


class _SessionForm(Struct, frozen=True, kw_only=True):
    """One council's debate as written. Its parts are validated singly, to find every problem."""

    name: str = ""
    speeches: list[dict[str, Any]]
    final_words: list[dict[str, Any]] = []
    moderator: dict[str, Any]


class _DebateForm(Struct, frozen=True, kw_only=True):
    """The JSON form at the end of the debate's prompt, filled in."""

    question: str = ""
    target: str = ""
    councils: list[_SessionForm]
    summit: _SessionForm | None = None


def parse_answer(
    folder: CouncilDir, answer: str, expected_councils: Sequence[str] = (), question: str = ""
) -> CouncilResult:
    """Turn the AI tool's answer into a result, or raise an error that lists its problems.

    If the user named councils, the answer must contain exactly `expected_councils`.
    """
    debate = _decode(answer)
    names = [slug(council.name) for council in debate.councils]
    _check_council_names(names, expected_councils)
    panels = {name: folder.panel(name) for name in names}

    readers = []
    for name, council in zip(names, debate.councils, strict=True):
        speakers = [member.name for member in panels[name]]
        readers.append(_SessionReader(name, council, speakers))
    problems = []
    if len(names) > 1:
        if debate.summit:
            readers.append(_SessionReader(SUMMIT, debate.summit, names))
        else:
            problems.append('"summit" is missing: the spokespeople speak last')

    sessions = []
    for reader in readers:
        sessions.append(reader.read())
        prefix = f"in {reader.name}, " if len(readers) > 1 else ""
        problems += [prefix + problem for problem in reader.problems]
    if problems:
        raise _rejection(problems)
    return CouncilResult(
        verification=NOT_TESTED if debate.target else None,
        question=clean_line(question or debate.question),
        target=clean_line(debate.target),
        sessions=tuple(sessions),
        disclaimers=collect_disclaimers(member for panel in panels.values() for member in panel),
    )


def _decode(answer: str) -> _DebateForm:
    if len(answer) > MAX_BYTES:
        raise CouncilError(f"The answer is over {MAX_BYTES // 10**6} MB: send the JSON alone.")
    try:
        return json_reply.parse(answer, _DebateForm)
    except json_reply.UnusableReplyError as error:
        problem = f"{error}: send one JSON object in the form that the prompt ends with"
        raise _rejection([problem]) from None


def _check_council_names(names: list[str], expected: Sequence[str]) -> None:
    has_duplicates = len(set(names)) < len(names)
    is_unexpected = bool(expected) and names != list(expected)
    if not names or "" in names or has_duplicates or is_unexpected:
        required = ", ".join(expected) or "each council"
        raise _rejection([f'"councils" must hold {required} once, by name'])


def _rejection(problems: Sequence[str]) -> CouncilError:
    lines = ["The answer was not saved. Fix this and record it again:"]
    lines += [f"- {clean_line(problem, 400)}" for problem in problems[:_MAX_PROBLEMS_SHOWN]]
    return CouncilError("\n".join(lines))


class _SessionReader:
    """Reads the opinions of one session, and collects what is wrong with it in `problems`."""

    def __init__(self, name: str, form: _SessionForm, speakers: Sequence[str]) -> None:
        self.name = name
        self.problems: list[str] = []
        self._form = form
        self._speakers = speakers
        self._opinions: list[Opinion] = []

    def read(self) -> PanelTranscript:
        self._read_round("speeches", council_modes.OPENING, self._form.speeches, self._speakers)
        self._read_round(
            "final_words", council_modes.FINAL_WORD, self._form.final_words, self._speakers[:-1]
        )
        self._read_moderation()
        return PanelTranscript(self.name, tuple(self._opinions))

    def _read_round(
        self, field: str, round_name: str, entries: list[dict[str, Any]], speakers: Sequence[str]
    ) -> None:
        named = [slug(str(entry.get("member", ""))) for entry in entries]
        if named != [slug(speaker) for speaker in speakers]:
            names = ", ".join(speakers) or "nobody"
            self.problems.append(f'"{field}" must have one entry each, in this order, for: {names}')
            return
        for index, (speaker, entry) in enumerate(zip(speakers, entries, strict=True)):
            # A member can reply only to someone who has spoken already.
            if round_name == council_modes.OPENING:
                addressees = self._speakers[:index]
            else:
                addressees = [other for other in self._speakers if other != speaker]
            try:
                opinion = _parse_speech(entry, addressees)
            except (msgspec.ValidationError, CouncilError) as error:
                self.problems.append(f'{speaker} in "{field}": {error}')
            else:
                self._opinions.append(replace(opinion, round=round_name, seat=speaker))

    def _read_moderation(self) -> None:
        if unknown := self._form.moderator.keys() - set(Moderation.__struct_fields__):
            self.problems.append(
                f'the moderator recommends nothing and has no "{min(unknown)}": take it out'
            )
        try:
            opinion = msgspec.convert(self._form.moderator, Moderation).opinion()
        except msgspec.ValidationError as error:
            self.problems.append(f'"moderator": {error}')
        else:
            self._opinions.append(
                replace(opinion, round=council_modes.MODERATION, seat="moderator")
            )


def _parse_speech(entry: dict[str, Any], addressees: Sequence[str]) -> Opinion:
    """Parse one speech, and spell the names in its replies as the members spell them."""
    opinion = msgspec.convert(entry, Speech).opinion()
    names = {slug(name): name for name in addressees}
    replies = []
    for reply in opinion.replies:
        if slug(reply.to) not in names:
            allowed = ", ".join(addressees) or "nobody"
            raise CouncilError(f"it replies to {reply.to}, but can only reply to {allowed}")
        replies.append(replace(reply, to=names[slug(reply.to)]))
    return replace(opinion, replies=tuple(replies))
