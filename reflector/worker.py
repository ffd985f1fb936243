"""Runs the model jobs that it reads, and prints the results: `python -m reflector.worker REPO`."""

import asyncio
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reflector import knowledge_writer
from reflector.model_jobs import FactJob, GradeJob, JobBatch, JobResult, ModelJob
from reflector.rules import proposals
from review import prompts
from review.context import knowledge
from shared import process_tree
from shared.config import settings
from shared.errors import CouncilError
from shared.files import digest
from shared.findings import Finding, Severity
from shared.llm.gateway import Gateway, TokenBudget, prompt_saver
from shared.llm.model_errors import ModelError
from shared.logs.records import Grade, Graded, Learned, Spent
from shared.paths import Repo
from shared.redaction import redact
from shared.results.review import Usage
from shared.text import one_line, quoted, truncate_middle

_SPENDING_SECONDS = 5.0
"""The interval at which a long job reports what it has spent so far."""


class DistillReply(Struct, frozen=True):
    fact: str | None


class GradeReply(Struct, frozen=True, kw_only=True):
    reason: str | None = None
    grade: Grade


def _question(finding: Finding, sections: dict[str, str]) -> str:
    place = f"{finding.file}:{finding.line}"
    description = f"{place}\n{finding.quote}\n{finding.issue}\n{finding.rationale}"
    sections = {"The finding": description, **sections}
    return "\n\n".join(
        f"## {title}\n{quoted(truncate_middle(text, 2500))}"
        for title, text in sections.items()
        if text
    )


async def _distill(repo: Repo, job: FactJob, gateway: Gateway, budget: TokenBudget) -> Learned:
    known = "\n".join(knowledge.read(repo)[-20:])
    question = _question(job.finding, {"The agent's reason": job.reason, "Already known": known})
    reply = await gateway.ask(prompts.render("distill"), question, DistillReply, budget)
    return replace(job.draft, fact=knowledge_writer.safe_statement(reply.fact or ""))


async def _grade(job: GradeJob, gateway: Gateway, budget: TokenBudget) -> Graded:
    sections = {
        "The code then": job.old_code,
        "The code now": job.new_code,
        "The agent's words": job.words,
    }
    question = _question(job.finding, sections)
    reply = await gateway.ask(prompts.render("grade"), question, GradeReply, budget)
    reason = one_line(redact(reply.reason or ""), 300) or "It gave no reason."
    return replace(job.draft, grade=reply.grade, reason=reason)


async def _answer(
    repo: Repo, job: ModelJob, gateway: Gateway | None, budget: TokenBudget, min_severity: Severity
) -> JobResult:
    """Return the result of one job, or its draft if there is no model or the model fails."""
    if gateway is None:
        return job.draft
    with suppress(ModelError):
        if isinstance(job, FactJob):
            return await _distill(repo, job, gateway, budget)
        if isinstance(job, GradeJob):
            return await _grade(job, gateway, budget)
        return await proposals.propose(repo, job, gateway, budget, min_severity)
    return job.draft


async def _run_batch(repo: Repo, batch: JobBatch) -> None:
    config = settings.load(repo)
    endpoint = config.endpoint()
    gateway = Gateway(endpoint, config.settings, prompt_saver(repo)) if endpoint else None
    tokens_left = batch.tokens
    for job in batch.jobs:
        budget = TokenBudget(tokens_left)
        answer = _answer(repo, job, gateway, budget, config.settings.min_severity)
        await _print_progress(asyncio.create_task(answer), job, budget)
        tokens_left -= budget.usage.tokens


async def _print_progress(
    task: asyncio.Task[JobResult], job: ModelJob, budget: TokenBudget
) -> None:
    """Print the job's spending as it goes, and then its result. Each line has only new usage."""
    printed = Usage()
    while not task.done():
        await asyncio.wait([task], timeout=_SPENDING_SECONDS)
        new_usage = Usage(budget.usage.tokens - printed.tokens, budget.usage.cost - printed.cost)
        if task.done():
            _print_record(task.result(), new_usage)
        elif new_usage.tokens:
            _print_record(Spent(id=digest(job.draft.id, time.time()), at=0), new_usage)
        printed = budget.usage


def _print_record(record: JobResult, usage: Usage) -> None:
    line = msgspec.json.encode(replace(record, at=time.time(), usage=usage))
    os.write(1, line + b"\n")


def _exit_with_daemon() -> None:
    """Wait until the daemon closes our stdin, then end our child processes and exit."""
    os.read(0, 1)
    children = process_tree.with_descendants(os.getpid())[1:]
    process_tree.kill(children)
    os._exit(0)


if __name__ == "__main__":
    with suppress(CouncilError, BrokenPipeError):
        job_batch = msgspec.json.decode(sys.stdin.buffer.readline(), type=JobBatch)
        threading.Thread(target=_exit_with_daemon, daemon=True).start()
        asyncio.run(_run_batch(Repo(Path(sys.argv[1])), job_batch))
    os._exit(0)  # A normal exit would spend a second on unloading litellm.
