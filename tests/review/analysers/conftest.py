import os
import pwd
from dataclasses import dataclass
from pathlib import Path

import pytest

from review import analysers
from review.analysers import programs
from review.sandbox.detect import Sandbox
from review.subject import Subject
from shared.findings import Finding
from shared.results.review import ReportLine

# On the PATH of all tests, these would take part in every review.
TOOLS = Path(__file__).resolve().parents[3] / ".tools" / "analysers"
FOLDERS = (TOOLS / "bin", TOOLS / "usr/bin", TOOLS / "node_modules/.bin")
IN_CI = ("ruff", "bandit", "lizard", "shellcheck", "markdownlint", "biome", "jscpd")
TOOLCHAINS = {
    "RUSTUP_HOME": f"{pwd.getpwuid(os.getuid()).pw_dir}/.rustup",
    **{n: os.environ[n] for n in ("RUSTUP_HOME", "CONDA_PREFIX", "JAVA_HOME") if n in os.environ},
}


@dataclass
class Found:
    items: list

    @property
    def findings(self):
        return [item for item in self.items if isinstance(item, Finding)]

    @property
    def rules(self):
        return [finding.about for finding in self.findings]

    @property
    def facts(self):
        return [item.text for item in self.items if isinstance(item, ReportLine)]

    @property
    def warnings(self):
        return [i.text for i in self.items if isinstance(i, ReportLine) and i.section == "warnings"]


@pytest.fixture
def analyse(project):
    """Runs the named analysers on a subject, or on these files once they are written."""

    def run(names, change, sandbox=None, **options):
        subject = (
            change
            if isinstance(change, Subject)
            else Subject(project.root, project.patches(change))
        )
        chosen = analysers.choose(names.split(), ["all"], quick=False)
        return Found(list(analysers.source(chosen, sandbox or Sandbox(), **options)(subject)))

    return run


@pytest.fixture
def real(analyse, sandbox, monkeypatch):
    """The same with real programs. The absence of one skips the test, unless CI installs it."""
    monkeypatch.setenv("PATH", ":".join([*map(str, FOLDERS), os.environ["PATH"]]))
    for name, value in TOOLCHAINS.items():
        monkeypatch.setenv(name, value)

    def run(names, change):
        chosen = analysers.choose(names.split(), ["all"], quick=False)
        for missing in [a for a in chosen if not programs.find(a)]:
            required = os.environ.get("CI") and missing.name in IN_CI
            (pytest.fail if required else pytest.skip)(f"{missing.name}: {missing.install}")
        return analyse(names, change, sandbox() if any(a.needs_sandbox for a in chosen) else None)

    return run


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script on PATH under a program's name."""

    def install(name, script, folder=tmp_path / "bin"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    return install
