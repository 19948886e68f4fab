import { execFile } from "node:child_process";
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import {
  BIN,
  EMPTY_POLICY,
  expectPass,
  inParallel,
  loadLibrary,
  median,
  newDatabase,
  sample,
  scratch,
  startEmptyWorker,
  startNode,
  timeMs,
} from "./harness.ts";

/** Submitting through each interface, to one worker in another process. The library does the waiting. */
export async function interfaces(serverUrl) {
  const databaseUrl = await newDatabase(serverUrl);
  const env = { ...process.env, DATABASE_URL: databaseUrl, GATEFLEET_HOME: scratch() };
  const cli = (...args) => promisify(execFile)(process.execPath, [BIN, ...args], { env });
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home: scratch() });
  await fleet.setProject({ id: "bench", policy: EMPTY_POLICY });
  const token = (await cli("token", "create", "--role", "admin")).stdout.trim();
  const [worker, server] = [
    await startEmptyWorker(databaseUrl),
    await startNode([BIN, "serve", "--port", "0"], env, "server ready"),
  ];
  const [pool, agent] = [
    new pg.Pool({ connectionString: databaseUrl, max: 32 }),
    new Agent({ keepAlive: true }),
  ];

  function post(taskId) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const options = { agent, headers, method: "POST", host: "127.0.0.1", port: JSON.parse(server.line).port };
    return new Promise((resolve, reject) => {
      const answered = (response) =>
        void json(response).then(response.statusCode === 202 ? resolve : reject, reject);
      request({ ...options, path: `/v1/projects/bench/tasks/${taskId}/submissions` }, answered)
        .on("error", reject)
        .end('{"head":"v1"}');
    });
  }
  const ways = {
    library: { count: 10_000, submit: (taskId) => fleet.submit({ projectId: "bench", taskId, head: "v1" }) },
    HTTP: { count: 10_000, submit: post },
    SQL: {
      count: 10_000,
      submit: (taskId) => pool.query("select engine.submit('bench', $1, 'v1')", [taskId]),
    },
    CLI: { count: 0, submit: (taskId) => cli("submit", "bench", taskId, "--head", "v1") },
  };

  const figures = {};
  const passed = (taskId) => fleet.wait({ projectId: "bench", taskId }).then(expectPass);
  for (const [name, { count, submit }] of Object.entries(ways)) {
    if (count > 0) {
      const ms = await timeMs(async () => {
        await inParallel(32, count, (index) => submit(`${name}-${index}`));
        await inParallel(256, count, (index) => passed(`${name}-${index}`));
      });
      figures[`${name}: changes/s, 32 submitters`] = count / (ms / 1000);
    }
    const times = await sample(count > 0 ? 100 : 11, async (index) => {
      await sleep(20);
      const callMs = await timeMs(() => submit(`idle-${name}-${index}`));
      return [callMs, callMs + (await timeMs(() => passed(`idle-${name}-${index}`)))];
    });
    figures[`${name}: ms for the call, idle`] = median(times.map(([call]) => call));
    figures[`${name}: ms from submit to pass, idle`] = median(times.map(([, pass]) => pass));
  }
  agent.destroy();
  await Promise.all([fleet.close(), pool.end(), worker.stop(), server.stop()]);
  return figures;
}
