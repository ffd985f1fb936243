"""Makes every model call: redacts it, counts tokens, keeps the deadline and checks the reply."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from shared.config.providers import Endpoint
from shared.config.settings import Settings
from shared.files import digest, write_atomically
from shared.llm import json_reply
from shared.llm.cli_backends.backend import CliBackend
from shared.llm.json_reply import ReplyT
from shared.llm.litellm_backend import (
    Completion,
    CompletionRequest,
    LiteLlmBackend,
    Messages,
    load_litellm,
)
from shared.llm.model_errors import ModelError, TooLongError
from shared.llm.tool_calling import MOST_CALLS, ModelTool, Toolbox
from shared.paths import Repo
from shared.redaction import redact
from shared.results.review import ReviewFailure, Usage
from shared.text import truncate_middle

BYTES_PER_TOKEN = 3
"""This is a cautious figure for source code. If a provider still objects, the window shrinks."""

_SMALLEST_WINDOW = 3_000
_LONGEST_PROMPT = 48_000


def prompt_saver(repo: Repo) -> Callable[[str], str]:
    """Return a function that stores an exact prompt in the repo's state and returns its name."""

    def save_prompt(prompt: str) -> str:
        name = f"{digest(prompt)}.txt"
        write_atomically(repo.prompts / name, prompt.encode())
        return name

    return save_prompt


@dataclass
class TokenBudget:
    """The tokens that one review may spend, what it has spent, and the prompts that it sent."""

    allowance: float = float("inf")
    usage: Usage = field(default_factory=Usage)
    prompts: list[str] = field(default_factory=list)


class Gateway:
    """Asks one model questions, through an API or an installed program."""

    def __init__(
        self,
        endpoint: Endpoint,
        settings: Settings,
        save_prompt: Callable[[str], str] | None = None,
    ) -> None:
        self._settings = settings
        self._save_prompt = save_prompt
        self._backend = (
            CliBackend(endpoint, settings.context_tokens)
            if endpoint.provider.is_program
            else LiteLlmBackend(endpoint, settings)
        )
        self.is_local = self._backend.is_local
        # A local model answers one call at a time, and waiting for it must not count as a timeout.
        self._call_slots = asyncio.Semaphore(1 if self.is_local else 64)
        self._one_at_a_time: asyncio.Lock | None = None
        """This lock is set once one request is known to use up the account's tokens per minute."""
        self._announced_model = endpoint.model

    @property
    def endpoint(self) -> Endpoint:
        """Return the model that answers now, which changes if a default has been retired."""
        return self._backend.endpoint

    def take_notice(self) -> str:
        """Return a sentence, once, if another default has taken over. Otherwise return ""."""
        retired = self._announced_model
        endpoint = self.endpoint
        if retired == endpoint.model or endpoint.name == endpoint.provider.defaults[0]:
            return ""
        self._announced_model = endpoint.model
        return (
            f"{endpoint.title} no longer offers {retired}, so its next default, {endpoint.model}, "
            "reviews instead. /model or --model chooses another."
        )

    def warm_up(self) -> None:
        """Load the libraries now, so that the first call does not have to."""
        if isinstance(self._backend, LiteLlmBackend):
            load_litellm()

    async def prompt_bytes(self) -> int:
        """Return how many bytes of prompt one call can take."""
        window = await self._backend.context_window()
        return min(window - self._backend.reply_tokens(window), _LONGEST_PROMPT) * BYTES_PER_TOKEN

    async def ask(
        self,
        system: str,
        user: str,
        reply_type: type[ReplyT],
        budget: TokenBudget,
        tools: Sequence[ModelTool] = (),
        *,
        whole: bool = False,
    ) -> ReplyT:
        """Return a validated reply, or raise `ModelError`.

        A request that is refused as too long is sent again with a smaller window. If `user` does
        not fit that, it loses its middle, or with `whole` the caller gets `TooLongError`.
        """
        text = user
        while True:
            window = await self._backend.context_window()
            try:
                return await self._ask_in_time(system, text, reply_type, budget, tools)
            except TooLongError as refusal:
                if window <= _SMALLEST_WINDOW:
                    raise
                await self._shrink(window, len((system + text).encode()), refusal.per_minute)
                available_bytes = await self.prompt_bytes() - len(system.encode())
                size = len(user.encode())
                if size > available_bytes:
                    if whole or available_bytes <= 0:
                        raise
                    text = truncate_middle(redact(user), len(user) * available_bytes // size)

    async def _shrink(self, window: int, refused_bytes: int, per_minute: int | None) -> None:
        """Assume a window below the one that a refused request was made for."""
        if per_minute:
            self._one_at_a_time = self._one_at_a_time or asyncio.Lock()
        if per_minute and per_minute < window:
            smaller = per_minute
        else:
            requested = refused_bytes // BYTES_PER_TOKEN + self._backend.reply_tokens(window)
            smaller = min(requested, window) * 2 // 3
        # Another call may have shrunk it further meanwhile.
        current = await self._backend.context_window()
        self._backend.window = max(min(smaller, current), _SMALLEST_WINDOW)

    async def _ask_in_time(
        self,
        system: str,
        user: str,
        reply_type: type[ReplyT],
        budget: TokenBudget,
        tools: Sequence[ModelTool],
    ) -> ReplyT:
        messages = [_message("system", system), _message("user", user)]
        seconds = self._settings.timeout_seconds
        toolbox = Toolbox(tools, await self.prompt_bytes() - len((system + user).encode()))
        try:
            async with (
                self._call_slots,
                self._one_at_a_time or nullcontext(),
                asyncio.timeout(seconds),
            ):
                return await self._ask(messages, reply_type, budget, toolbox)
        except TimeoutError:
            cause = (
                f"{self.endpoint.model} gave no answer in {seconds:g} s: "
                "if it is just slow, raise timeout_seconds in ~/.codecouncil/config.json."
            )
            raise ModelError(ReviewFailure(cause, paid=True)) from None

    async def _ask(
        self, messages: Messages, reply_type: type[ReplyT], budget: TokenBudget, toolbox: Toolbox
    ) -> ReplyT:
        """Ask until the model has made its tool calls. If its reply is unusable, ask once more."""
        cut_offs = 0
        for is_retry in (False, True):
            complete = partial(
                self._complete,
                reply_type=reply_type,
                budget=budget,
                tools=toolbox.tools,
                briefly=cut_offs > 0,
            )
            completion = await complete(messages)
            while completion.tool_message and completion.is_whole and toolbox.calls <= MOST_CALLS:
                answers = await _run_tool_calls(completion.tool_message, toolbox)
                messages = [*messages, completion.tool_message, *answers]
                completion = await complete(messages)
            if completion.is_whole:
                try:
                    return json_reply.parse(completion.content, reply_type)
                except json_reply.UnusableReplyError as error:
                    problem = str(error)
            else:
                cut_offs += 1
                problem = "it was cut off, so be brief"
            if not is_retry:
                messages = [*messages, *_retry_messages(completion.content, problem)]
        raise self._unusable_replies_error(both_cut_off=cut_offs == 2)

    def _unusable_replies_error(self, *, both_cut_off: bool) -> ModelError:
        if both_cut_off:
            cause = (
                f"{self.endpoint.model} was cut off twice at the end of its allowance, so the "
                "same request is not sent again: choose another model, or raise context_tokens "
                "if the model's window is larger."
            )
            return ModelError(ReviewFailure(cause, content=True, paid=True, exhausted=True))
        cause = (
            f"{self.endpoint.model} twice sent a reply that was cut off or not the JSON asked for: "
            "if this goes on, choose another model."
        )
        return ModelError(ReviewFailure(cause, content=True, paid=True))

    async def _complete(
        self,
        messages: Messages,
        reply_type: type[ReplyT],
        budget: TokenBudget,
        tools: Sequence[ModelTool],
        *,
        briefly: bool,
    ) -> Completion:
        """Make one call if the budget allows it, save its prompt and count its tokens."""
        prompt = "\n\n".join(map(_render, messages))
        estimate = len(prompt.encode()) // BYTES_PER_TOKEN
        if budget.usage.tokens + estimate > budget.allowance:
            raise ModelError(
                ReviewFailure(
                    "The token budget is spent: raise daily_tokens in ~/.codecouncil/config.json. "
                    "Live reviews resume tomorrow."
                )
            )
        if self._save_prompt:
            budget.prompts.append(self._save_prompt(prompt))
        completion = await self._backend.complete(
            CompletionRequest(messages, reply_type, tools, estimate, briefly)
        )
        budget.usage += completion.usage
        return completion


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": redact(content)}


def _retry_messages(reply: str, problem: str) -> Messages:
    """Return the messages that show a model its unusable reply and ask for another."""
    echo = redact(reply)[-1500:] or "(nothing)"
    request = f"That reply is unusable: {problem}. Send the one JSON object alone."
    return [_message("assistant", echo), _message("user", request)]


def _render(message: dict[str, Any]) -> str:
    """Return a message as redacted text, in the form in which prompts are saved."""
    calls = [call["function"] for call in message.get("tool_calls", ())]
    rendered_calls = [f"{call.get('name')}({call.get('arguments')})" for call in calls]
    return redact("\n".join([f"[{message['role']}]", message.get("content", ""), *rendered_calls]))


async def _run_tool_calls(tool_message: dict[str, Any], toolbox: Toolbox) -> Messages:
    answers = []
    for call in tool_message["tool_calls"]:
        name = call["function"].get("name", "")
        arguments = call["function"].get("arguments", "")
        answer = await asyncio.to_thread(toolbox.answer, name, arguments)
        answers.append({"role": "tool", "tool_call_id": call["id"], "content": answer})
    return answers
