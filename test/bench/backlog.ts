import { setTimeout as sleep } from "node:timers/promises";
import {
  EMPTY_POLICY,
  inParallel,
  loadLibrary,
  median,
  newDatabase,
  peakMemoryMb,
  sample,
  scratch,
  sql,
  startEmptyWorker,
} from "./harness.ts";

const MEASURED = 10_000;

async function open(serverUrl) {
  const url = await newDatabase(serverUrl);
  const fleet = await (await loadLibrary()).connect({ databaseUrl: url, home: scratch() });
  await fleet.setProject({ id: "bench", policy: EMPTY_POLICY });
  let submitted = 0;
  const queue = (count) =>
    inParallel(512, count, () =>
      fleet.submit({ projectId: "bench", taskId: `task-${submitted++}`, head: "v1" }),
    );

  /** Has new worker processes pass `count` tasks. The rate comes from the verdicts' own times, less a tenth for warming up. */
  async function drain(count, processes = 1) {
    const [{ since }] = await sql(url, "select now()::text as since");
    const workers = await Promise.all(Array.from({ length: processes }, () => startEmptyWorker(url)));
    const passes = `from engine.events where type = 'verdict' and status = 'awaiting_user' and at > $1`;
    while ((await sql(url, `select count(*)::int ${passes}`, [since]))[0].count < count) await sleep(1000);
    const memoryMb = Math.max(...workers.map(({ child }) => peakMemoryMb(child.pid)));
    await Promise.all(workers.map((worker) => worker.stop()));
    const window = `select at ${passes} order by at offset ${count / 10} limit ${count * 0.9}`;
    const [{ rate }] = await sql(
      url,
      `select count(*) / extract(epoch from max(at) - min(at))::float8 as rate from (${window}) w`,
      [since],
    );
    return { rate, memoryMb };
  }
  return { url, queue, drain, close: () => fleet.close() };
}

/** How fast worker processes pass queued tasks: with a long backlog, with a long history, and with more of them. */
export async function backlog(serverUrl) {
  const figures = {};
  async function fresh(processes, count) {
    const bench = await open(serverUrl);
    await bench.queue(count);
    return bench.drain(count, processes).finally(bench.close);
  }

  const bench = await open(serverUrl);
  await bench.queue(10 * MEASURED);
  const long = await bench.drain(10 * MEASURED);
  figures["changes/s, 100,000 queued"] = long.rate;
  figures["MB, the worker's peak with 100,000 queued"] = long.memoryMb;
  // The two take turns, so that the machine's drift hits both alike.
  const pairs = await sample(5, async () => {
    const { rate } = await fresh(1, MEASURED);
    await bench.queue(MEASURED);
    return [rate, (await bench.drain(MEASURED)).rate];
  });
  figures["changes/s, 10,000 queued"] = median(pairs.map(([rate]) => rate));
  figures["changes/s, 10,000 queued and 100,000 or more finished"] = median(pairs.map(([, rate]) => rate));
  await bench.close();

  for (const processes of [1, 2, 4]) {
    figures[`changes/s, 30,000 queued, worker processes: ${processes}`] = (
      await fresh(processes, 3 * MEASURED)
    ).rate;
  }
  return figures;
}
