"""Defines a source: a function from a subject to prompt sections, findings and report lines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from review.subject import Subject
from shared.findings import Finding
from shared.results.review import ReportLine


@dataclass(frozen=True)
class PromptSection:
    """A titled piece of context for the model."""

    title: str
    text: str
    share: float
    """The largest fraction of the prompt that the section may take."""
    cut_warning: str = ""
    """What the user is told if the section has to be cut to its share."""
    shorten: Callable[[int], str] | None = None
    """Returns the text cut to so many characters. Without it, the text loses its middle."""

    def fits(self, prompt_bytes: int) -> bool:
        """Tell whether the whole section is within its share of a prompt of this size."""
        return len(self.text.strip()) <= self._limit(prompt_bytes)

    def render(self, prompt_bytes: int) -> str:
        """Return the section as Markdown, cut to its share of a prompt of this size."""
        limit = self._limit(prompt_bytes)
        text = self.text.strip()
        if len(text) > limit:
            text = self.shorten(limit) if self.shorten else _without_middle(text, limit)
        return f"## {self.title}\n{text}\n\n"

    def _limit(self, prompt_bytes: int) -> int:
        return max(int(prompt_bytes * self.share), 80)


def _without_middle(text: str, limit: int) -> str:
    """Cut the middle out of a text. The rest of a quoted line that is cut stays quoted."""
    start = text[: limit // 3]
    cut = len(text) - limit * 2 // 3
    line_start = text.rfind("\n", 0, cut) + 1
    prefix = "> " if cut > line_start and text.startswith("> ", line_start) else ""
    return f"{start}\n[…]\n{prefix}{text[cut:]}"


Source = Callable[[Subject], Iterable[PromptSection | Finding | ReportLine]]
