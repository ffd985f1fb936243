"""Calls a model through a provider's API. This is the only module that calls litellm."""

import asyncio
import gc
import logging
import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import msgspec

from shared.config.providers import Endpoint
from shared.config.settings import Settings
from shared.llm import cloud_credentials, json_reply
from shared.llm.model_errors import ModelError, RefusedError, UnknownModelError
from shared.llm.parameters import Parameters, RequestOptions
from shared.llm.prompt_caching import CacheMarks
from shared.llm.tool_calling import ModelTool
from shared.results.review import Usage

_ASSUMED_WINDOW = 32_000
_LOCAL_WINDOW = 16_000
_MOST_WAITS = 3
_MOST_ADAPTATIONS = 8

Messages = list[dict[str, Any]]


@dataclass(frozen=True)
class Completion:
    """A model's reply to one call."""

    content: str
    usage: Usage
    is_whole: bool = True
    """Whether the reply ended by itself, and was not cut off."""
    tool_message: dict[str, Any] | None = None
    """The model's message as it has to be sent back, if it calls tools."""


@dataclass(frozen=True)
class CompletionRequest:
    """The input of one call to a model."""

    messages: Messages
    reply_type: type[msgspec.Struct]
    tools: Sequence[ModelTool]
    estimate: int
    """The estimated tokens of the prompt, which are used if the provider counts none."""
    briefly: bool = False
    """Whether the model should reason as little as it can, because its last reply was cut off."""


@cache
def load_litellm() -> Any:
    """Import and configure litellm. This takes seconds and some 200 MB, so it is done on use."""
    os.environ.update(
        LITELLM_MODE="PRODUCTION",  # Otherwise it loads a project's .env.
        LITELLM_OFFLINE_MODE="true",  # Otherwise it fetches price lists and tokenizers.
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        OR_APP_NAME="CodeCouncil",
    )
    warnings.filterwarnings("ignore", module="pydantic|litellm")
    gc.disable()  # Collecting garbage would take a third of the time of this import.
    try:
        import litellm
        import openai.resources  # noqa: F401  (The first call would import it.)
    finally:
        gc.enable()

    _route_requests(litellm)
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").disabled = True
    gc.freeze()  # Otherwise every full collection would pause to scan litellm's modules.
    return litellm


def _route_requests(litellm: Any) -> None:
    """Send litellm's model calls through our transport, and its own look-ups nowhere."""
    import httpx

    from shared.llm.transport import Transport

    handlers = litellm.llms.custom_httpx.http_handler
    # Every provider's client is built on this, those of the OpenAI SDK too.
    handlers.AsyncHTTPHandler.create_async_transport = staticmethod(lambda *_, **__: Transport())
    # litellm's own client would ask Ollama about a model, through any proxy and at any address.
    offline_client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(404)))
    litellm.module_level_client = handlers.HTTPHandler(client=offline_client)


class LiteLlmBackend:
    """Calls one provider, and adapts to its retired models and to the parameters it refuses."""

    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        self.endpoint = endpoint
        self.window = settings.context_tokens
        self.is_local = endpoint.provider.name == "ollama"
        self._configured = endpoint
        self._settings = settings
        self._parameters: dict[str, Parameters] = {}
        """The parameters of each model that has been called, by its name."""
        self._cache_marks = CacheMarks()

    async def context_window(self) -> int:
        """Return the size of the model's window, in tokens."""
        await asyncio.to_thread(load_litellm)
        if self.is_local:
            self.window = self.window or await _local_window(self.endpoint)
            return self.window or _LOCAL_WINDOW
        listed = self._parameters_for(self.endpoint).model_info.get("max_input_tokens")
        return self.window or listed or _ASSUMED_WINDOW

    def reply_tokens(self, window: int) -> int:
        return self._parameters_for(self.endpoint).reply_tokens(window)

    def _parameters_for(self, endpoint: Endpoint) -> Parameters:
        if endpoint.name not in self._parameters:
            table = {} if self.is_local else load_litellm().model_cost
            model_info = table.get(f"{endpoint.provider.prefix}/{endpoint.name}")
            model_info = model_info or table.get(endpoint.name) or {}
            self._parameters[endpoint.name] = Parameters(
                endpoint, model_info, self._settings.reasoning
            )
        return self._parameters[endpoint.name]

    async def complete(self, request: CompletionRequest) -> Completion:
        """Ask the model. If it is a default that has been retired, ask the provider's next."""
        endpoint = self.endpoint
        while True:
            try:
                response = await self._call_adapting(self._parameters_for(endpoint), request)
            except UnknownModelError:
                next_default = endpoint.next_default()
                if next_default is None:
                    self.endpoint = self._configured
                    raise
                endpoint = next_default
            else:
                self.endpoint = endpoint
                usage = _usage(response, self._parameters_for(endpoint), request.estimate)
                return _completion(response, usage)

    async def _call_adapting(self, parameters: Parameters, request: CompletionRequest) -> Any:
        """Call, and call again without each parameter that the endpoint refuses by name."""
        adaptations = 0
        while True:
            window = await self.context_window()
            wants_tools = bool(request.tools)
            options = parameters.choose(window, wants_tools=wants_tools, briefly=request.briefly)
            try:
                response = await self._call_with_waits(parameters, options, request)
            except RefusedError as refusal:
                may_adapt = adaptations < _MOST_ADAPTATIONS
                if may_adapt and parameters.adapt(options, refusal.objection):
                    adaptations += 1
                    continue
                response = await self._call_simplified(parameters, options, request, refusal)
            else:
                if options.has_tools:
                    parameters.record_tool_use(were_refused=False)
            if not request.briefly:
                parameters.record_reply(is_whole=_is_whole(response))
            return response

    async def _call_simplified(
        self,
        parameters: Parameters,
        options: RequestOptions,
        request: CompletionRequest,
        refusal: RefusedError,
    ) -> Any:
        """After a refusal that names no parameter, leave out the tools, then the reasoning too."""
        without_tools = replace(options, has_tools=False)
        if options.has_tools:
            with suppress(RefusedError):
                response = await self._call_with_waits(parameters, without_tools, request)
                # Groq sends this code for one malformed call, which says nothing about the next.
                parameters.record_tool_use(were_refused="tool_use_failed" not in refusal.objection)
                return response
        if options.reasoning == "default":
            raise refusal
        response = await self._call_with_waits(
            parameters, replace(without_tools, reasoning="default"), request
        )
        parameters.record_refused_effort(options)
        return response

    async def _call_with_waits(
        self, parameters: Parameters, options: RequestOptions, request: CompletionRequest
    ) -> Any:
        """Call, and wait as the provider asks while that takes at most half of the deadline."""
        seconds_left = self._settings.timeout_seconds / 2
        for _ in range(_MOST_WAITS):
            try:
                return await self._call(parameters, options, request)
            except ModelError as error:
                wait = error.failure.retry_after
                if not 0 < wait <= seconds_left:
                    raise
            seconds_left -= wait
            await asyncio.sleep(wait)
        return await self._call(parameters, options, request)

    async def _call(
        self, parameters: Parameters, options: RequestOptions, request: CompletionRequest
    ) -> Any:
        from shared.llm import api_errors, transport  # They import httpx, which loads slowly.

        endpoint = parameters.endpoint
        arguments = parameters.litellm_arguments(options)
        arguments |= await asyncio.to_thread(cloud_credentials.credentials, endpoint)
        if options.has_tools:
            arguments["tools"] = [tool.schema for tool in request.tools]
        if self.is_local:
            # Ollama silently cuts a prompt to num_ctx, and small models need the grammar.
            schema = {
                "name": request.reply_type.__name__,
                "schema": json_reply.grammar(request.reply_type),
            }
            arguments |= {
                "num_ctx": await self.context_window(),
                "temperature": 0,
                "response_format": {"type": "json_schema", "json_schema": schema},
            }
        messages = request.messages
        with transport.recording() as exchange:
            try:
                return await load_litellm().acompletion(
                    model=f"{endpoint.provider.prefix}/{endpoint.name}",
                    messages=self._cache_marks.added_to(messages)
                    if options.is_cached
                    else messages,
                    api_base=endpoint.base,
                    timeout=self._settings.timeout_seconds + 1,
                    max_retries=0,
                    drop_params=True,
                    **arguments,
                )
            except Exception as error:  # noqa: BLE001  (litellm's errors share no base class)
                logging.getLogger(__name__).info("A call failed: %s", type(error).__name__)
                raise api_errors.explain(exchange, endpoint) from None


def _is_whole(response: Any) -> bool:
    return not response.choices or response.choices[0].finish_reason != "length"


def _completion(response: Any, usage: Usage) -> Completion:
    if not response.choices:
        return Completion("", usage)
    message = response.choices[0].message
    tool_message = None
    if message.tool_calls:
        tool_message = message.model_dump(exclude_none=True)
        # OpenRouter wants this back where it put it, and litellm has moved it.
        details = tool_message.get("provider_specific_fields", {}).pop("reasoning_details", None)
        if details:
            tool_message["reasoning_details"] = details
    return Completion(message.content or "", usage, _is_whole(response), tool_message)


def _usage(response: Any, parameters: Parameters, estimate: int) -> Usage:
    """Return the tokens of a call, and their cost at litellm's listed prices."""
    usage = getattr(response, "usage", None)
    input_tokens = getattr(usage, "prompt_tokens", 0) or estimate
    output_tokens = getattr(usage, "completion_tokens", 0) or 0
    from_cache = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", 0) or 0
    to_cache = getattr(usage, "cache_creation_input_tokens", 0) or 0
    prices = parameters.model_info
    input_price = prices.get("input_cost_per_token") or 0.0
    output_price = prices.get("output_cost_per_token") or 0.0
    cache_read_price = prices.get("cache_read_input_token_cost") or input_price
    cache_write_price = prices.get("cache_creation_input_token_cost") or input_price
    cost = (
        (input_tokens - from_cache - to_cache) * input_price
        + from_cache * cache_read_price
        + to_cache * cache_write_price
        + output_tokens * output_price
    )
    return Usage(input_tokens + output_tokens, cost)


async def _local_window(endpoint: Endpoint) -> int | None:
    """Return the window that an Ollama model was trained for, capped because it costs memory."""
    import httpx

    from shared.llm.transport import Transport

    with suppress(httpx.HTTPError, ValueError, KeyError):
        async with httpx.AsyncClient(transport=Transport(), timeout=5) as client:
            response = await client.post(f"{endpoint.base}/api/show", json={"model": endpoint.name})
        model_info = response.json()["model_info"]
        lengths = [
            int(value) for name, value in model_info.items() if name.endswith(".context_length")
        ]
        return min([*lengths, _LOCAL_WINDOW])
    return None
