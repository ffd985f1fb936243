// A reporter for vitest. Versions before 3 report all files at the end.
import { createRequire } from "node:module";

const { OUTSIDE, tell } = createRequire(import.meta.url)("./report.cjs");
const UNHANDLED = "(unhandled error)";
const told = new Set();

const errorsOf = (task) => (task.result?.errors ?? []).map((e) => e.stack || e.message).join("\n");

const testsOf = (task) => (task.tasks ? task.tasks.flatMap(testsOf) : [task]);
const hasRun = (test) => ["pass", "fail"].includes(test.result?.state);

// vitest calls the tests skipped whose set-up has failed. If some have run, a tear-down has failed.
function tellTasks(path, suite, titles, failedSetUp) {
  const error = errorsOf(suite);
  const tests = testsOf(suite);
  const isSetUp = tests.length > 0 && !tests.some(hasRun);
  const broken = failedSetUp || (isSetUp ? error : "");
  if (!broken) tell(path, [...titles, OUTSIDE].join(" "), error ? "failed" : "loaded", error);
  for (const task of suite.tasks) {
    const names = [...titles, task.name];
    const state = task.result?.state;
    const name = names.join(" ").trim();
    if (task.tasks) tellTasks(path, task, names, broken);
    else if (state === "fail") tell(path, name, "failed", errorsOf(task) || broken);
    else if (broken) tell(path, name, "failed", broken, true);
    else tell(path, name, state === "pass" ? "passed" : "skipped");
  }
}

function tellFile(file) {
  if (told.has(file.id)) return;
  told.add(file.id);
  const broken = !file.tasks.length && errorsOf(file);
  tell(file.filepath, "", broken ? "failed" : "loaded", broken || "");
  if (!broken) tellTasks(file.filepath, file, [], "");
}

function tellUnhandled(errors) {
  for (const error of errors.filter((each) => !told.has(each))) {
    told.add(error);
    const { stack, message } = error.cause ?? error;
    const path = error.VITEST_TEST_PATH;
    if (path) tell(path, UNHANDLED, "failed", stack || message);
    else console.error(stack || message);
  }
}

export default class {
  onTestModuleStart(module) {
    tell(module.moduleId, "", "unfinished");
  }

  onTestModuleEnd(module) {
    tellFile(module.task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    files.forEach(tellFile);
    tellUnhandled(errors);
    const failed = new Set(errors.map((error) => error.VITEST_TEST_PATH));
    for (const { filepath } of files) {
      if (!failed.has(filepath)) tell(filepath, UNHANDLED, "loaded");
    }
  }
}
