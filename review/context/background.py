"""Provides the prompt sections about the project, the request and the agent's work."""

from collections.abc import Iterator

from review import prompts
from review.checks import weakened_tests
from review.context import knowledge as knowledge_files
from review.languages.errors import error_line
from review.sources import PromptSection
from review.subject import Subject
from shared.logs.records import Committed, Ran, Said
from shared.logs.sessions import Activity
from shared.results.review import RULES, ReportLine
from shared.text import join_names, one_line, pluralise, quoted, truncate_middle

_KNOWLEDGE_CHARACTERS = 6000
_FEW_FACTS_CHARACTERS = 1500
_DELETED_LINES = 120


def heuristics(subject: Subject) -> Iterator[PromptSection]:
    """Show the repo's review rules."""
    if subject.heuristics:
        yield PromptSection("Review rules", subject.heuristics, share=0.2)


def focus(subject: Subject) -> Iterator[PromptSection]:
    """Show what the user wants the review to concentrate on."""
    if subject.focus:
        text = prompts.render("focus", focus=quoted(subject.focus))
        too_long = "The focus is too long for this model's context window, so some was cut out."
        yield PromptSection("Focus", text, share=0.2, cut_warning=too_long)


def knowledge(subject: Subject) -> Iterator[PromptSection | ReportLine]:
    """Show what is known about the project.

    If not every fact fits, those that name a changed file come first, then the user's own, and then
    the newest.
    """

    def rank(fact: str) -> tuple[bool, bool]:
        names_changed_file = any(patch.path in fact for patch in subject.patches)
        is_learned = "(rebuttal of " in fact
        return not names_changed_file, is_learned

    shared, shared_problem = knowledge_files.read_shared(subject)
    known = [*shared, *knowledge_files.not_among(subject.knowledge, shared)]
    for problem in filter(None, (*subject.unreadable, shared_problem)):
        yield ReportLine("warnings", problem)
    selected = []
    size = 0
    newest_first = known[::-1]
    for fact in sorted(newest_first, key=rank):
        if size + len(fact) <= _KNOWLEDGE_CHARACTERS:
            selected.append(fact)
            size += len(fact)
    if selected:
        # A short list keeps its order, so that providers can cache the prompt. A long list goes
        # in order of rank, because a small context window may cut out its middle.
        facts = known if size < _FEW_FACTS_CHARACTERS else selected
        body = quoted("\n".join(facts))
        yield PromptSection("What is said to be true of this project", body, share=0.12)
    if count := len(set(selected) & set(shared)):
        text = f"Knowledge applied: {pluralise(count, 'fact')} from {knowledge_files.SHARED_FILE}."
        yield ReportLine("remarks", text, source=RULES)


def requests(subject: Subject) -> Iterator[PromptSection]:
    """Show the user's latest request, after shortened versions of the earlier ones."""
    if subject.requests:
        *earlier, latest = subject.requests
        parts = [f"Earlier:\n{quoted(truncate_middle(text, 1000))}" for text in earlier]
        parts.append(f"Now:\n{quoted(latest)}")
        yield PromptSection("What the user asked", "\n".join(parts), share=0.15)


def description(subject: Subject) -> Iterator[PromptSection]:
    """Show the author's description of the change, such as its commit message."""
    if subject.requests:
        text = quoted("\n\n".join(subject.requests))
        yield PromptSection("The author's description of the change", text, share=0.12)


def files(subject: Subject) -> Iterator[PromptSection]:
    """List the changed files, for a reviewer that is shown only some of them at a time."""
    if len(subject.patches) > 1:
        names = "\n".join(one_line(patch.path) for patch in subject.patches)
        yield PromptSection("The files of the change", quoted(names), share=0.04)


def deletions(subject: Subject) -> Iterator[PromptSection]:
    """Show the start of each deleted file, since a page of the diff only names it."""
    moved = {patch.moved_from for patch in subject.patches}
    texts = []
    for patch in subject.patches:
        if not (patch.after or patch.skipped or patch.path in moved):
            start = "\n".join(patch.old[:_DELETED_LINES])
            texts.append(f"{one_line(patch.path)}\n{quoted(start)}")
    if texts:
        yield PromptSection(
            "Deleted files, whose lines you may quote", "\n".join(texts), share=0.15
        )


def question(subject: Subject) -> Iterator[PromptSection]:
    """Show the user's question, after the earlier turns of the conversation."""
    if subject.history:
        yield PromptSection("Earlier", quoted("\n\n".join(subject.history)), share=0.3)
    if subject.question:
        names = join_names([patch.path for patch in subject.patches])
        text = subject.question
        if names:
            text += f"\n(It comes with {names}.)"
        yield PromptSection("The question", quoted(text), share=0.4)


def examples(_: Subject) -> Iterator[PromptSection]:
    """Tell the council's members to give a short example in code."""
    yield PromptSection("Fixes", prompts.render("council/examples"), share=0.1)


def changed_tests(subject: Subject) -> Iterator[PromptSection]:
    """Show the changes to tests that the model should judge."""
    return (item for item in weakened_tests.check(subject) if isinstance(item, PromptSection))


def lines_not_run(subject: Subject) -> Iterator[PromptSection]:
    """Point out the changed lines for which the passing tests are no evidence."""
    if subject.lines_not_run:
        title = "Changed lines that no test ran, where a fault would have gone unnoticed"
        yield PromptSection(title, "\n".join(map(str, subject.lines_not_run)), share=0.03)


def suggestions(_: Subject) -> Iterator[PromptSection]:
    """Tell the model how to suggest a fix."""
    yield PromptSection("Fixes", prompts.render("suggest"), share=0.1)


def activity(subject: Subject) -> Iterator[PromptSection]:
    """Show the agent's latest messages, commands and commits."""
    if subject.activity:
        body = "\n".join(map(_describe, subject.activity[-12:]))
        yield PromptSection("What the agent said and did, oldest first", body, share=0.15)


def final_message(subject: Subject) -> Iterator[PromptSection]:
    """Show the agent's final message of the turn."""
    if subject.turn and subject.turn.final_message:
        yield PromptSection(
            "What the agent said when it stopped", quoted(subject.turn.final_message), share=0.15
        )


def _describe(event: Activity) -> str:
    match event:
        case Said():
            return f"Said:\n{quoted(truncate_middle(event.text, 1200))}"
        case Committed():
            return f"Committed:\n{quoted(truncate_middle(event.message, 400))}"
        case Ran():
            if event.failed:
                how = " (it failed)"
            elif event.background:
                how = " in the background"
            else:
                how = ""
            run = f"$ {truncate_middle(event.command, 300)}\n{truncate_middle(event.output, 500)}"
            return f"Ran{how}:\n{quoted(run)}"


def earlier_findings(subject: Subject) -> Iterator[PromptSection]:
    """List the findings that were already reported, so that the model does not repeat them."""
    rows = []
    for finding in subject.earlier:
        place = f"{one_line(finding.file)}:{finding.line}"
        rows.append(f"- {finding.id} ({finding.state}) {place}: {one_line(finding.issue, 300)}")
        if finding.is_shown_by_run and finding.proof:
            rows.append(quoted(f"A run showed: {one_line(error_line(finding.proof.output), 200)}"))
    if any(finding.is_shown_by_run for finding in subject.earlier):
        rows.append(prompts.render("same_as"))
    if rows:
        yield PromptSection("Already reported", "\n".join(rows), share=0.08)


def resolved(subject: Subject) -> Iterator[PromptSection]:
    """Tell the model what to do about the findings that were already reported."""
    if subject.earlier:
        yield PromptSection("What to do about those", prompts.render("resolved"), share=0.08)


def progress(subject: Subject) -> Iterator[PromptSection]:
    """Say whether the author considers the work done."""
    if subject.finished:
        state = "The author has stopped and considers the work done."
    else:
        state = "The author is still working."
    yield PromptSection("Progress", state, share=0.02)
