"""Makes scenarios from signatures, so that code which no test calls is compared too."""

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from review.languages.python.behaviour import modules, nodes
from review.languages.python.behaviour.examples import Examples, takes_iterator
from review.languages.python.behaviour.modules import Module, Placed
from review.languages.python.behaviour.signatures import Declaration, Declarations
from review.languages.scenarios.scenario import Pieces, Scenario

_CHOICES = 4
_POSITIONAL_CHOICES = 2
_MOST_CALLERS = 8
_DEEPEST_CALLER = 3
_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "add": "+", "sub": "-", "or": "|", "and": "&"}
_PICKLING = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__")
_COPYING = ("__copy__", "__deepcopy__", *_PICKLING)
_OPERATIONS = {
    "__len__": "len({object})",
    "__iter__": "list({object})",
    "__repr__": "repr({object})",
    "__str__": "str({object})",
    "__bool__": "bool({object})",
    "__reversed__": "list(reversed({object}))",
    "__neg__": "-{object}",
    **{f"__{name}__": f"{{object}} {operator} {{object}}" for name, operator in _OPERATORS.items()},
    "__call__": "{object}({arguments})",
    "__getitem__": "{object}[{arguments}]",
    "__delitem__": "del {object}[{arguments}]",
    "__contains__": "{arguments} in {object}",
    "__copy__": "copy.copy({object})",
    "__deepcopy__": "copy.deepcopy({object})",
    **dict.fromkeys(_PICKLING, "pickle.loads(pickle.dumps({object}))"),
    "__setitem__": "{object}.__setitem__({arguments})",
}
_OBJECT = "the_object"
_BY_KIND = {
    "(sequence)": (f"{_OBJECT}[0]", f"{_OBJECT}[-1]"),
    "(callable)": (f"{_OBJECT}()", f"{_OBJECT}(3)", f"{_OBJECT}('ab c')"),
}


class TypedCalls:
    def __init__(self, signatures: Declarations, examples: Examples) -> None:
        self._signatures = signatures
        self._examples = examples
        self.uses_of = cache(self._uses_of)
        self.follow_ups = lru_cache(maxsize=2000)(self._follow_ups)

    def entry_points(self, changed: Collection[Declaration]) -> list[Declaration]:
        """Return the public ones of some functions, and the public callers of the others."""
        found = [each for each in changed if each.is_public]
        private = {each.name for each in changed if not each.is_public}
        functions = [each for each in self._signatures.all if isinstance(each.node, nodes.Function)]
        for _ in range(_DEEPEST_CALLER):
            callers = [each for each in functions if not private.isdisjoint(each.mentions)]
            found += [each for each in callers if each.is_public][:_MOST_CALLERS]
            private = {each.name for each in callers if not each.is_public}
        return list(dict.fromkeys([*self._inherited(changed, found), *found]))

    def _inherited(
        self, changed: Collection[Declaration], methods: Sequence[Declaration]
    ) -> Iterator[Declaration]:
        """Yield those of some methods that a changed class inherits, as if they were its own."""
        classes = (each.owner or each for each in changed)
        for cls in dict.fromkeys(each for each in classes if isinstance(each.node, ast.ClassDef)):
            known = self._signatures.methods(cls)
            for method in methods if cls.is_public else ():
                if method.owner is not cls and known.get(method.name) is method:
                    yield Declaration(cls.module, method.node, cls)

    def scenarios(self, called: Declaration, *, is_internal: bool) -> Iterator[Scenario]:
        is_typed = all(
            each.annotation and nodes.last_name(each.annotation) != "Any"
            for each in called.own_parameters
        )
        for choice in range(_CHOICES + _POSITIONAL_CHOICES):
            trees = map(nodes.parse, self._steps(called, choice))
            statements = [each for tree in trees if tree for each in tree.body]
            placed = [
                each for statement in statements for each in self._placed(called.module, statement)
            ]
            if scenario := modules.to_scenario(placed, is_internal=is_internal):
                yield replace(scenario, is_guessed=not is_typed)

    def use(self, method: Declaration, variable: str, choice: int) -> str:
        """Write a step that uses a method of an object, or nothing if none can be written."""
        if method.has_decorator("property", "cached_property"):
            return f"{variable}.{method.name}"
        arguments = self._examples.arguments(method.own_parameters, choice)
        if arguments is None or (method.name.startswith("_") and method.name not in _OPERATIONS):
            return ""
        template = _OPERATIONS.get(method.name, "{object}.{name}({arguments})")
        return _finished(
            method, template.format(object=variable, name=method.name, arguments=arguments)
        )

    def _uses_of(self, cls: Declaration, variable: str) -> list[str]:
        """Return steps that use an object's public methods, and that need no further import."""
        methods = self._signatures.methods(cls).values()
        steps = dict.fromkeys(self.use(each, variable, n) for each in methods for n in range(2))
        trees = {step: nodes.parse(step) for step in steps if step}
        return [s for s, tree in trees.items() if tree and nodes.names(tree).uses <= {variable}]

    def _follow_ups(self, expression: str, kinds: tuple[str, ...]) -> Pieces:
        """Return steps that use a value through its methods, or call it, or take an item of it."""
        tree = nodes.parse(expression)
        value = getattr(tree.body[0], "value", None) if tree and tree.body else None
        if not isinstance(value, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
            return {}
        templates = [step for kind in kinds for step in _BY_KIND.get(kind, ())]
        for cls in filter(None, map(self._signatures.get, kinds)):
            if isinstance(cls.node, ast.ClassDef):
                templates += self.uses_of(cls, _OBJECT)
                # A method for pickling also serves `copy`.
                for name in () if cls.methods.keys().isdisjoint(_COPYING) else _COPYING:
                    copied = _OPERATIONS[name].format(object=_OBJECT)
                    templates += [copied, f"{copied} == {_OBJECT}"]
        return {
            step.replace(_OBJECT, expression): tuple(
                (name, f"import {name}") for name in ("copy", "pickle") if f"{name}." in step
            )
            for step in templates
        }

    def _steps(self, called: Declaration, choice: int) -> list[str]:
        cls = called.owner
        if cls and called.has_decorator("staticmethod", "classmethod"):
            return [self.use(called, cls.name, choice)]
        target = cls or called
        write = (
            self._examples.arguments if choice < _CHOICES else self._examples.positional_arguments
        )
        arguments = write(self._signatures.parameters(target)[0], choice)
        if arguments is None:
            return []
        if choice and isinstance(target.node, nodes.Function) and not arguments:
            arguments = self._any_arguments(target)
        call = f"{target.name}({arguments})"
        if not isinstance(target.node, ast.ClassDef):
            return _with_named_containers(_finished(called, call))
        use = self.use(called, "instance", choice) if cls else ""
        return [f"instance = {call}", use, "instance"]

    def _any_arguments(self, called: Declaration) -> str:
        """Write arguments for a function that takes only `*args` or `**kwargs`."""
        written = []
        if rest := called.rest_parameter:
            known = self._examples.of_parameter(rest) if rest.annotation else []
            written += known[:2] or ["[1, 2]" if takes_iterator(rest) else "3", "'ab c'"]
        if called.takes_any:
            written.append("name=1")
        return ", ".join(written)

    def _placed(self, module: Module, statement: ast.stmt) -> Iterator[Placed]:
        """Yield a statement, after imports of the classes and modules that its examples name."""
        for name in sorted(nodes.names(statement).uses):
            known = self._signatures.get(name)
            if name in modules.STANDARD and module.import_of(name) != f"import {name}":
                yield module, nodes.statement(f"import {name}")
            elif known and not known.owner and name not in module.definitions:
                yield module, nodes.statement(f"from {known.module.name} import {name}")
        yield module, statement


def _finished(called: Declaration, call: str) -> str:
    return f"asyncio.run({call})" if isinstance(called.node, ast.AsyncFunctionDef) else call


def _with_named_containers(source: str) -> list[str]:
    """Give the lists and dictionaries in a call names, in order to see whether it changes them."""
    call = nodes.expression(source)
    assert isinstance(call, ast.Call)
    named = {}
    for index, argument in enumerate(call.args):
        if isinstance(argument, ast.List | ast.Dict | ast.Set):
            named[f"argument_{index + 1}"] = ast.unparse(argument)
            call.args[index] = ast.Name(f"argument_{index + 1}", ast.Load())
    return [*(f"{name} = {value}" for name, value in named.items()), ast.unparse(call), *named]
