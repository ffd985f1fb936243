// `with_variables.cjs JSON ARGUMENT...`: runs Node with more environment variables.
// They come from the project, so they are set only here, inside the sandbox: a variable such as
// LD_PRELOAD would otherwise reach the programs that start the sandbox.
const { spawnSync } = require("node:child_process");

const [variables, ...rest] = process.argv.slice(2);
const env = { ...process.env, ...JSON.parse(variables) };
process.exitCode = spawnSync(process.execPath, rest, { env, stdio: "inherit" }).status ?? 1;
