"""Runs the rounds of one review, and tells each round what the earlier ones said."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from review.anchoring import Reports
from review.limits import Limits, wait_or_cancel
from review.panel import merge
from review.panel.replies import RoundReply
from review.panel.rounds import Round, by_finding
from review.panel.seat_review import PageReviewer, SeatReview
from review.panel.seats import Seat
from review.sources import PromptSection
from review.subject import Patch, Subject
from shared.findings import Finding
from shared.llm.gateway import TokenBudget
from shared.results.review import Lesson, Opinion, ReportLine, ReviewFailure
from shared.text import one_line, quoted, slug

_PROBER_GRACE_SECONDS = 20.0
"""How long the prober is waited for once the other seats have replied."""


def transcript(opinions: Sequence[Opinion]) -> str:
    """Format opinions for a later prompt, each under a heading with its seat and its vote."""
    parts = []
    for opinion in opinions:
        heading = f"{opinion.seat} ({opinion.round}): {opinion.vote}"
        if opinion.confidence is not None:
            heading += f", confidence {opinion.confidence}"
        rows = [opinion.reason] if opinion.reason else []
        for title, points in opinion.lists.items():
            rows += [f"{title}: {point}" for point in points]
        rows += [f"to {reply.to} ({reply.stance}): {reply.text}" for reply in opinion.replies]
        parts += [one_line(heading), quoted("\n".join(rows))]
    return "\n".join(parts)


@dataclass
class RoundRunner:
    """Asks the seats round by round, and collects their findings and replies."""

    subject: Subject
    patches: Sequence[Patch]
    sections: Sequence[PromptSection]
    findings: list[Finding]
    """The checks' findings at first. Each round's are merged in."""
    budget: TokenBudget
    limits: Limits
    seat_reviews: list[SeatReview] = field(default_factory=list)

    async def run(self, rounds: Sequence[Round], panel: Sequence[Seat]) -> None:
        """Run the rounds in order. Stop early if nobody replies, or if a reply ends the review."""
        if not panel:
            return
        for round_ in rounds:
            if round_.needs_findings and not self._open_findings:
                continue
            reviews, got_replies = await self._run_round(round_, _seats_for(round_, panel))
            replies = [reply for review in reviews for reply in review.replies]
            self.findings = merge.merge(self.findings, reviews, self.limits.min_severity)
            for reply in replies:
                self.findings = reply.apply_to(self.findings)
            if not got_replies or any(reply.ends_review() for reply in replies):
                break
        # A judge may have lowered a finding's severity.
        self.findings = merge.apply_floor(self.findings, self.limits.min_severity)

    @property
    def counted_reviews(self) -> list[SeatReview]:
        """Return the reviews that the outcome depends on, which are all but the prober's."""
        return [review for review in self.seat_reviews if not review.seat.prober]

    @property
    def opinions(self) -> list[Opinion]:
        """Return the opinions in order, without replies to anyone who had not yet spoken."""
        opinions: list[Opinion] = []
        for review in self.counted_reviews:
            if not review.replies:
                continue
            opinion = review.opinion()
            speakers = [slug(earlier.seat) for earlier in opinions]
            replies = [reply for reply in opinion.replies if _names_one_of(reply.to, speakers)]
            opinions.append(replace(opinion, replies=tuple(replies)))
        return opinions

    @property
    def summary(self) -> str:
        """Return the chair's last summary, or else the first that any seat gave."""
        by_chair = [review for review in reversed(self.counted_reviews) if review.seat.chair]
        for review in (*by_chair, *self.counted_reviews):
            for reply in review.replies:
                if text := reply.summary_text():
                    return text
        return ""

    @property
    def report_lines(self) -> list[ReportLine]:
        return [line for review in self.seat_reviews for line in review.report_lines]

    @property
    def reports(self) -> Reports:
        return {key: each for review in self.seat_reviews for key, each in review.reports.items()}

    @property
    def failure(self) -> ReviewFailure | None:
        """Return the first failure of a seat other than the prober."""
        return next((review.failure for review in self.counted_reviews if review.failure), None)

    @property
    def unread(self) -> set[str]:
        """Return the paths that a seat other than the prober did not get to read."""
        return {path for review in self.counted_reviews for path in review.unread}

    @property
    def resolved_ids(self) -> list[str]:
        """Return the ids of the earlier findings that the models say this change fixes."""
        return [name for reply in self._counted_replies for name in reply.resolved_ids()]

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        """Return what the models want later reviews to know, without repeats."""
        lessons = [lesson for reply in self._counted_replies for lesson in reply.lessons()]
        return tuple(dict.fromkeys(lessons))

    @property
    def _counted_replies(self) -> list[RoundReply]:
        return [reply for review in self.counted_reviews for reply in review.replies]

    @property
    def _open_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.state == "open"]

    async def _run_round(
        self, round_: Round, seats: Sequence[Seat]
    ) -> tuple[list[SeatReview], bool]:
        """Return the round's reviews, and False if it stopped because nobody replied."""
        has_several_seats = len([seat for seat in seats if not seat.prober]) > 1
        finished: list[SeatReview] = []
        for group in _groups(round_, seats):
            names = ", ".join(review.seat.name for review in group)
            self.limits.progress(f"{round_.name}: {names}")
            await self._ask_together(group)
            self.seat_reviews += group
            finished += group
            for review in group:
                if has_several_seats and review.failure:
                    review.warn(f"{review.seat.name} did not reply in full ({round_.name}).")
            if not any(review.replies for review in group):
                return finished, False
        return finished, True

    async def _ask_together(self, group: Sequence[SeatReview]) -> None:
        """Ask several seats at once. A prober can neither fail the review nor delay it for long."""
        sections = [*self.sections, *self._sections_from_earlier_rounds(group[0].round)]
        reviewer = PageReviewer(
            self.subject, self.patches, self._open_findings, sections, self.budget
        )
        tasks = {review: asyncio.create_task(reviewer.read(review)) for review in group}
        try:
            for review, task in tasks.items():
                if not review.seat.prober:
                    await task
            for review, task in tasks.items():
                if review.seat.prober:
                    await self._wait_for_prober(review, task)
        finally:
            for task in tasks.values():
                task.cancel()

    async def _wait_for_prober(self, review: SeatReview, task: asyncio.Task[None]) -> None:
        has_finished = await wait_or_cancel(task, self.limits.cancel, _PROBER_GRACE_SECONDS)
        if review.failure:
            review.warn(f"The prober gave no vote. {review.failure.cause}")
        elif not has_finished:
            review.warn("The prober gave no vote. It was too slow.")

    def _sections_from_earlier_rounds(self, round_: Round) -> Iterator[PromptSection]:
        if self.opinions:
            yield PromptSection("What has been said", transcript(self.opinions), share=0.4)
        rows = [
            one_line(f"{finding.file}:{finding.line}: {finding.issue}", 400)
            for finding in self._open_findings
        ]
        if rows and round_.shows_findings and round_.pages is not by_finding:
            yield PromptSection("Found so far", quoted("\n".join(rows)), share=0.1)


def _seats_for(round_: Round, panel: Sequence[Seat]) -> list[Seat]:
    """Return the seats that take part in a round."""
    if round_.by == "chair":
        return [seat for seat in panel if seat.chair]
    members = [seat for seat in panel if not seat.chair]
    return members[:-1] if round_.by == "all but the last" else members


def _groups(round_: Round, seats: Sequence[Seat]) -> list[list[SeatReview]]:
    """Return an empty review for each seat, grouped by which are asked at the same time."""
    reviews = [SeatReview(round_, seat) for seat in seats]
    if round_.in_turn:
        return [[review] for review in reviews]
    return [reviews] if reviews else []


def _names_one_of(written_name: str, seat_slugs: Sequence[str]) -> bool:
    """Tell whether a model means one of these seats. Models shorten names, and add "the"."""
    name = slug(written_name)
    if not name:
        return False
    return any(f"-{name}-" in f"-{seat}-" or f"-{seat}-" in f"-{name}-" for seat in seat_slugs)
