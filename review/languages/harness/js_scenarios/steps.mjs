// Runs the steps of one scenario, and records what each has done.

import { basename, dirname } from "node:path";
import { createContext, runInThisContext, Script } from "node:vm";
import { takeComparisons } from "./comparisons.mjs";
import * as effects from "./effects.mjs";
import { causeOf, isExhaustion, nameOf, SCENARIO_FILE } from "./errors.mjs";
import { startGuard } from "./file_guard.mjs";
import { bindingOf } from "./imports.mjs";
import { recordedArcs, startArcs } from "./lines.mjs";
import { describe, literal } from "./values.mjs";

const STEP_MILLISECONDS = 200;
const WAITING_SHARE = 0.05;
const LONGEST_MESSAGE = 2000;
const DECLARATION = /^(const|let|var) /;
const WRONG_TYPE = /undefined|NaN|\[object Object\]/g;
const MISSING_VALUE = /\b(undefined|null|NaN)\b|\{\s*\}/;

const temporaryName = basename(dirname(process.cwd()));
const limited = createContext({});
const callLimited = new Script("action()");

// Only a script's time limit can end a loop in this thread.
function inTime(action) {
  limited.action = action;
  return callLimited.runInContext(limited, { timeout: STEP_MILLISECONDS });
}

async function settledInTime(promise) {
  let timer;
  const late = new Promise((_, reject) => (timer = effects.setTimeout(reject, STEP_MILLISECONDS)));
  try {
    return await Promise.race([promise, late]);
  } finally {
    effects.clearTimeout(timer);
  }
}

// A step is an expression, a declaration, or statements in braces. Later steps run after an error.
function compile(names, steps) {
  const parts = steps.map((step) => {
    const isStatement = DECLARATION.test(step) || step.startsWith("{");
    const body = isStatement ? `${step.replace(DECLARATION, "var ")}\n; yield {}` : `yield { value: (${step}\n) }`;
    return `try { ${body} } catch (error) { yield { error } }`;
  });
  const code = `"use strict"; (async function* (${names.join(", ")}) {\n${parts.join("\n")}\n})`;
  return runInThisContext(code, { filename: SCENARIO_FILE });
}

// Returns how the next step has ended, or undefined if it had to be interrupted.
async function nextOutcome(running, limit) {
  let started;
  try {
    started = limit(() => running.next());
  } catch {
    return undefined;
  }
  const { value: outcome } = await settledInTime(started);
  if (!(outcome.value instanceof Promise)) return { ...outcome, accessor: "{}" };
  const settled = outcome.value.then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
  return { ...(await settledInTime(settled)), accessor: "await {}" };
}

// Returns whether a value is what JavaScript silently makes of an input of the wrong type.
function comesOfWrongType(text, source) {
  if (text === "NaN") return MISSING_VALUE.test(source);
  const strings = text.match(/"(\\.|[^"\\])*"/g)?.join() ?? "";
  return (strings.match(WRONG_TYPE) ?? []).some((word) => !source.includes(`"${word}`));
}

function resultOf(outcome, source, hiddenNames) {
  const { accessor, error, value } = outcome;
  if ("error" in outcome) {
    const message = String(error instanceof Error ? error.message : literal(error));
    const values = { [accessor]: message.slice(0, LONGEST_MESSAGE).toWellFormed() };
    return { values, error: nameOf(error).toWellFormed(), cause: causeOf(error) };
  }
  if (!("value" in outcome)) return { values: {} };
  const values = describe(value, accessor, hiddenNames);
  values["{}"] ??= "<Promise>";
  return { values, cause: comesOfWrongType(values[accessor], source) ? "outside" : "" };
}

// Time without the processor counts for little, since other programs may have caused it.
function stopwatch() {
  const started = effects.now();
  const used = process.cpuUsage();
  return () => {
    const passed = (effects.now() - started) / 1000;
    const { user, system } = process.cpuUsage(used);
    return Math.max(Math.min((user + system) / 1e6, passed), WAITING_SHARE * passed);
  };
}

export async function traceOf(imports, steps, { hiddenNames, limitsSteps }) {
  const limit = limitsSteps ? inTime : (action) => action();
  const bindings = [];
  for (const statement of imports) bindings.push(await bindingOf(statement));
  takeComparisons();
  startGuard();
  const seconds = stopwatch();
  const running = compile(bindings.map(([name]) => name), steps)(...bindings.map(([, value]) => value));
  const source = steps.join("\n");
  const trace = { steps: [], is_unstable: false };
  while (trace.steps.length < steps.length) {
    const done = effects.recordEffects();
    startArcs(false);
    const outcome = await nextOutcome(running, limit);
    if (!outcome) {
      trace.steps.push({ error: "Hang", cause: "by accident", arcs: recordedArcs() });
      break;
    }
    if (done.isRefused || isExhaustion(outcome.error)) return {};
    const result = limit(() => resultOf(outcome, source, hiddenNames));
    result.values["(printed)"] = literal(done.printed) ?? "<Array>";
    result.values["(warnings)"] = literal(done.warned) ?? "<Array>";
    trace.steps.push({ ...result, arcs: recordedArcs() });
    trace.is_unstable ||= done.isUnstable || Object.values(result.values).some((text) => text.includes(temporaryName));
  }
  return { ...trace, seconds: seconds(), comparisons: takeComparisons() };
}
