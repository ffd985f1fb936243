"""Holds what the council is asked about, which is a question, a change or both."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from codecouncil.on_demand import command_env
from codecouncil.on_demand.context_options import ContextOptions
from codecouncil.on_demand.targets import Target
from codecouncil.packs.council_dir import CouncilDir
from codecouncil.packs.members import Member
from review.context import background
from review.engine import gather, review
from review.limits import Limits
from review.memory import Memory
from review.modes import Mode
from review.panel.pages import paginate
from review.panel.seats import Persona, Seat
from review.sources import PromptSection
from review.subject import Patch, Subject
from shared.errors import CouncilError
from shared.llm import cli_backends
from shared.redaction import redact
from shared.results.review import Review
from shared.text import join_names, printable, quoted

MAX_QUESTION_CHARACTERS = 20_000
_MAX_CHANGE_BYTES = 150_000
_MAX_SECTION_BYTES = 60_000


def find_council_dir(cwd: Path, revision: str = "") -> CouncilDir:
    """Return the council of the repository around `cwd`, or of `cwd` if it is in none."""
    repo = command_env.repo_around(cwd, needed=False)
    return CouncilDir(repo.root if repo else cwd.resolve(), revision)


@dataclass(frozen=True)
class CouncilRequest:
    """A question or a change for the council. Files and settings are read on first use."""

    cwd: Path
    question: str = ""
    target: Target = field(default_factory=Target)
    context_options: ContextOptions = field(default_factory=ContextOptions)
    models: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    """Summaries of the chat's earlier turns."""

    @cached_property
    def folder(self) -> CouncilDir:
        return find_council_dir(self.cwd)

    @cached_property
    def env(self) -> command_env.CommandEnv:
        self.target.check()
        needs_git = bool(self.target.named_targets) and self.target.needs_git
        return command_env.find(self.cwd, needs_git=needs_git, models=self.models)

    @cached_property
    def _memory(self) -> Memory | None:
        return self.context_options.open_memory(self.env)

    @property
    def title(self) -> str:
        """Return the name of the change, or "" if there is only a question."""
        title, _ = self._title_and_subject
        return title

    @property
    def subject(self) -> Subject:
        _, subject = self._title_and_subject
        return subject

    @property
    def _has_change(self) -> bool:
        """Return whether there is a change to read. With no question, there always is."""
        return bool(self.target.named_targets or self.target.paths or not self.question.strip())

    @cached_property
    def _title_and_subject(self) -> tuple[str, Subject]:
        env = self.env
        question = _clean_question(self.question)
        title = ""
        subject = env.with_learned_context(Subject(env.root, ()))
        if self._has_change:
            # This raises if the target needs a repository and there is none.
            command_env.repo_around(self.cwd, needed=self.target.needs_git)
            title, subject = env.subject(self.target)
            _require_readable_change(title, subject)
        return title, replace(subject, question=question, history=self.history)

    def _with_context(self, mode: Mode) -> Mode:
        """Add the context that the user asked for to a mode."""
        # In a debate, --suggestions asks for examples in code rather than for fixes.
        options = replace(self.context_options, suggestions=False)
        sources = list(options.sources(self.env, self._memory))
        if self.context_options.suggestions:
            sources.append(background.examples)
        return replace(mode, context=(*sources, *mode.context))

    def seats(
        self, personas: Sequence[Persona], chair: str, other_seats: Sequence[str] = ()
    ) -> list[Seat]:
        """Give each persona and the chair a model, or raise an error if none is configured.

        `other_seats` are the seats of other panels, which `--model SEAT=...` may name too.
        """
        if panel := self.env.panel(personas, chair, other_seats):
            return panel
        raise CouncilError(
            "This needs a model: add a key with `codecouncil login`."
            f"{cli_backends.login_offer('codecouncil login')} "
            "With no key, `--prompt` and `council convene` print a prompt for your own AI."
        )

    async def run(
        self,
        mode: Mode,
        panel: Sequence[Seat],
        progress: Callable[[str], None],
        subject: Subject | None = None,
    ) -> Review:
        """Run the review engine on this request's subject, or on `subject` if one is given."""
        limits = Limits(tokens=self.env.config.settings.daily_tokens, progress=progress)
        return await review(subject or self.subject, self._with_context(mode), panel, limits)

    def prompt_material(self, mode: Mode, councils: Mapping[str, Sequence[Member]]) -> str:
        """Return the members, the context and the change as one text for the user's own AI tool."""
        return "".join(self._prompt_parts(mode, councils))

    def _prompt_parts(self, mode: Mode, councils: Mapping[str, Sequence[Member]]) -> Iterator[str]:
        subject = self.subject
        pages = paginate(_readable_patches(subject), _MAX_CHANGE_BYTES)
        if len(pages) > 1:
            raise CouncilError(
                f"{self.title} is over {_MAX_CHANGE_BYTES // 1000} KB, too much for one prompt: "
                "name a smaller target, or use the configured model, which reads it in parts."
            )
        for name, members in councils.items():
            yield f'## The council "{name}"\n'
            for member in members:
                yield f"### {member.name}\n{quoted(member.persona.brief)}\n\n"
        for item in gather(self._with_context(mode).context, subject):
            if isinstance(item, PromptSection):
                yield item.render(_MAX_SECTION_BYTES)
        for page in pages:
            yield printable("\n".join([f"## The change: {self.title}", *page.rows])) + "\n\n"
        skipped = [f"{patch.path} ({patch.skipped})" for patch in subject.patches if patch.skipped]
        if skipped:
            yield f"Not shown: {join_names(skipped, 20)}.\n\n"


def _clean_question(question: str) -> str:
    """Redact a question and remove its control characters, or raise an error if it is too long."""
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise CouncilError(
            f"The question is over {MAX_QUESTION_CHARACTERS:,} characters: use --file."
        )
    return printable(redact(question.replace("\r\n", "\n").strip()))


def _readable_patches(subject: Subject) -> list[Patch]:
    return [patch for patch in subject.patches if patch.hunks and not patch.skipped]


def _require_readable_change(title: str, subject: Subject) -> None:
    if _readable_patches(subject):
        return
    unreadable = [f"{patch.path} ({patch.skipped or 'empty'})" for patch in subject.patches]
    detail = f"only {join_names(unreadable)}" if unreadable else "ask a question, or name a target"
    raise CouncilError(f"There is nothing to read in {title}: {detail}.")
