// Records what the watched code compares, through the probes that probes.py has put around operands.

import { isProxy, isRegExp } from "node:util/types";
import { isWatched } from "./lines.mjs";

const PAIRS_PER_COMPARISON = 4;
const MOST_MEMBERS = 12;
const LONGEST_TEXT = 300;
const LONGEST_PATTERN = 5000;
const firsts = new Map();
const pairs = new Map();

globalThis.councilFirst = (probe, place, value) => {
  if (isWatched(probe)) firsts.set(place, value);
  return value;
};

globalThis.councilSecond = (probe, place, value) => {
  if (firsts.has(place)) {
    if (!pairs.has(place)) pairs.set(place, []);
    pairs.get(place).splice(PAIRS_PER_COMPARISON - 1, 1, [firsts.get(place), value]);
  }
  return value;
};

function kindOf(value) {
  if (typeof value === "string") return value.length <= LONGEST_TEXT && value.isWellFormed() ? "text" : "";
  return Number.isFinite(value) ? "number" : "";
}

function described([first, second]) {
  if (isRegExp(second)) return isRegExp(first) ? [] : described([second, first]);
  if (isRegExp(first)) {
    const isUsable = kindOf(second) === "text" && first.source.length < LONGEST_PATTERN;
    return isUsable ? [["pattern", second, first.source.toWellFormed()]] : [];
  }
  const kind = kindOf(second);
  const members = Array.isArray(first) && !isProxy(first) ? first.slice(0, MOST_MEMBERS) : [first];
  const alike = members.filter((each) => kind && kindOf(each) === kind && (kind === "number" || each !== second));
  return [...alike].map((each) => [kind, String(each), String(second)]);
}

// Returns each comparison since the last call as its kind and its two sides.
export function takeComparisons() {
  const found = [...pairs.values()].flat();
  firsts.clear();
  pairs.clear();
  return found.flatMap(described);
}
