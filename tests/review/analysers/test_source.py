"""What holds for every analyser, shown with ruff and with scripts that stand in for the others."""

import json
import os
import shlex
from dataclasses import replace

import pytest

from review import analysers
from review.subject import Patch, Subject
from shared import git
from shared.code.snapshots import capture
from shared.errors import CouncilError
from shared.results.review import ReportLine
from tests.support import credentials
from tests.support.waiting import is_alive, until

FAULT = "assert (1, 'always')\n"
SCRIPT = {"a.sh": "#!/bin/sh\necho\n"}


def sarif(path, line, rule, message="", level="error"):
    place = {"artifactLocation": {"uri": path}, "region": {"startLine": line}}
    result = {"ruleId": rule, "level": level, "message": {"text": message}}
    result["locations"] = [{"physicalLocation": place}]
    return shlex.quote(json.dumps({"runs": [{"results": [result]}]}))


def names(enable=(), disable=(), quick=False):
    return [analyser.name for analyser in analysers.choose(enable, disable, quick=quick)]


def test_choice(stand_in, tmp_path, monkeypatch):
    stand_in("semgrep", "")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert names() == ["ruff", "semgrep"]
    assert names(quick=True) == ["ruff"]
    assert names(["semgrep", "pmd"], quick=True) == ["ruff", "semgrep", "pmd"]
    assert names(["semgrep"], ["semgrep"]) == ["ruff"]
    assert names(["semgrep"], ["all"]) == ["semgrep"]
    with pytest.raises(CouncilError, match="'golangci': did you mean golangci-lint"):
        names(disable=["golangci"])


def test_only_added_lines_count_and_an_id_survives_a_move(project, analyse):
    project.commit({"a.py": FAULT})
    [first] = analyse("ruff", {"a.py": FAULT + "assert (2, 3)\n"}).findings
    assert (first.line, first.evidence) == (2, "mechanical")
    project.write("a.py", FAULT)
    unused, moved = sorted(
        analyse("ruff", {"a.py": "import os\n" + FAULT + "assert (2, 3)\n"}).findings,
        key=lambda finding: finding.line,
    )
    assert (moved.line, moved.id) == (3, first.id)
    assert (unused.severity, unused.evidence) == ("low", "unproven")


def test_the_revision_is_read_with_its_own_settings(project, analyse):
    project.write("a.py", FAULT)
    project.write("ruff.toml", "")
    project.git("add", "-A")
    project.write("a.py", "")
    project.write("ruff.toml", "lint.ignore = ['F631']\n")
    patch = Patch("a.py", None, capture("a.py", FAULT.encode()))
    assert analyse("ruff", Subject(project.root, (patch,), revision=git.INDEX)).rules == ["F631"]


def test_skipped_and_partial_files_are_left_alone(project, analyse):
    vendored, cut = project.patches({"dist/a.py": FAULT, "b.py": FAULT})
    assert not analyse("ruff", Subject(project.root, (vendored, replace(cut, partial=True)))).items


def test_the_most_severe_are_kept_and_the_rest_counted(analyse):
    found = analyse("ruff", {"a.py": "import os\n", "b.py": FAULT * 12, "c.py": FAULT * 2}, most=11)
    assert [finding.file for finding in found.findings] == ["b.py"] * 10 + ["c.py"]
    assert found.facts == ["ruff: 3 files, 11 findings, and 4 more left out"]


def test_masks_that_look_alike_are_no_fault(analyse):
    text = f"a = {{\n'{credentials.github()}': 1,\n'{credentials.github()}': 2,\n}}\n"
    assert [finding.severity for finding in analyse("ruff", {"a.py": text}).findings] == ["low"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo broken >&2; exit 3", "it ended with exit code 3 (broken)"),
        ("echo Usage", "its report could not be read (Usage)"),
        ("exit 1", "it ended with exit code 1"),
    ],
)
def test_a_failure_is_a_warning_and_the_others_go_on(analyse, stand_in, script, cause):
    stand_in("shellcheck", script)
    found = analyse("ruff shellcheck", {**SCRIPT, "a.py": FAULT})
    assert found.facts == ["ruff: 1 file, 1 finding", f"shellcheck checked nothing, as {cause}."]
    assert len(found.warnings) == 1
    facts = [(item.source, item.failed) for item in found.items if isinstance(item, ReportLine)]
    assert facts == [("ruff", False), ("shellcheck", True)]


def test_a_crash_that_leaves_no_report_is_not_an_empty_report(analyse, stand_in):
    stand_in("markdownlint", "exit 1")
    assert analyse("markdownlint", {"a.md": "a\n"}).facts == [
        "markdownlint checked nothing, as it ended with exit code 1."
    ]


def test_broken_settings_are_named(project, analyse):
    project.commit({"ruff.toml": "["})
    assert analyse("ruff", {"a.py": FAULT}).facts == [
        "ruff checked nothing, as ruff.toml cannot be parsed."
    ]


def test_one_that_hangs_is_ended_with_its_children(analyse, stand_in, monkeypatch, tmp_path):
    monkeypatch.setattr("review.analysers.run_all.SECONDS", 2.9)
    stand_in("shellcheck", f"sleep 60 & echo $! > {tmp_path}/pid; wait")
    assert analyse("shellcheck", SCRIPT).facts == [
        "shellcheck checked nothing, as it did not end within 3 s."
    ]
    child = (tmp_path / "pid").read_text()
    until(lambda: not is_alive(child))


def test_a_missing_one_says_how_to_install_it(project, analyse, monkeypatch, tmp_path):
    subject = Subject(project.root, project.patches({"a.py": FAULT}))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert analyse("bandit", subject).warnings == [
        "bandit checked nothing, as it is not installed: pipx install bandit."
    ]


def test_a_program_in_the_repo_is_not_run(project, analyse, stand_in, tmp_path):
    stand_in("gitleaks", f"touch {tmp_path}/ran", project.root / ".venv" / "bin")
    stand_in("other", "")
    (tmp_path / "bin" / "gitleaks").symlink_to(project.root / ".venv/bin/gitleaks")
    [warning] = analyse("gitleaks", SCRIPT).warnings
    assert "only inside this repository" in warning
    assert not (tmp_path / "ran").exists()


def test_it_sees_no_key_and_no_credential(analyse, stand_in, monkeypatch, tmp_path):
    key, token = credentials.body(40), credentials.github()
    monkeypatch.setenv("OPENAI_API_KEY", key)
    stand_in("shellcheck", f"{{ env; cat files/a.sh; }} > {tmp_path}/seen")
    analyse("shellcheck", {"a.sh": f"echo {token}\n"})
    seen = (tmp_path / "seen").read_text()
    assert "echo REDACTED" in seen and "PATH=" in seen
    assert key not in seen


def test_a_secret_that_only_a_scanner_knows_is_quoted_nowhere(project, analyse, stand_in):
    secret, token = credentials.body(9), credentials.github()
    text = f"assert ('{secret}', 1)\nb = '{token}'\n"
    report = sarif("a.py", 1, "door", f"found {secret}")
    stand_in("gitleaks", f"grep -q {token} a.py && echo {report} > ../report.sarif")
    # Only the index has this version.
    patches = project.patches({"a.py": text})
    project.git("add", "-A")
    project.write("a.py", "")
    found = analyse("ruff gitleaks", Subject(project.root, patches, revision=git.INDEX))
    assert [(f.source, f.about, f.severity) for f in found.findings] == [
        ("gitleaks", "door", "medium")
    ]
    assert secret not in repr(found)


def test_a_scanner_that_fails_does_not_print_what_it_read(analyse, stand_in):
    stand_in("gitleaks", "cat a.py >&2; exit 1")
    assert analyse("gitleaks", {"a.py": "word\n"}).facts == [
        "gitleaks checked nothing, as it ended with exit code 1."
    ]


def test_gitleaks_gets_the_projects_rules_but_not_its_paths(project, analyse, stand_in, tmp_path):
    project.commit({".gitleaks.toml": "[extend]\npath = '../far'\n[allowlist]\npaths = ['near']\n"})
    stand_in("gitleaks", f'cp "$4" {tmp_path}/given')
    analyse("gitleaks", SCRIPT)
    given = (tmp_path / "given").read_text()
    assert "near" in given and "far" not in given


def test_without_a_sandbox_one_that_builds_is_not_run(project, analyse, stand_in, tmp_path):
    stand_in("psalm", f"touch {tmp_path}/ran")
    assert not analyse("psalm", {"a.php": "<?php\n"}).items
    project.commit({"psalm.xml": ""})
    [warning] = analyse("psalm", {"b.php": "<?php\n"}).warnings
    assert "has no sandbox" in warning
    assert not (tmp_path / "ran").exists()


def test_packages_are_run_apart_with_their_dependencies(
    project, analyse, stand_in, sandbox, tmp_path
):
    secret = credentials.body(20)
    project.commit(
        {
            "a/psalm.xml": "",
            "b/psalm.xml": "",
            ".gitignore": "vendor\n",
            "c.py": f"password = '{secret}'\n",
        }
    )
    project.write("a/vendor/autoload.php", "")
    report = sarif("x.php", 1, "UndefinedVariable", f"It is {secret}")
    stand_in("php", f"echo {tmp_path}/bin/php")
    stand_in(
        "psalm", f"test -f vendor/autoload.php || exit 1\necho {report} > codecouncil.sarif; exit 2"
    )
    found = analyse("psalm", {"a/x.php": "<?php $a;\n", "b/x.php": "<?php\n"}, sandbox())
    assert [(f.file, f.issue) for f in found.findings] == [("a/x.php", "It is «REDACTED:secret»")]
    assert found.warnings[0].startswith("psalm left out b/x.php, as it ended with exit code 1")
    assert not os.path.exists(project.root / "a" / "codecouncil.sarif")
