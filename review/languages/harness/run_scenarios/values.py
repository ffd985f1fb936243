"""Describes a value by expressions that a script can repeat, each with the text of its result.

It runs inside the sandbox, on the project's own Python (3.8 or later). In an expression, `{}`
stands for the value. Private attributes, addresses and temporary paths are left out.
"""

from __future__ import annotations

import io
import itertools
import os
import re
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_MOST_ITEMS = 50
_MOST_PARTS = 4
_MOST_ACCESSORS = 40
_DEEPEST = 2
_LONGEST_TEXT = 5000
_RUN_FOLDER = os.path.basename(os.path.dirname(os.getcwd()))
_ADDRESS = r"0[xX][0-9a-fA-F]{6}| at 0[xX]|id='\d{9}|\b7[0-9a-f]{11}\b|\b1[2-4]\d{13}\b"
_UNSTABLE = re.compile(f"{_ADDRESS}|{re.escape(_RUN_FOLDER)}|[\ud800-\udfff]")
"""It also matches a lone surrogate, which no script could hold as it is."""
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_OPAQUE = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    io.IOBase,
)


def is_stable(text: str) -> bool:
    return len(text) <= _LONGEST_TEXT and not _UNSTABLE.search(text)


def describe(value: Any, has_name: bool, may_consume: bool) -> dict[str, str]:
    """Describe a step's value. An error in one of its items is the step's own."""
    found: dict[str, str] = {}
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        if may_consume:
            items = list(itertools.islice(value, _MOST_ITEMS + 1))
            if len(items) <= _MOST_ITEMS:
                _add(found, "list({})", items, 0)
            else:
                _add(found, f"list(islice({{}}, {_MOST_ITEMS}))", items[:-1], 0)
        return found
    _add(found, "{}", value, 0)
    if has_name and not isinstance(value, (*_PLAIN, *_OPAQUE)):
        _add_properties(found, value)
    return found


def kinds_of(value: Any, root: str) -> list[str]:
    """Name a value's classes that the project defines, or else say how it can be used."""
    if type(value) in _PLAIN or isinstance(value, type):
        return []
    own = [each.__name__ for each in type(value).__mro__ if is_projects(each, root)]
    if own:
        return own
    if type(value) in (list, tuple) and value and type(value[0]) not in _PLAIN:
        return ["(sequence)"]
    return ["(callable)"] if callable(value) else []


def is_projects(cls: type, root: str) -> bool:
    return str(getattr(sys.modules.get(cls.__module__), "__file__", "")).startswith(root)


def describe_error(error: BaseException) -> dict[str, str]:
    found: dict[str, str] = {}
    try:
        _add(found, "str({})", str(error), 0)
        _add_attributes(found, "{}", error, 1)
    except Exception:  # noqa: BLE001  (an error that cannot be shown is known by its type)
        return {}
    return found


def _add(found: dict[str, str], accessor: str, value: Any, depth: int) -> None:
    if len(found) >= _MOST_ACCESSORS or isinstance(value, _OPAQUE):
        return
    text = _text(value)
    if text:
        found[accessor] = text
    if depth > _DEEPEST or type(value) in _PLAIN:
        return
    if not isinstance(value, (list, tuple, Mapping)):
        # A `repr` may be cut short or hold an address, while `str` gives the whole content.
        has_own_str = any("__str__" in vars(base) for base in type(value).__mro__[:-1])
        if has_own_str and (shown := _text(value, _repr_of_str)):
            found[f"str({accessor})"] = shown
        _add_attributes(found, accessor, value, depth)
    elif not text:
        found[f"len({accessor})"] = str(len(value))
        keys = value if isinstance(value, Mapping) else range(len(value))
        for key in list(itertools.islice(keys, _MOST_PARTS)):
            if (
                type(key) in (int, str)
                and "{}" not in str(key)
                and not hasattr(value, "__missing__")
            ):
                _add(found, f"{accessor}[{key!r}]", value[key], depth + 1)


def _add_attributes(found: dict[str, str], accessor: str, value: Any, depth: int) -> None:
    try:
        attributes = dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return
    for name, attribute in attributes.items():
        if isinstance(name, str) and name.isidentifier() and not name.startswith("_"):
            _add(found, f"{accessor}.{name}", attribute, depth + 1)


def _add_properties(found: dict[str, str], value: Any) -> None:
    members = (member for base in type(value).__mro__ for member in vars(base).items())
    for name, member in list(members):
        if isinstance(member, property) and not name.startswith("_"):
            try:
                _add(found, f"{{}}.{name}", getattr(value, name), _DEEPEST)
            except Exception:  # noqa: BLE001  (it may not be meant for this state)
                continue


def _repr_of_str(value: Any) -> str:
    return repr(str(value))


def _text(value: Any, show: Callable[[Any], str] = repr) -> str:
    """Return a value's text, or nothing if that may differ between runs."""
    try:
        text = show(value)
    except Exception:  # noqa: BLE001  (a step that calls `repr` or `str` will show that)
        return ""
    has_own_address = str(id(value)) in text or f"{id(value):x}" in text.lower()
    return text if is_stable(text) and not has_own_address else ""
