import { join } from "node:path";
import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { library, startProcess, startWorker } from "./cli.ts";
import { KEY, openFleet, pass } from "./fleet.ts";
import { eventsIn, startProxy } from "./postgres-proxy.ts";

const custom = (...names) => names.map((name) => ({ name, type: "custom" }));
const POLICY = {
  qa: custom("lint", "tests"),
  secops: custom("scan"),
  agent: { type: "custom", name: "agent" },
};
const FUNCTIONS = ["lint", "tests", "scan", "agent"];

export const PASSED = ["1 qa approved", "1 secops approved"];
/** Longer than any test, so that whatever happens is not the heartbeat's doing. */
export const NO_HEARTBEAT = { GATE_HEARTBEAT_SECONDS: "3000" };
export const SHORT_HEARTBEAT = { GATE_HEARTBEAT_SECONDS: "1" };

/** A check that goes on until the test calls its run's `finish`. */
export const hang = () => undefined;
/** A check that hangs the first time, and passes after that. */
export const hangOnce = ({ count }) => (count === 1 ? undefined : pass());

/**
 * The project "shop" on a database of its own, and real worker processes for it. Their custom checks
 * and agent are the functions in `checks`, which run in the test and pass by default. Workers connect
 * straight to Postgres, even in a run with a pooler, since takeover by lock is under test.
 */
export async function openCluster({ checks = {}, policy, repo, database: given, env: shared } = {}) {
  const { fleet, database, sql, home } = await openFleet({ database: given });
  await fleet.setProject({ id: "shop", repo, policy: { ...POLICY, ...policy } });
  const runs = [];
  const runsOf = (name, taskId = KEY.taskId) =>
    runs.filter((run) => run.name === name && run.taskId === taskId);
  const settings = (env) => ({
    DATABASE_URL: database.directUrl,
    GATEFLEET_HOME: home,
    GATEFLEET_CONCURRENCY: "8",
    ...NO_HEARTBEAT,
    ...shared,
    ...env,
  });

  function begin(run) {
    runs.push(run);
    run.count = runsOf(run.name, run.taskId).length;
    return (checks[run.name] ?? pass)(run);
  }

  /** A worker that may still be booting. Its `ready` resolves once it claims jobs or has ended. */
  function spawn(env, functions = FUNCTIONS) {
    const worker = startProcess([join(import.meta.dirname, "remote-worker.mjs"), library(), ...functions], {
      env: settings(env),
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    const { child } = worker;
    const own = [];
    worker.kill = () => {
      child.kill("SIGKILL");
      return worker.ended;
    };
    worker.ready = new Promise((resolve) => {
      child.on("close", resolve).on("message", ({ ready, started, aborted }) => {
        if (ready) return resolve((worker.id = ready));
        if (!started) return void (own[aborted].aborted = true);
        // With `signal`, the worker sends itself that signal just before the check returns.
        const finish = (result, signal) => child.send({ id: started.id, result, signal }, () => {});
        const result = begin((own[started.id] = { ...started, worker, finish, aborted: false }));
        if (result) finish(result);
      });
    });
    return worker;
  }

  async function start(env, functions) {
    const worker = spawn(env, functions);
    await worker.ready;
    if (!worker.id) throw new Error(`The worker did not start: ${worker.stderr}`);
    return worker;
  }

  /** A worker in the test's own process, for a peer that meets no fault. It starts much sooner. */
  function startLocal(functions = FUNCTIONS) {
    const call = (name, context, correction) =>
      new Promise((finish) => {
        const result = begin({ ...context, name, correction, finish });
        if (result) finish(result);
      });
    return fleet.startWorker({
      concurrency: 8,
      checks: Object.fromEntries(functions.map((name) => [name, (context) => call(name, context)])),
      agents: functions.includes("agent") ? { agent: (sent, context) => call("agent", context, sent) } : {},
    });
  }

  const key = (taskId = KEY.taskId) => ({ ...KEY, taskId });
  const status = (taskId) => fleet.status(key(taskId));
  return {
    fleet,
    database,
    sql,
    runsOf,
    settings,
    spawn,
    start,
    startLocal,
    status,
    /** A `gatefleet worker`, which has no custom functions. */
    startCli: (env) => startWorker(settings(env)),
    submit: (head = "v1", taskId) => fleet.submit({ ...key(taskId), head }),
    settled: (taskId) => fleet.wait({ ...key(taskId), timeoutSeconds: 60 }),
    /** Waits for a check's run number `count`, and returns it. */
    async running(name, count = 1, taskId) {
      await expect.poll(() => runsOf(name, taskId).length).toBeGreaterThanOrEqual(count);
      return runsOf(name, taskId)[count - 1];
    },
    events: async (type, taskId) => {
      const events = await fleet.events(key(taskId));
      return events.filter((event) => event.type === type).map(({ data }) => data);
    },
    /** Waits until a query returns a row, and returns it. */
    until: async (text, values) => {
      let rows;
      await expect.poll(async () => (rows = await sql(text, values)), { message: text }).not.toEqual([]);
      return rows[0];
    },
    /** Runs a statement in a transaction that stays open until the returned function is called. */
    async lock(text) {
      const client = new pg.Client({ connectionString: database.directUrl }).on("error", () => {});
      await client.connect();
      onTestFinished(() => client.end());
      await client.query(`begin; ${text}`);
      return () => client.query("rollback");
    },
    async proxy() {
      const proxy = await startProxy(database.directUrl);
      onTestFinished(() => proxy.close());
      return Object.assign(proxy, { env: { DATABASE_URL: proxy.url } });
    },
  };
}

/** For a proxy's `hold`: withholds the request or the answer of the commit that writes such an event. */
export const commitOf =
  (type, withhold) =>
  ({ sent, isCommit }) =>
    isCommit && eventsIn(sent).includes(type) && withhold;
