"""Writes example values for a parameter: from its type, its default, or the way it is used."""

import ast
import re
from functools import lru_cache
from itertools import islice

from review.languages.python.behaviour import nodes
from review.languages.python.behaviour.signatures import Declarations, DeclaredParameter

_DEEPEST = 3
_BY_TYPE = {
    "bool": ["True", "False"],
    "int": ["3", "0", "1", "-1", "100"],
    "float": ["2.5", "0.0", "-0.5", "100"],
    "str": ["'ab c'", "''", "'12'"],
    "bytes": ["b'ab c'", "b''"],
    "None": ["None"],
    "Any": ["3", "'ab c'", "0", "''"],
    "Callable": ["lambda *values: values[0] if values else 1"],
    "datetime": ["datetime.datetime(2020, 1, 31, 12, 30, 15)"],
    "date": ["datetime.date(2020, 1, 31)"],
    "time": ["datetime.time(12, 30, 15)"],
    "timedelta": ["datetime.timedelta(days=1, seconds=90)", "datetime.timedelta(seconds=0)"],
    "Decimal": ["decimal.Decimal('2.50')", "decimal.Decimal('0')"],
    "Path": ["pathlib.Path('a/b.txt')"],
    "TextIO": ["io.StringIO('ab c\\nd')"],
    "BinaryIO": ["io.BytesIO(b'ab c')"],
}
_SAME_AS = {
    **dict.fromkeys(("object", "Hashable"), "Any"),
    **dict.fromkeys(("AnyStr", "string"), "str"),
    **dict.fromkeys(("Number", "Real"), "float"),
    **dict.fromkeys(("IO", "file"), "TextIO"),
    "PathLike": "Path",
    "callable": "Callable",
}
_LISTS = ("list", "List", "Sequence", "MutableSequence", "Collection", "Iterable", "iterable")
_SETS = ("set", "Set", "frozenset", "FrozenSet", "AbstractSet")
_MAPPINGS = ("dict", "Dict", "Mapping", "MutableMapping")
_BY_METHOD = {
    **dict.fromkeys(("read", "readline", "readlines", "seek", "write"), "TextIO"),
    **dict.fromkeys(set(dir(str)) - set(dir(list)), "str"),
    **dict.fromkeys(("append", "extend", "sort", "insert"), "list"),
    **dict.fromkeys(("get", "items", "keys", "values", "setdefault"), "dict"),
}
_TAKES_ITERATOR = ("sum", "sorted", "enumerate", "zip", "iter", "list", "tuple", "set", "any")
_ITERATES = (*_TAKES_ITERATOR, "len", "min", "max")
_NAMES_TEXT = re.compile(r"(^|_)(s|text|string|name|word|line|prefix|suffix|sep|path|url|title)$")
_NAMES_ITERABLE = re.compile(r"(^|_)iter(able|ator)?s?\d?$")
_NAMES_NUMBER = re.compile(r"(^|_)(n|i|size|count|width|index|length|limit|digits)$|^n(digits|um)")


class Examples:
    def __init__(self, signatures: Declarations) -> None:
        self._signatures = signatures

    def of_parameter(self, parameter: DeclaredParameter, depth: int = _DEEPEST) -> list[str]:
        """Return values as source, the most ordinary first. A class is named without its module."""
        default = parameter.default
        values = self._of_type(parameter.annotation, depth) if parameter.annotation else []
        if not values and default and nodes.is_literal(default):
            values = _BY_TYPE.get(type(ast.literal_eval(default)).__name__, [])
        if not values and (
            not parameter.annotation or nodes.last_name(parameter.annotation) == "Any"
        ):
            values = self._of_type(nodes.expression(_type_by_use(parameter)), depth)
        return sorted(dict.fromkeys(values), key=lambda value: value == "None")

    def arguments(
        self, parameters: list[DeclaredParameter], choice: int, depth: int = _DEEPEST
    ) -> str | None:
        """Write the required arguments of a call, or return None if one has no example."""
        written = []
        for parameter in parameters:
            if parameter.default is None:
                values = self.of_parameter(parameter, depth)
                if not values:
                    return None
                value = values[choice % len(values)]
                written.append(value if parameter.is_positional else f"{parameter.name}={value}")
        return ", ".join(written)

    def positional_arguments(self, parameters: list[DeclaredParameter], choice: int) -> str | None:
        """Write the optional arguments too, by position, so that a change of their order shows."""
        if any(each.default is None and not each.is_positional for each in parameters):
            return None
        written = []
        for index, parameter in enumerate(each for each in parameters if each.is_positional):
            if values := self.of_parameter(parameter):
                written.append(values[(index + choice) % len(values)])
            elif parameter.default is None:
                return None
            elif nodes.is_literal(parameter.default):
                written.append(ast.unparse(parameter.default))
            else:
                break
        return ", ".join(written)

    def _of_type(self, annotation: ast.expr, depth: int) -> list[str]:
        match annotation:
            case _ if not depth:
                return []
            case ast.Constant(None):
                return ["None"]
            case ast.Constant(str(text)):
                tree = nodes.parse(text)
                inner = getattr(tree.body[0], "value", None) if tree and tree.body else None
                return self._of_type(inner, depth - 1) if inner else []
            case ast.BinOp(left, ast.BitOr(), right):
                return self._of_any([left, right], depth)
        inside = getattr(annotation, "slice", None)
        arguments = list(getattr(inside, "elts", [inside])) if inside else []
        return self._of_named_type(nodes.last_name(annotation), arguments, depth)

    def _of_any(self, types: list[ast.expr], depth: int) -> list[str]:
        each = [self._of_type(one, depth) for one in types]
        return [values[n] for n in range(max(map(len, each))) for values in each if n < len(values)]

    def _of_named_type(self, name: str, arguments: list[ast.expr], depth: int) -> list[str]:
        if values := _BY_TYPE.get(_SAME_AS.get(name, name)):
            return values
        if name == "Literal":
            return [ast.unparse(each) for each in arguments if nodes.is_literal(each)]
        if name in ("Optional", "Union", "Annotated") and arguments:
            types = arguments[:1] if name == "Annotated" else arguments
            return self._of_any(types, depth) + (["None"] if name == "Optional" else [])
        items = [self._of_type(each, depth - 1) or _BY_TYPE["int"] for each in arguments]
        if container := _container(name, items, arguments):
            return container
        return self._of_project_type(name, depth)

    def _of_project_type(self, name: str, depth: int) -> list[str]:
        if alias := self._signatures.aliases.get(name):
            return self._of_type(alias, depth - 1)
        cls = self._signatures.get(name)
        if not (cls and isinstance(cls.node, ast.ClassDef)):
            return []
        if any(nodes.last_name(base).endswith("Enum") for base in cls.node.bases):
            members = (each for each in cls.node.body if isinstance(each, ast.Assign))
            return [f"{name}.{ast.unparse(each.targets[0])}" for each in islice(members, 8)]
        arguments = self.arguments(self._signatures.parameters(cls)[0], 0, depth - 1)
        return [] if arguments is None else [f"{name}({arguments})"]


@lru_cache(maxsize=1000)
def takes_iterator(parameter: DeclaredParameter) -> bool:
    if parameter.annotation is None:
        # A docstring may call it so, as in "each of the *iterables*" or "*element* is an iterable".
        name = re.escape(parameter.name)
        described = rf"\b{name}\b\W+(\w+\W+){{0,3}}iterables?\b|\biterables? \W{name}\b"
        is_described = re.search(described, ast.get_docstring(parameter.owner.node) or "")
        return bool(
            is_described or _NAMES_ITERABLE.search(parameter.name) or _is_read_once(parameter)
        )
    return bool(re.search(r"(?i)\biter(able|ator)\b", ast.unparse(parameter.annotation)))


def _is_read_once(parameter: DeclaredParameter) -> bool:
    """Return whether all that a function does with a parameter is to go through its items."""
    inside = list(ast.walk(parameter.owner.node))
    uses = [each for each in inside if isinstance(each, ast.Name) and each.id == parameter.name]
    iterated = [each.iter for each in inside if isinstance(each, ast.For | ast.comprehension)]
    for each in inside:
        if isinstance(each, ast.Call) and nodes.last_name(each) in _TAKES_ITERATOR:
            iterated += each.args
    is_rest = parameter not in parameter.owner.own_parameters
    return len(uses) == 1 and uses[0] in iterated and not is_rest


def _container(name: str, items: list[list[str]], arguments: list[ast.expr]) -> list[str]:
    first = items[0] if items else _BY_TYPE["int"]
    several = ", ".join([value for value in first if value != "None"][:3])
    if name in _LISTS:
        return [f"[{several}]", "[]", f"[{first[0]}]"]
    if name in ("Iterator", "Generator"):
        return [f"iter([{several}])", "iter([])"]
    if name in _SETS:
        return [f"{{{several}}}", "set()"]
    if name in _MAPPINGS:
        keys, values = items if len(items) == 2 else (_BY_TYPE["str"], _BY_TYPE["int"])
        return [f"{{{keys[0]}: {values[0]}}}", "{}"]
    if name in ("tuple", "Tuple"):
        if not arguments or ast.unparse(arguments[-1]) == "...":
            return [f"({several},)", "()"]
        return [f"({', '.join(each[0] for each in items)},)"]
    return []


def _type_by_use(parameter: DeclaredParameter) -> str:
    """Guess the type of a parameter that nothing declares. The guess is `Unknown` if unsure."""

    def is_it(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == parameter.name

    guess = ""
    for node in ast.walk(parameter.owner.node):
        match node:
            case ast.Attribute(value, method) if is_it(value):
                return _BY_METHOD.get(method, "Unknown")
            case ast.Call(function) if is_it(function):
                return "Callable"
            case ast.Subscript(value, ast.Constant(str(key))) if is_it(value) and key:
                return "dict"
            case ast.For(iter=value) | ast.comprehension(iter=value) | ast.Subscript(value) if (
                is_it(value)
            ):
                guess = "list"
            case ast.Call(ast.Name(name), [value]) if name in _ITERATES and is_it(value):
                guess = "list"
            case ast.Compare(left, _, others) if any(map(is_it, [left, *others])) and any(
                isinstance(getattr(each, "value", None), float) for each in ast.walk(node)
            ):
                guess = "float"
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]) if is_it(left) or is_it(
                right
            ):
                other = getattr(right if is_it(left) else left, "value", 0)
                guess = guess or (
                    "str" if isinstance(other, str) else "" if other is None else "int"
                )
    if _NAMES_TEXT.search(parameter.name):
        return "str"
    if _NAMES_NUMBER.search(parameter.name):
        return "int"
    return guess or ("Unknown" if parameter.default else "Any")
