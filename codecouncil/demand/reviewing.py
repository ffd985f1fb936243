"""One review on demand. The command line, the MCP server and the Action all come through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec.structs import replace as amend

from codecouncil.demand import latest, reach, setting
from codecouncil.demand.result import Result
from codecouncil.demand.setting import Setting
from codecouncil.demand.sources import Extras
from codecouncil.demand.targets import Target
from review import analysers, debates, hiding, modes, panels
from review.engine import NO_CODE, outcome_of, review
from review.limits import Limits
from review.modes import Mode
from review.sandbox import choice
from review.seats import Persona
from shared.errors import CouncilError
from shared.findings import Fact, Finding, Review, Severity, Trouble
from shared.follower import Follower
from shared.text import listed

_DEBATE = "debate"
_MODES = modes.ON_DEMAND | {_DEBATE: debates.DEBATED_REVIEW}
_FLOORS: dict[str, Severity] = {"soft": "high", "normal": "medium", "strict": "low"}
_NO_MODEL = "Checks only: no key is set, so no model read the code. `codecouncil login` adds one."


@dataclass(frozen=True)
class Request:
    target: Target = field(default_factory=Target)
    extras: Extras = field(default_factory=Extras)
    mode: str | None = None
    lens: str | None = None
    pack: str | None = None
    """Its members debate, unless a mode is named too."""
    level: str | None = None
    models: tuple[str, ...] = ()
    config: str | None = None
    quick: bool = False
    prove: bool | None = None
    """By default, unless it is quick."""
    enhance: bool = False
    enable_tools: tuple[str, ...] = ()
    disable_tools: tuple[str, ...] = ()
    description: str = ""
    trusted: str = ""
    """The commit whose settings count, when those under review must not."""

    def check(self) -> None:
        self.target.check()
        for_models = {
            "--mode": self.mode,
            "--model": self.models,
            "--enhance": self.enhance,
            "--suggestions": self.extras.suggestions,
            "--pre-context": self.extras.pre_context,
            "a lens": self.lens,
            "--pack": self.pack,
        }
        if self.lens and self.pack:
            raise CouncilError("A lens and --pack both choose who sits: give one.")
        if self.quick and (given := [name for name, value in for_models.items() if value]):
            raise CouncilError(
                f"--quick uses no model, and {given[0]} needs one: give one of them."
            )


async def run(
    request: Request, cwd: Path, progress: Callable[[str], None] = lambda _: None
) -> Result:
    request.check()
    here = setting.find(
        cwd,
        needs_git=request.target.needs_git,
        models=request.models,
        flags={"mode": request.mode, "level": request.level},
        config=request.config,
        trusted=request.trusted,
    )
    chosen, of_message = here.config.settings, request.target.commit_msg is not None
    name = _DEBATE if request.pack and not request.mode else chosen.mode
    mode = modes.MESSAGE if of_message else _MODES[name]
    personas, disclaimers = _personas(request, here, mode)
    panel = (
        [] if request.quick else here.panel(personas, "moderator" if name == _DEBATE else "judge")
    )
    tools = _tools(request, here)
    title, subject = here.subject(request.target)
    requests = (*subject.requests, *filter(None, [request.description]))
    subject = replace(subject, requests=requests, trusted=request.trusted)

    mode = reach.fitted(mode, subject)
    proves = not request.quick if request.prove is None else request.prove
    mode = replace(
        mode,
        rounds=(*mode.rounds, *[modes.ENHANCE] * request.enhance),
        trials=mode.trials if proves and subject.patches else (),
    )
    confined = mode.trials or any(t.confined and any(map(t.reads, subject.patches)) for t in tools)
    sandbox = await choice.find(chosen.sandbox) if confined else choice.Sandbox()
    if not of_message:
        checks = (*mode.checks, analysers.source(tools, sandbox))
        mode = replace(mode, checks=checks, context=(*mode.context, *request.extras.sources(here)))
    floor = _FLOORS[chosen.level] if chosen.level else chosen.min_severity
    limits = Limits(floor, chosen.daily_tokens, sandbox, chosen.test_seconds, progress=progress)
    result = await review(subject, mode, panel if subject.patches else (), limits)

    subject, _ = hiding.hide(subject, result.findings)
    notices = [
        _NO_MODEL * (not panel and not request.quick),
        reach.notice(subject),
        sandbox.problem * bool(mode.trials),
        *(disclaimers if panel else ()),
    ]
    warnings = [Fact("warnings", notice) for notice in notices if notice and subject.patches]
    result = amend(result, facts=(*warnings, *result.facts))
    unread = [] if of_message else reach.missed(subject, result, named=bool(request.target.file))
    result = _settled(result, mode, here, unread)
    if here.repo and not of_message:
        troubles = [
            *request.extras.remember(here, subject, result),
            *latest.save(here.repo, result),
        ]
        result = amend(result, facts=(*result.facts, *troubles))
    seated = f", {request.lens} lens" * bool(request.lens) + f", {request.pack} pack" * bool(
        request.pack
    )
    return Result(title, name + seated if panel else "checks only", subject, result)


def _personas(request: Request, here: Setting, mode: Mode) -> tuple[list[Persona], Sequence[str]]:
    """And their disclaimers."""
    if request.pack is None:
        return panels.personas(panels.LENSES[request.lens] if request.lens else mode.seats), ()
    from codecouncil.council.folder import Folder  # YAML is slow to import

    members = Folder(here.repo.root if here.repo else here.cwd, request.trusted).panel(request.pack)
    return [member.persona for member in members], [member.disclaimer for member in members]


def _tools(request: Request, here: Setting) -> tuple[analysers.Analyser, ...]:
    """A flag beats a setting."""
    chosen = here.config.settings
    enabled = () if "all" in request.disable_tools else chosen.enable_tools
    disabled = [name for name in chosen.disable_tools if name not in request.enable_tools]
    return analysers.choose(
        [*enabled, *request.enable_tools], [*disabled, *request.disable_tools], quick=request.quick
    )


def _settled(result: Review, mode: Mode, here: Setting, unread: Sequence[str]) -> Review:
    """Code that went unread makes a review incomplete, and an incomplete one approves nothing."""
    cause = f"Some code was not read: {listed(unread)}."
    trouble = result.trouble or (Trouble(cause, content=True) if unread else None)
    findings = silenced(result.findings, here)
    verdict = mode.decide(findings, result.opinions) if mode.decide else ""
    looked = result.read or NO_CODE in result.skipped.values()
    outcome = outcome_of(findings, trouble, result.tests)
    return amend(
        result,
        outcome=outcome,
        trouble=trouble,
        findings=findings,
        verdict="" if verdict == "approve" and (outcome == "incomplete" or not looked) else verdict,
    )


def silenced(findings: Sequence[Finding], here: Setting) -> tuple[Finding, ...]:
    """What the user has dismissed stays quiet. An agent's rebuttal does not bind this review."""
    known = here.repo and findings and here.repo.state.is_dir()
    dismissed = Follower(here.repo).catch_up().dismissed if here.repo and known else set()
    return tuple(amend(f, state="dismissed") if f.id in dismissed else f for f in findings)
