"""Reads the tables over which tests loop, and binds a row to the names that a test gives it."""

from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from review.languages.javascript.behaviour.code import callee_of, expression_of, unwrapped
from review.languages.javascript.behaviour.literals import properties_of, source_of
from review.parsing.nodes import arguments, child, parts
from review.parsing.syntax import text

UNDEFINED = "undefined"
_MOST_ROWS = 200

Lookup = Callable[[Node], Node]
"""Returns the literal that a name stands for, or else the node itself."""


def rows_of(table: Node, lookup: Lookup) -> list[str]:
    """Return the source of each item of a table. There are none if it is not written out."""
    rows = list(_rows(lookup(unwrapped(table)), lookup))
    return rows[:: -(-len(rows) // _MOST_ROWS)] if rows else []


def keys_of(table: Node, lookup: Lookup) -> list[str]:
    return list(map(source_of, properties_of(lookup(unwrapped(table)))))


def template_rows(template: Node) -> list[str]:
    """Return as objects the rows of a table in a template, whose first line has the names."""
    names = [name.strip() for name in text(template)[1:].partition("${")[0].split("|")]
    cells = [text(each)[2:-1] for each in parts(template) if each.type == "template_substitution"]
    rows = (cells[start : start + len(names)] for start in range(0, len(cells), len(names)))
    return [
        "{" + ", ".join(f"{name}: {cell}" for name, cell in zip(names, row, strict=False)) + "}"
        for row in rows
    ]


def _rows(table: Node, lookup: Lookup) -> Iterator[str]:
    if table.type == "array":
        for item in parts(table):
            if item.type == "spread_element":
                yield from rows_of(parts(item)[0], lookup)
            else:
                yield text(item)
    elif table.type == "call_expression" and (given := arguments(table)):
        properties = properties_of(lookup(unwrapped(given[0])))
        match text(callee_of(table)):
            case "Object.keys":
                yield from map(source_of, properties)
            case "Object.values":
                yield from map(text, properties.values())
            case "Object.entries":
                yield from (f"[{source_of(key)}, {text(v)}]" for key, v in properties.items())


def bound(patterns: Sequence[Node], values: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each name in some patterns, such as parameters, with the source of its value."""
    for index, pattern in enumerate(patterns):
        if pattern.type == "rest_pattern":
            yield text(parts(pattern)[0]), f"[{', '.join(values[index:])}]"
        else:
            yield from _bound(pattern, values[index] if index < len(values) else UNDEFINED)


def _bound(pattern: Node, source: str) -> Iterator[tuple[str, str]]:
    value = expression_of(source)
    left = child(pattern, "left")
    if left:
        yield from _bound(left, text(child(pattern, "right")) if source == UNDEFINED else source)
    elif pattern.type == "array_pattern":
        is_written_out = value and value.type == "array"
        indexed = [f"{source}[{index}]" for index in range(len(parts(pattern)))]
        items = list(map(text, parts(value))) if is_written_out else indexed
        for part in parts(pattern):
            # A pattern such as `[, second]` skips an item.
            commas = [
                c for c in pattern.children if c.type == "," and c.end_byte <= part.start_byte
            ]
            yield from bound([part], items[len(commas) :])
    elif pattern.type == "object_pattern":
        yield from _bound_properties(pattern, source, value)
    else:
        yield text(pattern), source


def _bound_properties(pattern: Node, source: str, value: Node | None) -> Iterator[tuple[str, str]]:
    rest = properties_of(value) if value and value.type == "object" else None
    for part in parts(pattern):
        key = text(child(part, "key") or child(part, "left") or part).strip("'\"")
        if part.type == "rest_pattern":
            pairs = (f"{source_of(name)}: {text(node)}" for name, node in (rest or {}).items())
            yield text(parts(part)[0]), "{" + ", ".join(pairs) + "}"
        else:
            item = f"{source}.{key}" if rest is None else text(rest.pop(key, None)) or UNDEFINED
            yield from _bound(child(part, "value") or part, item)


def items_of(row: str) -> list[str]:
    value = expression_of(row)
    return list(map(text, parts(value))) if value and value.type == "array" else [row]


def inputs_of(table: Node, lookup: Lookup) -> list[list[str]]:
    """Return the inputs in a table of expected results: its keys, or all but each row's end."""
    if lookup(unwrapped(table)).type == "object":
        return [[key] for key in keys_of(table, lookup)]
    return [items[:-1] for items in map(items_of, rows_of(table, lookup)) if len(items) > 1]
