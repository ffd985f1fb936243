"""Turns tests and examples into lists of steps, with no framework, helper or table left in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tree_sitter import Node

from review.languages.javascript.behaviour import definitions
from review.languages.javascript.behaviour.code import (
    FUNCTION_DECLARATIONS,
    FUNCTION_VALUES,
    VARIABLE_DECLARATIONS,
    callee_of,
    chain_of,
    expression_of,
    last_name,
    parameters_of,
    pattern_names,
    unwrapped,
    without_types,
)
from review.languages.javascript.behaviour.from_tests import assertions, tables
from review.languages.javascript.behaviour.from_tests.scope import Scope, is_constant
from review.languages.javascript.behaviour.modules import Modules, imported_names
from review.parsing.bindings import ImportedName
from review.parsing.nodes import arguments, child, field_text, parts
from review.parsing.syntax import parse, text
from shared.file_kinds import is_test_or_example

_DEEPEST = 12
_MOST_STATEMENTS = 6000
_TEAR_DOWN = ("after", "afterAll", "afterEach", "teardown")
_CONTAINERS = ("statement_block", "if_statement", "else_clause", "try_statement")
_LOOPS = ("for_statement", "while_statement", "do_statement", "for_in_statement")
_LITERAL_TABLES = ("array", "object")


@dataclass(frozen=True)
class StepList:
    steps: Sequence[str]
    own: int
    """The index of the first step that does not come from the code around the test."""
    is_guessed: bool = False
    """Whether the test may make other calls than these."""


class StepCollector:
    """Follows the code of one file as its runner would, without running it."""

    def __init__(self, modules: Modules, path: str) -> None:
        self._modules = modules
        self._path = path
        self._depth = 0
        self._statements = 0
        self.imports: dict[str, str] = {}
        """The statement that imports each name."""
        self.lists: list[StepList] = []

    def read(self, root: Node) -> None:
        self._run_test(_statements(root), Scope())

    def _run_test(self, statements: Sequence[Node], scope: Scope) -> None:
        start = len(scope.steps)
        self._run(statements, scope)
        self.lists.append(StepList(scope.steps, start))

    def _run(self, statements: Sequence[Node], scope: Scope) -> None:
        if self._depth > _DEEPEST:
            return
        self._depth += 1
        for statement in sorted(statements, key=_order):
            self._statements += 1
            if self._statements < _MOST_STATEMENTS and not statement.has_error:
                self._statement(child(statement, "declaration") or statement, scope)
        self._depth -= 1

    def _statement(self, node: Node, scope: Scope) -> None:
        if node.type == "import_statement":
            self._import(node, scope)
        elif node.type in VARIABLE_DECLARATIONS:
            for declarator in parts(node):
                if not self._import(declarator, scope):
                    self._declarator(declarator, text(node).startswith("const"), scope)
        elif node.type in (*FUNCTION_DECLARATIONS, "class_declaration"):
            self._define(field_text(node, "name"), scope.source(node), scope)
        elif node.type in _CONTAINERS:
            inner = [
                each for each in parts(node) if each.type.endswith(("_statement", *_CONTAINERS))
            ]
            self._run(parts(node) if node.type == "statement_block" else inner, scope)
        elif node.type in _LOOPS:
            self._loop(node, scope)
        elif node.type in ("expression_statement", "return_statement"):
            for expression in parts(node):
                self._expression(expression, scope)
        elif not node.type.endswith("_statement"):
            self._expression(node, scope)

    def _import(self, node: Node, scope: Scope) -> bool:
        names = list(imported_names(node))
        for local, imported in names:
            scope.forget(local)
            path = self._modules.file(self._path, imported.module)
            if path and is_test_or_example(path):
                self._import_from_tests(local, path, imported, scope)
            elif statement := self._modules.statement(local, self._path, imported):
                self.imports[local] = statement
            elif not imported.module.startswith("."):
                scope.contexts |= {local}
        return bool(names)

    def _import_from_tests(self, local: str, path: str, name: ImportedName, scope: Scope) -> None:
        """Take in a table or a helper that is shared between tests."""
        root = self._modules.tree(path)
        value = _exported(root, name.name) if root else None
        is_helper = value and assertions.has_assertion(value, scope.contexts)
        if value and value.type in _LITERAL_TABLES:
            scope.tables[local] = value
        if value and is_helper:
            scope.helpers[local] = value
        elif statement := self._modules.own_statement(local, path, name.name):
            self.imports[local] = statement

    def _declarator(self, declarator: Node, is_fixed: bool, scope: Scope) -> None:
        pattern = parts(declarator)[0]
        value = child(declarator, "value")
        source = scope.source(value) if value else tables.UNDEFINED
        literal = expression_of(source)
        is_taken_apart = literal and literal.type in _LITERAL_TABLES and parts(pattern)
        if is_taken_apart or (literal and is_fixed and is_constant(literal) and not parts(pattern)):
            self._bind([pattern], [source], scope)
        else:
            self._define(text(pattern), source, scope, "const" if is_fixed else "let")
            for name in pattern_names(pattern) if parts(pattern) else ():
                scope.forget(name)

    def _define(self, name: str, source: str, scope: Scope, keyword: str = "const") -> None:
        scope.forget(name)
        value = expression_of(source)
        if value is None:
            return
        if value.type in FUNCTION_VALUES and assertions.has_assertion(value, scope.contexts):
            scope.helpers[name] = value
            return
        if value.type in _LITERAL_TABLES:
            scope.tables[name] = value
        # What a test takes from an assertion, such as the error of `t.throws`, is of no use.
        if not self._assertion(_awaited(value), scope):
            scope.steps.append(f"{keyword} {name} = {source}")

    def _bind(self, patterns: Sequence[Node], values: Sequence[str], scope: Scope) -> None:
        for name, source in list(tables.bound(patterns, values)):
            value = expression_of(source)
            if source in scope.contexts:
                scope.contexts |= {name}
            elif value and (value.type in FUNCTION_VALUES or not _is_inlined(value)):
                self._define(name, source, scope)
            elif name != source:
                scope.forget(name)
                scope.constants[name] = source

    def _loop(self, loop: Node, scope: Scope) -> None:
        body = child(loop, "body")
        pattern = child(loop, "left")
        table = expression_of(scope.source(right)) if (right := child(loop, "right")) else None
        rows = []
        if table:
            read = tables.keys_of if field_text(loop, "operator") == "in" else tables.rows_of
            rows = read(table, scope.lookup)
        if body and pattern and rows:
            asserts = assertions.has_assertion(body, scope.contexts)
            for row in rows:
                inner = scope.inner(shares_steps=not asserts)
                self._bind([pattern], [row], inner)
                (self._run_test if asserts else self._run)([body], inner)
        else:
            scope.steps.append(f"{{ {scope.source(loop)} }}")

    def _expression(self, node: Node, scope: Scope) -> None:
        node = _awaited(node)
        is_call = node.type == "call_expression"
        if not ((is_call and self._call(node, scope)) or self._assertion(node, scope)):
            self._add_step(node, scope)

    def _add_step(self, node: Node, scope: Scope) -> None:
        source = scope.source(node)
        target = child(node, "left") if node.type == "assignment_expression" else None
        if target and target.type == "identifier" and (value := child(node, "right")):
            self._define(text(target), scope.source(value), scope, "let")
        elif node.type.endswith(("assignment_expression", "update_expression")):
            scope.steps.append(f"{{ {source} }}")
        elif node.type != "string":
            scope.steps.append(f"({source})" if source.startswith("{") else source)

    def _assertion(self, node: Node, scope: Scope) -> bool:
        subjects = assertions.subjects_of(node, scope.contexts)
        for subject in subjects or ():
            subject = _awaited(subject)
            function = subject if subject.type in FUNCTION_VALUES else None
            if function:
                self._run(_body(function), scope.inner(shares_steps=True))
            else:
                self._add_step(subject, scope)
        return subjects is not None

    def _call(self, call: Node, scope: Scope) -> bool:
        """Follow a call of the framework, of a helper or of `forEach`, and say if it was one."""
        chain = chain_of(call)
        given = arguments(call)
        last = given[-1:] + given[-2:-1]
        functions = (scope.helpers.get(text(each), each) for each in last)
        function = next((each for each in functions if each.type in FUNCTION_VALUES), None)
        if chain[-1] in _TEAR_DOWN:
            return True
        if helper := scope.helpers.get(text(callee_of(call))):
            self._add_table_calls(given, scope)
            inner = scope.inner(shares_steps=True)
            self._bind(parameters_of(helper), list(map(scope.source, given)), inner)
            self._run(_body(helper), inner)
            return True
        if self._macro(call, scope):
            return True
        if function is None:
            return False
        if chain[-1] in assertions.SET_UP:
            self._run(_body(function), scope)
            return True
        rows = self._rows(call, function, scope)
        if rows is None:
            return False
        for values in rows:
            inner = scope.inner()
            patterns = parameters_of(function)
            self._bind(patterns[: len(values)], values, inner)
            if not values:
                inner.contexts |= {name for each in patterns for name in pattern_names(each)}
            else:
                self._bind(patterns[len(values) :], [], inner)
            self._run_test(_body(function), inner)
        return True

    def _add_table_calls(self, given: Sequence[Node], scope: Scope) -> None:
        """Take a helper's function and table, as in `check(trim, [[" a", "a"]])`, for calls."""
        for function, table in pairwise(given):
            source = expression_of(scope.source(table)) if text(function) in self.imports else None
            for values in tables.inputs_of(source, scope.lookup) if source else ():
                step = f"{text(function)}({', '.join(values)})"
                self.lists.append(StepList([*scope.steps, step], len(scope.steps), is_guessed=True))

    def _macro(self, call: Node, scope: Scope) -> bool:
        """Follow ava's `test(title, macro, ...values)`."""
        given = arguments(call)
        indexes = [index for index, each in enumerate(given) if text(each) in scope.helpers]
        if not (indexes and assertions.is_test_call(call) and "each" not in chain_of(call)):
            return False
        macro = scope.helpers[text(given[indexes[0]])]
        context, *patterns = parameters_of(macro) or [macro]
        inner = scope.inner()
        inner.contexts |= {text(context)}
        self._bind(patterns, list(map(scope.source, given[indexes[0] + 1 :])), inner)
        self._run_test(_body(macro), inner)
        return True

    def _rows(self, call: Node, function: Node, scope: Scope) -> list[list[str]] | None:
        """Return the arguments of each run of a callback, or None if it is no test or loop."""
        callee = callee_of(call)
        assert callee
        if assertions.is_test_call(call):
            maker = last_name(callee_of(callee))
            if maker not in ("each", "for"):
                return [[]]
            table = child(callee, "arguments")
            if table and table.type == "template_string":
                return [[row] for row in tables.template_rows(table)]
            rows = self._table(next(iter(arguments(callee)), None), scope)
            return [tables.items_of(row) if maker == "each" else [row] for row in rows]
        is_loop = last_name(callee) in ("forEach", "map")
        if is_loop and assertions.has_assertion(function, scope.contexts):
            table = arguments(call)[0] if callee.type == "identifier" else child(callee, "object")
            return [[row, str(index)] for index, row in enumerate(self._table(table, scope))]
        return None

    def _table(self, node: Node | None, scope: Scope) -> list[str]:
        table = expression_of(scope.source(node)) if node else None
        return tables.rows_of(table, scope.lookup) if table else []


def _statements(root: Node) -> list[Node]:
    return parts(parse("test.js", without_types(root)))


def _order(statement: Node) -> int:
    """Put functions first, as the language does, and the set-up before the tests."""
    if statement.type == "import_statement":
        return 0
    expression = next(iter(parts(statement)), None)
    if statement.type == "expression_statement" and expression:
        chain = chain_of(expression)
        if chain[0] in assertions.BLOCKS:
            return 3
    return 1 if (child(statement, "declaration") or statement).type in FUNCTION_DECLARATIONS else 2


def _awaited(node: Node) -> Node:
    """Return an expression without `await`, since a step's promise is always waited for."""
    node = unwrapped(node)
    return unwrapped(parts(node)[0]) if node.type == "await_expression" else node


def _body(function: Node) -> list[Node]:
    body = child(function, "body")
    assert body
    return parts(body) if body.type == "statement_block" else [body]


def _is_inlined(value: Node) -> bool:
    return is_constant(value) or value.type in (*_LITERAL_TABLES, "member_expression")


def _exported(root: Node, name: str) -> Node | None:
    """Return the literal or the function that a file of the tests exports under a name."""
    plain = parse("test.js", without_types(root))
    value = definitions.exported(plain).get(name or definitions.DEFAULT) if plain else None
    literal = expression_of(text(value)) if value else None
    return literal if literal and literal.type in (*_LITERAL_TABLES, *FUNCTION_VALUES) else None
