import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { randomStream } from "../chaos/random.ts";
import { BIN, loadLibrary, median, newDatabase, percentile, scratch, sql, startNode } from "./harness.ts";
import { makeRepository } from "./repository.ts";

const TEST_SECONDS = 0.5;
const STEADY = { changes: 60, gapMs: 450 };

/** The tests fail where NAME.left and NAME.right meet. They take their time only once the gates are through. */
const testsIn = (shared) => `[ ! -e ${shared}/slow ] || sleep ${TEST_SECONDS}
for left in *.left; do [ ! -e "\${left%.left}.right" ] || { echo "$left clashes"; exit 1; }; done`;

/** Runs of the tests and waiting time in a landing queue: for a full queue, and for steady arrivals. */
export async function landing(serverUrl) {
  const figures = {};
  const random = randomStream(1, "landing");
  const numbers = (count) => Array.from({ length: count }, (_, index) => index);

  const sound = await land(serverUrl, { files: numbers(32).map((index) => `sound-${index}`) });
  figures[`32 sound changes, of which ${sound.landed} landed: runs`] = sound.runs;
  for (const draw of [1, 2, 3, 4, 5]) {
    const places = random.shuffle(numbers(32));
    const files = places.map(
      (place) => ["x.left", "x.right", "y.left", "y.right"][place] ?? `sound-${place}`,
    );
    const { landed, runs } = await land(serverUrl, { files });
    figures[`32 with two clashing pairs, order ${draw}, of which ${landed} landed: runs`] = runs;
  }

  for (const percent of [0, 5, 20]) {
    const places = random.shuffle(numbers(STEADY.changes));
    const files = places.map((place) =>
      place < (STEADY.changes * percent) / 100 ? `${place}.right` : `sound-${place}`,
    );
    // Arrivals are a Poisson process.
    const gapsMs = files.map(() => -STEADY.gapMs * Math.log(random.between(1, 1000) / 1000));
    for (const batch of [32, 1]) {
      const { landed, runs, waitsMs } = await land(serverUrl, { files, gapsMs, batch });
      const name = `${percent}% bad, batch ${batch}, ${landed} of ${files.length} landed`;
      figures[`${name}: runs`] = runs;
      figures[`${name}: s from land to merged, median`] = median(waitsMs) / 1000;
      figures[`${name}: s from land to merged, 95th percentile`] = percentile(waitsMs, 0.95) / 1000;
    }
  }
  return figures;
}

/** Each change adds one of `files`. With `gapsMs` they arrive one by one, and the bad ones clash with the base. */
async function land(serverUrl, { files, gapsMs, batch = 32 }) {
  const [databaseUrl, home, shared] = [await newDatabase(serverUrl), scratch(), scratch()];
  const start = () =>
    startNode([BIN, "worker"], {
      DATABASE_URL: databaseUrl,
      GATEFLEET_HOME: home,
      GATEFLEET_CONCURRENCY: "4",
    });
  const repository = makeRepository(100, { "tests.sh": testsIn(shared) });
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home });
  const policy = {
    qa: [{ name: "tests", type: "command", run: "sh tests.sh", mounts: [shared] }],
    secops: [{ name: "secrets", type: "secrets" }],
    land: { batch },
  };
  await fleet.setProject({ id: "bench", repo: repository.path, policy });
  let worker = await start();
  const keys = files.map((_, index) => ({ projectId: "bench", taskId: `task-${index}` }));
  for (const [index, key] of keys.entries())
    await fleet.submit({ ...key, head: repository.branch(key.taskId, { [files[index]]: "" }) });
  const passed = await Promise.all(keys.map((key) => fleet.wait(key)));

  if (gapsMs) {
    const lefts = files
      .filter((name) => name.endsWith(".right"))
      .map((name) => [name.replace("right", "left"), ""]);
    repository.git(
      "merge",
      "--quiet",
      repository.branch("moved", Object.fromEntries([["moved", ""], ...lefts])),
    );
  } else await worker.stop();
  repository.git("switch", "--quiet", "--detach");
  writeFileSync(join(shared, "slow"), "");
  // A run that was stopped early counts too.
  const countRuns = async () =>
    (await sql(databaseUrl, "select from engine.check_runs where name = 'tests'")).length;
  const before = await countRuns();

  const ends = [];
  for (const [index, key] of keys.entries()) {
    await sleep(gapsMs?.[index] ?? 0);
    const startedMs = performance.now();
    await fleet.land({ ...key, head: passed[index].head });
    ends.push(
      fleet.wait(key).then(({ status }) => (status === "merged" ? [performance.now() - startedMs] : [])),
    );
  }
  if (!gapsMs) worker = await start();
  const waitsMs = (await Promise.all(ends)).flat();
  await Promise.all([fleet.close(), worker.stop()]);
  return { landed: waitsMs.length, runs: (await countRuns()) - before, waitsMs };
}
