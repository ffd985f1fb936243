"""Collects the state of CodeCouncil in a repository, for `status`, `/status` and the dashboard."""

import time
from collections.abc import Iterator

from msgspec import Struct

from codecouncil import overview
from hooks.installer import agent_hooks, fallback_hooks
from shared.config import known_repos, settings
from shared.daemon import launch_info, locks
from shared.errors import CouncilError
from shared.logs import attention
from shared.logs.attention import AttentionItem
from shared.logs.follower import Follower, LogFollower, ViewT
from shared.paths import Repo
from shared.redaction import redact
from shared.results.review import Usage
from shared.state_dir import check_trust
from shared.text import one_line, pluralise
from shared.verification import Verification

_MAX_ITEMS = 5


class CouncilStatus(Struct, frozen=True):
    """The state of CodeCouncil. `status --json` prints these fields as they are."""

    verification: Verification | None
    """The test status of the last turn or commit that changed anything."""
    summary: str | None
    """A line that names that turn or commit, and says what was found in it."""
    receipt: str | None
    changed_since: list[str]
    needs_user: list[AttentionItem]
    repo: str
    enabled: bool
    """Whether an agent's session starts the council."""
    started_by: launch_info.Starter | None
    warnings: list[str]
    """What a council in the background has warned of, or why the last one stopped."""
    ready: bool
    paused: bool
    daemons: dict[str, locks.ProcessStatus]
    """The daemons that are running, by name."""
    hooks: bool
    agents: list[str]
    """The agents whose hooks are installed."""
    plugin: bool
    """Whether Claude Code's hooks come from the plugin."""
    fallback: bool
    """Whether they come from its user settings, as the repository has lost its own."""
    model: str | None
    trouble: str | None
    unreviewed: int
    reviews: int
    open_findings: int
    today: Usage
    bad_log_lines: int


class UnreadableRepo(Struct, frozen=True):
    """A repository whose status cannot be collected."""

    repo: str
    error: str


def collect_all() -> list[CouncilStatus | UnreadableRepo]:
    """Return the status of every repository that CodeCouncil has been set up in."""
    statuses: list[CouncilStatus | UnreadableRepo] = []
    for known in known_repos.existing():
        try:
            check_trust(known.repo)
            statuses.append(collect(known.repo, Follower(known.repo)))
        except (CouncilError, OSError) as error:
            statuses.append(UnreadableRepo(known.root, redact(str(error))))
    return statuses


def listing(statuses: list[CouncilStatus | UnreadableRepo]) -> list[str]:
    """Return a few lines for each repository: its path and state, and below that its result."""
    lines = []
    for status in statuses:
        if isinstance(status, UnreadableRepo):
            lines.append(one_line(status.repo))
            details = [status.error]
        else:
            lines.append(one_line(f"{status.repo}  ({_council_state(status)})"))
            details = [text for _, text in _result_rows(status) if text]
            if status.needs_user:
                details.append(f"Needs you: {attention.summary(status.needs_user)}.")
        lines += [f"  {one_line(detail)}" for detail in details]
    return lines or ["No repository is known yet: run `codecouncil enable` in one."]


def collect(repo: Repo, follower: LogFollower[ViewT]) -> CouncilStatus:
    """Read the logs, the locks and the agents' settings, and return the current status."""
    view = follower.catch_up()
    processes = {name: locks.find_running(repo, name) for name in locks.DAEMONS}
    daemons = {name: process for name, process in processes.items() if process}
    critic_runs = "critic" in daemons
    if critic_runs and view.configured:
        # A running critic may have been given another model than this shell would choose.
        model = view.configured.model
        trouble = view.configured.problem or view.trouble
    else:
        model = settings.load(repo).settings.model
        trouble = view.trouble
    agents = [agent.name for agent in agent_hooks.agents_up_to_date(repo)]
    plugin = agent_hooks.uses_plugin(repo)
    fallback = fallback_hooks.are_used(repo)
    open_findings = [finding for finding in view.findings() if finding.state == "open"]
    current = overview.from_repo(repo, view)
    result = current.result
    is_supervised = locks.find_running(repo, locks.SUPERVISOR) is not None
    started_by = launch_info.load(repo).started_by if is_supervised else None
    return CouncilStatus(
        verification=result.verification if result else None,
        summary=overview.caption(result) if result else None,
        receipt=result.receipt if result and result.receipt else None,
        changed_since=current.changed_since,
        needs_user=current.needs_user,
        repo=str(repo.root),
        enabled=known_repos.load(repo).enabled,
        started_by=started_by,
        warnings=[] if started_by == "console" else launch_info.warnings(repo),
        ready=all(process and process.ready for process in processes.values()),
        paused=view.paused,
        daemons=daemons,
        hooks=bool(agents) or plugin or fallback,
        agents=agents,
        plugin=plugin,
        fallback=fallback,
        model=model or None,
        trouble=trouble or None,
        unreviewed=view.unreviewed_count(),
        reviews=view.reviews,
        open_findings=len(open_findings),
        today=view.spent_on(time.time()),
        bad_log_lines=follower.bad_lines,
    )


def rows(status: CouncilStatus) -> list[tuple[str, str]]:
    """Return the status as pairs of a label and a text, leaving out those with no text.

    They are plain strings, because importing rich would take a sixth of the command's time.
    """
    all_rows = [*_result_rows(status), *_attention_rows(status.needs_user), *_detail_rows(status)]
    return [(label, one_line(text)) for label, text in all_rows if text]


def _result_rows(status: CouncilStatus) -> Iterator[tuple[str, str]]:
    if status.verification is None:
        yield "result", overview.NO_RESULT
        return
    yield "result", status.verification.line
    yield "", status.summary or ""
    if status.changed_since:
        yield "", overview.later_changes_warning(status.changed_since)


def _attention_rows(items: list[AttentionItem]) -> Iterator[tuple[str, str]]:
    yield "needs you", attention.summary(items) or "nothing"
    for item in items[:_MAX_ITEMS]:
        yield "", f"{item.id} {item.place}: {one_line(item.text, 200)}"
    if len(items) > _MAX_ITEMS:
        yield "", f"`findings` lists {len(items) - _MAX_ITEMS:,} more."


def _detail_rows(status: CouncilStatus) -> Iterator[tuple[str, str]]:
    yield "receipt", status.receipt or ""
    yield "repo", status.repo
    yield "council", _council_state(status)
    if status.hooks:
        plugin = ["claude (by the plugin)"] if status.plugin else []
        fallback = ["claude (in your user settings)"] if status.fallback else []
        yield "hooks", f"installed for {', '.join([*plugin, *fallback, *status.agents])}"
    else:
        yield "hooks", "missing: run `codecouncil hooks install`"
    yield "model", status.model or "none: checks and tests only"
    yield "reviews", f"{status.reviews:,} done, {pluralise(status.unreviewed, 'file')} waiting"
    yield "today", str(status.today)
    if status.daemons:
        states = [f"{name} {_daemon_state(status.daemons.get(name))}" for name in locks.DAEMONS]
        yield "daemons", ", ".join(states)
    yield "trouble", status.trouble or ""
    for warning in status.warnings[-_MAX_ITEMS:]:
        yield "warning", warning
    if status.bad_log_lines:
        yield "logs", f"{pluralise(status.bad_log_lines, 'damaged line')} skipped"


def _council_state(status: CouncilStatus) -> str:
    if not status.daemons:
        if status.enabled and status.hooks:
            return "not running; enabled, so an agent's session starts it"
        if status.enabled:
            return "not running, and no agent has hooks to start it: run `codecouncil enable`"
        return "not running: start it with `codecouncil .`"
    if status.paused:
        return "paused"
    if not status.ready:
        return "not ready"
    if status.started_by == "agent":
        return "watching in the background, until it is idle"
    return "watching in the background" if status.started_by == "start" else "watching"


def _daemon_state(daemon: locks.ProcessStatus | None) -> str:
    if daemon is None:
        return "down"
    if daemon.ready:
        return f"pid {daemon.pid}"
    if daemon.stuck:
        return f"pid {daemon.pid} (stuck)"
    return f"pid {daemon.pid} (starting)"
