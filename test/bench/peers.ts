import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { median, newDatabase } from "./harness.ts";

const RUNS = 3;
/** graphile-worker's own benchmark uses 24 slots, so it is given both. */
const SYSTEMS = [
  ["gatefleet", 256],
  ["graphile-worker", 256],
  ["graphile-worker", 24],
  ["dbos", 256],
];
const MEASURES = {
  open: "changes/s, submitters do not pause",
  closed: "changes/s, each submitter awaits its task",
  latencyMs: "ms from submit to pass, idle",
};

/** Throughput and latency beside the peers. The systems take turns, so that drift hits all alike. */
export async function peers(serverUrl) {
  const script = fileURLToPath(new URL("one-system.ts", import.meta.url));
  const runs = SYSTEMS.map(() => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [index, [name, slots]] of SYSTEMS.entries()) {
      const args = [...process.execArgv, script, name, String(slots), await newDatabase(serverUrl)];
      const { stdout } = await promisify(execFile)(process.execPath, args);
      runs[index].push(JSON.parse(stdout.trim().split("\n").at(-1)));
    }
  }
  const figures = {};
  for (const [key, label] of Object.entries(MEASURES)) {
    const medians = runs.map((results) => median(results.map((result) => result[key])));
    for (const [index, [name, slots]] of SYSTEMS.entries())
      figures[`${label}: ${name}, ${slots} slots`] = medians[index];
    const [ours, ...theirs] = medians;
    figures[`${label}: gatefleet / the better peer`] =
      ours / (key === "latencyMs" ? Math.min : Math.max)(...theirs);
  }
  return figures;
}
