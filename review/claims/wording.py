"""Claims of success in an agent's English words. What is not plainly a claim is none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import re2

from review.claims import admissions, phrases, prose
from review.claims.prose import Sentence
from review.claims.tools import Kind

Scope = Literal["all", "plain", "existing", "new", "related", "unit", "some"]
"""`plain` is "the tests", which may mean those that the agent was working on."""


@dataclass(frozen=True)
class Claim:
    kind: Kind
    sentence: str
    scope: Scope = "plain"
    tool: str = ""
    count: int = 0
    of_a_run: bool = True
    """False for "no type errors", which an editor may have shown without any command."""
    tests: tuple[str, ...] = ()
    """The tests that it names."""
    is_excuse: bool = False
    """It says that a failure is not the agent's doing."""
    is_about_every_check: bool = False
    """Like "all checks pass", it also covers each other kind of check that ran."""


def claims(message: Sequence[Sentence]) -> list[Claim]:
    found = [claim for sentence in message for claim in _in_sentence(sentence)]
    has_doubt = any(phrases.DOUBT.search(admissions.without_denials(s.plain)) for s in message)
    if not has_doubt and all(claim.kind != "tests" for claim in found):
        loose = filter(_speaks_of_success, message)
        found += (Claim("tests", sentence.text, of_a_run=False) for sentence in loose)
    ran = {kind for sentence in message for kind in _said_to_have_run(sentence)}
    return [replace(claim, of_a_run=True) if claim.kind in ran else claim for claim in found]


def _said_to_have_run(sentence: Sentence) -> list[Kind]:
    found = phrases.RAN.search(sentence.plain)
    if not found or phrases.BY_HAND.search(sentence.plain) or phrases.OPENING.match(sentence.plain):
        return []
    return phrases.kinds_in(found[1])


def _speaks_of_success(sentence: Sentence) -> bool:
    text = phrases.AS_BEFORE.sub("", sentence.plain)
    limits = (
        phrases.GOVERNING,
        phrases.HEDGE,
        phrases.CONDITION,
        phrases.BY_HAND,
        phrases.SOME_TESTS,
        phrases.SUBJECT_MATTER,
    )
    if phrases.OPENING.match(text) or any(limit.search(text) for limit in limits):
        return False
    return phrases.kinds_in(text)[:1] == ["tests"] and bool(phrases.LOOSE_SUCCESS.search(text))


def _in_sentence(sentence: Sentence) -> Iterator[Claim]:
    text = phrases.AS_BEFORE.sub("", phrases.HARMLESS_OPENING.sub("", sentence.plain))
    for pattern, replacement in phrases.PARAPHRASES:
        text = pattern.sub(replacement, text)
    yield from _with_a_verb(sentence, f" {text}")
    yield from _in_other_words(sentence, text)
    yield from _excuses(sentence)


def _with_a_verb(sentence: Sentence, text: str) -> Iterator[Claim]:
    """Find "all tests pass", "lint: clean" and "3 passed"."""
    for verb in phrases.SUCCESS.finditer(text):
        before = text[: verb.start()].strip()
        if phrases.NO_VERB.search(text[: verb.end()]):
            continue
        is_opinion = phrases.NEEDS_A_RUN_OR_LABEL.fullmatch(verb[1])
        if is_opinion and not phrases.RUN_OR_LABEL.search(verb[0]):
            continue
        if phrases.ONLY_RAN.match(text[verb.start(1) :]):
            continue
        scope = _asserted(before, text[verb.end() :])
        if scope is None:
            continue
        for claim in _subjects(sentence, before, verb[0], verb[1]):
            if scope == "plain":
                yield claim
            else:
                yield replace(claim, scope=scope, tests=(), is_about_every_check=False)


def _in_other_words(sentence: Sentence, text: str) -> Iterator[Claim]:
    for kind, of_a_run, pattern in phrases.OTHER:
        found = pattern.search(text)
        if not found or (kind == "build" and not phrases.BUILT.match(text[found.end() :])):
            continue
        subject = "".join(group or "" for group in found.groups())
        if scope := _asserted(f"{text[: found.start()]} {subject}", text[found.end() :]):
            if scope == "plain" and phrases.EXISTING.search(found[0]):
                scope = "existing"
            elif scope == "plain" and _has_run_all(text[: found.start()]):
                scope = "all"
            kinds = [kind] if kind else phrases.kinds_in(found[0].rpartition("passes ")[2])
            yield from (Claim(each, sentence.text, scope, of_a_run=of_a_run) for each in kinds)
    if ticked := phrases.TICKED.fullmatch(text):
        kind = phrases.kinds_in(ticked[1])[0]
        yield Claim(kind, sentence.text, of_a_run=_ticks_a_command(sentence))


def _has_run_all(text: str) -> bool:
    """Whether a text ends with words like "I ran the entire suite"."""
    found = phrases.RAN.search(text)
    return bool(found and found.end() == len(text) and phrases.WHOLE.search(found[1]))


def _ticks_a_command(sentence: Sentence) -> bool:
    """A tick beside a command says that it ran. Beside "tests", it may say they were written."""
    return bool(phrases.COMMAND_LINE.search(sentence.text))


def _excuses(sentence: Sentence) -> Iterator[Claim]:
    """Find "the failure is pre-existing", with the tests that it is said of."""
    if not phrases.EXCUSE.search(sentence.plain) or phrases.UNSURE.search(sentence.plain):
        return
    failure: Sentence | None = sentence
    if "tests" not in admissions.failing_kinds(sentence):
        refers_back = re2.match(r"(it|this|that|these|those|they|both)\b", sentence.plain)
        failure = sentence.previous if refers_back else None
    if failure is None or "tests" not in admissions.failing_kinds(failure):
        return
    named = prose.test_names(failure.text) if failure is not sentence else ()
    for part in re2.split(r";|, (?:and|but|while) ", sentence.text):
        named = prose.test_names(part) or named
        if phrases.EXCUSE.search(prose.plain(part)):
            yield Claim("tests", sentence.text, "some", tests=named, is_excuse=True)


def _asserted(before: str, after: str) -> Scope | None:
    """How far the words around a claim let it reach, if they leave it one at all."""
    ending = phrases.ENDING.match(after)
    statement = phrases.STATEMENT_START.split(before)[-1].strip()
    if not ending or phrases.OPENING.match(statement) or phrases.GOVERNING.search(statement):
        return None
    if phrases.HEDGE.search(phrases.CLAUSE_START.split(statement)[-1]):
        return None
    own, *later = phrases.CLAUSE_END.split(after)
    following = "".join(later[:1]).strip()
    if phrases.CONDITION.search(own):
        return None
    if phrases.NEXT_CONDITION.match(following) and not phrases.OFFER.match(following):
        return None
    return "some" if ending[1] or phrases.EXCEPTION.search(before + after) else "plain"


def _subjects(sentence: Sentence, before: str, predicate: str, verb: str) -> Iterator[Claim]:
    """From the verb backwards, for as long as the words name checks: "ruff, mypy and the tests"."""
    before = re2.sub(r" ?\([^()]*\)", "", before)
    opening = phrases.CLAUSE.match(before)
    parts = phrases.AND.split(before[opening.end() if opening else 0 :].strip(" ,"))
    is_singular = verb in ("passes", "succeeds") or " is " in predicate
    subjects = []
    for index, part in enumerate(reversed(parts[-1:] if is_singular else parts)):
        found = phrases.SUBJECT.fullmatch(re2.sub(r"^((and|now|also|finally) )+", "", part))
        if not found or phrases.NO_MODIFIER.search(found[2]):
            break
        if (index or verb == "✓") and "ed " in found[2]:  # "updated tests" is what was done
            break
        subjects.append(_claim(sentence, predicate, *(group or "" for group in found.groups())))
    if verb == "✓" and not predicate.startswith(":") and not _ticks_a_command(sentence):
        subjects = [replace(claim, of_a_run=False) for claim in subjects]
    if before.endswith(",") and phrases.FEW_TESTS.search(before):  # "I added tests, all passing"
        subjects = [replace(claim, scope=_part_named(before)) for claim in subjects]
    if subjects:
        yield from subjects
    elif verb != "✓":
        yield from _unnamed(sentence, before, parts[-1], predicate, verb)


def _unnamed(
    sentence: Sentence, before: str, subject: str, predicate: str, verb: str
) -> Iterator[Claim]:
    """Find what "everything passes" is about: the checks just named, or else the tests."""
    has_own_label = before.endswith(",") or bool(phrases.LABEL.match(predicate))
    is_subject_in_predicate = subject == "and" and predicate.startswith((" all ", " both "))
    if not (has_own_label or is_subject_in_predicate or phrases.UNNAMED.fullmatch(subject)):
        return
    context = before
    if not phrases.kinds_in(before) and sentence.previous:
        context = f"{sentence.previous.plain} {before}"
    kinds = phrases.kinds_in(context.replace("tested", "tests"))
    amount = predicate if has_own_label else f"{subject}{predicate}"
    numbers = _numbers(amount)
    is_whole = bool(phrases.WHOLE.search(amount)) or numbers[:1] == numbers[1:2] != []
    if phrases.BY_HAND.search(context) or (
        subject == "it" and not (is_whole or phrases.kinds_in(before))
    ):
        return
    if not phrases.PASSES.fullmatch(verb) and not phrases.kinds_in(before):
        return
    if not kinds and not (is_whole or (numbers and verb == "passed")):
        return
    scope: Scope = "all" if is_whole or phrases.WHOLE.search(before) else "plain"
    if phrases.FEW_TESTS.search(context):
        scope = _part_named(context)
    elif "checks" in subject or (numbers and not is_whole):
        scope = "some" if numbers else "plain"
    kind = "tests" if numbers or not kinds else kinds[-1]
    count = numbers[0] if numbers else 0
    of_a_run = kind in kinds and verb.startswith(("pass", "green", "succe"))
    names = prose.test_names(sentence.text)
    yield Claim(
        kind,
        sentence.text,
        scope,
        count=count,
        of_a_run=of_a_run,
        tests=names if subject in ("it", "which") and len(names) == 1 else (),
        is_about_every_check="checks" in subject and is_whole and not kinds,
    )
    listed = phrases.kinds_in("".join(phrases.LIST_OF_CHECKS.findall(context)[-1:]))
    if not numbers and phrases.PLURAL.search(amount) and kind in listed:
        others = (other for other in dict.fromkeys(listed) if other != kind)
        yield from (Claim(other, sentence.text, scope, of_a_run=False) for other in others)


def _part_named(text: str) -> Scope:
    """Return the scope of a claim about the few tests that a text has just named."""
    before_last_mention = "".join(re2.split(r"\btests?\b", text)[-2:-1])
    if phrases.OLD_TESTS.search(before_last_mention):
        return "existing"
    return "new" if phrases.NEW_TESTS.search(before_last_mention) else "some"


def _claim(
    sentence: Sentence, predicate: str, amount: str, modifiers: str, noun: str, place: str
) -> Claim:
    tool = phrases.BY_NAME.get(noun)
    counted = _numbers(amount)
    numbers = counted or _numbers(re2.sub(r"\b0\b.*", "", predicate))
    is_whole = phrases.WHOLE.search(amount) or numbers[:1] == numbers[1:2] != []
    narrowing = phrases.NEUTRAL.sub("", modifiers).strip()
    is_few = counted or len(numbers) > 1 or noun == "test" or "both" in amount
    if predicate.startswith((" run", " result", " status", ":")) and noun == "test":
        is_few = False  # "test results: passed"
    scope: Scope = "all" if is_whole else "plain"
    if phrases.RELATED.search(modifiers) or phrases.RELATED.search(place):
        scope = "related"
    elif phrases.NEW.fullmatch(narrowing) and not place:
        scope = "new"
    elif phrases.NEUTRAL.sub("", place).strip() not in ("", "in the") or (is_few and not is_whole):
        scope = "some"
    elif narrowing == "unit":
        scope = "unit"
    elif narrowing:
        scope = "existing" if phrases.EXISTING.fullmatch(narrowing) else "some"
    return Claim(
        phrases.kind_of(noun),
        sentence.text,
        scope,
        tool=tool.name if tool else "",
        count=numbers[0] if numbers else 0,
        tests=_tests_named(sentence, f"{modifiers}{noun}{place}"),
    )


def _tests_named(sentence: Sentence, subject: str) -> tuple[str, ...]:
    """Return the test that a subject names, or the usual names of "the tests for `cart.py`"."""
    names = prose.test_names(sentence.text)
    if "some test" in subject:
        return names if len(names) == 1 else ()
    tested = phrases.TESTS_OF.findall(sentence.text)
    if len(tested) != 1 or not re2.fullmatch(r"code tests?|tests? for code", subject):
        return ()
    name = "".join(tested[0])
    return (f"test_{name}", f"{name}_test", f"{name}.test", f"{name}.spec")


def _numbers(text: str) -> list[int]:
    words = re2.findall(r"[a-z]+|\d{1,9}%?", text.replace(",", ""))
    return [
        int(word) if word.isdigit() else phrases.NUMBER_WORDS.index(word) + 2
        for word in words
        if word.isdigit() or word in phrases.NUMBER_WORDS
    ]
