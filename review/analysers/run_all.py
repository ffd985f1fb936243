"""Runs the chosen analysers in parallel, and reports the findings and failures of each."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from review.analysers import programs, run_direct, run_sandboxed, to_findings
from review.analysers.analyser import SECRET, UNREAD, Analyser, AnalyserError, Diagnostic
from review.analysers.to_findings import RatedDiagnostic
from review.sandbox.detect import Sandbox
from review.sources import Source
from review.subject import Patch, Subject
from review.toolchains.toolchain import CannotRunError
from shared.findings import Finding
from shared.redaction import redact
from shared.results.review import ReportLine
from shared.text import join_names, one_line, pluralise

MOST_FINDINGS = 50
SECONDS = 120.0
SECONDS_PER_FILE = 0.1


@dataclass(frozen=True)
class _Result:
    """Holds what came of running one analyser."""

    analyser: Analyser
    files: int = 0
    diagnostics: list[RatedDiagnostic] = field(default_factory=list)
    warning: str = ""
    secrets: frozenset[tuple[str, int]] = frozenset()
    """The analyser found a secret at each of these paths and lines."""


def source(enabled: Sequence[Analyser], sandbox: Sandbox, *, most: int = MOST_FINDINGS) -> Source:
    """Return a source that runs these analysers, and reports up to `most` findings of each."""

    def analysers(subject: Subject) -> Iterator[Finding | ReportLine]:
        patches = list(filter(_has_added_lines, subject.patches))

        def run(analyser: Analyser) -> _Result:
            return _run_or_warn(analyser, subject, patches, sandbox)

        with ThreadPoolExecutor(max(os.cpu_count() or 1, 4)) as pool:
            results = list(pool.map(run, enabled))
        return _report(results, most)

    return analysers


def _has_added_lines(patch: Patch) -> bool:
    """Return whether the file can be read in full, and the change added lines to it."""
    if not patch.after or patch.skipped or patch.partial:
        return False
    return bool(patch.added)


def _run_or_warn(
    analyser: Analyser, subject: Subject, patches: Sequence[Patch], sandbox: Sandbox
) -> _Result:
    """Run one analyser. A failure becomes a warning, so that the review goes on."""
    try:
        own_patches = [patch for patch in patches if analyser.reads(patch)]
        return _run(analyser, subject, own_patches, sandbox)
    except (AnalyserError, CannotRunError) as error:
        cause = str(error)
    except OSError as error:
        cause = f"it could not be run ({error.strerror})"
    except Exception as error:
        logging.exception("%s failed, and the review goes on without it.", analyser.name)
        cause = f"it failed ({type(error).__name__})"
    return _Result(analyser, warning=_warning(analyser, "checked nothing", cause))


def _run(analyser: Analyser, subject: Subject, patches: list[Patch], sandbox: Sandbox) -> _Result:
    if not programs.find(analyser):
        raise AnalyserError(f"it is not installed: {analyser.install}")
    if analyser.needs_sandbox:
        patches = [patch for patch in patches if _has_manifest(analyser, subject, patch.path)]
    if not patches:
        return _Result(analyser)
    program = programs.find(analyser, subject.root)
    if not program:
        raise AnalyserError(
            "it is installed only inside this repository, whose programs are not run. "
            f"Disable it, or install it elsewhere: {analyser.install}"
        )
    seconds = SECONDS + SECONDS_PER_FILE * len(patches)
    if analyser.needs_sandbox:
        diagnostics, failures = run_sandboxed.run(
            analyser, program, subject, patches, seconds, sandbox
        )
    else:
        diagnostics = run_direct.run(analyser, program, subject, patches, seconds)
        failures = {}
    return _result(analyser, patches, diagnostics, failures)


def _result(
    analyser: Analyser,
    patches: Sequence[Patch],
    diagnostics: Sequence[Diagnostic],
    failures: Mapping[str, str],
) -> _Result:
    """Grade the diagnostics of a run. `failures` says why each unchecked file was not checked."""
    causes = dict(failures)
    secrets = set()
    for diagnostic in diagnostics:
        if diagnostic.topic == UNREAD:
            causes[diagnostic.path] = "it could not parse the code"
        elif diagnostic.topic == SECRET:
            secrets.add((diagnostic.path, diagnostic.line))
    checked = [patch for patch in patches if patch.path not in causes]
    warning = ""
    if causes:
        what = f"left out {join_names(sorted(causes), 3)}" if checked else "checked nothing"
        first_cause = next(iter(causes.values()))
        warning = _warning(analyser, what, first_cause)
    rated = to_findings.rate(analyser, diagnostics, checked)
    return _Result(analyser, len(checked), rated, warning, frozenset(secrets))


def _warning(analyser: Analyser, what: str, cause: str) -> str:
    return f"{analyser.name} {what}, as {one_line(redact(cause), 600).rstrip('.')}."


def _has_manifest(analyser: Analyser, subject: Subject, path: str) -> bool:
    package = subject.project.package_of(path, [analyser.manifest])
    return os.path.join(package, analyser.manifest) in subject.project.paths


def _report(results: Sequence[_Result], most: int) -> Iterator[Finding | ReportLine]:
    """Yield each analyser's findings without duplicates, then its summary and its warning."""
    # Redaction may have missed what a scanner found, so no other finding may quote that line.
    secrets = {place for result in results for place in result.secrets}
    seen: set[tuple[str, int, str]] = set()
    for result in results:
        name = result.analyser.name
        new = []
        for rated in result.diagnostics:
            quotes_secret = rated.place in secrets and rated.diagnostic.topic != SECRET
            if rated.key not in seen and not quotes_secret:
                seen.add(rated.key)
                new.append(rated)
        kept = to_findings.cap(new, most)
        for rated in kept:
            yield to_findings.finding(result.analyser, rated)
        if result.files:
            text = f"{name}: {pluralise(result.files, 'file')}, {pluralise(len(kept), 'finding')}"
            left_out = len(new) - len(kept)
            if left_out:
                text += f", and {left_out:,} more left out"
            yield ReportLine("commands", text, name)
        if result.warning:
            yield ReportLine("warnings", result.warning, name, failed=True)
