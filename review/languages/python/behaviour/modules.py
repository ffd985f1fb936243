"""Reads the project's modules, and gives statements the imports and definitions that they need."""

import ast
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from review.languages.python import launch
from review.languages.python.behaviour import assertions, nodes
from review.languages.scenarios.scenario import Scenario
from review.project import Project
from shared.file_kinds import is_test

_MOST_STEPS = 60
_LONGEST_SCENARIO = 8000
STANDARD = (
    "asyncio",
    "copy",
    "datetime",
    "decimal",
    "io",
    "pathlib",
    "pickle",
    "pytest",
    "tempfile",
)
"""The modules that our own statements use."""


@dataclass(eq=False)
class Module:
    modules: "ModuleReader"
    path: str
    tree: ast.Module

    @cached_property
    def name(self) -> str:
        """Return the name under which a script in the project's top folder imports it."""
        if is_test(self.path):
            return self.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return launch.module_name(self.modules.project, self.path)

    @cached_property
    def definitions(self) -> dict[str, ast.stmt]:
        """Return the statement that first binds each name, also inside `if` and `try`."""
        found: dict[str, ast.stmt] = {}
        for each in _top_level(self.tree.body):
            is_overload = any(
                nodes.last_name(d) == "overload" for d in getattr(each, "decorator_list", ())
            )
            for name in () if is_overload else _bound_by(each):
                found.setdefault(name, each)
        return found

    def import_of(self, name: str) -> str:
        """Return a statement that imports a name as this module does, or nothing."""
        node = self.definitions.get(name)
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return ""
        aliases = [each for each in node.names if name in _bound_by(ast.Import([each]))]
        if isinstance(node, ast.Import):
            # `import a.b` after `import a` binds the same name, and loads more.
            later = (
                each for each in self.tree.body if isinstance(each, ast.Import) and each is not node
            )
            aliases += [
                a
                for each in later
                for a in each.names
                if a.name.startswith(f"{name}.") and not a.asname
            ]
            return ast.unparse(ast.Import(aliases))
        return ast.unparse(ast.ImportFrom(self._absolute(node), aliases, 0))

    def hidden_origin(self, name: str) -> "Module | None":
        """Find a helper's module if Python's own package `test` hides the folder of that name."""
        node = self.definitions.get(name)
        origin = self._absolute(node) if isinstance(node, ast.ImportFrom) else ""
        is_hidden = (
            origin.startswith("test.") and "test/__init__.py" not in self.modules.project.paths
        )
        return self.modules.test_module(origin) if is_hidden else None

    def star_imports(self) -> list[str]:
        stars = [
            n for n in self.tree.body if isinstance(n, ast.ImportFrom) and n.names[0].name == "*"
        ]
        return [f"from {self._absolute(node)} import *" for node in stars]

    def resolve_class(self, name: str) -> "tuple[Module, ast.ClassDef] | None":
        """Find a class of this module, or one that it imports from other test code."""
        node = self.definitions.get(name)
        if isinstance(node, ast.ImportFrom):
            other = self.modules.test_module(self._absolute(node))
            node = other.definitions.get(name) if other else None
            return (other, node) if other and isinstance(node, ast.ClassDef) else None
        return (self, node) if isinstance(node, ast.ClassDef) else None

    def _absolute(self, node: ast.ImportFrom) -> str:
        package = self.name.split(".")
        if not self.path.endswith("/__init__.py"):
            package.pop()
        name = node.module or ""
        if node.level:
            return ".".join(filter(None, [*package[: len(package) + 1 - node.level], name]))
        # pytest puts the folder of a test on the import path.
        beside = ".".join([*package, name])
        return beside if is_test(self.path) and self.modules.test_module(beside) else name


Placed = tuple[Module, ast.stmt]
"""A statement with the module in which its names are looked up."""


class ModuleReader:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._read: dict[str, Module | None] = {}

    def get(self, path: str) -> Module | None:
        if path not in self._read:
            source = self.project.read(path)
            tree = None if source is None else nodes.parse(source)
            self._read[path] = Module(self, path, tree) if tree else None
        return self._read[path]

    def test_module(self, name: str) -> Module | None:
        stem = name.replace(".", "/")
        paths = (path for path in (f"{stem}.py", f"{stem}/__init__.py") if is_test(path))
        return next(filter(None, map(self.get, paths)), None)

    def conftests(self, path: str) -> Iterator[Module]:
        """Yield the conftest files that apply to a test file, the nearest first."""
        folder = path
        while folder:
            folder = posixpath.dirname(folder)
            if module := self.get(posixpath.join(folder, "conftest.py")):
                yield module


def to_scenario(statements: Sequence[Placed], *, is_internal: bool = False) -> Scenario | None:
    """Make statements stand alone. One that needs a name which cannot be had is left out."""
    closure = _Closure({name for _, each in statements for name in nodes.names(each).binds})
    for module, each in statements:
        closure.add(module, each)
    steps = closure.steps[:_MOST_STEPS]
    if any(assertions.SEEN in step for step in steps):
        steps = [f"{assertions.SEEN} = []", *steps, assertions.SEEN]
    scenario = Scenario(tuple(closure.imports.items()), tuple(steps), is_internal)
    return scenario if steps and scenario.size < _LONGEST_SCENARIO else None


class _Closure:
    def __init__(self, own: set[str]) -> None:
        self._own = own
        self._known = {assertions.SEEN}
        self.imports: dict[str, str] = {}
        self.steps: list[str] = []

    def add(self, module: Module, statement: ast.stmt) -> bool:
        binds, uses = nodes.names(statement)
        if "__file__" in uses:  # Tests find their data through it.
            path: dict[str, ast.expr] = {"__file__": ast.Constant(module.path)}
            return self.add(module, nodes.substituted(statement, path))
        if isinstance(statement, ast.ImportFrom) and statement.level:
            return False
        # A function may use a name that is bound only after it.
        later = self._own if isinstance(statement, nodes.Function | ast.ClassDef) else set()
        if not all(self._provide(module, name) or name in later for name in sorted(uses)):
            return False
        self._known |= binds
        self.steps.append(ast.unparse(statement))
        return True

    def _provide(self, module: Module, name: str) -> bool:
        if name in self._known:
            return True
        module = module.hidden_origin(name) or module
        definition = module.definitions.get(name)
        imported = module.import_of(name)
        if definition and not imported and not is_test(module.path):
            imported = f"from {module.name} import {name}"
        elif not definition and name in STANDARD:
            imported = f"import {name}"
        elif not definition and name not in self._own:
            imported = "; ".join(module.star_imports())
        is_fixture = any(
            nodes.last_name(d) == "fixture" for d in getattr(definition, "decorator_list", ())
        )
        if is_fixture or not (imported or definition):
            return False
        self._known.add(name)
        if imported:
            self.imports[name] = imported
        elif definition and not self.add(module, assertions.observed_inside(definition)):
            self._known.remove(name)
        return name in self._known


def _top_level(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for each in body:
        if isinstance(each, ast.If) and nodes.last_name(each.test) == "TYPE_CHECKING":
            continue
        if isinstance(each, ast.If | ast.Try):
            yield from _top_level([*each.body, *each.orelse])
        else:
            yield each


def _bound_by(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, nodes.Function | ast.ClassDef):
        return frozenset([statement.name])
    return nodes.names(statement).binds
