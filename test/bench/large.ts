import { setTimeout as sleep } from "node:timers/promises";
import {
  BIN,
  expectPass,
  loadLibrary,
  newDatabase,
  peakMemoryMb,
  scratch,
  sql,
  startNode,
  timeMs,
} from "./harness.ts";
import { filesOf, makeRepository, policyOf } from "./repository.ts";

const HEARTBEAT_SECONDS = 3;

/** A change of 10,000 files and a check that prints 1 GB, each on a new `gatefleet worker` that beats once a second. */
export async function large(serverUrl) {
  const [databaseUrl, home, repository] = [await newDatabase(serverUrl), scratch(), makeRepository(3000)];
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home });
  const guarded = policyOf("true");
  guarded.qa.push({ name: "guard", type: "guard" });
  const cases = {
    "10,000 files": [guarded, repository.branch("many", filesOf("new", 10_000, 5000))],
    "1 GB of output": [
      policyOf("yes 'a line of what a test might print' | head -c 1073741824"),
      repository.branch("one", { "new.js": "1;\n" }),
    ],
  };

  const figures = {};
  for (const [name, [policy, head]] of Object.entries(cases)) {
    const env = {
      DATABASE_URL: databaseUrl,
      GATEFLEET_HOME: home,
      GATEFLEET_SANDBOX: "bwrap",
      GATE_HEARTBEAT_SECONDS: String(HEARTBEAT_SECONDS),
    };
    const worker = await startNode([BIN, "worker"], env);
    await fleet.setProject({ id: head, repo: repository.path, policy });
    const [key, beats] = [{ projectId: head, taskId: head }, new Set()];
    let done = false;
    const judging = timeMs(() =>
      fleet.submit({ ...key, head }).then(() => fleet.wait(key).then(expectPass)),
    ).finally(() => (done = true));
    for (let after = 0; after < 8; after += Number(done)) {
      beats.add(
        (await sql(databaseUrl, "select max(heartbeat_at) as at from engine.v_workers"))[0].at.getTime(),
      );
      await sleep(200);
    }
    const gaps = [...beats].map((at, index, all) => at - (all[index - 1] ?? at));
    figures[`${name}: ms from submit to pass`] = await judging;
    figures[`${name}: MB, the worker's peak`] = peakMemoryMb(worker.child.pid);
    figures[`${name}: ms, the longest gap between heartbeats that are due every 1,000`] = Math.max(...gaps);
    await worker.stop();
  }
  await fleet.close();
  return figures;
}
