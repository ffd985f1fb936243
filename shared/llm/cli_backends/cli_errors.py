"""Turns a program's failure into one sentence with its remedy."""

import logging
import re

from shared.llm.cli_backends.process import Program, ProgramError
from shared.llm.model_errors import ModelError, TooLongError, failure
from shared.redaction import redact
from shared.results.review import ReviewFailure

_LIMIT_WAIT = 300.0
_TOO_LONG = re.compile(r"(?i)too (long|large)|context.(window|length)|exceeds the maximum length")
_LOGIN = re.compile(r"(?i)not logged in|/login|(log|sign) ?in again|invalid api key")
_LIMIT = re.compile(r"(?i)(usage|rate).limit|hit your .{0,20}limit|quota|credit balance|of credits")
_MODEL = re.compile(r"(?i)model.{0,120}(not.found|not exist|not supported)")
_OPTION = re.compile(r"(?i)unknown option|unexpected argument|unrecognized subcommand")


def is_about_login(error: ProgramError) -> bool:
    return error.status in (401, 403) or bool(_LOGIN.search(str(error)))


def is_about_an_option(error: ProgramError) -> bool:
    return bool(_OPTION.search(str(error)))


def explain(error: ProgramError, program: Program, model: str) -> ModelError:
    """Return the error that describes a program's failure, with its cause and its remedy."""
    message = str(error)
    status = error.status
    command = f"`{program.command}`"
    logging.getLogger(__name__).info("%s failed: %s", command, redact(message)[-500:])
    if is_about_login(error):
        return failure(f"{command} is not logged in, or its key was rejected: {program.login}.")
    if status in (402, 429) or _LIMIT.search(message):
        remedy = "wait until it resets, or choose another model"
        return failure(f"{command} has reached its usage limit: {remedy}.", _LIMIT_WAIT)
    if status == 413 or _TOO_LONG.search(message):
        cause = f"{command} refuses even a short prompt as too long: choose a larger model."
        return TooLongError(ReviewFailure(cause, content=True))
    if status == 404 or _MODEL.search(message):
        described_model = f"the model {model}" if model else "its default model"
        return failure(
            f"{command} cannot use {described_model}: choose another with /model or --model."
        )
    if is_about_an_option(error):
        return failure(f"{command} lacks an option that reviews need: update it.")
    return failure(
        f"{command} gave no reply: run it in a terminal to see why, or choose another model."
    )
