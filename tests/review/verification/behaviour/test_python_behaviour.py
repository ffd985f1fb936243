"""Old against new Python code, from real runs in the sandbox."""

import re
import sys

import pytest

from tests.support import credentials

TIDY = "Tidy up shop.py."
MEAN = "def mean(values):\n    if not values:\n        return 0\n    return sum(values) / len(values)\n"
MEAN_TEST = "from shop import mean\n\ndef test_mean():\n    assert mean([1, 3]) == 2\n"
GUARD = "    if not values:\n        return 0\n"


def cells(result):
    return [change.cells for change in result.behaviour.changes]


def test_a_crash_is_a_finding_whatever_was_asked(compared):
    result = compared({"shop.py": MEAN, "test_shop.py": MEAN_TEST}, GUARD, "", "Make it faster.")
    assert cells(result) == [("mean([])", "0", "raises ZeroDivisionError: 'division by zero'")]
    [finding] = result.findings
    assert (finding.kind, finding.evidence, finding.proof.basis) == ("behaviour", "proven", "crash")
    assert finding.proof.script == "from shop import mean\n\nmean([])\n"
    assert result.behaviour.changes[0].finding == finding.id


def test_the_comparison_works_under_sandlock(compared):
    result = compared({"shop.py": MEAN, "test_shop.py": MEAN_TEST}, GUARD, "", kind="sandlock")
    assert [call for call, _, _ in cells(result)] == ["mean([])"]


def test_a_crash_is_only_listed_if_the_request_drops_support(compared):
    files = {"shop.py": MEAN, "test_shop.py": MEAN_TEST}
    result = compared(files, GUARD, "", "Drop support for empty lists.")
    assert (len(cells(result)), result.findings) == (1, ())


@pytest.mark.parametrize(("asked", "findings"), [(TIDY, 1), ("Refuse an empty list.", 0)])
def test_another_difference_is_a_finding_only_if_behaviour_was_to_stay(compared, asked, findings):
    files = {"shop.py": MEAN, "test_shop.py": MEAN_TEST}
    result = compared(files, "return 0", "raise ValueError('empty')", asked)
    assert cells(result) == [("mean([])", "0", "raises ValueError: 'empty'")]
    assert len(result.findings) == findings


def test_a_true_refactoring_says_how_much_was_compared(compared):
    new = "    if len(values) > 10**6:\n        return sum(values) / len(values)\n" + GUARD
    result = compared({"shop.py": MEAN, "test_shop.py": MEAN_TEST}, GUARD, new)
    inputs = result.behaviour.inputs
    assert inputs > 20
    assert (
        result.behaviour.line
        == f"No difference on {inputs:,} inputs, which ran 1 of 2 changed lines."
    )
    assert not result.findings


def test_an_object_with_state_is_compared_from_a_unittest_mixin(compared):
    shop = """\
class Cart:
    def __init__(self):
        self._items = []

    def add(self, item):
        if item not in self._items:
            self._items.append(item)

    def count(self):
        return len(self._items)
"""
    tests = """\
import unittest
import shop

class Checks:
    def setUp(self):
        self.cart = self.kind()

    def test_add(self):
        self.cart.add("tea")
        self.assertEqual(1, self.cart.count())

class CartTest(unittest.TestCase, Checks):
    kind = shop.Cart
"""
    result = compared(
        {"shop.py": shop, "test_shop.py": tests}, "if item not in self._items", "if True"
    )
    [(call, before, after)] = cells(result)
    assert (call.count(".add("), before, after) == (2, "1", "2")


def test_a_private_function_with_no_test_is_reached_through_its_caller(compared):
    shop = "def _fee(cents):\n    return 0 if cents >= 5000 else 499\n\ndef total(cents: int):\n    return cents + _fee(cents)\n"
    assert cells(compared({"shop.py": shop}, ">=", ">")) == [("total(5000)", "5000", "5499")]


def test_a_private_constant_is_reached_through_the_functions_that_use_it(compared):
    shop = "_FEE = 499\n\ndef total(*prices):\n    return len(prices) + _FEE\n"
    assert cells(compared({"shop.py": shop}, "499", "500")) == [("total()", "499", "500")]


@pytest.mark.parametrize("address", ["0x{id(self):X}", "{id(self)}"])
def test_an_address_in_any_form_hides_no_difference(compared, address):
    shop = f"""\
class Label:
    def __init__(self, name):
        self._name = name.strip()

    def __str__(self):
        return self._name

    def __repr__(self):
        return f"<Label at {address}>"
"""
    tests = "from shop import Label\n\ndef test_label():\n    assert Label('tea')\n"
    result = compared({"shop.py": shop, "test_shop.py": tests}, ".strip()", "")
    [(call, before, after)] = cells(result)
    assert (call.startswith("str(Label("), before != after) == (True, True)
    assert not result.behaviour.unconfirmed


def test_a_text_gets_the_words_of_a_changed_pattern(compared):
    shop = 'import re\n\ndef is_bulky(order):\n    return bool(re.search(r"\\bvery\\s+heavy", order))\n'
    tests = "from shop import is_bulky\n\ndef test_tea():\n    assert not is_bulky('one tea')\n"
    [(call, before, after)] = cells(
        compared({"shop.py": shop, "test_shop.py": tests}, "heavy", "big")
    )
    assert re.search(r"very( |\\[nt])+(heavy|big)", call)
    assert {before, after} == {"True", "False"}


def test_a_boundary_that_only_a_comparison_shows_is_found(compared):
    shop = "def is_bulk(grams: int):\n    return grams > 7919 * 613\n"
    result = compared({"shop.py": shop}, ">", ">=")
    assert cells(result) == [("is_bulk(4854347)", "False", "True")]


def test_the_time_hides_no_later_difference_in_an_object_from_a_function(compared):
    shop = """\
import time

class _Order:
    def __init__(self):
        self.created = time.time_ns()

    def fee(self, is_rush: bool):
        return self._fee(is_rush)

    def _fee(self, is_rush):
        return 5 if is_rush else 1

def order():
    return _Order()
"""
    tests = (
        "import shop\n\ndef test_order():\n    made = shop.order()\n    assert made.fee(False)\n"
    )
    [(call, before, after)] = cells(compared({"shop.py": shop, "test_shop.py": tests}, "5", "6"))
    assert (call, before, after) == ("shop.order().fee(True)", "5", "6")


def test_a_value_that_cannot_be_written_in_an_f_string_stays_a_variable(compared):
    shop = "def label(text):\n    return text.upper()\n"
    tests = """\
import pytest
from shop import label

@pytest.mark.parametrize("name", ["a\\tb"])
def test_label(name):
    assert label(f"{name}!")
"""
    result = compared({"shop.py": shop, "test_shop.py": tests}, "upper", "title")
    assert len(result.findings) == 1


def test_another_order_of_optional_parameters_shows(compared):
    shop = "def fee(cents=1, count=2):\n    return cents - count\n"
    result = compared({"shop.py": shop}, "cents=1, count=2", "count=2, cents=1")
    assert ("fee(0)", "-2", "1") in cells(result)


def test_a_doctest_and_an_optional_argument_give_inputs(compared):
    shop = '''\
def label(item, width=None):
    """
    >>> label({"name": "tea"})
    'tea'
    """
    return item["name"][:width] if width is not None else item["name"]
'''
    [(call, _, after)] = cells(compared({"shop.py": shop}, " is not None", ""))
    assert (call.endswith("width=0)"), after != "''") == (True, True)


def test_a_table_and_a_fixture_give_inputs(compared):
    shop = "class Till:\n    def due(self, order):\n        return max(order.cents, 0)\n"
    tests = """\
import pytest
from types import SimpleNamespace

@pytest.mark.parametrize("cents, due", [(5, 5), pytest.param(7, 7, id="seven")])
def test_due(till, cents, due):
    assert till.due(SimpleNamespace(cents=cents)) == due
"""
    conftest = (
        "import pytest\nfrom shop import Till\n\n@pytest.fixture\ndef till():\n    yield Till()\n"
    )
    files = {"shop.py": shop, "tests/test_shop.py": tests, "tests/conftest.py": conftest}
    result = compared(files, "max(order.cents, 0)", "order.cents")
    assert cells(result) == [("Till().due(SimpleNamespace(cents=-1))", "0", "-1")]


@pytest.mark.parametrize(
    "value",
    [
        "random.random() < 0.5",
        "time.time_ns()",
        "object()",
        "__file__",
        "os.getpid()",
        "n * 0.1 * 3",
    ],
)
def test_chance_time_addresses_paths_and_rounding_are_no_difference(compared, value):
    shop = f"import os, random, time\n\ndef get(n: int):\n    return {value}\n"
    result = compared(
        {"shop.py": shop}, f"return {value}", f"x = {value.replace('0.1 * 3', '0.3')}\n    return x"
    )
    assert (cells(result), result.findings) == ([], ())


def test_code_that_hangs_or_ends_its_process_costs_only_that_input(compared):
    shop = "import os, time\n\ndef get(n: int):\n    while n == 0:\n        pass\n    if n == -1:\n        time.sleep(5)\n    if n == 1:\n        os._exit(1)\n    return n > 2\n"
    assert cells(compared({"shop.py": shop}, "n > 2", "n > 3")) == [("get(3)", "True", "False")]


@pytest.mark.skipif(sys.platform != "linux", reason="macOS does not enforce the limit")
def test_an_input_that_takes_much_memory_fails_by_itself(compared):
    shop = "def fits(is_big: bool):\n    try:\n        return bool(bytes(10**9 if is_big else 0))\n    except MemoryError:\n        return 'no'\n"
    result = compared({"shop.py": shop}, "'no'", "'never'")
    # The difference shows under the limit, which the script that is to confirm it does not have.
    assert (result.behaviour.covered_lines, result.behaviour.unconfirmed) == (1, 1)


def test_a_table_that_no_function_names_is_compared_through_the_tests(compared):
    files = {
        "rates.py": "RATES = {'tea': 5}\n",
        "test_rates.py": "from rates import RATES\n\ndef test_tea():\n    assert RATES['tea']\n",
    }
    result = compared(files, "5", "6")
    assert cells(result) == [("RATES['tea']", "5", "6")]
    assert result.behaviour.inputs


def test_a_loop_that_no_longer_ends_is_a_finding(compared):
    shop = "def halve(n: int):\n    while n > 0:\n        n //= 2\n    return n\n"
    result = compared({"shop.py": shop}, "n > 0", "n != 0", "Make it faster.", seconds=0.5)
    assert cells(result) == [("halve(-1)", "-1", "does not end")]
    assert len(result.findings) == 1


def test_what_cannot_be_run_is_not_called_the_same(compared):
    result = compared({"shop.py": "import missing\n" + MEAN}, GUARD, "")
    assert result.behaviour.line == (
        "Old and new code were not compared in shop.py, as no input was found that runs the change "
        "(an import fails with ModuleNotFoundError: No module named 'missing')."
    )


def test_comments_and_new_functions_are_not_compared(compared):
    assert (
        compared({"shop.py": MEAN}, "def mean", "def one():\n    return 1\ndef mean").behaviour
        is None
    )
    assert compared({"shop.py": MEAN}, GUARD, '    """Average."""\n' + GUARD).behaviour is None


def test_a_secret_is_neither_shown_nor_stored(compared):
    secret = credentials.github()
    shop = f"TOKEN = '{secret}'\n\ndef header(n: int):\n    return 'Bearer ' + TOKEN\n"
    assert secret not in repr(compared({"shop.py": shop}, "Bearer", "Token"))


def test_removed_lines_that_no_input_has_run_are_counted(compared):
    removed = "    if len(values) > 10**6:\n        return 0\n"
    files = {"shop.py": MEAN.replace(GUARD, removed + GUARD), "test_shop.py": MEAN_TEST}
    assert compared(files, removed, "").behaviour.line.endswith("which ran 1 of 2 changed lines.")
