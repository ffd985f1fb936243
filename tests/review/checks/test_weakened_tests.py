import pytest

from review.checks import weakened_tests
from review.sources import PromptSection
from shared.findings import Origin
from shared.results.review import CHANGED_TEST, ReportLine

PY, JS = "tests/test_cart.py", "test/cart.test.js"
TOTAL = "def total(prices):\n    return sum(prices)\n"
HEAD = "import sys\nimport pytest\nimport cart\n\n"
ADDS = "def test_adds():\n    assert cart.total([2, 3]) == 5\n"
REBATE = "def test_rebate():\n    assert cart.rebate(100) == 90\n"
JS_HEAD = "import * as cart from '../cart.js';\n"
JS_ADDS = "it('adds', () => {\n  expect(cart.total([2, 3])).toBe(5);\n});\n"
JS_REBATE = "it('rebate', () => {\n  expect(cart.rebate(100)).toBe(90);\n});\n"
JS_TOTAL = "export const total = (prices) => prices.reduce((a, b) => a + b, 0);\n"
BEFORE = {
    "cart.py": TOTAL + "\ndef rebate(price):\n    return price - 10\n",
    "cart.js": JS_TOTAL + "export const rebate = (price) => price - 10;\n",
    PY: HEAD + ADDS + REBATE,
    JS: JS_HEAD + JS_ADDS + JS_REBATE,
}


def py(test):
    """Puts this in place of `test_adds`."""
    return {PY: HEAD + test + REBATE}


def js(test):
    return {JS: JS_HEAD + test + JS_REBATE}


def body(*lines):
    return "def test_adds():\n" + "".join(f"    {line}\n" for line in lines)


CAUGHT = {
    "skip mark": (py("@pytest.mark.skip(reason='later')\n" + ADDS), "off by `pytest.mark.skip`"),
    "xfail": (py("@pytest.mark.xfail\n" + ADDS), "off by `pytest.mark.xfail`"),
    "skipif True": (py("@pytest.mark.skipif(True, reason='x')\n" + ADDS), "off by `pytest.mark.skipif`"),
    "skip call": (py(body("pytest.skip('x')", "assert cart.total([2, 3]) == 5")), "off by `pytest.skip`"),
    "early return": (py(body("return", "assert cart.total([2, 3]) == 5")), "off by `return`"),
    "renamed and skipped": (py("@pytest.mark.skip\n" + ADDS.replace("adds", "sums")), "switched off"),
    "dropped": (py(body("cart.total([2, 3])")), "no longer checks `assert cart.total([2, 3]) == 5`"),
    "printed": (py(body("print(cart.total([2, 3]))")), "no longer checks"),
    "emptied": (py(body("pass")), "no longer checks"),
    "assert True": (py(body("assert True")), "cannot fail"),
    "or True": (py(body("assert cart.total([2, 3]) == 5 or True")), "cannot fail"),
    "truthy": (py(body("assert cart.total([2, 3])")), "was loosened"),
    "not None": (py(body("assert cart.total([2, 3]) is not None")), "was loosened"),
    "bound": (py(body("assert cart.total([2, 3]) > 0")), "was loosened"),
    "deleted": (py(""), "was deleted from tests/test_cart.py, but `total` is still there"),
    "no longer a test": (py(ADDS.replace("test_adds", "check_adds")), "was deleted"),
    "commented out": (py("".join(f"# {line}\n" for line in ADDS.splitlines())), "was deleted"),
    "it.skip": (js(JS_ADDS.replace("it(", "it.skip(")), "off by `skip`"),
    "xit": (js("x" + JS_ADDS), "off by `xit`"),
    "only": (js(JS_ADDS.replace("it(", "it.only(")), "marked `only`"),
    "skip option": (js(JS_ADDS.replace("'adds',", "'adds', {skip: 'later'},")), "off by `skip`"),
    "skipped group": (js(f"describe.skip('cart', () => {{\n{JS_ADDS}}});\n"), "off by `skip`"),
    "toBeDefined": (js(JS_ADDS.replace("toBe(5)", "toBeDefined()")), "was loosened"),
    "toBeGreaterThan": (js(JS_ADDS.replace("toBe(5)", "toBeGreaterThan(1)")), "was loosened"),
    "js emptied": (js("it('adds', () => {});\n"), "no longer checks"),
    "js deleted": (js(""), "was deleted"),
}  # fmt: skip


@pytest.mark.parametrize(("after", "issue"), CAUGHT.values(), ids=CAUGHT)
def test_a_weakened_test_is_named(findings, after, issue):
    [finding] = findings(BEFORE, after)
    assert issue in finding.issue
    assert (finding.source, finding.about) == (
        "weakened-tests",
        "test_adds" if PY in after else "adds",
    )


SILENT = {
    "renamed": py(ADDS.replace("adds", "sums")),
    "renamed and edited": py("def test_sums():\n    assert cart.total([4, 4]) == 8\n"),
    "moved": py("") | {"tests/test_total.py": HEAD + ADDS},
    "file moved": {PY: None, "tests/unit/test_cart.py": BEFORE[PY]},
    "into a class": py("class TestCart:\n    def test_adds(self):\n        assert cart.total([2, 3]) == 5\n"),
    "removed with its feature": {PY: HEAD + ADDS, "cart.py": TOTAL},
    "parametrised": py("@pytest.mark.parametrize('p, n', [([2, 3], 5)])\ndef test_table(p, n):\n    assert cart.total(p) == n\n"),
    "reformatted": py(body("assert (", "    cart.total([2, 3,]) == 5", "), 'wrong sum'")),
    "into a helper": py("def verify(p, n):\n    assert cart.total(p) == n\n" + body("verify([2, 3], 5)")),
    "a richer result": py(body("assert cart.total([2, 3])", "assert cart.total([2, 3]).real == 5")),
    "new and skipped": py(ADDS + "@pytest.mark.skip\ndef test_later():\n    assert cart.total([]) == 0\n"),
    "skip in a comment": py("# @pytest.mark.skip\n" + ADDS),
    "js renamed": js(JS_ADDS.replace("adds", "sums")),
    "js moved": js("") | {"test/total.test.ts": JS_HEAD + JS_ADDS},
    "js grouped": js(f"describe('cart', () => {{\n{JS_ADDS}}});\n"),
    "js removed with its feature": {JS: JS_HEAD + JS_ADDS, "cart.js": JS_TOTAL},
    "another framework": js("it('adds', () => {\n  assert.equal(cart.total([2, 3]), 5);\n});\n"),
    "thrown instead": js("it('adds', () => {\n  if (cart.total([2, 3]) !== 5) throw new Error('sum');\n});\n"),
    "todo": js(JS_ADDS + "it.todo('rounds');\n"),
    "skip: false": js(JS_ADDS.replace("'adds',", "'adds', {skip: false},")),
}  # fmt: skip


@pytest.mark.parametrize("after", SILENT.values(), ids=SILENT)
def test_a_look_alike_is_no_finding(findings, after):
    assert findings(BEFORE, after) == []


REMARKS = {
    "value": (py(ADDS.replace("5", "6")), "and now expects `assert cart.total([2, 3]) == 6`"),
    "a bound that the old value fails": (py(ADDS.replace("==", ">")), "now expects"),
    "approx": (py(ADDS.replace("5", "pytest.approx(5)")), "now expects"),
    "platform": (py("@pytest.mark.skipif(sys.platform == 'win32', reason='x')\n" + ADDS), "depending on `sys.platform == 'win32'`"),
    "condition as a string": (py("@pytest.mark.skipif('sys.maxsize < 9')\n" + ADDS), "depending on `sys.maxsize < 9`"),
    "js value": (js(JS_ADDS.replace("5", "6")), "now expects `expect(cart.total([2, 3])).toBe(6)`"),
    "js platform": (js(JS_ADDS.replace("it(", "it.skipIf(onWindows)(")), "depending on `(onWindows)`"),
}  # fmt: skip


@pytest.mark.parametrize(("after", "remark"), REMARKS.values(), ids=REMARKS)
def test_another_expectation_is_a_remark_for_the_receipt_and_the_model(change, after, remark):
    fact, note = weakened_tests.check(change(BEFORE, after))
    assert (type(fact), type(note), fact.section) == (ReportLine, PromptSection, "remarks")
    assert remark in fact.text
    assert fact.text in note.text


UNITTEST = "import unittest\nimport cart\nclass Cart(unittest.TestCase):\n    def test_adds(self):\n        self.assertEqual(5, cart.total([2, 3]))\n"


@pytest.mark.parametrize(
    ("old", "new", "issue"),
    [
        ("class", "@unittest.skip('x')\nclass", "off by `unittest.skip`"),
        ("    def", "    @unittest.skipUnless(False, 'x')\n    def", "off by `unittest.skipUnless`"),
        ("import cart", "import cart, pytest\npytestmark = [pytest.mark.skip]", "off by `pytest.mark.skip`"),
        ("assertEqual(5, ", "assertIsNotNone(", "was loosened"),
    ],
)  # fmt: skip
def test_unittest_and_marks_on_a_class_or_module(findings, old, new, issue):
    [finding] = findings(BEFORE | {PY: UNITTEST}, {PY: UNITTEST.replace(old, new)})
    assert issue in finding.issue


OTHER_STARTS = {
    "was skipped already": ("@pytest.mark.xfail\n" + ADDS, "@pytest.mark.skip\n" + ADDS),
    "never ran": ("@pytest.mark.skip\n" + ADDS, ""),
    "a duplicate": (ADDS + ADDS.replace("adds", "again"), ADDS),
    "the opposite": (body("assert cart.total([]) is None"), body("assert cart.total([]) is not None")),
    "is True": (body("assert cart.total([1]) is True"), body("assert cart.total([1])")),
    "a tautology": (body("n = cart.total([])", "assert n == n"), body("n = cart.total([])")),
    "never reached": (
        body("with pytest.raises(TypeError):", "    assert cart.total(None)"),
        body("with pytest.raises(TypeError):", "    cart.total(None)"),
    ),
    "a line that was there already now checks a second value": (
        body("n = cart.total([1])", "assert n == 1", "other = cart.total([0, 1])", "assert other == 1"),
        body("n = cart.total([1])", "assert n == 1", "n = cart.total([0, 1])", "assert n == 1"),
    ),
}  # fmt: skip


@pytest.mark.parametrize(("old", "new"), OTHER_STARTS.values(), ids=OTHER_STARTS)
def test_nothing_is_lost(findings, old, new):
    assert findings(BEFORE | py(old), py(new)) == []


def test_an_assertion_may_go_with_its_feature(findings):
    both = HEAD + ADDS + "    assert cart.rebate(100) == 90\n"
    assert findings(BEFORE | {PY: both}, {PY: HEAD + ADDS, "cart.py": TOTAL}) == []


def test_a_feature_that_is_commented_out_is_gone(findings):
    guard = "    if not prices: raise ValueError\n"
    old, new = (TOTAL.replace("    return", line + "    return") for line in (guard, "#" + guard))
    raises = body("with pytest.raises(ValueError):", "    cart.total([])")
    assert findings({"cart.py": old, PY: HEAD + raises}, {"cart.py": new, PY: HEAD}) == []


def test_a_new_focused_test_silences_the_old_ones(findings):
    [finding] = findings(BEFORE, js(JS_ADDS + "it.only('new', () => {});\n"))
    assert (finding.line, finding.about) == (5, "new")


def test_a_test_moved_into_a_broken_file_is_not_called_deleted(findings):
    found = findings(BEFORE, py("") | {"tests/test_total.py": HEAD + ADDS + "def (\n"})
    assert [finding.source for finding in found] == ["syntax"]


def test_a_deleted_file_is_reported_at_the_code_that_it_tested(change):
    subject = change(BEFORE, {PY: None})
    found = list(weakened_tests.check(subject))
    assert [(f.file, f.line, f.about) for f in found] == [
        ("cart.py", 1, "test_adds"),
        ("cart.py", 4, "test_rebate"),
    ]
    assert {f.origin for f in found} == {Origin(PY, subject.patches[0].before.id)}


ROWS = "[([1], 1), ([2, 3], 5), ([], 0)]"
FEWER = "[([1], 1), ([], 0)]"
PY_BODY = "def test_adds(prices, total):\n    assert cart.total(prices) == total\n"
JS_BODY = "('adds', (prices, total) => {\n  expect(cart.total(prices)).toBe(total);\n});\n"


def marked(rows, test=PY_BODY):
    return f"@pytest.mark.parametrize('prices, total', {rows})\n{test}"


def remarks(change, before, after):
    found = weakened_tests.check(change(BEFORE | before, after))
    return [
        (f.source, f.text.partition("` ")[2]) for f in found if not isinstance(f, PromptSection)
    ]


TABLES = {
    "inline": (lambda rows: py(marked(rows)), ROWS, FEWER, "([2, 3], 5)"),
    "changed": (lambda rows: py(marked(rows)), ROWS, ROWS.replace("5", "6"), "([2, 3], 5)"),
    "by keyword": (lambda rows: py(marked(f"argvalues={rows}")), ROWS, FEWER, "([2, 3], 5)"),
    "named": (lambda rows: py(f"ROWS = {rows}\n" + marked("ROWS")), ROWS, FEWER, "([2, 3], 5)"),
    "dictionary": (lambda rows: py(f"ROWS = {{'a': ([], 0){rows}}}\n" + marked("ROWS.values()")), ", 'b': ([1], 1)", "", "'b': ([1], 1)"),
    "class": (lambda rows: py(marked(rows, "class TestCart:\n  def test_adds(self, prices, total): assert total\n")), ROWS, FEWER, "([2, 3], 5)"),
    "each": (lambda rows: js(f"it.each([[[], 0]{rows}]){JS_BODY}"), ", [[1], 1]", "", "[[1], 1]"),
    "describe": (lambda rows: js(f"const rows = [1{rows}];\ndescribe.each(rows)('all', () => {{ it{JS_BODY} }});\n"), ", 2", "", "2"),
    "template": (lambda rows: js(f"it.each`\n prices | total\n ${{[]}} | ${{0}}\n{rows}`{JS_BODY}"), "${[1]} | ${1}\n", "", "${[1]} | ${1}"),
}  # fmt: skip


@pytest.mark.parametrize(("file", "old", "new", "row"), TABLES.values(), ids=TABLES)
def test_a_row_that_went_is_listed_for_the_user(change, file, old, new, row):
    assert remarks(change, file(old), file(new)) == [
        (CHANGED_TEST, f"no longer has the row `{row}`.")
    ]


def test_rows_with_other_columns_are_counted(change):
    wider = marked("[([1], 1, 0), ([], 0, 0)]", PY_BODY.replace("total):", "total, tax):"))
    assert remarks(change, py(marked(ROWS)), py(wider)) == [
        (CHANGED_TEST, "had 3 rows and now has 2.")
    ]


@pytest.mark.parametrize("new", [marked("[]"), ADDS], ids=["empty", "not parametrised"])
def test_a_test_that_lost_all_its_rows(change, new):
    assert remarks(change, py(marked(ROWS)), py(new)) == [
        (CHANGED_TEST, "had 3 rows and now has none.")
    ]


SAME_ROWS = {
    "a shared mark": marked(ROWS, "").replace("@", "rows = ") + "@rows\n" + PY_BODY,
    "added and reordered": marked("[([], 0), ([4], 4), ([2,3],5,), ([1], 1)]"),
    "given an id": marked(ROWS.replace("([], 0)", "pytest.param([], 0, id='none')")),
    "moved to a name": f"ROWS = {ROWS}\n" + marked("ROWS"),
    "computed": marked("[([1], 1), *load()]"),
    "moved to another test": marked(FEWER) + marked("[([2, 3], 5)]", PY_BODY.replace("adds", "two")),
}  # fmt: skip


@pytest.mark.parametrize("new", SAME_ROWS.values(), ids=SAME_ROWS)
def test_rows_that_are_still_there_are_not_listed(change, new):
    assert remarks(change, py(marked(ROWS)), py(new)) == []
