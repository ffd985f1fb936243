"""Writes the script that passes on the old code and fails on the new, for one difference."""

import ast
import re
from textwrap import indent

from review.languages.python.behaviour import nodes
from review.languages.scenarios.scenario import (
    CLOSED,
    HANG,
    PRINTED,
    WARNED,
    WHOLE,
    Difference,
    StepResult,
)

CONSUMED = "(consumed)"
"""The accessor that is present if an iterator raised the error, and not the call that made it."""
_MONKEYPATCH = "monkeypatch = pytest.MonkeyPatch()"
_SETS_VARIABLE = re.compile(r"os\.environ\[.+\] = ")
_HELPERS = {
    "contextlib": "import contextlib",
    "io": "import io",
    "islice": "from itertools import islice",
    "mock": "from unittest import mock",
    "os": "import os",
    "signal": "import signal",
    "tempfile": "import tempfile",
    "warnings": "import warnings",
}
_TIME_LIMIT = """\
def give_up(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, give_up)
signal.alarm(3)
try:
{step}
finally:
    seconds_left = signal.alarm(0)
    assert seconds_left, "It used to end at once, and does not end in 3 s.\""""
_CAPTURE = 'with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed'
_IN_EMPTY_FOLDER = "with tempfile.TemporaryDirectory() as empty, contextlib.ExitStack() as undo"
_ENTER_FOLDER = ("undo.callback(os.chdir, os.getcwd())", "os.chdir(empty)")
_EXITS = ("SystemExit", "KeyboardInterrupt")


def write(difference: Difference) -> str:
    *earlier, last = difference.scenario.steps
    lines = [*map(_tolerating, earlier, difference.old), _check(last, difference)]
    if _MONKEYPATCH in lines:
        start = lines.index(_MONKEYPATCH)
        lines[start:] = [
            _block("with pytest.MonkeyPatch.context() as monkeypatch", *lines[start + 1 :])
        ]
    if any(each.needs_empty_folder for each in (difference.before, difference.after)):
        lines = [_block(_IN_EMPTY_FOLDER, *_ENTER_FOLDER, *lines)]
    if any(_SETS_VARIABLE.match(line) for line in lines):
        lines = [_block("with mock.patch.dict(os.environ)", *lines)]
    body = "\n".join(lines)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    imports = _HELPERS | dict(difference.scenario.imports)
    needed = sorted({text for name, text in imports.items() if name in used}, reverse=True)
    return "\n".join([*needed, "", body, ""]).lstrip()


def _block(header: str, *body: str) -> str:
    return f"{header}:\n" + indent("\n".join(body), "    ")


def _tolerating(step: str, result: StepResult) -> str:
    error = result.error if result.error in _EXITS else "Exception"
    return _block(f"with contextlib.suppress({error})", step) if result.error else step


def _check(step: str, difference: Difference) -> str:
    before = difference.before
    accessor = difference.accessor
    old = before.values.get(accessor, "")
    if CONSUMED in before.values | difference.after.values:
        step = f"list(islice({step}, 51))"
    if difference.after.error == HANG:
        return _TIME_LIMIT.format(step=indent(_tolerating(step, before), "    "))
    if accessor == PRINTED:
        run = _block(_CAPTURE, _tolerating(step, before))
        return f"{run}\nprinted.seek(0)\nassert printed.read() == {old}"
    if accessor == CLOSED:
        return f"{_block(_CAPTURE, _tolerating(step, before))}\nassert printed.closed is {old}"
    if accessor == WARNED:
        record = "with warnings.catch_warnings(record=True) as warned"
        run = _block(record, 'warnings.simplefilter("always")', _tolerating(step, before))
        return f"{run}\nassert sorted({{each.category.__name__ for each in warned}}) == {old}"
    if before.error:
        checks = [f"assert type(error).__name__ == {before.error!r}"]
        checks += [_assertion("error", difference)] if accessor else []
        missing = f"raise AssertionError('It used to raise {before.error}.')"
        return "\n".join(
            (
                _block("try", step),
                _block("except BaseException as error", *checks),
                _block("else", missing),
            )
        )
    if accessor:
        return _assertion(step, difference)
    if difference.after.cause == "outside":
        refused = "raise AssertionError(f'It used to work, and raises {error!r}.')"
        return "\n".join((_block("try", step), _block("except Exception as error", refused)))
    return step


def _assertion(value: str, difference: Difference) -> str:
    placed = {"value": nodes.expression(value)}
    template = nodes.expression(difference.accessor.replace(WHOLE, "value", 1))
    actual = nodes.substituted(template, placed)
    old, new = (side.values[difference.accessor] for side in (difference.before, difference.after))
    expected = literal(old)
    now = literal(new)
    # `1 == True` would hide the difference, and so might a class's own `__eq__`.
    if not (expected and now) or ast.literal_eval(expected) == ast.literal_eval(now):
        actual = ast.Call(nodes.expression("repr"), [actual], [])
        expected = ast.Constant(old)
    is_singleton = old in ("None", "True", "False") and ast.unparse(expected) == old
    comparison = ast.Compare(actual, [ast.Is() if is_singleton else ast.Eq()], [expected])
    return f"assert {ast.unparse(comparison)}"


def literal(text: str) -> ast.expr | None:
    """Parse the text of a value, if it is a literal."""
    tree = nodes.parse(text)
    value = getattr(tree.body[0], "value", None) if tree and len(tree.body) == 1 else None
    return value if nodes.is_literal(value) else None
