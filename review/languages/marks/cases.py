"""Finds the tests in a test file, the code in them that uses some names, and the file's end."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from review.languages.marks.insertion import Place
from review.languages.marks.outline import BATS_TEST, Outline, ancestors, name_of
from review.parsing.syntax import text, walk_mentioning

_TEST_NAME = re.compile(r"(?i)test(?!main$).*|.*_test")
_TEST_CALL = re.compile(
    r"""(?:x?it|x?test|subtest|specify|should|scenario)(?:\.(?:only|skip|concurrent|serial))*"""
    r"""[\s(]+(["'`])(.*?)\1(\s*[+.%])?"""
)
_MAY_SKIP = re.compile(
    rb"(?i)skip|\b(todo|pending|omit|xit|xtest|xdescribe|xfail|runif|expectedfailure)\b"
    rb"|#\[(ignore|cfg\((?!test\)))|@(disabled|ignore|enabled)|\bassume|go:build"
)
_CONDITIONS = ("if_statement", "if", "unless", "conditional_statement", "try_statement")
_ENDS_PROGRAM = re.compile(r"(\w+\.)?(return|_?exit|Exit|exec|raise SystemExit|done_testing)\b")
_LONGEST_CALL = 400


@dataclass(frozen=True)
class WrittenTest:
    name: str
    """Its function's name or its title. It is empty for the code of a test program itself."""
    start: Place
    last_use: Place | None
    """The last of its outermost statements that uses one of the names, if one does."""
    names: frozenset[str]
    """The names that it uses."""
    may_skip: bool
    """Whether its own file may keep it from running, as a skip mark or a condition does."""


def find(outline: Outline, names: Collection[str]) -> Iterator[WrittenTest]:
    """Yield a file's tests. Its other code counts as one where that uses one of the names."""
    titles = {each: title for each in outline.functions if (title := _title(outline, each))}
    tests = [each for each in titles if titles.keys().isdisjoint(ancestors(each))]
    spans = [_with_marks(each) for each in tests]
    starts = [0, *(span.stop for span in spans)]
    ends = [*(span.start for span in spans), len(outline.data)]
    between = (outline.data[start:end] for start, end in zip(starts, ends, strict=True))
    file_may_skip = any(map(_MAY_SKIP.search, between))
    for test, span in zip(tests, spans, strict=True):
        if body := outline.body(test):
            is_marked = bool(_MAY_SKIP.search(outline.data, span.start, span.stop))
            may_skip = file_may_skip or is_marked or _is_conditional(outline, test)
            yield _describe(titles[test], body, names, may_skip)
    definitions = {node for each in outline.functions for node in (each, *ancestors(each))}
    own = [each for each in _program(outline) if each not in definitions]
    own = [each for each in own if "import" not in each.type]
    if own and (program := _describe("", own, names, file_may_skip)).names:
        yield program


def end(outline: Outline) -> Place | None:
    """Return the place that a test program reaches when all its other code has run."""
    body = _program(outline)
    if not body:
        return None
    last = body[-1]
    return Place(last, is_behind=not _ENDS_PROGRAM.match(text(last)))


def used_names(node: Node, names: Collection[str]) -> frozenset[str]:
    """Return those of some names that code uses. Comments and the words of strings do not count."""
    mentioning = walk_mentioning(node, *(name.encode() for name in names))
    leaves = (each for each in mentioning if not each.named_child_count and not each.is_extra)
    words = (text(leaf).rpartition("::")[2] for leaf in leaves if "string" not in leaf.type)
    return frozenset(words).intersection(names)


def _program(outline: Outline) -> list[Node]:
    main = next((each for each in outline.functions if name_of(each) == "main"), None)
    return outline.body(main)


def _describe(name: str, body: list[Node], names: Collection[str], may_skip: bool) -> WrittenTest:
    uses = {statement: used for statement in body if (used := used_names(statement, names))}
    last_use = Place(list(uses)[-1]) if uses else None
    return WrittenTest(name, Place(body[0]), last_use, frozenset().union(*uses.values()), may_skip)


def _title(outline: Outline, function: Node) -> str:
    """Return the name under which a function is a test, or an empty string if it is none."""
    if header := BATS_TEST.match(outline.data, function.start_byte):
        return header[1].decode(errors="replace").strip("\"'")
    if name := name_of(function):
        marks = outline.data[_with_marks(function).start : function.start_byte]
        marks += (function.text or b"").partition(name.encode())[0]
        if name.isupper() and name.startswith("TEST"):  # GoogleTest and others use a macro.
            return text(function).partition("{")[0].strip()
        is_test = _TEST_NAME.fullmatch(name) or re.search(
            rb"#\[(\w+::)?test\]|@[\w.]*Test\b", marks
        )
        return name if is_test and b"fixture" not in marks else ""
    call = _call_around(function)
    found = _TEST_CALL.match(text(call)[:_LONGEST_CALL])
    if found is None:
        return ""
    return f"{found[2]}${{...}}" if found[3] else found[2]


def _call_around(function: Node) -> Node | None:
    """Return the call that is given a function, as an argument or as a block."""
    nearest = [node for node, _ in zip(ancestors(function), range(2), strict=False)]
    return next((node for node in nearest if "call" in node.type), None)


def _with_marks(function: Node) -> range:
    """Return the offsets of a function with its decorators and attributes, or with its call."""
    node = function if name_of(function) else _call_around(function) or function
    if node.parent and node.parent.type == "decorated_definition":
        node = node.parent
    first = node
    while first.prev_named_sibling and first.prev_named_sibling.type == "attribute_item":
        first = first.prev_named_sibling
    return range(first.start_byte, node.end_byte)


def _is_conditional(outline: Outline, test: Node) -> bool:
    """Return whether a test exists only under a condition, or only if a helper is called."""
    is_under_condition = any(
        node.type in _CONDITIONS or node.type.startswith("preproc_") for node in ancestors(test)
    )
    return is_under_condition or outline.function_around(test, named=True) is not None
