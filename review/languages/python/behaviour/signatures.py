"""Indexes the functions and classes near a change by their names, with their parameters."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from review.languages.python.behaviour import nodes
from review.languages.python.behaviour.modules import Module

_DEEPEST_BASE = 6


@dataclass(frozen=True)
class DeclaredParameter:
    name: str
    annotation: ast.expr | None
    default: ast.expr | None
    owner: "Declaration"
    is_positional: bool = True
    is_keyword: bool = True


@dataclass(eq=False)
class Declaration:
    """A function, a method or a class of the project."""

    module: Module
    node: nodes.Function | ast.ClassDef
    owner: "Declaration | None" = None
    """The class of a method."""
    methods: "dict[str, Declaration]" = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def is_public(self) -> bool:
        is_special = self.name.startswith("__") and self.name.endswith("__")
        return (is_special or not self.name.startswith("_")) and (
            not self.owner or self.owner.is_public
        )

    def has_decorator(self, *names: str) -> bool:
        return any(nodes.last_name(each) in names for each in self.node.decorator_list)

    @cached_property
    def mentions(self) -> set[str]:
        named = (n for n in ast.walk(self.node) if isinstance(n, ast.Name | ast.Attribute))
        return set(map(nodes.last_name, named))

    @cached_property
    def own_parameters(self) -> list[DeclaredParameter]:
        """Return a function's parameters, or the fields of a class such as a dataclass."""
        if isinstance(self.node, ast.ClassDef):
            fields = (each for each in self.node.body if isinstance(each, ast.AnnAssign))
            return [
                DeclaredParameter(nodes.last_name(f.target), f.annotation, f.value, self)
                for f in fields
            ]
        arguments = self.node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults]
        found = [
            DeclaredParameter(
                each.arg, self._type_of(each), default, self, is_keyword=each in arguments.args
            )
            for each, default in zip(positional, defaults, strict=True)
        ]
        if self.owner and not self.has_decorator("staticmethod"):
            del found[:1]
        return found + [
            DeclaredParameter(each.arg, self._type_of(each), default, self, is_positional=False)
            for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        ]

    @property
    def rest_parameter(self) -> DeclaredParameter | None:
        """Return the parameter that takes all further positional arguments."""
        rest = self.node.args.vararg if isinstance(self.node, nodes.Function) else None
        return DeclaredParameter(rest.arg, self._type_of(rest), None, self) if rest else None

    @property
    def takes_any(self) -> bool:
        return isinstance(self.node, nodes.Function) and self.node.args.kwarg is not None

    def _type_of(self, argument: ast.arg) -> ast.expr | None:
        """Return a parameter's annotation, or else the type that the docstring gives it."""
        if argument.annotation:
            return argument.annotation
        name = re.escape(argument.arg)
        styles = rf":type {name}: *(.+)|:param ([\w\[\]]+) {name}:|^ *{name} (?:\((.+?)\):|: (.+))"
        found = re.search(styles, ast.get_docstring(self.node) or "", re.MULTILINE)
        written = next(filter(None, found.groups())) if found else ""
        tree = nodes.parse(written.removesuffix(", optional").replace(" or ", " | "))
        return getattr(tree.body[0], "value", None) if tree and tree.body else None


class Declarations:
    def __init__(self, modules: Iterable[Module]) -> None:
        """Index some modules. Where several use one name, the first of them counts."""
        self._modules = list(modules)
        self.all = [each for module in self._modules for each in _declarations(module)]
        self._by_name: dict[str, Declaration] = {}
        for each in sorted(self.all, key=lambda each: each.owner is not None):
            self._by_name.setdefault(each.name, each)

    def get(self, name: str) -> Declaration | None:
        """Find a declaration by its name, or by another name that is assigned to it."""
        other = getattr(self.aliases.get(name), "id", "")
        return self._by_name.get(name) or self._by_name.get(other)

    @cached_property
    def aliases(self) -> dict[str, ast.expr]:
        """Return what the modules assign to each name, which may be a type."""
        found: dict[str, ast.expr] = {}
        for node in (n for module in self._modules for n in nodes.outside_scopes(module.tree)):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    is_variable = nodes.last_name(value) == "TypeVar"
                    found.setdefault(name, nodes.expression("Any") if is_variable else value)
        return found

    def lineage(self, cls: Declaration, depth: int = _DEEPEST_BASE) -> list[Declaration]:
        """Return a class and then its bases, as far as they are known."""
        bases = (self.get(nodes.last_name(base)) for base in getattr(cls.node, "bases", ()))
        known = [base for base in bases if base and base is not cls and depth]
        return [cls, *(each for base in known for each in self.lineage(base, depth - 1))]

    def methods(self, cls: Declaration) -> dict[str, Declaration]:
        return {name: m for each in reversed(self.lineage(cls)) for name, m in each.methods.items()}

    def parameter(self, callee: str, name: str) -> DeclaredParameter | None:
        called = self.get(callee)
        known = [*self.parameters(called)[0], called.rest_parameter] if called else []
        return next((each for each in known if each and each.name == name), None)

    def parameters(self, called: Declaration) -> tuple[list[DeclaredParameter], bool]:
        """Return what a call takes, and whether it takes other options too."""
        if not isinstance(called.node, ast.ClassDef):
            return called.own_parameters, called.takes_any
        constructors = [
            c.methods["__init__"] for c in self.lineage(called) if "__init__" in c.methods
        ]
        if not constructors:
            return (
                called.own_parameters if called.node.decorator_list or called.node.bases else [],
                False,
            )
        found = {each.name: each for each in constructors[0].own_parameters}
        for passing, base in pairwise(constructors):
            if not passing.takes_any:
                break
            for each in base.own_parameters:
                if each.default:
                    found.setdefault(
                        each.name,
                        DeclaredParameter(each.name, each.annotation, each.default, base, False),
                    )
        return list(found.values()), False


def _declarations(module: Module) -> Iterator[Declaration]:
    for node in dict.fromkeys(module.definitions.values()):
        if isinstance(node, nodes.Function | ast.ClassDef):
            found = Declaration(module, node)
            yield found
            for member in node.body if isinstance(node, ast.ClassDef) else ():
                if isinstance(member, nodes.Function):
                    method = Declaration(module, member, found)
                    if not method.has_decorator("overload", "setter", "deleter"):
                        found.methods[member.name] = method
                        yield method
