"""Finds code that still relies on a name or a signature that the change removed or altered."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from review.checks.make_finding import MOST_FINDINGS, finding_at, patch_for
from review.parsing.bindings import ImportedName, Use
from review.parsing.nodes import child, field_text, is_fixture, is_guarded, start_row
from review.parsing.python_packages import is_provided
from review.parsing.resolver import ModuleResolver, ResolvedName, import_rules
from review.parsing.syntax import text
from review.subject import Patch, Subject
from shared.file_kinds import JS_SUFFIXES, PYTHON_SUFFIXES, TYPESCRIPT_SUFFIXES, import_name
from shared.findings import Finding
from shared.results.review import ReportLine

_MOST_FILES = 400
_FEATURE_TEST = r"hasattr|version|VERSION|typeof"
_SUPPRESSIONS = ("@ts-expect-error", "@ts-ignore", "@ts-nocheck")


class _Breakage(NamedTuple):
    cause: Patch
    issue: str


def check(subject: Subject) -> Iterator[Finding | ReportLine]:
    """Report the uses of a name that worked before the change and no longer do."""
    change = _Change(subject)
    paths = change.dependants()
    findings = (
        finding for path in paths[:_MOST_FILES] for finding in _check_file(subject, change, path)
    )
    yield from islice(findings, MOST_FINDINGS)
    if len(paths) > _MOST_FILES:
        warning = (
            f"Broken callers were looked for in only {_MOST_FILES} of the {len(paths):,} files "
            "that mention a changed name."
        )
        yield ReportLine("warnings", warning, "broken-callers", failed=True)


def _check_file(subject: Subject, change: "_Change", path: str) -> Iterator[Finding]:
    reported_issues = set()
    for use in change.new.uses(path):
        breakage = change.breakage(path, use)
        if not breakage or breakage.issue in reported_issues or is_guarded(use.node, _FEATURE_TEST):
            continue
        patch = patch_for(subject, path, breakage.cause)
        index = start_row(use.node)
        if _is_suppressed(patch.new, index):
            continue
        reported_issues.add(breakage.issue)
        yield finding_at(
            subject,
            patch,
            index,
            source="broken-callers",
            about=use.imported.name or use.imported.module,
            issue=breakage.issue,
            remedy="Update this use, or keep the old form working.",
            cause=breakage.cause.path,
        )


def _is_suppressed(lines: list[str], index: int) -> bool:
    """Return whether the file's first line, or the line above, turns type errors off."""
    first_and_previous = lines[0] + lines[max(index - 1, 0)]
    return any(comment in first_and_previous for comment in _SUPPRESSIONS)


class _Change:
    """Compares the project's modules before and after the change."""

    def __init__(self, subject: Subject) -> None:
        self._project = subject.project
        self._patches = {patch.path: patch for patch in subject.patches if _is_module(patch.path)}
        self.old = ModuleResolver(subject, before=True)
        self.new = ModuleResolver(subject)

    def dependants(self) -> list[str]:
        """Return the files that the change may have broken.

        A text search saves parsing the whole project. If it finds too many files, those that name a
        changed module come first.
        """
        words_by_path = {path: self._search_words(patch) for path, patch in self._patches.items()}
        names = set[str]().union(*words_by_path.values())
        paths = [path for path in self._project.files_containing(*names) if _is_module(path)]
        if len(paths) > _MOST_FILES:
            modules = {import_name(path) for path, words in words_by_path.items() if words}
            likely = {*self._project.files_containing(*modules), *self._patches}
            paths.sort(key=lambda path: path not in likely)
        return paths

    def _search_words(self, patch: Patch) -> set[str]:
        """Return words such that any file that this patch breaks contains at least one."""
        if not patch.before:
            return set()
        before = self.old.exports(patch.path)
        after = self.new.exports(patch.path)
        names = {
            name
            for name, binding in before.names.items()
            if name not in after.names or _interface(binding) != _interface(after.names[name])
        }
        if not patch.after or "default" in names or before.star_modules != after.star_modules:
            names.add(import_name(patch.path))
        return names - {"default"}

    def breakage(self, path: str, use: Use) -> _Breakage | None:
        """Return how the change breaks this use, or None if it works or was broken already."""
        imported = use.imported
        old_target = self.old.find(path, imported)
        if not old_target.path or old_target.missing:
            return None
        module = old_target.route[0]
        if module not in self.new.paths and not self.new.file(path, imported.module):
            if module not in self._patches or self._is_replaced(path, imported, module):
                return None
            issue = f"{module} was removed, but is still imported here."
            return _Breakage(self._patches[module], issue)
        new_target = self.new.find(path, imported)
        route = (*reversed(new_target.route), *old_target.route)
        causes = [self._patches[file] for file in route if file in self._patches]
        if not causes:
            return None
        if new_target.missing and imported.module and not self._is_set_from_outside(imported):
            issue = f"`{imported.name}` is no longer in {new_target.path}, but is still used here."
            return _Breakage(causes[0], issue)
        if reason := _new_mismatch(path, use, old_target, new_target):
            issue = f"This call no longer fits `{imported.name}` in {new_target.path}: {reason}."
            return _Breakage(causes[0], issue)
        return None

    def _is_replaced(self, importer: str, imported: ImportedName, module: str) -> bool:
        """Return whether the import may now find something else, such as a compiled module."""
        stem = module.rpartition(".")[0].removesuffix("/__init__").removesuffix("/index")
        if self.new.has_stem(stem):
            return True
        # A top-level Python module that left its place may be on the import path by other means.
        top_level = imported.module.partition(".")[0]
        if (
            not importer.endswith(PYTHON_SUFFIXES)
            or not top_level
            or self.new.file(importer, top_level)
        ):
            return False
        module_path = "/" + imported.module.replace(".", "/")
        moved = any(
            file.endswith((f"{module_path}.py", f"{module_path}/__init__.py"))
            for file in self.new.paths
        )
        return moved or is_provided(self._project, top_level)

    def _is_set_from_outside(self, imported: ImportedName) -> bool:
        owner = imported.module.rpartition(".")[2]
        return bool(owner and self._project.files_containing(f"{owner}.{imported.name} = "))


def _is_module(path: str) -> bool:
    return path.endswith(PYTHON_SUFFIXES + JS_SUFFIXES) and not is_fixture(path)


def _interface(binding: Node | ImportedName | None) -> ImportedName | str | None:
    """Return the part of a definition that its callers depend on."""
    if not isinstance(binding, Node):
        return binding
    return field_text(child(binding, "value") or binding, "parameters")


def _new_mismatch(
    path: str, use: Use, old_target: ResolvedName, new_target: ResolvedName
) -> str | None:
    """Return why a call that fitted the old definition does not fit the new one."""
    if not (use.call and old_target.node and new_target.node):
        return None
    if text(old_target.node) == text(new_target.node):
        return None
    # JavaScript accepts a call with any arguments.
    checked_suffixes = PYTHON_SUFFIXES + TYPESCRIPT_SUFFIXES
    if not (path.endswith(checked_suffixes) and new_target.path.endswith(checked_suffixes)):
        return None
    mismatch = import_rules(path).mismatch
    fitted_before = mismatch(old_target.node, use.call) == ""
    return mismatch(new_target.node, use.call) if fitted_before else None
