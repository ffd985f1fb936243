"""The inputs that the search makes for Python code, and those that it must not report."""

import subprocess
import sys

import pytest

FEATURE = "Add a feature."


def cells(result):
    return [change.cells for change in result.behaviour.changes]


def test_a_class_attribute_is_reached_through_an_inherited_method(compared):
    shop = """\
class Menu:
    def first(self):
        return self.items[0]

class TeaMenu(Menu):
    items = [
        "green",
    ]
"""
    result = compared({"shop.py": shop}, "green", "black")
    assert cells(result) == [("TeaMenu().first()", "'green'", "'black'")]


def test_fixtures_that_a_test_does_not_ask_for_are_set_up(compared):
    shop = "RATES = {}\n\ndef fee(till):\n    return RATES['tea'] + till.extra\n"
    tests = """\
import pytest, shop
from types import SimpleNamespace

@pytest.fixture(autouse=True)
def rates(monkeypatch):
    monkeypatch.setitem(shop.RATES, "tea", 2)

@pytest.fixture
def with_till(request):
    request.cls.till = SimpleNamespace(extra=1)

@pytest.mark.usefixtures("with_till")
class TestFee:
    def test_fee(self):
        assert shop.fee(self.till)
"""
    assert compared({"shop.py": shop, "test_shop.py": tests}, " + ", " - ").findings


def test_an_import_that_fails_costs_only_the_steps_that_need_it(compared):
    shop = "def fee(till):\n    return till.extra + 1\n"
    tests = "import missing, shop, types\n\ndef test_fee():\n    missing.start()\n    assert shop.fee(types.SimpleNamespace(extra=1))\n"
    assert compared({"shop.py": shop, "test_shop.py": tests}, "+ 1", "+ 2").findings


@pytest.mark.parametrize(
    ("shop", "old", "new", "shown"),
    [
        (
            "def twice(*iterables):\n    return [tuple(each) for each in iterables] * 2\n",
            "iterables] * 2",
            "iterables * 2]",
            "twice(iter(",
        ),
        (
            "import os\n\ndef fee():\n    return 0 if os.getenv('SHOP_FREE') else 5\n",
            "os.getenv('SHOP_FREE')",
            "'SHOP_FREE' in os.environ",
            "os.environ['SHOP_FREE'] = ''",
        ),
        (
            "class Cart:\n    def emptied(self):\n        return type(self)()\n\n    def __repr__(self):\n        return type(self).__name__\n",
            "return type(self)()",
            "return Cart()",
            "class Subclass(Cart)",
        ),
        (
            "def is_late(time: str):\n    hour = int(time[:2]) * 1 + 7919\n    return hour > 7919 + 30 + 37\n",
            " > ",
            " >= ",
            "is_late('67')",
        ),
    ],
    ids=["iterator", "environment", "subclass", "number in a text"],
)
def test_the_changed_code_decides_what_else_is_tried(compared, shop, old, new, shown):
    assert shown in cells(compared({"shop.py": shop}, old, new))[0][0]


def test_a_difference_that_is_meant_hides_no_other_in_the_same_function(compared):
    shop = "def fee(is_member: bool, count: int):\n    if False:\n        return 0\n    return 5\n"
    result = compared(
        {"shop.py": shop}, "if False", "if is_member or count > 9", "Members pay none."
    )
    assert {call.startswith("fee(True") for call, _, _ in cells(result)} == {True, False}


def test_closing_the_standard_output_is_a_difference(compared):
    shop = "import sys\n\ndef show():\n    sys.stdout.write('')\n"
    result = compared({"shop.py": shop}, "write('')", "close()")
    assert cells(result) == [("show()", "leaves stdout open", "closes stdout")]


def test_a_hang_in_the_place_of_an_error_is_confirmed(compared):
    shop = "def check():\n    raise ValueError\n"
    result = compared({"shop.py": shop}, "raise ValueError", "while True: pass", seconds=0.5)
    assert cells(result)[0][2] == "does not end"


def test_a_crash_on_a_closed_object_is_only_listed(compared):
    shop = """\
class Till:
    def __enter__(self):
        self.coins = {"tea": 1}
        return self

    def __exit__(self, *_):
        pass

    def price(self):
        return self.coins["tea"]
"""
    tests = "from shop import Till\n\ndef test_till():\n    with Till() as till:\n        pass\n    till.price()\n"
    result = compared({"shop.py": shop, "test_shop.py": tests}, "pass", "self.coins = {}", FEATURE)
    assert any("KeyError" in after for _, _, after in cells(result))
    assert not result.findings


def test_a_crash_in_a_feature_that_the_old_code_lacked_is_only_listed(compared):
    shop = "def pay(method, details):\n    return 'unknown'\n"
    feature = "    if method == 'card':\n        return details['number']\n    return"
    tests = "from shop import pay\n\ndef test_card():\n    assert pay('card', {'number': 1})\n"
    result = compared(
        {"shop.py": shop}, "    return", feature, FEATURE, added={"test_shop.py": tests}
    )
    assert any("KeyError" in after for _, _, after in cells(result))
    assert not result.findings


def test_a_script_never_writes_in_the_folder_in_which_it_is_run(compared, tmp_path):
    shop = "def save(path):\n    path.write_text('tea')\n    return 1\n"
    tests = (
        "from shop import save\n\ndef test_save(tmp_path):\n    assert save(tmp_path / 'notes')\n"
    )
    [change] = compared({"shop.py": shop, "test_shop.py": tests}, "1", "2").behaviour.changes
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    (folder / "shop.py").write_text(shop)
    subprocess.run([sys.executable, "-B", "-c", change.script], cwd=folder, check=True)
    assert [each.name for each in folder.iterdir()] == ["shop.py"]


@pytest.mark.parametrize(
    "action",
    ["open(HERE + '/notes', 'w').close()", "subprocess.run(['true'], cwd=HERE)"],
)
def test_an_input_that_may_change_the_project_is_not_compared(compared, action):
    shop = f"import os, subprocess\nHERE = os.path.dirname(__file__)\n\ndef save():\n    {action}\n    return 1\n"
    result = compared({"shop.py": shop}, "return 1", "return 2")
    assert result.behaviour.line.startswith("Old and new code were not compared")


def test_a_lone_surrogate_does_not_end_the_comparison(compared):
    shop = "class Name:\n    size = 1\n\n    def __repr__(self):\n        return chr(0xDCFF)\n\n    def width(self):\n        return self.size\n"
    assert cells(compared({"shop.py": shop}, "1", "2")) == [("Name().width()", "1", "2")]
