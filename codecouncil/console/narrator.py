"""Turns each record into lines for the console. Routine records are shown only when verbose."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from codecouncil.formats import finding_text
from codecouncil.formats.record_text import ActivityRecord, LearningRecord, describe
from shared.config.providers import is_claude
from shared.findings import Finding
from shared.llm import cli_backends
from shared.logs.records import (
    Change,
    Closed,
    CommitReviewed,
    Configured,
    Delivered,
    Graded,
    Learned,
    Missed,
    Paused,
    Proposed,
    Rebutted,
    Record,
    Reviewed,
    RulesChanged,
    Tracked,
)
from shared.logs.view import View
from shared.output.printing import line
from shared.paths import Repo
from shared.results.review import Review
from shared.text import join_names, one_line, pluralise

_GRADE_COLOURS = {"accepted": "bold green", "rebutted": "bold cyan", "ignored": "bold yellow"}
_NAMED_FILES = 3
_MOST_LISTED_CHANGES = 20
_SAME_FAMILY = (
    "The critic is of the same model family as Claude Code, and tends to share its blind spots: "
    "another family, as /model or /prober, may catch more."
)


def _dim(text: str) -> Text:
    return line((f"· {one_line(text, 300)}", "dim"))


def _files(paths: Sequence[str]) -> str:
    return ", ".join(paths) if len(paths) <= _NAMED_FILES else pluralise(len(paths), "file")


class Narrator:
    """Describes records, and remembers its warnings so that it does not repeat them."""

    def __init__(self, repo: Repo, *, verbose: bool) -> None:
        self._repo = repo
        self.verbose = verbose
        self._last_warning = ""
        self._skipped: set[str] = set()
        self._shown_notices: set[str] = set()

    def tell(self, record: Record, view: View) -> Iterator[RenderableType]:
        """Yield the lines for one record. `view` is as it was before the record."""
        match record:
            case Reviewed():
                yield from self._review(record, view)
            case Closed() | CommitReviewed():
                yield from self._findings_and_warnings(record.review, view)
                if self.verbose:
                    facts = record.review.facts
                    yield from (_dim(fact.text) for fact in facts if fact.section == "tests")
            case Tracked():
                yield from self._finding(record.finding, view)
            case Delivered():
                yield _delivery(record)
            case Rebutted():
                yield _rebuttal(record, view)
            case Graded() if record.finding in view.reported:
                yield _grade(record, view)
            case Missed() | Learned() | RulesChanged():
                yield from _learning_lines(record)
            case Proposed() if record.verdict in ("rejected", "incomplete"):
                yield _dim(f"no change to the rules: {record.reason}")
            case Configured():
                yield from self.configured(record)
            case Paused(paused=True):
                yield line("Paused: changes queue up, and no agent is told.")
            case Paused():
                yield line("Resumed.")
            case _ if self.verbose and isinstance(record, ActivityRecord):
                yield from _activity_lines(record)

    def configured(self, record: Configured) -> Iterator[Text]:
        """Yield the lines that say which model reviews, or why none does."""
        if record.problem:
            yield from self.warn(record.problem)
        elif record.model:
            self._last_warning = ""
            prober = (", and the prober ", (record.prober, "bold")) if record.prober else ()
            yield line("The critic is ", (record.model, "bold"), *prober, ".")
            if is_claude(record.model):
                yield from self._warn_once(_SAME_FAMILY)
        else:
            yield line(
                ("Checks only: ", "bold yellow"),
                "no key is set, so no model reads the code. The checks and your tests run ",
                "when an agent stops, at a commit and on /review. ",
                "Add a key with /keys or `codecouncil login`.",
                cli_backends.login_offer("/model"),
            )
        yield from self._warn_once(record.sandbox_problem)

    def _warn_once(self, notice: str) -> Iterator[Text]:
        if notice and notice not in self._shown_notices:
            self._shown_notices.add(notice)
            yield line(("! ", "bold yellow"), notice)

    def warn(self, cause: str, *, again: bool = False) -> Iterator[Text]:
        """Yield a warning, unless it is the same as the last one and `again` is false."""
        if again or cause != self._last_warning:
            yield line(("! ", "bold yellow"), cause)
        self._last_warning = cause

    def _review(self, record: Reviewed, view: View) -> Iterator[RenderableType]:
        review = record.review
        yield from self._findings_and_warnings(review, view)
        yield from self._skipped_files(review)
        if review.trouble:
            yield from self.warn(review.trouble.cause)
        elif review.read:
            if self._last_warning and review.model:
                self._last_warning = ""
                yield line("Reviews have resumed.")
            yield from self._describe_read(review)

    def _skipped_files(self, review: Review) -> Iterator[Text]:
        """List the skipped files by reason. Each is named only once, unless verbose is on."""
        paths_by_reason: dict[str, list[str]] = {}
        for path, reason in review.skipped.items():
            if self.verbose or path not in self._skipped:
                paths_by_reason.setdefault(reason, []).append(path)
        self._skipped.update(review.skipped)
        for reason, paths in paths_by_reason.items():
            yield _dim(f"skipped {_files(paths)}: {reason}")

    def _describe_read(self, review: Review) -> Iterator[Text]:
        """Say what was done with an edit. No test runs until the work is finished."""
        files = _files(review.read)
        if review.model and self.verbose:
            yield _dim(f"the model read {files} (not a test): {review.summary} ({review.usage})")
        elif review.model and review.outcome == "clean":
            yield _dim(f"the model read {files} and raised nothing (not a test)")
        elif self.verbose:
            yield _dim(f"checked {files} for credentials only")

    def _findings_and_warnings(self, review: Review, view: View) -> Iterator[RenderableType]:
        for finding in review.findings:
            yield from self._finding(finding, view)
        for fact in review.facts:
            if fact.section == "warnings":
                yield from self._warn_once(fact.text)

    def _finding(self, finding: Finding, view: View) -> Iterator[RenderableType]:
        """Yield the lines for a finding, if it is new or its status has changed."""
        known = view.reported.get(finding.id)
        if finding.id in view.dismissed or (known and _status(known) == _status(finding)):
            return
        if finding.state == "open" and finding.withdrawn:
            yield line(
                ("! claim withdrawn ", "bold yellow"),
                f'The agent no longer says "{one_line(finding.quote, 200)}"',
                (f"  [{finding.id}]", "dim"),
            )
        elif finding.id in view.rebuttals:
            if finding.state == "fixed" and finding.evidence == "proven":
                yield _dim(f"{finding.id}, which the agent had rebutted, no longer fails")
        elif finding.state == "open":
            yield finding_text.card(finding, finding_text.file_lines(self._repo, finding))
            if audience := finding_text.only_for_user(finding):
                yield line((f"  {audience}", "dim"))
        elif finding.state == "fixed" and finding.occurrence not in view.sent:
            yield _dim(f"{finding.id} is fixed")
        elif finding.state == "withheld" and (self.verbose or finding.proof or finding.votes):
            yield _dim(f"withheld {finding.id}, as {finding.withheld}: {finding.issue}")


def _delivery(record: Delivered) -> Text:
    ids = ", ".join(occurrence.partition(".")[0] for occurrence in record.occurrences)
    occasion = finding_text.OCCASIONS[record.occasion]
    agent = finding_text.author_name(record.to)
    text = f"told {agent} of {ids} {occasion}"
    if record.packages:
        text = f"asked {agent}, {occasion}, to run {join_names(record.packages, 3)}"
    return line(("→ ", "bold blue"), text)


def _grade(record: Graded, view: View) -> Text:
    grade = (f"★ {record.grade} ", _GRADE_COLOURS[record.grade])
    place = finding_text.place(view.reported[record.finding])
    return line(grade, place, (f"  [{record.finding}]", "dim"))


def _rebuttal(record: Rebutted, view: View) -> Text:
    finding = view.reported.get(record.finding)
    if finding and finding.evidence == "proven":
        return line(
            ("← ", "bold red"),
            f"the agent rebuts {record.finding}, ",
            ("although it is proven", "bold red"),
            f": {record.reason}",
        )
    return line(("← ", "bold cyan"), f"the agent rebuts {record.finding}: {record.reason}")


def _status(finding: Finding) -> tuple[str, str, bool]:
    return (finding.state, finding.evidence, finding.withdrawn)


def _learning_lines(record: LearningRecord) -> Iterator[Text]:
    description = describe(record)
    title = f"★ {description.kind} "
    match record:
        case Missed():
            place = f"{description.label}:{record.lines[0]}"
            yield line((title, "bold yellow"), f"{place} {description.text}")
        case Learned() if record.fact:
            yield line((title, "bold cyan"), description.text)
        case RulesChanged() if record.edit:
            heading = (f"{title}{description.label} ", "bold cyan")
            yield line(heading, description.text, (f" {record.reason}", "dim"))


def _activity_lines(record: ActivityRecord) -> Iterator[Text]:
    description = describe(record)
    if not isinstance(record, Change):
        lead = " ".join(filter(None, (description.actor, description.kind, description.label)))
        yield _dim(f"{lead}: {description.text}")
    elif record.among <= _MOST_LISTED_CHANGES:
        yield _dim(f"{description.kind} of {description.text} by {description.actor}")
