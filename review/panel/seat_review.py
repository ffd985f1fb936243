"""Gets one seat's review in one round, with one model call per page of the change."""

import asyncio
from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from review import model_tools, prompts
from review.anchoring import ReportedFinding, anchor, anchor_in_words, withhold_if_shown
from review.panel.pages import Page
from review.panel.replies import RoundReply
from review.panel.rounds import Round
from review.panel.seats import Seat
from review.sources import PromptSection
from review.subject import Patch, Subject
from shared.findings import Finding
from shared.llm.gateway import TokenBudget
from shared.llm.model_errors import ModelError, TooLongError
from shared.results.review import Opinion, ReportLine, ReviewFailure

_MIN_PAGE_BYTES = 1500
_MAX_PREAMBLE_SHARE = 0.7
_VOTES_MILDEST_FIRST = ("", "approve", "pass", "revise", "comment", "escalate", "reject", "block")
_VOTE_RANKS = {vote: rank for rank, vote in enumerate(_VOTES_MILDEST_FIRST)}


@dataclass(eq=False)
class SeatReview:
    """Holds what one seat replied in one round."""

    round: Round
    seat: Seat
    replies: list[RoundReply] = field(default_factory=list)
    """The model's replies, in the order of the pages."""
    findings: list[Finding] = field(default_factory=list)
    reports: dict[tuple[str, str], ReportedFinding] = field(default_factory=dict)
    """What the model wrote for each finding, by the finding's id and issue."""
    report_lines: list[ReportLine] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    """The paths of the files for which a reply is missing."""
    failure: ReviewFailure | None = None

    def warn(self, text: str) -> None:
        self.report_lines.append(ReportLine("warnings", text))

    def opinion(self) -> Opinion:
        """Combine the pages' opinions. The most severe vote stands, and no objection is lost."""
        opinions = [reply.opinion() for reply in self.replies]
        most_severe = max(
            opinions, key=lambda opinion: (_VOTE_RANKS.get(opinion.vote, 0), bool(opinion.reason))
        )
        if most_severe.vote in ("approve", "pass"):
            deciding = [most_severe]
        else:
            deciding = [opinion for opinion in opinions if opinion.vote == most_severe.vote]
        reasons = dict.fromkeys(opinion.reason for opinion in deciding if opinion.reason)
        peer_replies = dict.fromkeys(reply for opinion in opinions for reply in opinion.replies)
        return replace(
            most_severe,
            reason=" On another part: ".join(reasons),
            round=self.round.name,
            seat=self.seat.name,
            model=self.seat.gateway.endpoint.model,
            replies=tuple(peer_replies),
            lists=_combined_lists(opinions),
        )


def _combined_lists(opinions: Sequence[Opinion]) -> dict[str, tuple[str, ...]]:
    """Return every point under its heading, without repeats."""
    combined: dict[str, list[str]] = {}
    for opinion in opinions:
        for heading, points in opinion.lists.items():
            combined.setdefault(heading, []).extend(points)
    return {heading: tuple(dict.fromkeys(points)) for heading, points in combined.items()}


@dataclass(frozen=True)
class PageReviewer:
    """Cuts a change into pages that fit a seat's model, and asks about each page."""

    subject: Subject
    patches: Sequence[Patch]
    findings: Sequence[Finding]
    """The findings that are open so far."""
    sections: Sequence[PromptSection]
    budget: TokenBudget

    async def read(self, review: SeatReview) -> None:
        """Fill in a seat's review as replies arrive, so that it is valid even if cancelled.

        If the provider finds a prompt too long, the unread files are sent again on smaller pages.
        """
        gateway = review.seat.gateway
        patches = self.patches
        system = "\n".join(map(prompts.render, review.round.prompts))
        review.unread = {patch.path for patch in patches}
        while True:
            prompt_bytes = await gateway.prompt_bytes()
            user_bytes = prompt_bytes - len(system.encode())
            preamble = self._preamble(review, user_bytes)
            page_bytes = max(user_bytes - len(preamble.encode()), _MIN_PAGE_BYTES)
            pages = review.round.pages(patches, self.findings, page_bytes)
            if review.round.quotes_messages and len(pages) > 1:
                too_large = (
                    "The change is too large to compare with the request or message in one prompt."
                )
                review.report_lines.append(ReportLine("remarks", too_large))
                return

            failures = await self._read_pages(system, preamble, pages, review)
            errors = [error for _, error in failures]
            review.unread = {patch.path for page, _ in failures for patch in page.patches}
            review.failure = errors[0].failure if errors else None
            if notice := gateway.take_notice():
                review.warn(notice)

            was_too_long = any(isinstance(error, TooLongError) for error in errors)
            if not was_too_long or await gateway.prompt_bytes() >= prompt_bytes:
                return
            if unread_patches := [patch for patch in patches if patch.path in review.unread]:
                patches = unread_patches

    def _preamble(self, review: SeatReview, user_bytes: int) -> str:
        """Return the context that comes before each page, and warn of what had to be cut."""
        seat = review.seat
        sections = list(self.sections)
        if seat.brief:
            sections.append(PromptSection(f"Your seat: {seat.name}", seat.brief, share=0.25))
        # However many sections there are, the change keeps its share of the prompt.
        for scale in (1.0, 0.7, 0.5, 0.3, 0.15):
            text = "".join(section.render(int(user_bytes * scale)) for section in sections)
            if len(text.encode()) <= user_bytes * _MAX_PREAMBLE_SHARE:
                break
        for section in sections:
            if section.cut_warning and not section.fits(int(user_bytes * scale)):
                review.warn(section.cut_warning)
        return text

    async def _read_pages(
        self, system: str, preamble: str, pages: list[Page], review: SeatReview
    ) -> list[tuple[Page, ModelError]]:
        """Ask about a few pages at a time, and return those that failed, with their errors."""
        failures: list[tuple[Page, ModelError]] = []
        first_index = len(review.replies)
        answered_pages: list[int] = []
        slots = asyncio.Semaphore(review.round.parallel_calls)
        tools = model_tools.tools_for(self.subject) if review.round.tools else ()

        async def read_page(number: int, page: Page) -> None:
            user = preamble + _page_text(page, number, len(pages))
            async with slots:
                # What is wrong with the provider for one page is wrong for the next.
                provider_errors = [error for _, error in failures if not error.failure.content]
                if provider_errors:
                    failures.append((page, provider_errors[0]))
                    return
                try:
                    reply = await review.seat.gateway.ask(
                        system, user, review.round.reply_type, self.budget, tools, whole=True
                    )
                except ModelError as error:
                    failures.append((page, error))
                    return
            # Replies arrive in any order, and are kept in the order of their pages.
            insort(answered_pages, number)
            review.replies.insert(first_index + answered_pages.index(number), reply)
            for report in reply.reports():
                finding = self._anchor(report, page, review)
                review.findings.append(finding)
                review.reports.setdefault((finding.id, finding.issue), report)

        await asyncio.gather(*(read_page(number, page) for number, page in enumerate(pages, 1)))
        return failures

    def _anchor(self, report: ReportedFinding, page: Page, review: SeatReview) -> Finding:
        model = review.seat.gateway.endpoint.model
        if review.round.quotes_messages:
            return anchor_in_words(report, self.subject, model)
        return withhold_if_shown(anchor(report, page.patches, model), report, self.subject)


def _page_text(page: Page, number: int, page_count: int) -> str:
    if not page.rows:
        return ""
    heading = f"## {page.title}"
    if page_count > 1:
        heading += f", part {number} of {page_count}"
    return "\n".join([heading, *page.rows])
