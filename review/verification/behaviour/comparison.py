"""Compares the old and the new code of each changed package, and confirms what differs."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from review import intent, languages
from review.languages.scenarios.support import BehaviourSupport, ChangedCode
from review.project_copy.project_copy import ProjectCopy
from review.sandbox.detect import Sandbox
from review.subject import Patch, Subject
from review.toolchains.toolchain import CannotRunError
from review.verification.behaviour import confirmation, known_tests, line_coverage
from review.verification.behaviour.changed_spans import ChangedSpans
from review.verification.behaviour.confirmation import ConfirmedChange
from review.verification.behaviour.evaluators import EvaluatorLaunch
from review.verification.behaviour.search import THOROUGH_BUDGETS, Search, SearchBudget
from review.verification.behaviour.shrinking import Shrinker
from review.verification.project_tests.runner import shown_text
from shared import behaviour
from shared.behaviour import BehaviourReport
from shared.file_kinds import is_source, is_test, is_test_or_example

MOST_FILES = 30
MOST_CHANGES = 6
_START_SECONDS = 20.0
"""The time that an evaluator may take for its imports, on top of the budget."""


@dataclass(frozen=True)
class Comparison:
    report: BehaviourReport | None = None
    """It lists no changes yet. It is None if no existing code has changed."""
    changes: Sequence[ConfirmedChange] = ()


@dataclass
class _Package:
    support: BehaviourSupport
    patches: list[Patch] = field(default_factory=list)


def comparable(subject: Subject) -> list[Patch]:
    """Return the edited source files whose ecosystem can compare them."""
    return [
        patch
        for patch in _edited_sources(subject)
        if (ecosystem := languages.of_file(patch.path)) and ecosystem.behaviour
    ]


def _edited_sources(subject: Subject) -> list[Patch]:
    return [
        patch
        for patch in subject.patches
        if patch.before and patch.after and patch.hunks and not (patch.skipped or patch.partial)
        if is_source(patch.path) and not is_test_or_example(patch.path)
    ]


async def compare(
    subject: Subject, sandbox: Sandbox, budget: SearchBudget, *, is_background: bool = False
) -> Comparison:
    """Search within a budget, and take at most as long again to shrink what is found."""
    packages, left_out = await asyncio.to_thread(_packages, subject)
    reports = [_not_compared(left_out, f"over {MOST_FILES} files have changed")] if left_out else []
    if packages:
        supported = {patch.path for patch in comparable(subject)}
        others = [patch for patch in _edited_sources(subject) if patch.path not in supported]
        reports.append(
            _not_compared(others, "that works only for Python, JavaScript and TypeScript")
        )
    changes: list[ConfirmedChange] = []
    for package in packages:
        copy = ProjectCopy(subject, sandbox)
        run = _PackageComparison(copy, package, is_background)
        try:
            reports.append(await run.run(budget, 1 / len(packages)))
            changes += run.changes
        except CannotRunError as error:
            reason = await asyncio.to_thread(shown_text, copy, str(error))
            reports.append(_not_compared(package.patches, reason))
        except Exception as error:
            # The tests' result must not be lost over code that we cannot take apart.
            logging.exception("The comparison of old and new code failed.")
            reports.append(
                _not_compared(package.patches, f"CodeCouncil failed ({type(error).__name__})")
            )
        finally:
            copy.close()
    return Comparison(behaviour.combine(reports), changes)


def _packages(subject: Subject) -> tuple[list[_Package], list[Patch]]:
    """Group the files whose code has changed, and return those that are over the limit too."""
    packages: dict[tuple[str, str], _Package] = {}
    changed = list(_with_other_code(comparable(subject)))
    for support, patch in changed[:MOST_FILES]:
        key = (type(support).__name__, support.package_of(subject, patch.path))
        packages.setdefault(key, _Package(support)).patches.append(patch)
    return list(packages.values()), [patch for _, patch in changed[MOST_FILES:]]


def _with_other_code(patches: Sequence[Patch]) -> Iterator[tuple[BehaviourSupport, Patch]]:
    for patch in patches:
        ecosystem = languages.of_file(patch.path)
        assert ecosystem and ecosystem.behaviour
        with suppress(RecursionError):  # The comparison will say that the code is beyond it.
            if ecosystem.behaviour.has_same_code(patch):
                continue
        yield ecosystem.behaviour, patch


def _not_compared(patches: Sequence[Patch], reason: str) -> BehaviourReport:
    return BehaviourReport(not_compared={patch.path: reason for patch in patches})


class _PackageComparison:
    def __init__(self, copy: ProjectCopy, package: _Package, is_background: bool) -> None:
        self._copy = copy
        self._package = package
        self._is_background = is_background
        self._old = {patch.path for patch in copy.subject.patches if not is_test(patch.path)}
        self.changes: list[ConfirmedChange] = []

    async def run(self, budget: SearchBudget, share: float) -> BehaviourReport:
        copy = self._copy
        support = self._package.support
        patches = self._package.patches
        spans = await asyncio.to_thread(ChangedSpans, patches)
        most_seconds = (THOROUGH_BUDGETS + 1) * budget.seconds + _START_SECONDS
        launch = EvaluatorLaunch(support, patches[0].path, spans, most_seconds, self._is_background)
        async with launch.pair(copy, self._old) as pair:
            source = await asyncio.to_thread(lambda: support.source(self._changed_code(spans)))
            seeds = await asyncio.to_thread(source.seeds)
            search = Search(source, spans, pair)
            is_thorough = intent.keeps_behaviour(copy.subject)
            await search.run(seeds, budget, share, is_thorough=is_thorough)
            deadline = time.monotonic() + budget.seconds * share
            # If behaviour may change, the first of a kind may be meant, and a second may not be.
            shrinker = Shrinker(source, pair, most_of_a_kind=1 if is_thorough else 2)
            shrunk = await shrinker.shrink_each(search.found.ranked(), MOST_CHANGES, deadline)
        unconfirmed = 0
        for difference in shrunk:
            place = search.place_of(difference)
            confirmed = await confirmation.confirm(copy, self._old, source, difference, place)
            if confirmed is None:
                unconfirmed += 1
            elif not any(map(confirmed.repeats, self.changes)):
                self.changes.append(confirmed)
        if not (search.inputs or self.changes):
            problem = pair.new.problem or pair.old.problem
            cause = f" (an import fails with {problem})" if problem else ""
            raise CannotRunError(f"no input was found that runs the change{cause}")
        arcs = (search.old_arcs | pair.old.loaded, search.new_arcs | pair.new.loaded)
        report = await asyncio.to_thread(line_coverage.report, patches, *arcs)
        return replace(report, inputs=search.inputs, unconfirmed=unconfirmed)

    def _changed_code(self, spans: ChangedSpans) -> ChangedCode:
        patches = self._package.patches
        files, tests = known_tests.find(self._copy, patches)
        return ChangedCode(self._copy.subject, patches, spans.functions, spans.words, files, tests)
