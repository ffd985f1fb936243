"""Gives an installed coding agent the same interface as a provider's API."""

from dataclasses import dataclass

from shared.config.providers import Endpoint
from shared.llm import cli_backends
from shared.llm.litellm_backend import Completion, CompletionRequest
from shared.results.review import Usage

_ASSUMED_WINDOW = 100_000


@dataclass
class CliBackend:
    """Calls a model by running an installed program."""

    endpoint: Endpoint
    window: int | None
    is_local: bool = False

    async def context_window(self) -> int:
        self.window = self.window or _ASSUMED_WINDOW
        return self.window

    def reply_tokens(self, window: int) -> int:
        return window // 4

    async def complete(self, request: CompletionRequest) -> Completion:
        """Ask the program. It takes one prompt, so later messages are added to the first."""
        system, question, *later = request.messages
        follow_ups = [f"[{message['role']}]\n{message['content']}" for message in later]
        user = "\n\n".join([question["content"], *follow_ups])
        content, usage = await cli_backends.complete(
            self.endpoint.provider.name, self.endpoint.name, system["content"], user
        )
        return Completion(content, usage if usage.tokens else Usage(request.estimate))
