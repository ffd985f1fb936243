// A reporter for Node's own test runner.
import { tell } from "./report.cjs";

export default async function* report(events) {
  const titles = [];
  let printed = "";
  for await (const { type, data } of events) {
    if (type === "test:stderr") printed += data.message;
    if (type === "test:start") titles[data.nesting] = data.name;
    if ((type !== "test:pass" && type !== "test:fail") || !data.file) continue;
    const error = data.details.error;
    if (data.details.type === "suite" || error?.failureType === "subtestsFailed") continue;
    const whole = data.nesting === 0 && data.file.endsWith(data.name);
    const stack = String(error?.cause?.stack ?? error?.message ?? "");
    tell(
      data.file,
      whole ? "" : titles.slice(0, data.nesting + 1).join(" "),
      data.skip || data.todo ? "skipped" : error ? "failed" : "passed",
      whole && error ? printed : stack,
    );
    printed = "";
  }
}
