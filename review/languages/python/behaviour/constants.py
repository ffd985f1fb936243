"""Collects the numbers and strings of changed code, which are likely to be its boundaries."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import cycle, islice

from review.languages.python.behaviour import nodes
from review.languages.python.behaviour.modules import Module
from review.languages.python.behaviour.signatures import Declarations
from review.languages.scenarios import patterns
from review.languages.scenarios.support import ChangedCode

_PATTERN_SYNTAX = re.compile(r"\\[bdswDSW.]|\[.+?\][*+?{]|\(\?(P<\w+>|\w*:)|^\^|\(.*\|.*\)")
_TOKEN = re.compile(r"\w+|\S")
_MOST_TOKENS = 8


def affected_code(
    changed: ChangedCode, modules: Sequence[Module], signatures: Declarations
) -> list[ast.stmt]:
    """Return the changed functions and their tables, and the functions that the change calls."""
    helpers = filter(None, map(signatures.get, sorted(changed.words)))
    return [
        *(each for module in modules for each in _affected(module, changed)),
        *(each.node for each in helpers if isinstance(each.node, nodes.Function)),
    ]


def of_change(
    changed: ChangedCode, old: Sequence[Module], new: Sequence[Module], affected: Sequence[ast.stmt]
) -> list[object]:
    """Return those of the affected code, with those of the changed lines as about half."""
    near = list(dict.fromkeys(_values(_constant_nodes(affected))))
    removed = {p.path: {i for hunk in p.hunks for i in hunk.removed} for p in changed.patches}
    added = {patch.path: set(patch.added) for patch in changed.patches}
    before = [node for module in old for node in _in_lines(module, removed[module.path])]
    after = [node for module in new for node in _in_lines(module, added[module.path])]
    own = list(dict.fromkeys([*_values([*before, *after]), *_differing_tokens(before, after)]))
    return [*near, *islice(cycle(own), max(len(near), len(own)))]


def _affected(module: Module, changed: ChangedCode) -> list[ast.stmt]:
    """Return a module's changed functions, and the assignments of the names that they use."""
    declared = (node for node in ast.walk(module.tree) if isinstance(node, nodes.Function))
    functions = [each for each in declared if each.name in changed.functions]
    names = {*changed.words, *(name for each in functions for name in nodes.names(each).uses)}
    tables = (module.definitions.get(name) for name in sorted(names))
    return [*functions, *(t for t in tables if isinstance(t, ast.Assign | ast.AnnAssign))]


def _in_lines(module: Module, indexes: Collection[int]) -> Iterator[ast.Constant]:
    def is_changed(node: ast.stmt | ast.expr) -> bool:
        return any(index in indexes for index in range(node.lineno - 1, node.end_lineno or 0))

    return filter(is_changed, _constant_nodes(module.tree.body))


def _constant_nodes(parents: Iterable[ast.AST]) -> Iterator[ast.Constant]:
    """Yield the constants that may be inputs, which docstrings and error messages are not."""
    waiting = list(parents)[::-1]
    while waiting:
        match node := waiting.pop():
            case ast.Constant():
                yield node
            case ast.Raise() | ast.Expr(ast.Constant()):
                continue
            case _:
                waiting += list(ast.iter_child_nodes(node))[::-1]


def _values(constants: Iterable[ast.Constant]) -> Iterator[object]:
    """Yield each value, or for a regular expression some texts that it matches."""
    for value in (node.value for node in constants):
        if isinstance(value, bytes):
            value = value.decode("latin-1")
        if isinstance(value, str) and _PATTERN_SYNTAX.search(value):
            yield from patterns.matching_texts(value) or [value]
        else:
            yield value


def _differing_tokens(before: Iterable[ast.Constant], after: Iterable[ast.Constant]) -> list[str]:
    """Return the words and signs by which the texts differ, if they are few."""
    old, new = (
        Counter(_TOKEN.findall(" ".join(n.value for n in side if isinstance(n.value, str))))
        for side in (before, after)
    )
    differing = list((old - new) + (new - old))
    return differing if len(differing) <= _MOST_TOKENS else []
