// One worker of a chaos run. Its checks and its agent write what they do to a ledger, a file outside the database.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const [library, folder, ...names] = process.argv.slice(2);
const { connect } = await import(pathToFileURL(library).href);
const SLOW_MS = 800;
let running = 0;
let mustFreeze = false;

async function record(entry) {
  const line = { ...entry, at: Date.now(), worker: (await started).id };
  appendFileSync(join(folder, "ledger.jsonl"), `${JSON.stringify(line)}\n`);
}

/** A head such as "c2-tests-80" names the check that fails on it, and the milliseconds that each takes. */
async function check(name, { projectId, taskId, round, head }) {
  const [, failing, milliseconds] = head.split("-");
  const [run, outcome] = [randomUUID(), failing === name ? "failed" : "passed"];
  const slow = join(folder, `slow-${taskId}-${round}-${name}`);
  running += 1;
  await record({ type: "start", run, projectId, taskId, round, head, name });
  await sleep(existsSync(slow) ? SLOW_MS : Number(milliseconds));
  await record({ type: "end", run, outcome });
  running -= 1;
  if (mustFreeze) {
    mustFreeze = false;
    // The successor's run is made slow, so that this result arrives while the gate is still open.
    writeFileSync(slow, "");
    process.send({ frozen: true });
    process.kill(process.pid, "SIGSTOP");
  }
  // The finding ties the result in the event log to this very run.
  return {
    outcome,
    findings: [{ rule: "run", severity: failing === name ? "error" : "warning", message: run }],
  };
}

process.on("message", () => (running > 0 ? (mustFreeze = true) : process.send({ frozen: false })));
process.on("disconnect", () => process.exit());

// Commands and git hooks tell the traps which worker they belong to.
process.env.CHAOS_WORKER_PID = String(process.pid);

const fleet = await connect();
const started = fleet.startWorker({
  checks: Object.fromEntries(names.map((name) => [name, (context) => check(name, context)])),
  agents: { agent: ({ id }) => record({ type: "correction", id }) },
});
process.send({ ready: (await started).id });
process.on("SIGTERM", () => void fleet.close().then(() => process.disconnect()));
