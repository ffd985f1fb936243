"""Old against new JavaScript and TypeScript, from real runs in the sandbox."""

import json
import subprocess
from pathlib import Path

import pytest

from review.languages.javascript import JavaScript
from review.project import Project

MODULE = json.dumps({"type": "module", "scripts": {"test": "node --test"}})
FIRST = "export function first(items) {\n  if (!items.length) return '';\n  return items[0].trim();\n}\n"
FIRST_TEST = """\
import assert from "node:assert";
import { test } from "node:test";
import { first } from "./shop.js";

test("first", () => assert.equal(first([" a", "b"]), "a"));
"""
GUARD = "  if (!items.length) return '';\n"


def cells(result):
    return [change.cells for change in result.behaviour.changes]


def test_a_crash_is_a_finding_and_is_kept_as_a_test(compared, project, program):
    files = {"shop.js": FIRST, "shop.test.js": FIRST_TEST, "package.json": MODULE}
    result = compared(files, GUARD, "", "Make it faster.")
    [(call, before, after)] = cells(result)
    assert (call, before, after[:16]) == ("first([])", '""', "raises TypeError")
    [finding] = result.findings
    assert (finding.evidence, finding.proof.basis) == ("proven", "crash")

    path, content = JavaScript.proofs.as_test(Project(project.root, {}), finding)
    project.write(path, content)
    for source, status in ((FIRST.replace(GUARD, ""), 1), (FIRST, 0)):
        project.write("shop.js", source)
        command = [program("node", "install Node.js"), "--test", path]
        assert subprocess.run(command, cwd=project.root, capture_output=True).returncode == status


def test_a_type_error_that_is_thrown_on_purpose_is_only_listed(compared):
    files = {"shop.js": FIRST, "shop.test.js": FIRST_TEST, "package.json": MODULE}
    result = compared(files, "return ''", "throw new TypeError('empty')", "Refuse an empty list.")
    assert (cells(result), result.findings) == (
        [("first([])", '""', "raises TypeError: empty")],
        (),
    )


def test_a_true_refactoring_says_how_much_was_compared(compared):
    new = "  if (items.length > 1e6)\n    return items[0].trim();\n" + GUARD
    files = {"shop.js": FIRST, "shop.test.js": FIRST_TEST, "package.json": MODULE}
    result = compared(files, GUARD, new)
    report = result.behaviour
    assert report.inputs > 20
    assert (report.covered_lines, report.changed_lines, report.changes) == (1, 2, ())


def test_an_object_with_state_and_an_async_method_in_common_js(compared):
    shop = """\
let made = 0;
class Cart {
  constructor() {
    this._items = [];
    this._number = ++made;
  }
  add(item) {
    if (!this._items.includes(item)) this._items.push(item);
  }
  async label() {
    return `${this._number}: ${this._items.length}`;
  }
}
Object.assign(module.exports, { Cart });
"""
    tests = """\
const { Cart } = require("./shop");
describe("a cart", () => {
  let cart;
  beforeEach(() => { cart = new Cart(); });
  it("adds", async () => {
    cart.add("tea");
    await expect(cart.label()).resolves.toBe("1: 1");
  });
});
"""
    files = {"shop.js": shop, "shop.test.js": tests, "package.json": "{}"}
    [(call, before, after)] = cells(compared(files, "if (!this._items.includes(item)) ", ""))
    assert (call.count(".add("), call.endswith("await cart.label()")) == (2, True)
    assert (before, after) == ('"1: 1"', '"1: 2"')


def test_typescript_with_no_test_is_reached_through_types_and_an_alias(compared, project, program):
    (project.root / "node_modules").symlink_to(Path(program("tsc", "see .ci/run")).parent.parent)
    fee = """\
export function fee(cents: number): number {
  return cents >= 5000 ? 0 : 499;
}
"""
    shop = """\
import { fee } from "@/fee";
interface Order { cents: number; kind: "post" | "fetch" }
export const total = (order: Order) => order.cents + (order.kind === "post" ? fee(order.cents) : 0);
"""
    settings = json.dumps({"compilerOptions": {"paths": {"@/*": ["./src/*"]}}})
    files = {
        "src/shop.ts": shop,
        "src/fee.ts": fee,
        "tsconfig.json": settings,
        ".gitignore": "node_modules\n",
    }
    result = compared(files, '=== "post"', '!== "post"')
    [(call, _, _)] = cells(result)
    assert call == 'total({ cents: 0, kind: "post" })'


def test_code_that_hangs_or_exits_costs_only_that_input(compared):
    shop = """\
/** @param {number} n */
export function get(n) {
  while (n === 0);
  if (n === 1) process.exit(1);
  return n > 2;
}
"""
    assert cells(compared({"shop.mjs": shop}, "n > 2", "n > 3")) == [("get(3)", "true", "false")]


@pytest.mark.long
def test_a_loop_that_no_longer_ends_is_a_finding(compared):
    shop = "/** @param {number} n */\nexport function half(n) {\n  while (n > 0) n -= 2;\n  return n;\n}\n"
    result = compared({"shop.mjs": shop}, "n > 0", "n !== 0", "Make it faster.", seconds=1)
    assert [finding.proof.basis for finding in result.findings] == ["crash"]


def test_chance_the_clock_the_folder_and_wrong_types_are_no_difference(compared):
    shop = """\
export function get(n) {
  const value = [
    () => Math.random() < 0.5,
    () => new Date().getTime(),
    () => import.meta.url,
    () => process.cwd().split("/").at(-2).slice(-3),
    () => `${n.missing} old`,
  ][Math.abs(Math.round(n)) % 5];
  return value?.();
}
"""
    result = compared({"shop.mjs": shop}, " old`", " new`")
    assert (cells(result), result.behaviour.unconfirmed) == ([], 0)


def test_what_cannot_be_imported_is_not_called_the_same(compared):
    result = compared(
        {"shop.mjs": 'import "missing";\n' + FIRST.replace("[0]", ".sort()[0]")}, GUARD, ""
    )
    assert "Cannot find package 'missing'" in result.behaviour.line


def test_comments_layout_and_new_functions_are_not_compared(compared):
    new = '// Empty.\n  if ((!items.length)) return ""\n'
    new = FIRST.replace(GUARD, new) + "export const last = (items) => items.at(-1);\n"
    assert compared({"shop.mjs": FIRST}, FIRST, new).behaviour is None


def test_a_boundary_that_only_a_comparison_shows_is_found(compared):
    shop = "/** @param {number} grams */\nexport function isBulk(grams) {\n  return(grams)>7919*613 || [grams].includes(-1);\n}\n"
    result = compared({"shop.js": shop, "package.json": MODULE}, ">", ">=")
    assert cells(result) == [("isBulk(4854347)", "false", "true")]


@pytest.mark.parametrize(
    ("action", "is_compared"),
    [
        ('fs.writeFileSync("notes", "")', False),
        ('execFileSync("true")', False),
        ('fs.writeFileSync(`${fs.mkdtempSync(`${tmpdir()}/a`)}/notes`, "")', True),
    ],
)
def test_an_input_may_change_only_its_own_temporary_files(compared, action, is_compared):
    shop = f"""\
import fs from "node:fs";
import {{ execFileSync }} from "node:child_process";
import {{ tmpdir }} from "node:os";

export function save() {{
  {action};
  return 1;
}}
"""
    result = compared({"shop.js": shop, "package.json": MODULE}, "return 1", "return 2")
    assert bool(result.findings) == is_compared
    assert bool(result.behaviour.not_compared) != is_compared


def test_a_table_that_a_helper_takes_apart_gives_inputs(compared):
    shop = "export const label = function (item) {\n  return String(pick(item));\n};\nconst pick = Object.values;\n"
    tests = """\
import assert from "node:assert";
import { label } from "./shop.js";

check(label, [[{ name: "tea" }, "tea"]]);

export function check(called, rows) {
  while (rows.length) assert.equal(called(rows[0].shift()), rows.shift()[0]);
}
"""
    files = {"shop.js": shop, "shop.test.js": tests, "package.json": MODULE}
    assert compared(files, "String(", "Array.from(").findings
