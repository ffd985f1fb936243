"""Runs one review on demand, for the command line, the MCP server or the GitHub Action."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from codecouncil.on_demand import command_env, latest, partial_input, project_tests
from codecouncil.on_demand.command_env import CommandEnv
from codecouncil.on_demand.context_options import ContextOptions
from codecouncil.on_demand.result import OnDemandResult
from codecouncil.on_demand.targets import Target
from review import analysers, council_modes, hide_secrets, modes
from review.engine import review
from review.limits import Limits
from review.memory import Memory
from review.modes import Mode
from review.panel import builtin_panels
from review.panel.seats import Persona, Seat
from review.sandbox import detect
from review.subject import Subject
from review.verification.project_tests import selection
from review.verification.run_context import RunContext, Verifier
from shared.config.lenses import LENSES
from shared.config.overrides import Overrides
from shared.errors import CouncilError
from shared.file_kinds import is_prose
from shared.findings import Finding, Severity
from shared.llm import cli_backends
from shared.redaction import redact
from shared.results.review import ReportLine, Review
from shared.results.suite_report import SuiteReport
from shared.text import printable

_DEBATE = "debate"
_MODES = modes.ON_DEMAND | {_DEBATE: council_modes.DEBATED_REVIEW}
_MIN_SEVERITY_BY_LEVEL: dict[str, Severity] = {"soft": "high", "normal": "medium", "strict": "low"}
_MAX_FOCUS_CHARACTERS = 2000
_FOCUS_NOT_USED = "The focus was not used, because no model took part in this review."
_NO_MODEL = "Checks only: no key is set, so no model read the code. `codecouncil login` adds one."


@dataclass(frozen=True)
class ReviewRequest:
    """Holds the options of one review. Most fields are named after command-line options."""

    target: Target = field(default_factory=Target)
    extras: ContextOptions = field(default_factory=ContextOptions)
    mode: str | None = None
    lens: str | None = None
    focus: str | None = None
    pack: str | None = None
    """The members of this pack debate the change, unless a mode is named too."""
    level: str | None = None
    models: tuple[str, ...] = ()
    config: str | None = None
    quick: bool = False
    prove: bool | None = None
    """Tests and proofs run by default, except in a quick review."""
    enhance: bool = False
    enable_tools: tuple[str, ...] = ()
    disable_tools: tuple[str, ...] = ()
    description: str = ""
    trusted: str = ""
    """Settings are read from this commit, when those of the change must not be trusted."""
    launch: Overrides | None = None
    """A review from the console uses these choices of the running council."""

    @property
    def no_tests_flag(self) -> str:
        """Return the option that turns tests and proofs off, if one was given."""
        if self.quick and not self.prove:
            return "--quick"
        return "--no-prove" if self.prove is False else ""

    def check(self) -> None:
        """Raise a `CouncilError` if the options contradict each other."""
        self.target.check()
        model_options = {
            "--mode": self.mode,
            "--model": self.models,
            "--enhance": self.enhance,
            "--suggestions": self.extras.suggestions,
            "--pre-context": self.extras.pre_context,
            "a lens": self.lens,
            "--pack": self.pack,
        }
        if self.lens and self.lens not in LENSES:
            raise CouncilError(f"There is no lens {self.lens}: choose from {', '.join(LENSES)}.")
        if len(self.focus or "") > _MAX_FOCUS_CHARACTERS:
            raise CouncilError(
                f"The focus is over {_MAX_FOCUS_CHARACTERS:,} characters: shorten it, "
                "or put it in a rule file."
            )
        if self.lens and self.pack:
            raise CouncilError("Use either a lens or --pack.")
        used = [name for name, value in model_options.items() if value]
        if self.quick and used:
            raise CouncilError(
                f"--quick uses no model, and {used[0]} needs one. Use only one of them."
            )


@dataclass(frozen=True)
class _Plan:
    """Holds what the engine is asked to do for one request."""

    mode: Mode
    sandbox: detect.Sandbox
    runs_tests: bool
    unreadable: dict[str, str]
    """This maps each file that has to be read, and cannot be, to the reason."""


async def run(
    request: ReviewRequest, cwd: Path, progress: Callable[[str], None] = lambda _: None
) -> OnDemandResult:
    """Review the request's target, and return the result in the form that all outputs take."""
    request.check()
    env = _find_env(request, cwd)
    of_message = request.target.commit_msg is not None
    mode_name = _DEBATE if request.pack and not request.mode else env.config.settings.mode
    mode = modes.MESSAGE if of_message else _MODES[mode_name]
    personas, disclaimers = _personas(request, env, mode)
    chair = "moderator" if mode_name == _DEBATE else "judge"
    panel = [] if request.quick else env.panel(personas, chair)
    tools = _analysers(request, env)
    title, subject = _subject(request, env)
    memory = request.extras.open_memory(env)

    plan = await _plan(request, env, subject, mode, tools, memory, has_model=bool(panel))
    limits = _limits(request, env, plan.sandbox, progress)
    seats = panel if subject.patches else ()
    result = await review(subject, plan.mode, seats, limits, unreadable=plan.unreadable)

    # The engine hid secrets only in its own copy. The report and the memory read this one.
    subject, _ = hide_secrets.hide(subject, result.findings)
    facts = _warnings(request, subject, plan, result, panel, disclaimers)
    facts += result.facts
    if env.repo and not of_message:
        if memory:
            facts += await asyncio.to_thread(memory.learn, subject, result)
        facts += latest.save(env.repo, result)
    result = structs.replace(result, facts=tuple(facts))
    how = _describe_mode(request, mode_name) if panel else "checks only"
    return OnDemandResult(title, how, subject, result, plan.unreadable, of_message)


def _find_env(request: ReviewRequest, cwd: Path) -> CommandEnv:
    return command_env.find(
        cwd,
        needs_git=request.target.needs_git,
        models=request.models,
        flags={"mode": request.mode, "level": request.level},
        config=request.config,
        trusted=request.trusted,
        launch=request.launch,
    )


def _subject(request: ReviewRequest, env: CommandEnv) -> tuple[str, Subject]:
    """Return the title and the subject of the request's target."""
    title, subject = env.subject(request.target)
    if request.description:
        subject = replace(subject, requests=(*subject.requests, request.description))
    focus = printable(redact((request.focus or "").replace("\r\n", "\n").strip()))
    return title, replace(subject, focus=focus, trusted=request.trusted, dismissed=env.dismissed())


async def _plan(
    request: ReviewRequest,
    env: CommandEnv,
    subject: Subject,
    mode: Mode,
    tools: Sequence[analysers.Analyser],
    memory: Memory | None,
    *,
    has_model: bool,
) -> _Plan:
    """Adapt the mode to the options and to the input, and find a sandbox if one is needed."""
    mode = partial_input.fit_mode(mode, subject)
    if request.enhance:
        mode = replace(mode, rounds=(*mode.rounds, modes.ENHANCE))
    not_run = project_tests.report_if_not_run(
        subject, request.target, env.cwd, request.no_tests_flag
    )
    runs_tests = not_run is None
    if not_run is not None:
        mode = replace(mode, verifiers=(_fixed_report_verifier(not_run),))

    sandbox = detect.Sandbox()
    if runs_tests or any(_runs_in_sandbox(tool, subject) for tool in tools):
        sandbox = await _find_sandbox(env, subject, runs_tests=runs_tests)
    if request.target.commit_msg is not None:
        return _Plan(mode, sandbox, runs_tests, unreadable={})

    checks = (*mode.checks, analysers.source(tools, sandbox))
    context = (*mode.context, *request.extras.sources(env, memory))
    unreadable = partial_input.unreadable(
        subject, named=bool(request.target.file), has_model=has_model
    )
    return _Plan(replace(mode, checks=checks, context=context), sandbox, runs_tests, unreadable)


async def _find_sandbox(env: CommandEnv, subject: Subject, *, runs_tests: bool) -> detect.Sandbox:
    """Find a sandbox. Its self-test mostly waits, so the tests are selected in the meantime."""
    self_test = detect.find(env.config.settings.sandbox, subject.root)
    if not runs_tests or all(is_prose(patch.path) for patch in subject.patches):
        return await self_test
    sandbox, _ = await asyncio.gather(self_test, asyncio.to_thread(selection.select, subject))
    return sandbox


def _runs_in_sandbox(tool: analysers.Analyser, subject: Subject) -> bool:
    return tool.needs_sandbox and any(tool.reads(patch) for patch in subject.patches)


def _warnings(
    request: ReviewRequest,
    subject: Subject,
    plan: _Plan,
    result: Review,
    panel: Sequence[Seat],
    disclaimers: Sequence[str],
) -> list[ReportLine]:
    """Return the warnings about what this review could not do, and the members' disclaimers."""
    if not subject.patches:
        return []
    notices = []
    if not panel and not request.quick:
        notices.append(_NO_MODEL + cli_backends.login_offer("codecouncil login"))
    if subject.focus and not result.model:
        notices.append(_FOCUS_NOT_USED)
    notices.append(partial_input.notice(subject))
    if panel:
        notices += disclaimers
    tests_give_a_reason = result.tests is not None and result.tests.reason
    if plan.runs_tests and not tests_give_a_reason:
        notices.append(plan.sandbox.problem)
    return [ReportLine("warnings", notice) for notice in notices if notice]


def _fixed_report_verifier(report: SuiteReport) -> Verifier:
    """Return a verifier that runs nothing and yields this report."""

    async def verifier(
        _context: RunContext, _findings: Sequence[Finding]
    ) -> AsyncIterator[SuiteReport]:
        yield report

    return verifier


def _limits(
    request: ReviewRequest,
    env: CommandEnv,
    sandbox: detect.Sandbox,
    progress: Callable[[str], None],
) -> Limits:
    settings = env.config.settings
    seconds_setting, seconds = project_tests.time_limit(env.config, hook=request.target.hook)
    min_severity = settings.min_severity
    if settings.level:
        min_severity = _MIN_SEVERITY_BY_LEVEL[settings.level]
    return Limits(
        min_severity=min_severity,
        tokens=settings.daily_tokens,
        sandbox=sandbox,
        seconds=seconds,
        seconds_setting=seconds_setting,
        behaviour_seconds=settings.behaviour_seconds,
        progress=progress,
    )


def _describe_mode(request: ReviewRequest, mode_name: str) -> str:
    if request.lens:
        return f"{mode_name}, {request.lens} lens"
    return f"{mode_name}, {request.pack} pack" if request.pack else mode_name


def _personas(
    request: ReviewRequest, env: CommandEnv, mode: Mode
) -> tuple[list[Persona], Sequence[str]]:
    """Return the personas for this review and their disclaimers."""
    if request.pack is None:
        seat_names = LENSES[request.lens].seats if request.lens else mode.seats
        return builtin_panels.personas(seat_names), ()
    # This is imported on use, because YAML is slow to import.
    from codecouncil.packs.council_dir import CouncilDir

    root = env.repo.root if env.repo else env.cwd
    members = CouncilDir(root, request.trusted).panel(request.pack)
    return [member.persona for member in members], [member.disclaimer for member in members]


def _analysers(request: ReviewRequest, env: CommandEnv) -> tuple[analysers.Analyser, ...]:
    """Choose the analysers to run. A command-line option overrides a setting."""
    settings = env.config.settings
    enabled = () if "all" in request.disable_tools else settings.enable_tools
    disabled = [name for name in settings.disable_tools if name not in request.enable_tools]
    return analysers.choose(
        [*enabled, *request.enable_tools], [*disabled, *request.disable_tools], quick=request.quick
    )
