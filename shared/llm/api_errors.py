"""Classifies a failed API call by the status and the body that the provider sent."""

import json
import re
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from shared.config.providers import CUSTOM_KEY, NO_KEY, Endpoint
from shared.llm.model_errors import (
    ModelError,
    RefusedError,
    TooLongError,
    UnknownModelError,
    failure,
)
from shared.llm.transport import Exchange, SetupError
from shared.redaction import redact
from shared.results.review import ReviewFailure

_LONGEST_WAIT = 3600.0
_DAILY_WAIT = 600.0
_LONGEST_BODY = 20_000

_REQUEST_TOO_LARGE = re.compile(r"(?i)request too large")
_MINUTE_LIMIT = re.compile(r"(?i)per min.{0,20}Limit:? (\d{1,9})")
_TOO_LONG = re.compile(
    r"(?i)context.{0,12}(length|window|size|limit)|(?<!_tokens is )too (long|large|many tokens)"
    r"|maximum(?!.{0,30}(output|completion)).{0,30}tokens"
)
_NO_CREDIT = re.compile(r"(?i)insufficient_quota|credit balance|insufficient credits|arrearage")
_FREE_QUOTA = re.compile(r"(?i)FreeTierOnly|free (tier|quota).{0,40}exhausted")
_KEY_LIMIT = re.compile(r"(?i)key limit exceeded|specified (API|workspace API) usage limits")
_DAILY_QUOTA = re.compile(r"(?i)per.?day")
_DATA_POLICY = re.compile(r"(?i)data policy")
_BAD_KEY = re.compile(r"(?i)api.?key.{0,12}(not valid|invalid)|(invalid|incorrect).{0,12}api.?key")
_BAD_MODEL = re.compile(
    r"(?i)model.{0,120}(not found|not exist|not_found|decommissioned|end of life)"
    r"|(unknown|invalid|not a valid) model|model identifier is invalid"
)
_ABOUT_TOOLS = re.compile(r"(?i)tool.(use|call|choice)|function.call|\btools\b")
_WAIT_IN_BODY = re.compile(
    r'(?i)(?:"retryDelay":\s*"|try again in )(?:(\d+)m)?(\d+(?:\.\d+)?)(m?)s'
)


@dataclass(frozen=True)
class _ErrorResponse:
    """The decoded response to a failed call."""

    status: int
    body: str
    message: str
    """The part of the body that is meant for a person."""
    wait: float
    """The seconds that the provider asks us to wait before the next call."""
    path: str


def explain(exchange: Exchange, endpoint: Endpoint) -> ModelError:
    """Return the error that describes a failed call, with its cause and its remedy."""
    if exchange.error:
        return _connection_error(exchange.error, endpoint, is_proxied=exchange.is_proxied)
    if exchange.response is None:
        remedy = endpoint.provider.login or "check the model's id and the endpoint's address"
        return failure(f"No request for {endpoint.model} could be made: {remedy}.")
    reply = _decode(exchange.response)
    return (
        _too_long_error(reply, endpoint)
        or _account_error(reply, endpoint)
        or _request_error(reply, endpoint)
        or _service_error(reply, endpoint)
    )


def _connection_error(
    error: httpx.RequestError, endpoint: Endpoint, *, is_proxied: bool
) -> ModelError:
    title = endpoint.title
    if isinstance(error, SetupError):
        return failure(str(error))
    if _is_untrusted(error):
        return failure(
            f"{title} has a certificate that this machine does not trust: if your network has its "
            "own CA, add it to the system's store, or name its file in SSL_CERT_FILE."
        )
    if isinstance(error, httpx.ReadTimeout):
        return failure(f"{title} timed out: wait a while, or choose another model.")
    if is_proxied:
        return failure(
            f"{title} cannot be reached through the proxy: "
            "check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, or name the host in NO_PROXY."
        )
    return failure(f"{title} cannot be reached: check the network and the endpoint's address.")


def _is_untrusted(error: BaseException | None) -> bool:
    """Return whether an error was caused by a certificate that could not be verified."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _decode(response: httpx.Response) -> _ErrorResponse:
    body = response.text[:_LONGEST_BODY]
    status = response.status_code
    message = body
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        parsed = response.json()
        error = parsed.get("error", parsed)
        # OpenRouter reports a failure that comes after its headers in a body with status 200.
        if response.is_success and isinstance(error.get("code"), int):
            status = error["code"]
        if isinstance(error, str):
            message = error
        else:
            message = str(error.get("message") or error["detail"])
            # Groq adds what the model wrote, in which any word may occur.
            if error.pop("failed_generation", None):
                body = json.dumps(parsed)
    wait = _wait_in_header(response.headers.get("retry-after", "")) or _wait_in_body(body)
    wait = min(max(wait, 0.0), _LONGEST_WAIT)
    return _ErrorResponse(status, body, message, wait, response.url.path)


def _wait_in_header(value: str) -> float:
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0


def _wait_in_body(body: str) -> float:
    match = _WAIT_IN_BODY.search(body)
    if match is None:
        return 0.0
    minutes, number, milliseconds_mark = match.groups()
    if milliseconds_mark:
        return float(number) / 1000
    return float(minutes or 0) * 60 + float(number)


def _too_long_error(reply: _ErrorResponse, endpoint: Endpoint) -> ModelError | None:
    model = endpoint.model
    limit = _MINUTE_LIMIT.search(reply.body)
    if limit and _REQUEST_TOO_LARGE.search(reply.body):
        cause = (
            f"{endpoint.title} allows this account too few tokens per minute for {model}: "
            "raise the account's limit, or choose another model."
        )
        return TooLongError(ReviewFailure(cause, content=True), per_minute=int(limit[1]))
    if (
        reply.status == 413
        or _REQUEST_TOO_LARGE.search(reply.message)
        or (reply.status == 400 and _TOO_LONG.search(reply.body))
    ):
        cause = f"{model} refuses even a short prompt as too long: choose a larger model."
        return TooLongError(ReviewFailure(cause, content=True))
    return None


def _account_error(reply: _ErrorResponse, endpoint: Endpoint) -> ModelError | None:
    title = endpoint.title
    status = reply.status
    body = reply.body
    # Qwen reports its per-minute limit with the code that OpenAI uses for having no credit.
    is_throttled = status == 429 and endpoint.provider.name == "qwen"
    if _FREE_QUOTA.search(body):
        cause = (
            f"{title} says that the free quota for {endpoint.model} is spent: "
            "allow paid use in its console, or choose another model."
        )
    elif _KEY_LIMIT.search(body):
        cause = f"{title} says that the key has reached its spending limit: raise the key's limit."
    elif status == 402 or (_NO_CREDIT.search(body) and not is_throttled):
        cause = f"{title} says that the account has no credit: top it up, or choose another model."
    elif status == 429 and _DAILY_QUOTA.search(body):
        cause = (
            f"{title} says that today's quota for {endpoint.model} is spent: "
            "move to a paid plan or choose another model. Otherwise reviews resume when it resets."
        )
        return failure(cause, max(reply.wait, _DAILY_WAIT))
    elif _DATA_POLICY.search(body) and status in (403, 404):
        cause = (
            f"{title} has no host for {endpoint.model} that the account's data policy allows: "
            "choose another model, or change the account's privacy settings."
        )
    elif status in (401, 403) or _BAD_KEY.search(body):
        return failure(_rejected_key_cause(endpoint))
    else:
        return None
    return failure(cause)


def _rejected_key_cause(endpoint: Endpoint) -> str:
    title = endpoint.title
    variable = endpoint.key_variable
    if variable and endpoint.key == NO_KEY:
        return f"{title} wants a key: set {variable} with `codecouncil login` or /keys."
    if endpoint.provider.login and not variable:
        return f"{title} rejected the credentials: {endpoint.provider.login}."
    remedy = "enter a valid key with `codecouncil login` or /keys"
    if endpoint.provider.name == "qwen" and variable != CUSTOM_KEY:
        remedy += ", or set DASHSCOPE_API_BASE to your account's region"
    return f"{title} rejected {variable or 'the call'}: {remedy}."


def _request_error(reply: _ErrorResponse, endpoint: Endpoint) -> ModelError | None:
    title = endpoint.title
    model = endpoint.model
    status = reply.status
    body = reply.body
    names_the_model = status != 429 and _BAD_MODEL.search(reply.message)
    if status in (404, 405) and reply.path.endswith("/responses") and not names_the_model:
        # litellm takes this route only for a request with tools, and many servers lack it.
        cause = f"{title} has no Responses API, which {model} needs: choose another model."
        return RefusedError(ReviewFailure(cause, content=True), "reasoning_effort")
    if status in (404, 500, 501) and _ABOUT_TOOLS.search(body):
        cause = f"{model} refused the tools: choose another model."
        return RefusedError(ReviewFailure(cause, content=True), body)
    if status in (404, 410) or names_the_model:
        state = "has retired" if status == 410 else "does not know"
        cause = f"{title} {state} the model {model}: {_model_remedy(endpoint)}."
        return UnknownModelError(ReviewFailure(cause))
    if status in (400, 422):
        quoted = " ".join(redact(reply.message).split())
        # Ids are removed, so that the same fault always gives the same words.
        quoted = re.sub(r"[\w-]*\d{4}[\w-]*", "…", quoted[:1000])[:200]
        cause = f"{title} refused the request ({quoted}): try another model."
        return RefusedError(ReviewFailure(cause, content=True), body)
    return None


def _model_remedy(endpoint: Endpoint) -> str:
    provider = endpoint.provider
    if provider.name == "ollama":
        return f"run `ollama pull {endpoint.name}`"
    remedy = "choose another with /model or --model"
    if provider.defaults and not endpoint.is_default and endpoint.key_variable != CUSTOM_KEY:
        return f"{remedy} (`{provider.name}` alone names its default)"
    return remedy


def _service_error(reply: _ErrorResponse, endpoint: Endpoint) -> ModelError:
    if reply.status == 429:
        problem = "is limiting requests (429)"
    elif reply.status == 408:
        problem = "timed out"
    elif reply.status == 407:
        return failure("The proxy wants a login: put it in the address in HTTP_PROXY.")
    else:
        problem = "answered with a server error"
    cause = f"{endpoint.title} {problem}: wait a while, or choose another model."
    # A success that cannot be read has been paid for like any other.
    return ModelError(ReviewFailure(cause, retry_after=reply.wait, paid=reply.status == 200))
