import { execFileSync } from "node:child_process";
import { openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import {
  BIN,
  loadLibrary,
  median,
  newDatabase,
  percentile,
  sample,
  scratch,
  startNode,
  timeMs,
} from "./harness.ts";
import { makeRepository, policyOf } from "./repository.ts";

const KILLS = 100;

/** From SIGKILL of a `gatefleet worker` with default settings to its sandboxed command running on a peer. */
export async function takeover(serverUrl) {
  const [databaseUrl, home, shared] = [await newDatabase(serverUrl), scratch(), scratch()];
  const start = () =>
    startNode([BIN, "worker"], {
      DATABASE_URL: databaseUrl,
      GATEFLEET_HOME: home,
      GATEFLEET_SANDBOX: "bwrap",
    });
  // The command itself says when it runs.
  const pipe = join(shared, "started");
  execFileSync("mkfifo", [pipe]);
  const starts = createInterface({ input: new Socket({ fd: openSync(pipe, "r+"), writable: false }) })[
    Symbol.asyncIterator
  ]();
  const policy = policyOf(`echo started > ${pipe}; sleep 600`);
  policy.qa[0].mounts = [`${shared}:rw`];

  const repository = makeRepository(100);
  const head = repository.branch("change", { "new.js": "export {};\n" });
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home });
  await fleet.setProject({ id: "bench", repo: repository.path, policy });
  const workers = [await start(), await start()];

  const times = await sample(KILLS, async (index) => {
    const key = { projectId: "bench", taskId: `task-${index}` };
    await fleet.submit({ ...key, head });
    await starts.next();
    const { waitingOn } = await fleet.status(key);
    const at = workers.findIndex(({ line }) => waitingOn.endsWith(JSON.parse(line).worker));
    // Kills fall at all points of the peer's polling.
    await sleep((index * 37) % 200);
    const ms = await timeMs(() => Promise.all([workers[at].stop("SIGKILL"), starts.next()]));
    await fleet.cancel(key);
    workers[at] = await start();
    return ms;
  });
  await Promise.all([fleet.close(), ...workers.map((worker) => worker.stop())]);
  return {
    "ms, median": median(times),
    "ms, 99th percentile": percentile(times, 0.99),
    [`ms, worst of ${KILLS}`]: Math.max(...times),
  };
}
