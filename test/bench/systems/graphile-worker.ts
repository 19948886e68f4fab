import { Logger, run } from "graphile-worker";
import pg from "pg";

const addJob = (name) => `select graphile_worker.add_job('${name}', json_build_object('id', id)) from task`;
const judge = (gate, status) => `
  with verdict as (insert into verdicts values ($1, '${gate}', 'approved')),
    task as (update tasks set status = '${status}' where id = $1 returning id)`;
const STEPS = {
  submit: `with task as (insert into tasks values ($1, 'awaiting_qa') returning id) ${addJob("qa")}`,
  qa: `${judge("qa", "awaiting_secops")} ${addJob("secops")}`,
  secops: `${judge("secops", "awaiting_user")} select`,
};

/** One job a gate, and one prepared statement a step, batched as its performance guide advises. The end is told in memory. */
export async function open(connectionString, slots) {
  const pgPool = new pg.Pool({ connectionString, max: 25 });
  pgPool.on("error", console.error).on("connect", (client) => client.on("error", console.error));
  await pgPool.query(`create table tasks (id text primary key, status text);
    create table verdicts (id text, gate text, verdict text, primary key (id, gate))`);
  const step = (name, id) => pgPool.query({ name, text: STEPS[name], values: [id] });
  const waiting = new Map();
  const runner = await run({
    pgPool,
    noHandleSignals: true,
    logger: new Logger(() => () => {}),
    preset: {
      worker: {
        concurrentJobs: slots,
        localQueue: { size: 500 },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      },
    },
    taskList: {
      qa: ({ id }) => step("qa", id).then(() => {}),
      secops: ({ id }) => step("secops", id).then(() => waiting.get(id)()),
    },
  });
  return {
    async submit(id) {
      const passed = new Promise((resolve) => waiting.set(id, resolve));
      await step("submit", id);
      return { passed };
    },
    close: () => runner.stop().then(() => pgPool.end()),
  };
}
