import asyncio

import pytest

from review import modes
from review.engine import review
from review.limits import Limits
from review.subject import Subject
from review.verification.behaviour import search
from review.verification.behaviour.reporting import compare_behaviour


@pytest.fixture
def compared(project, sandbox, monkeypatch):
    """Commits some files, replaces a text in the first of them, and compares the two versions."""
    monkeypatch.setattr(search, "_MOST_STALE_INPUTS", 600)

    def run(files, old, new, request="Tidy up the shop.", seconds=30, kind="auto", added=None):
        project.commit(files)
        path, content = next(iter(files.items()))
        assert old in content
        patches = project.patches({path: content.replace(old, new), **(added or {})})
        subject = Subject(project.root, patches, (request,))
        limits = Limits(sandbox=sandbox(kind), behaviour_seconds=seconds)
        return asyncio.run(review(subject, modes.Mode(verifiers=(compare_behaviour,)), (), limits))

    return run
