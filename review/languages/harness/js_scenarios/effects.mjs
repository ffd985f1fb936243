// Notices what a step does besides giving a value: printing, chance, the clock, timers and exits.

import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { format } from "node:util";
import { guardFiles, stopGuard } from "./file_guard.mjs";

const PROTOTYPES = [Object, Array, String, Function].map((each) => each.prototype);
const { setTimeout, clearTimeout } = globalThis;
let effects = {};
let timers = [];
let addedKeys = [];

export const now = performance.now.bind(performance);
export { clearTimeout, setTimeout };

// Returns a new record, to which all that happens from now on is added.
export function recordEffects() {
  effects = { printed: [], warned: [], isUnstable: false, isRefused: false };
  return effects;
}

// Takes what the imports have added to the language's own prototypes as part of the project.
export function keepPrototypes() {
  addedKeys = PROTOTYPES.map((each) => new Set(Reflect.ownKeys(each)));
}

// Keeps one scenario's timers, and its additions to prototypes, from acting on the next.
export function cleanUp() {
  stopGuard();
  for (const timer of timers) clearTimeout(timer);
  timers = [];
  for (const [index, known] of addedKeys.entries()) {
    for (const key of Reflect.ownKeys(PROTOTYPES[index])) {
      if (!known.has(key)) Reflect.deleteProperty(PROTOTYPES[index], key);
    }
  }
}

function after(owner, name, note) {
  owner[name] = new Proxy(owner[name], {
    apply(original, self, given) {
      const result = Reflect.apply(original, self, given);
      note(result);
      return result;
    },
  });
}

function markUnstable() {
  effects.isUnstable = true;
}

export function watchEffects() {
  const unstable = [
    [Math, "random"],
    [Date, "now"],
    [performance, "now"],
    [process.hrtime, "bigint"],
    // The old and the new code are in different folders.
    [process, "hrtime", "uptime", "cwd"],
    [crypto, "randomBytes", "randomFillSync", "randomInt", "randomUUID"],
    [crypto.webcrypto, "getRandomValues", "randomUUID"],
  ];
  for (const [owner, ...names] of unstable) for (const name of names) after(owner, name, markUnstable);
  for (const name of ["setTimeout", "setInterval"]) after(globalThis, name, (timer) => timers.push(timer));
  globalThis.Date = new Proxy(Date, {
    construct(original, given, target) {
      if (!given.length) markUnstable();
      return Reflect.construct(original, given, target);
    },
  });
  Date.prototype.constructor = Date;
  after(globalThis, "Date", markUnstable);
  console.log = (...given) => void effects.printed?.push(format(...given));
  console.warn = (...given) => void effects.warned?.push(format(...given));
  process.exit = () => {
    effects.isRefused = true;
    throw new Error("process.exit was called");
  };
  guardFiles(() => (effects.isRefused = true));
  syncBuiltinESMExports();
}
