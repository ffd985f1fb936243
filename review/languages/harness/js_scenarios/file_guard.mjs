// Stops a scenario before it changes a file that it has not made in the temporary folder.
// The sandbox protects the user from a scenario, but its script is also run outside the sandbox.

import childProcess from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

// The positions of the paths that each function changes.
const CHANGING = {
  appendFile: [0],
  chmod: [0],
  chown: [0],
  copyFile: [1],
  cp: [1],
  createWriteStream: [0],
  link: [0, 1],
  mkdir: [0],
  open: [0],
  rename: [0, 1],
  rm: [0],
  rmdir: [0],
  symlink: [1],
  truncate: [0],
  unlink: [0],
  writeFile: [0],
};
const STARTING = ["exec", "execFile", "fork", "spawn"];
const WRITING = fs.constants.O_WRONLY | fs.constants.O_RDWR;
const temporary = resolve(tmpdir());
const { existsSync, readdirSync } = fs;
const currentFolder = process.cwd.bind(process);
// What was in the temporary folder before the scenario. It is undefined between scenarios.
let others;

export function startGuard() {
  others = new Set(readdirSync(temporary));
}

export function stopGuard() {
  others = undefined;
}

function isOwn(name) {
  const text = name instanceof URL ? fileURLToPath(name) : String(name);
  const path = resolve(currentFolder(), text);
  return path.startsWith(temporary + sep) && !others.has(path.slice(temporary.length + 1).split(sep)[0]);
}

function mayChange(name, given) {
  const flags = given[1];
  if (name === "open" && !(typeof flags === "string" ? /[wa+]/.test(flags) : flags & WRITING)) return true;
  if (name === "mkdir" && existsSync(given[0])) return true;
  const isPath = (each) => typeof each === "string" || each instanceof URL || Buffer.isBuffer(each);
  return CHANGING[name].map((position) => given[position]).filter(isPath).every(isOwn);
}

function mayStart(_, given) {
  return isOwn(given.find((each) => each?.cwd)?.cwd ?? ".");
}

export function guardFiles(onRefusal) {
  function guard(owner, name, allows) {
    for (const key of [name, `${name}Sync`].filter((each) => owner[each])) {
      owner[key] = new Proxy(owner[key], {
        apply(original, self, given) {
          if (!others || allows(name, given)) return Reflect.apply(original, self, given);
          onRefusal();
          throw new Error("A scenario may change only its own temporary files.");
        },
      });
    }
  }
  for (const name of Object.keys(CHANGING)) for (const owner of [fs, fs.promises]) guard(owner, name, mayChange);
  for (const name of STARTING) guard(childProcess, name, mayStart);
}
