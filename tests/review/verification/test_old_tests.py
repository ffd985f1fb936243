"""Old tests on the new code, and new tests on the old, in the real sandbox."""

import asyncio

import pytest

from review import intent, modes
from review.engine import review
from review.languages.suite import CaseResult
from review.limits import Limits
from review.subject import Subject, Turn
from review.verification.changed_tests.old_suite import OldSuite
from review.verification.project_tests import mixed_versions, suite_files
from shared.results.review import CHANGED_TEST
from shared.verification import verify

SHOP = "def _rate():\n    return 100\n\n\ndef price(cents, off):\n    return cents * (_rate() - off) // 100\n"
BROKEN = SHOP.replace("(_rate() - off)", "off")
TESTS = """\
import unittest
from unittest.mock import patch

import shop


class T(unittest.TestCase):
    def test_price(self):
        self.assertEqual(shop.price(1000, 25), 750)
"""
GOLDEN = TESTS.replace("750", "int(open('golden.txt').read())")
ADDED = "\n    def test_negative(self):\n        self.assertEqual(shop.price(0, -5), 0)\n"
FIXED = SHOP.replace("- off", "- max(off, 0)")
TIDY = "Tidy up price without changing behaviour."
FEATURE = "Add support for coupons."
FIX = "Fix the wrong price for a negative discount."


@pytest.fixture
def changed(project):
    def make(before, after, request=TIDY):
        project.commit({"shop.py": SHOP, "test_shop.py": TESTS, **before})
        patches = project.patches(after)
        return Subject(project.root, patches, requests=(request,), turn=Turn("t", "", ()))

    return make


@pytest.fixture
def tested(project, changed, sandbox):
    def run(before, after, request=TIDY, *, with_pytest=False):
        project.venv(with_pytest=with_pytest)
        limits = Limits(sandbox=sandbox(), seconds=120)
        return asyncio.run(review(changed(before, after, request), modes.TEST, (), limits))

    return run


def test_an_edited_golden_file_is_listed_if_behaviour_may_change(tested):
    before = {"test_shop.py": GOLDEN, "golden.txt": "750"}
    result = tested(before, {"shop.py": BROKEN, "golden.txt": "250"}, FEATURE)
    assert (result.findings, verify(result.tests, ()).status) == ((), "passed")
    assert [line.text for line in result.facts if line.source == CHANGED_TEST] == [
        "test_shop.py::T::test_price fails as it was (`AssertionError: 250 != 750`). "
        "golden.txt had `750` where it now has `250`."
    ]


def test_a_test_that_is_left_out_is_a_finding_whatever_was_asked(tested):
    drop = "def pytest_collection_modifyitems(items):\n    del items[0]\n"
    after = {"shop.py": BROKEN, "conftest.py": drop}
    result = tested({"test_shop.py": TESTS + ADDED.replace("test_neg", "test_z")}, after, FEATURE, with_pytest=True)  # fmt: skip
    [finding] = result.findings
    assert (finding.file, finding.failing_tests) == ("shop.py", ("test_shop.py::T::test_price",))
    assert "no longer runs" in finding.issue
    assert finding.proof.put_back == {"conftest.py": ""}


def test_a_test_that_fails_in_both_versions_is_one_finding(tested):
    result = tested({}, {"shop.py": BROKEN, "test_shop.py": TESTS.replace("750", "751")})
    assert [finding.proof.put_back for finding in result.findings] == [{}]


def test_a_mock_that_follows_moved_code_is_no_finding(tested):
    mocked = TESTS.replace("    def test", "    @patch('shop._rate', lambda: 50)\n    def test")
    mocked = mocked.replace("750", "250")
    after = {
        "shop.py": "from pricing import _rate, price\n",
        "pricing.py": SHOP,
        "test_shop.py": mocked.replace("shop._rate", "pricing._rate"),
    }
    result = tested({"test_shop.py": mocked}, after)
    assert not result.findings
    assert any("use a name that is gone" in line.text for line in result.facts)


def test_inline_tests_of_rust_are_put_back_around_the_new_code(changed):
    old = "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests { #[test] fn t() { assert_eq!(one(), 1); } }\nfn z() {}\n"
    subject = changed({"src/lib.rs": old}, {"src/lib.rs": old.replace("1", "2")})
    with_old_tests = OldSuite(subject).version.spliced["src/lib.rs"].decode()
    assert all(part in with_old_tests for part in ("{ 2 }", "one(), 1)", "fn z"))
    with_old_code = mixed_versions.with_old_code(subject, subject.patches)
    assert all(part in with_old_code.spliced["src/lib.rs"] for part in (b"{ 1 }", b"one(), 2)"))
    assert not with_old_code.old


@pytest.mark.parametrize(
    ("edit", "error", "is_excused"),
    [
        (("shop.price", "shop._price"), "AttributeError: module 'shop' has no attribute 'price'", True),
        (("1000, 25", "1000, 25, 1"), "TypeError: price() missing 1 required positional argument", True),
        (("shop.price", "shop._price"), "AssertionError: 0 != 750", True),
        (("price(1000, 25), 750", "_price(1000, 25), 250"), "AssertionError: 250 != 750", False),
        (("assertEqual(shop.price", "assertNotEqual(shop._price"), "AssertionError: 250 != 750", False),
        (("1000, 25", "1000, 75"), "AttributeError: 'NoneType' object has no attribute 'x'", False),
    ],
)  # fmt: skip
def test_a_failure_is_excused_only_by_a_name(changed, edit, error, is_excused):
    after = {"shop.py": SHOP.replace("def price", "def _price"), "test_shop.py": TESTS.replace(*edit)}  # fmt: skip
    case = CaseResult("test_shop.py", "T::test_price", "failed", error)
    assert OldSuite(changed({}, after)).edits.follows_a_rename(case) == is_excused


@pytest.mark.parametrize(
    ("after", "run"),
    [
        ({"test_shop.py": TESTS + ADDED}, []),
        ({"test_shop.py": "import math\n# More.\n" + TESTS + ADDED}, []),
        ({"test_new.py": TESTS, "tests/new.json": "1"}, []),
        ({"pyproject.toml": "[project]\nname = 'shop'\n"}, []),
        ({"test_shop.py": TESTS.replace("750", "250"), "shop.py": SHOP}, []),
        ({"test_shop.py": TESTS.replace("750", "250")}, [("test_shop.py",)]),
        ({"test_shop.py": TESTS.replace("import shop", "import shop\nimport fake as shop")}, [("test_shop.py",)]),
        ({"test_shop.py": TESTS + ADDED.replace("negative", "price")}, [("test_shop.py",)]),
        ({"test_shop.py": TESTS.replace("    def", "    @slow\n    def")}, [("test_shop.py",)]),
        ({"test_shop.py": None}, [("test_shop.py",)]),
        ({"conftest.py": "X = 1\n"}, [None]),
        ({"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['ok']\n"}, [None]),
    ],
)  # fmt: skip
def test_only_what_can_differ_is_run(changed, after, run):
    after = {path: text for path, text in {"shop.py": BROKEN, **after}.items() if text != SHOP}
    parts = OldSuite(changed({"test_other.py": TESTS}, after)).parts_to_run([])
    assert [tests for _, tests in parts] == run


def test_data_that_the_product_reads_is_not_put_back(changed):
    before = {"test_shop.py": GOLDEN + "# rates.json", "shop.py": SHOP + "# rates.json", "golden.txt": "1", "rates.json": "1"}  # fmt: skip
    subject = changed(before, {"golden.txt": "2", "rates.json": "2"})
    assert [patch.path for patch in suite_files.of_suite(subject)] == ["golden.txt"]


def test_a_fix_whose_test_fails_without_it_is_quiet(tested):
    real = ADDED.replace("(0, -5), 0", "(100, -5), 100").replace("negative", "real")
    assert not tested({}, {"shop.py": FIXED, "test_shop.py": TESTS + ADDED + real}, FIX).findings


@pytest.mark.parametrize(
    ("request_text", "is_fix"),
    [
        (FIX, True),
        ("Fix the crash on empty input, and add a test.", True),
        (TIDY, False),
        (FEATURE, False),
        ("Add tests for price.", False),
        ("Fix a typo", False),
        ("Fix the failing test", False),
        ("Fix a race in the cache", False),
        ("Fix crash on Windows", False),
    ],
)
def test_which_requests_are_fixes(project, request_text, is_fix):
    assert intent.fixes_behaviour(Subject(project.root, (), (request_text,))) == is_fix
