"""Takes a step apart into the arguments, literals and statements that can be varied."""

import ast
from collections.abc import Iterator, Sequence
from itertools import accumulate

from review.languages.python.behaviour import nodes
from review.languages.python.behaviour.from_types import TypedCalls
from review.languages.python.behaviour.signatures import Declarations
from review.languages.scenarios.scenario import CLOSING_METHODS, Opening, Role, Slot, StepParts

_MOST_SLOTS = 80
_LIBRARIES = ("pathlib", "datetime", "decimal", "io", "json", "os", "re", "uuid")


def take_apart(step: str, signatures: Declarations, calls: TypedCalls) -> StepParts:
    tree = nodes.parse(step)
    if tree is None or len(tree.body) != 1:
        return StepParts()
    [statement] = tree.body
    reader = _Reader(step, signatures)
    reader.read(statement, None)
    follow_ups: Sequence[str] = ()
    match statement:
        case ast.Assign([ast.Name(variable)], ast.Call(function)):
            made = signatures.get(nodes.last_name(function))
            if made and isinstance(made.node, ast.ClassDef):
                follow_ups = calls.uses_of(made, variable)
        case ast.ClassDef(name, body=body):
            # A decorator may make a descriptor, which is also used through its class.
            decorated = (m for m in body if isinstance(m, nodes.Function) and m.decorator_list)
            follow_ups = [f"{name}.{method.name}" for method in decorated]
            if statement.bases:
                reader.read_members(statement)
        case ast.FunctionDef() if statement.decorator_list:
            reader.read_decorators(statement)
    binds, uses = nodes.names(statement)
    slots = reader.slots[:_MOST_SLOTS]
    closes = _closed_by(statement)
    return StepParts(binds, uses, slots, reader.openings, reader.removable, follow_ups, closes)


def _closed_by(statement: ast.stmt) -> frozenset[str]:
    match statement:
        case ast.With(items):
            opened = (each.optional_vars or each.context_expr for each in items)
            return frozenset(each.id for each in opened if isinstance(each, ast.Name))
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in CLOSING_METHODS:
            return frozenset([name])
    return frozenset()


class _Reader:
    def __init__(self, step: str, signatures: Declarations) -> None:
        self._signatures = signatures
        self._lines = step.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self.slots: list[Slot] = []
        self.openings: list[Opening] = []
        self.removable: list[tuple[int, int]] = []

    def read(self, node: ast.AST, role: Role | None) -> None:
        if isinstance(node, ast.JoinedStr | ast.arg | ast.pattern):
            return
        if isinstance(node, ast.expr):
            self._add_slot(node, role)
        if isinstance(node, ast.Call):
            self._read_call(node)
            return
        if isinstance(node, ast.Assign):
            self.read(node.targets[0], None)
            self.read(node.value, _assigned_role(node.targets[0]))
            return
        if isinstance(node, ast.List | ast.Set):
            self.removable += _with_commas(list(map(self._span, node.elts)))
        body = getattr(node, "body", None)
        if isinstance(body, list):
            self._add_removable_lines(body if len(body) > 1 else [])
            self._add_removable_lines(getattr(node, "decorator_list", []))
        if not (isinstance(node, ast.UnaryOp) and nodes.is_literal(node)):
            for child in ast.iter_child_nodes(node):
                self.read(child, None)

    def read_members(self, cls: ast.ClassDef) -> None:
        """Let a class borrow members from the other classes that have its base."""
        callee = f"class {nodes.last_name(cls.bases[0])}"
        given: set[str] = set()
        for member in cls.body:
            binds, uses = nodes.names(member)
            given |= binds
            if len(binds) == 1:
                start = self._starts[_first_line(member) - 1] + member.col_offset
                role = Role(callee, min(binds))
                self.slots.append(Slot(start, self._span(member)[1], role, names=uses))
        self.openings.append(Opening(self._span(cls)[1], callee, frozenset(given), "\n    {value}"))

    def read_decorators(self, function: nodes.Function) -> None:
        """Let a function borrow decorators from the other functions that have its first one."""
        callee = f"@{nodes.last_name(function.decorator_list[0])}"
        for each in function.decorator_list[1:]:
            role = Role(callee, nodes.last_name(each))
            self.slots.append(Slot(*self._span(each), role, names=nodes.names(each).uses))
        start = self._starts[function.lineno - 1]
        self.openings.append(Opening(start, callee, frozenset(), "@{value}\n"))

    def _add_slot(self, node: ast.expr, role: Role | None) -> None:
        if nodes.is_literal(node):
            self.slots.append(Slot(*self._span(node), role, True, ast.literal_eval(node)))
        elif isinstance(node, ast.List) or (role and not isinstance(node, ast.GeneratorExp)):
            self.slots.append(Slot(*self._span(node), role, names=nodes.names(node).uses))

    def _read_call(self, call: ast.Call) -> None:
        self.read(call.func, None)
        callee = nodes.last_name(call.func)
        if isinstance(call.func, ast.Attribute) and nodes.last_name(call.func.value) in _LIBRARIES:
            callee = ast.unparse(call.func)  # The project may have a `Path` of its own.
        known = self._signatures.get(callee)
        callee = known.name if known else callee
        parameters, takes_any = self._signatures.parameters(known) if known else ([], False)
        positional = [each.name for each in parameters if each.is_positional]
        rest = known.rest_parameter if known else None
        given = set()
        for index, argument in enumerate(call.args):
            name = rest.name if rest else str(index)
            name = positional[index] if index < len(positional) else name
            given.add(name)
            self.read(argument, None if isinstance(argument, ast.Starred) else Role(callee, name))
        for keyword in call.keywords:
            given.add(keyword.arg or "")
            self.read(keyword.value, Role(callee, keyword.arg) if keyword.arg else None)
        arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        if any(isinstance(each, ast.GeneratorExp) for each in arguments):
            return
        # Without an earlier positional argument, the later ones would go to other parameters.
        needed = call.args[: min(len(call.args) - 1, len(positional)) if rest else -1]
        ordered = sorted(arguments, key=self._span)
        spans = _with_commas(list(map(self._span, ordered)))
        self.removable += [
            span for each, span in zip(ordered, spans, strict=True) if each not in needed
        ]
        if known or call.keywords:
            given.update(each.name for each in parameters if not each.is_keyword)
            given.update([rest.name] if rest else [])
            template = ", {name}={value}" if arguments else "{name}={value}"
            end = self._span(call)[1] - 1
            self.openings.append(Opening(end, callee, frozenset(given), template, takes_any))

    def _add_removable_lines(self, parts: Sequence[ast.stmt | ast.expr]) -> None:
        for part in parts:
            first = _first_line(part)
            self.removable.append((self._starts[first - 1], self._starts[part.end_lineno or first]))

    def _span(self, node: ast.stmt | ast.expr | ast.keyword) -> tuple[int, int]:
        start = self._offset(node.lineno, node.col_offset)
        return start, self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        """Turn a column, which counts bytes, into a position in the step."""
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())


def _first_line(node: ast.stmt | ast.expr) -> int:
    return int(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))))


def _assigned_role(target: ast.expr) -> Role:
    """Return the role of an assigned value. Tests give the same name to values of one kind."""
    if isinstance(target, ast.Subscript):
        return Role("__setitem__", "value")
    return Role("=", nodes.last_name(target))


def _with_commas(spans: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for index, (start, end) in enumerate(spans):
        if index:
            yield spans[index - 1][1], end
        else:
            yield start, spans[1][0] if len(spans) > 1 else end
