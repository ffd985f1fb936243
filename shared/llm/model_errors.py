"""Defines the ways in which a model call fails. Each has one sentence with its remedy."""

from shared.results.review import ReviewFailure


class ModelError(Exception):
    """A model call has failed. `trouble` says why, and whether another attempt may help."""

    def __init__(self, trouble: ReviewFailure) -> None:
        super().__init__(trouble.cause)
        self.failure = trouble


class TooLongError(ModelError):
    """The request exceeds the model's window, or the account's tokens per minute."""

    def __init__(self, trouble: ReviewFailure, per_minute: int | None = None) -> None:
        super().__init__(trouble)
        self.per_minute = per_minute


class UnknownModelError(ModelError):
    """The provider has retired the model, or never had it."""


class RefusedError(ModelError):
    """The provider objects to something in the request, so a simpler request may pass."""

    def __init__(self, trouble: ReviewFailure, objection: str) -> None:
        super().__init__(trouble)
        self.objection = objection
        """The provider's own words."""


def failure(cause: str, retry_after: float = 0.0) -> ModelError:
    """Return a `ModelError` with this cause."""
    return ModelError(ReviewFailure(cause, retry_after=retry_after))
