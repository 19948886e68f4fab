import { allowAtOnce, approve, byTurn, call, startFakeModel } from "../support/fake-model.ts";
import { BIN, inParallel, loadLibrary, newDatabase, scratch, startNode, timeMs } from "./harness.ts";
import { makeRepository } from "./repository.ts";

const REVIEWS = 200;
const AT_ONCE = 5;
const REPLY_MS = 500;

/** How many requests get a 429 when four workers share a server that allows five at once. */
export async function reviews(serverUrl) {
  const figures = {};
  for (const turns of [1, 3]) {
    for (const concurrency of [AT_ONCE, undefined]) {
      const name = `${turns === 1 ? "1 turn" : `${turns} turns`}, ${concurrency ? `concurrency ${concurrency}` : "no setting"}`;
      for (const [label, value] of Object.entries(await review(serverUrl, turns, concurrency)))
        figures[`${name}: ${label}`] = value;
    }
  }
  return figures;
}

async function review(serverUrl, turns, concurrency) {
  const [databaseUrl, home, repository] = [await newDatabase(serverUrl), scratch(), makeRepository(10)];
  const server = allowAtOnce(
    AT_ONCE,
    REPLY_MS,
    byTurn(...Array(turns - 1).fill(call("list_files")), approve()),
  );
  let closeModel;
  const model = await startFakeModel(server, (close) => (closeModel = close));
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home });
  const policy = {
    qa: [{ name: "review", type: "review", model: { ...model.settings(), concurrency } }],
    secops: [{ name: "secrets", type: "secrets" }],
  };
  await fleet.setProject({ id: "bench", repo: repository.path, policy });
  const head = repository.branch("change", { "new.js": "export {};\n" });
  const keys = Array.from({ length: REVIEWS }, (_, index) => ({
    projectId: "bench",
    taskId: `task-${index}`,
  }));
  await inParallel(8, REVIEWS, (index) => fleet.submit({ ...keys[index], head }));

  const env = { DATABASE_URL: databaseUrl, GATEFLEET_HOME: home, GATEFLEET_CONCURRENCY: "16" };
  let workers, tasks;
  const ms = await timeMs(async () => {
    workers = await Promise.all([1, 2, 3, 4].map(() => startNode([BIN, "worker"], env)));
    tasks = await Promise.all(keys.map((key) => fleet.wait(key)));
  });
  await Promise.all([fleet.close(), ...workers.map((worker) => worker.stop())]);
  closeModel();
  return {
    passed: tasks.filter(({ status }) => status === "awaiting_user").length,
    requests: model.requests.length,
    "% that got a 429": (100 * server.refused) / model.requests.length,
    "replies paid for twice": model.requests.length - server.refused - REVIEWS * turns,
    s: ms / 1000,
  };
}
