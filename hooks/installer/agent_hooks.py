"""Installs and removes an agent's hooks, in the repository's settings or else in the user's."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hooks.agents import AGENTS, DEFAULT, claude
from hooks.agents.agent import Agent, JsonHooks
from hooks.installer import local_settings
from hooks.installer.hook_file import HookFile, InstallStatus
from hooks.installer.plugin_file import PluginFile
from hooks.installer.settings_file import SettingsFile
from shared import git
from shared.config import known_repos
from shared.errors import CouncilError
from shared.paths import Repo
from shared.state_dir import prepare


def install_command(*agents: Agent) -> str:
    """Return the command with which a user installs these agents' hooks."""
    if agents == (DEFAULT,):
        return "codecouncil hooks install"
    return " ".join(["codecouncil hooks install", *(f"--agent {agent.name}" for agent in agents)])


def agents_with_hooks(repo: Repo) -> list[Agent]:
    """Return the agents that have hooks of ours, whether or not those are up to date."""
    return [agent for agent in AGENTS.values() if _file_with_hooks(repo, agent)]


def agents_up_to_date(repo: Repo) -> list[Agent]:
    """Return the agents whose hooks are up to date."""
    agents = []
    for agent in agents_with_hooks(repo):
        with suppress(CouncilError):
            if status(repo, agent) == "installed":
                agents.append(agent)
    return agents


def uses_plugin(repo: Repo) -> bool:
    """Return whether Claude Code's hooks come from the plugin, as the repository has none."""
    return claude.has_plugin(repo.root) and _file_with_hooks(repo, DEFAULT) is None


def has_own_hooks(repo: Repo) -> bool:
    """Return whether Claude Code's settings file holds hooks for this very working tree."""
    try:
        return repo.socket.name.encode() in (repo.root / DEFAULT.file).read_bytes()
    except OSError:
        return False


def status(repo: Repo, agent: Agent = DEFAULT) -> InstallStatus:
    return settings_file_for(repo, agent).status()


def settings_file_for(repo: Repo, agent: Agent = DEFAULT) -> HookFile:
    """Return the file that holds the agent's hooks, or that an install would write them to."""
    file = _file_with_hooks(repo, agent)
    if file is None:
        file = _repo_file(repo, agent)
        user_file = _user_file(repo, agent)
        if user_file and not _is_usable(file):
            file = user_file
    if link := _tracked_link(file):
        raise CouncilError(f"{repo.root / link} is a link that came with the repo: remove it.")
    return file


def install(repo: Repo, agent: Agent = DEFAULT) -> bool:
    """Install or update the agent's hooks, and return whether a file had to change."""
    file = settings_file_for(repo, agent)
    if not file.shared and git.tracked(repo.root, agent.file):
        raise CouncilError(
            f"git tracks {file}, but the hooks contain paths on this machine: "
            f"run `git rm --cached {file}`."
        )
    file.status()  # This raises for a file that cannot be read, before anything is changed.
    prepare(repo)
    if not file.shared and (user_file := _file_out_of_gits_reach(repo, agent)):
        user_file.add_hooks()
        local_settings.unexclude(repo, agent.file)
        if file.status() != "not installed":
            file.remove_hooks()
        return True
    if not file.shared:
        is_ignored = local_settings.exclude(repo, agent.file)
        if not is_ignored and not file.mentions_us():
            local_settings.unexclude(repo, agent.file)
            file = _user_file(repo, agent) or file
    if file.status() == "installed":
        return False
    file.add_hooks()
    return True


def install_and_report(repo: Repo, agent: Agent) -> str:
    """Install the agent's hooks, and return where they are and what the user has to do next."""
    has_changed = install(repo, agent)
    file = settings_file_for(repo, agent)
    message = (
        f"Installed the hooks in {file}" if has_changed else f"The hooks are already in {file}"
    )
    if file.shared:
        message += ", for this repository only"
    return f"{message}.\n{agent.advice}".strip()


def refresh(repo: Repo, agents: list[Agent]) -> list[str]:
    """Install each agent's hooks, and return what the user has to do about those that changed."""
    in_stash = agents_in_stash(repo, agents)
    for agent in in_stash:
        # The entry tells `restore_after_clean` that the hooks are wanted.
        local_settings.exclude(repo, agent.file)
    advice = []
    for agent in agents:
        if agent in in_stash:
            continue
        has_changed = install(repo, agent)
        if has_changed and agent.advice:
            advice.append(agent.advice)
    return advice


def agents_in_stash(repo: Repo, agents: Iterable[Agent]) -> list[Agent]:
    """Return the agents whose settings file is in a stash. Writing it would make the pop fail."""
    return [agent for agent in agents if _repo_file(repo, agent).is_stashed()]


def restore_after_clean(repo: Repo, earlier: list[Agent]) -> list[Agent]:
    """Reinstall the hooks that `git clean` took from the agents that had them `earlier`.

    Return the agents whose hooks are now in the working tree or in a stash. Unlike an uninstall, a
    clean leaves the exclude entry that hid the file. This is cheap enough to run on every tick.
    """
    missing = [agent for agent in earlier if not (repo.root / agent.file).exists()]
    wanted = [agent for agent in missing if local_settings.is_excluded(repo, agent.file)]
    in_stash = agents_in_stash(repo, wanted)
    for agent in wanted:
        # A pop may have brought the file back since it was found missing.
        if agent not in in_stash and not (repo.root / agent.file).exists():
            install(repo, agent)
    return [
        agent
        for agent in AGENTS.values()
        if agent in in_stash or _repo_file(repo, agent).mentions_us()
    ]


def uninstall(repo: Repo, agent: Agent = DEFAULT) -> bool:
    """Remove the agent's hooks, and return whether there were any."""
    files = [
        file
        for file in _all_files(repo, agent)
        if file.mentions_us() and not _tracked_link(file) and file.status() != "not installed"
    ]
    # The entry goes first, or a running council would put the hooks back.
    local_settings.unexclude(repo, agent.file)
    for file in files:
        file.remove_hooks()
    return bool(files)


def _repo_file(repo: Repo, agent: Agent) -> HookFile:
    return _file_at(repo, agent, repo.root / agent.file, shared=False)


def _user_file(repo: Repo, agent: Agent) -> HookFile | None:
    if agent.user_file is None:
        return None
    return _file_at(repo, agent, agent.user_file(), shared=True)


def _file_out_of_gits_reach(repo: Repo, agent: Agent) -> HookFile | None:
    """Return the user's file for an enabled repository, where no council may see a `git clean`.

    Claude Code has no such file, and gets `fallback_hooks` instead.
    """
    return _user_file(repo, agent) if known_repos.load(repo).enabled else None


def _file_at(repo: Repo, agent: Agent, path: Path, *, shared: bool) -> HookFile:
    if isinstance(agent.installer, JsonHooks):
        return SettingsFile(repo, agent, path, shared, layout=agent.installer)
    if shared or not path.parent.resolve().is_relative_to(repo.root):
        # Other repositories may use the same folder, and each needs a plugin of its own.
        path = path.with_stem(f"{path.stem}-{repo.socket.stem}")
    return PluginFile(repo, agent, path, shared, plugin=agent.installer)


def _all_files(repo: Repo, agent: Agent) -> list[HookFile]:
    return [file for file in (_repo_file(repo, agent), _user_file(repo, agent)) if file]


def _file_with_hooks(repo: Repo, agent: Agent) -> HookFile | None:
    """Return the file that holds our hooks for this repository, if there is one.

    Hooks that someone has committed are theirs, and are no reason to write the user's settings.
    """
    for file in _all_files(repo, agent):
        if file.mentions_us() and (file.shared or agent.user_file is None or _is_usable(file)):
            return file
    return None


def _is_usable(file: HookFile) -> bool:
    """Return whether hooks in the repository's own settings file would be safe and would run."""
    root = file.repo.root
    if git.tracked(root, file.agent.file) or _tracked_link(file):
        return False
    # Once we have git ignore it, a merge that brings such a file would overwrite the user's.
    is_linked = local_settings.is_behind_link(file.repo, file.agent.file)
    made_by_user = file.path.exists() and not is_linked and not file.mentions_us()
    if made_by_user and not git.ignored(root, [file.agent.file]):
        return False
    if file.agent.reads_file_in_worktree or (root / ".git").is_dir():
        return True
    is_linked_worktree = (root / git.text(root, "rev-parse", "--git-path", "commondir")).exists()
    return not is_linked_worktree


def _tracked_link(file: HookFile) -> str:
    """Return the name of a link that git tracks at the file or above it, or ""."""
    if file.shared:
        return ""
    root = file.repo.root
    for path in (*local_settings.folders(file.repo, file.agent.file), file.path):
        name = str(path.relative_to(root))
        if path.is_symlink() and git.tracked(root, name):
            return name
    return ""
