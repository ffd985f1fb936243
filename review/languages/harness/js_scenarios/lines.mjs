// Records which lines run, through the probes that probes.py has put into the changed files.

// Each probe has the number of its file and its lines, and may be in a watched function.
let probes = [];
let previous = -1;
let pairs = new Set();
let isLoading = false;

export function watchLines(listed, watched) {
  const paths = watched.map(([path]) => path);
  probes = listed.map(([path, lines]) => {
    const file = paths.indexOf(path);
    const isWatched = (line) => watched[file][1].some(([first, last]) => first <= line && line <= last);
    return file < 0 ? { file, lines: [] } : { file, lines, isWatched: lines.some(isWatched) };
  });
}

export function isWatched(number) {
  return !isLoading && probes[number]?.isWatched;
}

globalThis.councilRan = (number) => {
  if (!isLoading && !probes[number].isWatched) return;
  pairs.add((previous + 1) * probes.length + number);
  previous = number;
};

// Starts a new record. While modules are loaded, it has the lines outside functions too.
export function startArcs(forImports) {
  isLoading = forImports;
  previous = -1;
  pairs = new Set();
}

export function recordedArcs() {
  const arcs = [];
  for (const pair of pairs) {
    const from = probes[Math.floor(pair / probes.length) - 1];
    const { file, lines } = probes[pair % probes.length];
    let before = from?.file === file ? (from.lines.at(-1) ?? 0) : 0;
    for (const line of lines) {
      arcs.push([file, before, line]);
      before = line;
    }
  }
  return arcs;
}
