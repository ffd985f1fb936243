"""One question through the real gateway, with the settings of the test."""

import asyncio

import pytest

from review.answers import ReviewReply
from shared import settings
from shared.faults import ModelError
from shared.gateway import Gateway, Meter
from shared.tools import Tool

TOOLS = [Tool("read", "Read a file.", {"path": "string"}, lambda _: "x = 1")]


def gateway(keep=None):
    config = settings.load(None)
    return Gateway(config.endpoint(), config.settings, keep)


def ask(user="Review.", meter=None, keep=None, tools=(), through=None):
    asked = through or gateway(keep)
    return asyncio.run(asked.ask("TASK: REVIEW\n", user, ReviewReply, meter or Meter(), tools))


def trouble(**options):
    with pytest.raises(ModelError) as caught:
        ask(**options)
    return caught.value.trouble
