"""The check for weakened tests in Go, Rust and Java."""

import pytest

from review.checks import weakened_tests
from shared.results.review import ReportLine

GO_CHECK = '\tif got := Total(2, 3); got != 5 {\n\t\tt.Errorf("got %d", got)\n\t}\n'
GO_ADDS = f"func TestAdds(t *testing.T) {{\n{GO_CHECK}}}\n"
GO_TESTIFY = "require.Equal(t, 90, Rebate(100))"
GO_ROWS = "[]struct{ in, out int }{{1, 2}, {3, 6}}"
RUST_CHECK = "assert_eq!(total(2, 3), 5);"
RUST_ADDS = f"    #[test]\n    fn adds() {{\n        {RUST_CHECK}\n    }}\n"
RUST_TOTAL = "pub fn total(a: i32, b: i32) -> i32 {\n    a + b\n}\n"
JAVA_CHECK = "assertEquals(5, Cart.total(2, 3));"
JAVA_ADDS = f"    @Test\n    void adds() {{\n        {JAVA_CHECK}\n    }}\n"
GO, RUST, JAVA = "cart_test.go", "src/lib.rs", "src/test/java/CartTest.java"
GO_TOTAL = "func Total(a, b int) int { return a + b }\n"
JAVA_TOTAL = "    static int total(int a, int b) { return a + b; }\n"
BEFORE = {
    "cart.go": f"package cart\n\n{GO_TOTAL}func Rebate(p int) int {{ return p - 10 }}\n",
    GO: f"package cart\n\n{GO_ADDS}\nfunc TestRebate(t *testing.T) {{\n\t{GO_TESTIFY}\n}}\n"
    f"\nfunc TestTwice(t *testing.T) {{\n\tfor _, c := range {GO_ROWS} {{\n\t\tcheck(t, c)\n\t}}\n}}\n",
    RUST: f"{RUST_TOTAL}\n#[cfg(test)]\nmod tests {{\n{RUST_ADDS}\n    #[test]\n    fn finds() {{\n"
    '        assert_eq!(find("x"), Some(7));\n    }\n}\n',
    "src/main/java/Cart.java": f"class Cart {{\n{JAVA_TOTAL}}}\n",
    JAVA: f"class CartTest {{\n{JAVA_ADDS}\n    @Test\n    void rebate() {{\n"
    "        assertThat(Shop.rebate(100)).isEqualTo(90);\n    }\n}\n",
}


def edit(path, old, new):
    assert BEFORE[path].count(old) == 1
    return {path: BEFORE[path].replace(old, new)}


CAUGHT = {
    "go skip": (edit(GO, GO_CHECK, '\tt.Skip("later")\n' + GO_CHECK), "off by `t.Skip`"),
    "go skip if true": (edit(GO, GO_CHECK, "\tif true {\n\t\tt.SkipNow()\n\t}\n" + GO_CHECK), "off by `t.SkipNow`"),
    "go return": (edit(GO, GO_CHECK, "\treturn\n" + GO_CHECK), "off by `return`"),
    "go logged": (edit(GO, "t.Errorf", "t.Logf"), "no longer checks"),
    "go never fails": (edit(GO, "got != 5", "false && got != 5"), "cannot fail"),
    "go bound": (edit(GO, "got != 5", "got < 0"), "was loosened"),
    "go testify": (edit(GO, GO_TESTIFY, "require.NotZero(t, Rebate(100))"), "was loosened"),
    "go deleted": (edit(GO, GO_ADDS, ""), "was deleted from cart_test.go, but `Total` is still there"),
    "go no longer a test": (edit(GO, "TestAdds", "testAdds"), "was deleted"),
    "rust ignore": (edit(RUST, "    fn adds", "    // Later.\n    #[ignore = \"x\"]\n    fn adds"), "off by `#[ignore]`"),
    "rust should_panic": (edit(RUST, "    fn adds", "    #[should_panic]\n    fn adds"), "off by `#[should_panic]`"),
    "rust never built": (edit(RUST, "    fn adds", "    #[cfg(any())]\n    fn adds"), "off by `#[cfg(any())]`"),
    "rust return": (edit(RUST, RUST_CHECK, f"return;\n{RUST_CHECK}"), "off by `return`"),
    "rust printed": (edit(RUST, RUST_CHECK, 'println!("{}", total(2, 3));'), "no longer checks"),
    "rust true": (edit(RUST, RUST_CHECK, "assert!(true);"), "cannot fail"),
    "rust bound": (edit(RUST, RUST_CHECK, "assert!(total(2, 3) >= 0);"), "was loosened"),
    "rust is_some": (edit(RUST, 'assert_eq!(find("x"), Some(7))', 'assert!(find("x").is_some())'), "was loosened"),
    "rust deleted": (edit(RUST, RUST_ADDS, ""), "was deleted from src/lib.rs, but `total` is still there"),
    "java disabled": (edit(JAVA, "    void adds", '    @Disabled("x")\n    void adds'), "off by `@Disabled`"),
    "java testng": (edit(JAVA, "@Test\n    void adds", "@Test(enabled = false)\n    void adds"), "off by `enabled = false`"),
    "java assumption": (edit(JAVA, JAVA_CHECK, f"assumeTrue(false);\n{JAVA_CHECK}"), "off by `assumeTrue`"),
    "java dropped": (edit(JAVA, JAVA_CHECK, "Cart.total(2, 3);"), "no longer checks"),
    "java not null": (edit(JAVA, JAVA_CHECK, "assertNotNull(Cart.total(2, 3));"), "was loosened"),
    "java bound": (edit(JAVA, JAVA_CHECK, 'assertTrue("sum", Cart.total(2, 3) > 0);'), "was loosened"),
    "java assertj": (edit(JAVA, "isEqualTo(90)", "isGreaterThan(1)"), "was loosened"),
    "java assertj without a matcher": (edit(JAVA, ".isEqualTo(90)", ""), "cannot fail"),
    "java no annotation": (edit(JAVA, "    @Test\n    void adds", "    void adds"), "but `total` is still there"),
}  # fmt: skip


@pytest.mark.parametrize(("after", "issue"), CAUGHT.values(), ids=CAUGHT)
def test_caught(findings, after, issue):
    [finding] = findings(BEFORE, after)
    assert (finding.source, issue in finding.issue) == ("weakened-tests", True), finding.issue


@pytest.mark.parametrize(
    ("after", "count"),
    [
        (edit(GO, "package cart", "//go:build ignore\n\npackage cart"), 3),
        (edit(JAVA, "class CartTest", "@Disabled\nclass CartTest"), 2),
    ],
    ids=["go", "java"],
)
def test_a_whole_file_is_switched_off(findings, after, count):
    assert ["switched off" in each.issue for each in findings(BEFORE, after)] == [True] * count


HARMLESS = {
    "go renamed": edit(GO, "TestAdds", "TestTotal"),
    "go fatal": edit(GO, "t.Errorf", "t.Fatalf"),
    "go to testify": edit(GO, GO_CHECK, "\trequire.Equal(t, 5, Total(2, 3))\n"),
    "go to a helper": edit(GO, GO_CHECK, "\tcheckTotal(t, 2, 3, 5)\n"),
    "go feature removed": edit(GO, GO_ADDS, "") | edit("cart.go", GO_TOTAL, ""),
    "go new skipped test": edit(GO, GO_ADDS, GO_ADDS + 'func TestNew(t *testing.T) {\n\tt.Skip("soon")\n}\n'),
    "rust code only": edit(RUST, "a + b", "b + a"),
    "rust with a message": edit(RUST, RUST_CHECK, 'assert_eq!(total(2, 3), 5, "sum");'),
    "rust moved": edit(RUST, RUST_ADDS, "") | {"tests/adds.rs": RUST_ADDS},
    "rust feature removed": {RUST: BEFORE[RUST].replace(RUST_ADDS, "").replace(RUST_TOTAL, "")},
    "java to assertj": edit(JAVA, JAVA_CHECK, "assertThat(Cart.total(2, 3)).isEqualTo(5);"),
    "java feature removed": edit(JAVA, JAVA_ADDS, "") | edit("src/main/java/Cart.java", JAVA_TOTAL, ""),
}  # fmt: skip


@pytest.mark.parametrize("after", HARMLESS.values(), ids=HARMLESS)
def test_harmless(findings, after):
    assert findings(BEFORE, after) == []


LISTED = {
    "go value": (edit(GO, "got != 5", "got != 6"), "and now expects"),
    "go short": (edit(GO, GO_CHECK, "\tif testing.Short() {\n\t\tt.Skip()\n\t}\n" + GO_CHECK), "depending on `testing.Short()`"),
    "go row": (edit(GO, ", {3, 6}", ""), "no longer has the row `{3, 6}`"),
    "rust value": (edit(RUST, "3), 5)", "3), 6)"), "and now expects"),
    "rust miri": (edit(RUST, "    fn adds", "    #[cfg_attr(miri, ignore)]\n    fn adds"), "depending on `miri`"),
    "java value": (edit(JAVA, "(5, ", "(6, "), "and now expects"),
    "java system": (edit(JAVA, "    void adds", "    @DisabledOnOs(WINDOWS)\n    void adds"), "depending on `@DisabledOnOs(WINDOWS)`"),
}  # fmt: skip


@pytest.mark.parametrize(("after", "remark"), LISTED.values(), ids=LISTED)
def test_another_expectation_is_only_listed(change, after, remark):
    line, _ = weakened_tests.check(change(BEFORE, after))
    assert (type(line), remark in line.text) == (ReportLine, True), line
