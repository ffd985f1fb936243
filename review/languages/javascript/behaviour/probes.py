"""Adds probes to JavaScript or TypeScript that record what runs and is compared. No line moves."""

from collections import defaultdict

from tree_sitter import Node

from review.languages.javascript import line_probe
from review.languages.javascript.behaviour.code import FUNCTION_DECLARATIONS, FUNCTION_VALUES
from review.parsing.nodes import arguments, child, field_text, parts
from review.parsing.syntax import COMMENTS

_FUNCTIONS = (*FUNCTION_VALUES, *FUNCTION_DECLARATIONS, "method_definition")
_NEVER_RUN = ("ambient_declaration", "interface_declaration", "type_alias_declaration")
_DECLARATIONS = ("lexical_declaration", "variable_declaration", "class_declaration")
_SHORT_CIRCUITS = ("&&", "||", "??")
_COMPARING_OPERATORS = ("==", "===", "!=", "!==", "<", "<=", ">", ">=")
_COMPARING_METHODS = ("startsWith", "endsWith", "includes", "indexOf", "test", "exec", "match")

_Insertion = tuple[int, str]


def with_probes(root: Node, source: bytes, first_number: int) -> tuple[bytes, list[list[int]]]:
    """Return the source with numbered probes, and the lines for which each probe stands."""
    insertions: list[_Insertion] = []
    owners: dict[int, set[int]] = defaultdict(set)
    signatures: dict[int, int] = {}
    count = 0
    # The end of a probe is inserted after all that is inside it, even at the same place.
    stack: list[tuple[Node, int | None] | _Insertion] = [(root, None)]
    while stack:
        match stack.pop():
            case (int(position), str(closing)):
                insertions.append((position, closing))
            case (Node() as node, int() | None as owner):
                if probe := _probe(node, f"councilRan({first_number + count})"):
                    owner = count
                    count += 1
                    insertions.append(probe[0])
                    stack += probe[1:]
                    signatures = dict.fromkeys(_signature_rows(node), owner) | signatures
                elif owner is not None and (comparison := _comparison_of(node)):
                    is_first = node.start_byte == comparison.start_byte
                    function = "councilFirst" if is_first else "councilSecond"
                    opening = f" {function}({first_number + owner},{comparison.end_byte},"
                    insertions.append((node.start_byte, opening))
                    stack.append((node.end_byte, ")"))
                if owner is not None and not node.child_count and node.type not in COMMENTS:
                    for row in range(node.start_point[0], node.end_point[0] + 1):
                        owners[row].add(owner)
                if node.type not in _NEVER_RUN:
                    stack += [(each, owner) for each in reversed(node.children)]
    # A definition runs on import, so its first lines count only when its body runs.
    for row, body in signatures.items():
        owners[row] = {body, *(probe for probe in owners[row] if probe > body)}
    return _inserted(source, insertions), _lines(owners, count)


def _lines(owners: dict[int, set[int]], count: int) -> list[list[int]]:
    """Return each probe's lines. One without code, such as a comment, goes with the next."""
    lines: list[list[int]] = [[] for _ in range(count)]
    start = 0
    for row in sorted(owners):
        for probe in owners[row]:
            lines[probe] += range(start + 1, row + 2)
        start = row + 1
    return lines


def _probe(node: Node, call: str) -> list[_Insertion]:
    """Return what to insert so that a call is made when a node runs, if it is to have one."""
    parent = node.parent
    if parent is None or not node.is_named or node.type in COMMENTS:
        return []
    is_body = parent.type in _FUNCTIONS and node == child(parent, "body")
    if node.type == "statement_block":
        directives = [each.end_byte for each in parts(node)[:1] if _is_directive(each)]
        return [(max([node.start_byte + 1, *directives]), f";{call};")]
    if is_body or _is_alternative(node, parent):
        return [(node.start_byte, f"({call},"), (node.end_byte, ")")]
    if not (node.type.endswith("_statement") or node.type in _DECLARATIONS) or _is_directive(node):
        return []
    if parent.type in line_probe.BLOCKS:
        # TypeScript wants nothing between a function's overloads.
        is_function = (child(node, "declaration") or node).type.startswith("function_")
        return [] if is_function else [(node.start_byte, f";{call};")]
    is_branch = parent.type == "else_clause" or node in (
        child(parent, "consequence"),
        child(parent, "body"),
    )
    if parent.type in line_probe.BRANCHES and is_branch:
        return [(node.start_byte, f"{{{call};"), (node.end_byte, "}")]
    return []


def _comparison_of(node: Node) -> Node | None:
    """Return the comparison of which a node is one side, as in `a < b` and `a.startsWith(b)`."""
    parent = node.parent
    if parent is None or not node.is_named or node.type in COMMENTS:
        return None
    if parent.type == "binary_expression":
        return parent if field_text(parent, "operator") in _COMPARING_OPERATORS else None
    call = parent.parent if parent.type in ("member_expression", "arguments") else None
    method = child(call, "function") if call and call.type == "call_expression" else None
    if not (call and method and field_text(method, "property") in _COMPARING_METHODS):
        return None
    sides = [child(method, "object"), *arguments(call)[:1]]
    # A call around a part of an optional chain would end the chain there.
    is_plain = b"?." not in (method.text or b"") and all(
        each and each.type not in ("super", "spread_element") for each in sides
    )
    return call if is_plain and node in sides else None


def _is_alternative(node: Node, parent: Node) -> bool:
    if parent.type == "ternary_expression":
        return node != child(parent, "condition")
    is_optional = field_text(parent, "operator") in _SHORT_CIRCUITS
    return is_optional and node == child(parent, "right")


def _is_directive(node: Node) -> bool:
    return node.type == "expression_statement" and parts(node)[0].type == "string"


def _signature_rows(body: Node) -> range:
    function = body.parent
    if function and body == line_probe.body_of_definition(function):
        return range(function.start_point[0], body.start_point[0] + 1)
    return range(0)


def _inserted(source: bytes, insertions: list[_Insertion]) -> bytes:
    pieces = []
    done = 0
    for position, code in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [source[done:position], code.encode()]
        done = position
    return b"".join([*pieces, source[done:]])
