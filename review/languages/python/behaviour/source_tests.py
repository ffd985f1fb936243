"""Finds the tests in a file, and writes out what their fixtures and their classes give them."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from review.languages.python.behaviour import assertions, nodes
from review.languages.python.behaviour.modules import Module, Placed

_SET_UP = ("setUpClass", "setup_class", "setUp", "setup_method")
_BUILT_IN_FIXTURES = {
    "tmp_path": "pathlib.Path(tempfile.mkdtemp())",
    "monkeypatch": "pytest.MonkeyPatch()",
}
_DEEPEST_BASE = 6


@dataclass(frozen=True)
class SourceTest:
    """A test function as it is written, which may come from a base class in another file."""

    id: str
    file: Module
    module: Module
    function: nodes.Function
    members: dict[str, Placed] = field(default_factory=dict)
    """The methods and attributes of its class."""
    decorators: Sequence[ast.expr] = ()

    def statements(self, given: set[str]) -> list[Placed]:
        """Return its set-up and its body. The parameters that are `given` need no fixture."""
        inlining = _Inlining(self, set(given))
        for name in self._unasked_fixtures():
            inlining.add_fixture(name)
        set_up = self.file.definitions.get("setup_function")
        if isinstance(set_up, nodes.Function) and not self.members:
            inlining.add_body(self.file, set_up.body)
        for name in _SET_UP:
            module, method = self.members.get(name, (self.module, None))
            if isinstance(method, nodes.Function):
                inlining.add_body(module, method.body)
        inlining.add_fixtures(self.function)
        inlining.add_body(self.module, self.function.body)
        return inlining.statements

    def _unasked_fixtures(self) -> Iterator[str]:
        """Name the fixtures that apply to it and are not among its parameters."""
        modules = [*reversed([*self.file.modules.conftests(self.file.path)]), self.file]
        members = (member for _, member in self.members.values())
        for each in (*(each for module in modules for each in module.tree.body), *members):
            if isinstance(each, nodes.Function) and _is_automatic(each):
                yield each.name
        for mark in self.decorators:
            if isinstance(mark, ast.Call) and nodes.last_name(mark) == "usefixtures":
                yield from (str(each.value) for each in mark.args if isinstance(each, ast.Constant))


def _is_automatic(fixture: nodes.Function) -> bool:
    calls = (each for each in fixture.decorator_list if isinstance(each, ast.Call))
    return any(ast.unparse(option) == "autouse=True" for call in calls for option in call.keywords)


def find_tests(file: Module) -> Iterator[SourceTest]:
    for node in file.tree.body:
        if isinstance(node, nodes.Function) and node.name.startswith("test"):
            yield SourceTest(f"{file.path}::{node.name}", file, file, node, {}, node.decorator_list)
        elif isinstance(node, ast.ClassDef):
            members = _members(file, node, _DEEPEST_BASE)
            for name, (module, method) in members.items():
                if isinstance(method, nodes.Function) and name.startswith("test"):
                    decorators = [*node.decorator_list, *method.decorator_list]
                    test_id = f"{file.path}::{node.name}::{name}"
                    yield SourceTest(test_id, file, module, method, members, decorators)


def _members(module: Module, node: ast.ClassDef, depth: int) -> dict[str, Placed]:
    members: dict[str, Placed] = {}
    for base in reversed(node.bases if depth else []):
        if found := module.resolve_class(nodes.last_name(base)):
            members |= _members(*found, depth - 1)
    for statement in node.body:
        name = getattr(statement, "name", "")
        for each in [name] if name else nodes.names(statement).binds:
            members[each] = (module, statement)
    return members


class _Inlining:
    def __init__(self, test: SourceTest, done: set[str]) -> None:
        self._test = test
        self._done = done
        self.statements: list[Placed] = []

    def add_body(self, module: Module, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            if assertions.is_table_loop(statement):
                # It is observed once its rows have been written out.
                self.statements.append((module, self._without_self(statement)))
                continue
            for step in assertions.observed([statement]):
                if "super()" not in ast.unparse(step) or hasattr(step, "body"):
                    self.statements.append((module, self._without_self(step)))
            if isinstance(statement, ast.Return):
                return

    def add_fixtures(self, function: nodes.Function) -> None:
        arguments = function.args.args
        for argument, default in zip(arguments[::-1], function.args.defaults[::-1], strict=False):
            self.statements.append((self._test.module, nodes.assignment(argument.arg, default)))
        for argument in arguments:
            self.add_fixture(argument.arg)

    def add_fixture(self, name: str) -> None:
        if name in self._done:
            return
        self._done.add(name)
        file = self._test.file
        places = [self._test.members.get(name)]
        for module in (file, *file.modules.conftests(file.path)):
            places += [(module, module.definitions[name])] if name in module.definitions else []
        for module, fixture in filter(None, places):
            if isinstance(fixture, nodes.Function):
                self.add_fixtures(fixture)
                self.add_body(module, _fixture_body(name, fixture, self._test.id))
                return
        if name in _BUILT_IN_FIXTURES:
            value = nodes.expression(_BUILT_IN_FIXTURES[name])
            self.statements.append((file, nodes.assignment(name, value)))

    def _without_self(self, statement: ast.stmt) -> ast.stmt:
        """Make each `self.name` a plain name, and add what the class defines under it."""

        def change(node: ast.AST) -> ast.AST | None:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef() if _takes_self(node):
                    return node
                case ast.Attribute(ast.Name("self" | "cls"), name, context):
                    if name.startswith(("assert", "subTest")):
                        return node
                    self._add_member(name)
                    return ast.Name(name, context)
            return None

        return nodes.rewritten(statement, change) if self._test.members else statement

    def _add_member(self, name: str) -> None:
        if name not in self._test.members or f"self.{name}" in self._done:
            return
        self._done.add(f"self.{name}")
        module, member = self._test.members[name]
        if isinstance(member, nodes.Function):
            is_static = any(nodes.last_name(d) == "staticmethod" for d in member.decorator_list)
            member = nodes.rewritten(member, lambda _: None)
            member.decorator_list = []
            del member.args.args[: 0 if is_static else 1]
        self.statements.append((module, self._without_self(assertions.observed_inside(member))))


def _takes_self(function: nodes.Function) -> bool:
    return any(argument.arg in ("self", "cls") for argument in function.args.args[:1])


def _fixture_body(name: str, fixture: nodes.Function, test_id: str) -> list[ast.stmt]:
    """Return a fixture's statements up to its value, with its first parameter if it has some."""
    calls = [each for each in fixture.decorator_list if isinstance(each, ast.Call)]
    values = [k.value for call in calls for k in call.keywords if k.arg == "params"]
    first = next((each for value in values for each in getattr(value, "elts", ())), None)

    def change(node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Attribute(ast.Name("request"), "param"):
                return first
            case ast.Attribute(ast.Attribute(ast.Name("request"), "cls"), "__name__"):
                return ast.Constant(test_id.split("::")[-2])
            case ast.Attribute(ast.Attribute(ast.Name("request"), "cls" | "instance"), member, use):
                return ast.Name(member, use)
        return None

    return _up_to_value(name, [nodes.rewritten(each, change) for each in fixture.body])


def _up_to_value(name: str, body: Sequence[ast.stmt]) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    for statement in body:
        match statement:
            case ast.Return(value) | ast.Expr(ast.Yield(value)):
                is_new = value and ast.unparse(value) != name
                return (
                    [*statements, nodes.assignment(name, value)] if value and is_new else statements
                )
            case ast.With(items, inner) if any(
                isinstance(n, ast.Yield) for n in ast.walk(statement)
            ):
                for item in items:
                    entered = ast.Call(
                        ast.Attribute(item.context_expr, "__enter__", ast.Load()), [], []
                    )
                    statements.append(nodes.assignment(item.optional_vars or "_", entered))
                return [*statements, *_up_to_value(name, inner)]
        statements.append(statement)
    return statements
