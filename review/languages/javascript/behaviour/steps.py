"""Takes a step apart into what the search may vary.

A step is an expression, a declaration of one variable or pattern, or statements in braces.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tree_sitter import Node

from review.languages.javascript.behaviour.code import (
    GLOBALS,
    INVOCATIONS,
    VARIABLE_DECLARATIONS,
    callee_of,
    free_names,
    last_name,
    pattern_names,
    statement_of,
)
from review.languages.javascript.behaviour.from_types.shapes import ITEM
from review.languages.javascript.behaviour.from_types.signatures import Signatures
from review.languages.javascript.behaviour.literals import Verbatim, key_of, value_of
from review.languages.scenarios.scenario import CLOSING_METHODS, Opening, Role, Slot, StepParts
from review.parsing.nodes import arguments, child, parts

_MOST_POSITIONS = 8
_CLOSES = re.compile(rf"^(?:await )?([\w$]+)\.(?:{'|'.join(CLOSING_METHODS)})\(")
_LITERALS = ("string", "template_string", "number", "true", "false", "array", "object")


@lru_cache(maxsize=8192)
def names_in(step: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the names that a step binds, and those that it needs."""
    root = statement_of(step)
    if root is None:
        return frozenset(), frozenset()
    binds = frozenset(pattern_names(child(declarator_of(step), "name")))
    return binds, free_names(root) - GLOBALS


def declarator_of(step: str) -> Node | None:
    root = statement_of(step)
    return parts(root)[0] if root and root.type in VARIABLE_DECLARATIONS else None


def position_role(callee: str, position: int, signatures: Signatures) -> Role:
    parameter = signatures.parameter(callee, position)
    return Role(callee, parameter.name if parameter else f"argument {position + 1}")


def owner_of_options(role: Role) -> str:
    """Return what stands for the callee in the roles of an object's properties."""
    return f"{role.callee}.{role.parameter}"


class StepReader:
    def __init__(self, step: str, signatures: Signatures) -> None:
        self._step = step
        self._data = step.encode(errors="replace")
        self._signatures = signatures
        self._slots: list[Slot] = []
        self._openings: list[Opening] = []
        self._removable: list[tuple[int, int]] = []

    def parts(self, follow_ups: Sequence[str]) -> StepParts:
        root = statement_of(self._step)
        if root is None:
            return StepParts()
        self._visit(root, None)
        binds, uses = names_in(self._step)
        closes = frozenset(_CLOSES.findall(self._step))
        return StepParts(
            binds, uses, self._slots, self._openings, self._removable, follow_ups, closes
        )

    def _offset(self, byte: int) -> int:
        return byte if self._step.isascii() else len(self._data[:byte].decode(errors="replace"))

    def _visit(self, node: Node, role: Role | None) -> None:
        is_literal = node.type in (*_LITERALS, "unary_expression")
        value = value_of(node) if is_literal else Verbatim("")
        is_literal = not isinstance(value, Verbatim)
        if (is_literal or role) and node.type != "spread_element":
            span = (self._offset(node.start_byte), self._offset(node.end_byte))
            is_varied = is_literal and self._may_vary(node, role)
            names = free_names(node) - GLOBALS
            self._slots.append(Slot(*span, role, is_varied, value if is_varied else None, names))
        if node.type in INVOCATIONS:
            self._visit_call(node)
        elif node.type == "object":
            self._visit_object(node, role)
        elif node.type == "array":
            if not (role and self._signatures.shape(role).is_closed):
                self._removable += self._spans(parts(node))
            for item in parts(node):
                self._visit(item, Role(owner_of_options(role), ITEM) if role else None)
        elif not is_literal:
            for part in parts(node):
                self._visit(part, None)

    def _may_vary(self, literal: Node, role: Role | None) -> bool:
        """Return whether the variations of a literal are still of a kind that the code takes."""
        if role and not self._signatures.shape(role).is_free:
            return False
        members = parts(literal)
        if literal.type == "object":
            keys = filter(None, map(key_of, members))
            if any(map(self._signatures.is_read_key, keys)):
                return False
            members = [child(each, "value") or each for each in members]
        elif literal.type != "array":
            return True
        # Nothing tells what kind of item an empty one would take.
        return bool(members) and all(self._may_vary(each, None) for each in members)

    def _visit_call(self, call: Node) -> None:
        callee = callee_of(call)
        assert callee
        self._visit(callee, None)
        holder = child(call, "arguments")
        if holder is None or holder.type != "arguments":
            return
        name = last_name(callee)
        given = arguments(call)
        for position, argument in enumerate(given):
            self._visit(argument, position_role(name, position, self._signatures))
        parameter = self._signatures.parameter(name, len(given) - 1)
        if given and self._signatures.may_be_left_out(name, len(given) - 1):
            spans = list(self._spans(given))
            self._removable += spans if parameter and parameter.is_rest else spans[-1:]
        end = self._offset(given[-1].end_byte if given else holder.start_byte + 1)
        comma = ", " if given else ""
        role = position_role(name, len(given), self._signatures)
        roles = {position_role(name, each, self._signatures) for each in range(_MOST_POSITIONS)}
        others = frozenset(each.parameter for each in roles - {role})
        self._openings += [
            Opening(end, name, others, comma + "{value}"),
            Opening(end, owner_of_options(role), frozenset(), comma + "{{ {name}: {value} }}"),
        ]
        if not self._signatures.takes_options(role):
            self._openings.pop()

    def _visit_object(self, node: Node, role: Role | None) -> None:
        members = parts(node)
        owner = owner_of_options(role) if role else ""
        for member, span in zip(members, self._spans(members), strict=True):
            key = key_of(member)
            value = child(member, "value")
            is_name = key is not None and key.isidentifier()
            if value:
                self._visit(value, Role(owner, key) if owner and key and is_name else None)
            else:
                self._visit(member, None)
            if not (key and self._signatures.is_required_key(role, key)):
                self._removable.append(span)
        if role:
            end = self._offset(members[-1].end_byte if members else node.start_byte + 1)
            template = ", {name}: {value}" if members else " {name}: {value} "
            given = frozenset(filter(None, map(key_of, members)))
            takes_any = self._signatures.takes_options(role)
            self._openings.append(Opening(end, owner, given, template, takes_any))

    def _spans(self, items: Sequence[Node]) -> Iterator[tuple[int, int]]:
        """Yield the span of each item of a list, with one of the commas beside it."""
        for index, item in enumerate(items):
            if index:
                span = (items[index - 1].end_byte, item.end_byte)
            elif len(items) > 1:
                span = (item.start_byte, items[1].start_byte)
            else:
                assert item.parent
                span = (item.parent.start_byte + 1, item.parent.end_byte - 1)
            yield self._offset(span[0]), self._offset(span[1])
