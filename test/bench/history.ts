import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { openApp } from "../../src/app.ts";
import { readConfig } from "../../src/config.ts";
import { startServer } from "../../src/http/server.ts";
import { cancel } from "../../src/operations/actions.ts";
import { adminCaller } from "../../src/operations/permissions.ts";
import { setProject } from "../../src/operations/projects.ts";
import { submit } from "../../src/operations/submit.ts";
import { createToken } from "../../src/operations/tokens.ts";
import { wait } from "../../src/operations/wait.ts";
import { sweep } from "../../src/store/sweep.ts";

const PROJECTS = 10;
/** The history ends now and is spread evenly over this many days. */
const DAYS = 30;
const SAMPLES = 21;
const CALLER = adminCaller("the benchmark");
const POLICY = { qa: [{ name: "tests", type: "custom" }], secops: [{ name: "scan", type: "custom" }] };

/** Has the product write three tasks: one that passed, one that passed after a correction, and one that was cancelled. */
async function writeOriginals(app) {
  for (let project = 0; project < PROJECTS; project++)
    await setProject(app, CALLER, { id: `project-${project}`, policy: POLICY });
  const finding = {
    rule: "test-failed",
    severity: "error",
    message: "Expected 3, got 4.",
    path: "cart.js",
    line: 12,
  };
  const tests = ({ head }) =>
    head === "bad" ? { outcome: "failed", findings: [finding] } : { outcome: "passed", findings: [] };
  const worker = await app.startWorker({ checks: { tests, scan: tests } });
  const originals = { passed: ["good"], corrected: ["bad", "good"], cancelled: ["bad"] };
  for (const [taskId, heads] of Object.entries(originals)) {
    for (const head of heads) {
      await submit(app, CALLER, { projectId: "project-0", taskId, head });
      await wait(app, CALLER, { projectId: "project-0", taskId });
    }
  }
  await cancel(app, CALLER, { projectId: "project-0", taskId: "cancelled" });
  await worker.stop();
}

/** Copies the originals, oldest first, with their events and the past day's finished jobs, which pg-boss keeps. */
async function multiply(client, tasks) {
  const age = `make_interval(secs => (${tasks} - n) * ${(DAYS * 86_400) / tasks})`;
  const original =
    "case n % 10 when 0 then 'cancelled' when 1 then 'corrected' when 2 then 'corrected' else 'passed' end";
  const key = {
    project_id: `'project-' || n / 10 % ${PROJECTS}`,
    task_id: "'task-' || lpad(n::text, 7, '0')",
  };
  async function copy(table, changes, { id = "task_id", first = 1 } = {}) {
    const { rows } = await client.query(
      "select attname from pg_attribute where attrelid = $1::regclass and attnum > 0 and not attisdropped and attgenerated = ''",
      [table],
    );
    const columns = rows.map(({ attname }) => attname);
    await client.query(`
      with originals as materialized (select * from ${table})
      insert into ${table} (${columns.join(", ")})
      select ${columns.map((column) => changes[column] ?? `o.${column}`).join(", ")}
      from generate_series(${first}, ${tasks}) n, lateral (select * from originals where ${id} = ${original} offset 0) o`);
  }
  const earlier = (...columns) =>
    Object.fromEntries(columns.map((column) => [column, `o.${column} - ${age}`]));
  await client.query("set synchronous_commit = off");
  await copy("engine.tasks", { ...key, ...earlier("created_at", "updated_at") });
  await copy("engine.events", { ...key, ...earlier("at") });
  await copy(
    "engine_jobs.job",
    { id: "gen_random_uuid()", ...earlier("created_on", "start_after", "started_on", "completed_on") },
    { id: "data->>'taskId'", first: Math.ceil(tasks - tasks / DAYS) },
  );
  // Autovacuum would long since have been over a history that grew in the ordinary way.
  await client.query("vacuum analyze");
  await client.query("checkpoint");
}

async function medianMs(work) {
  const times = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const started = performance.now();
    await work(sample);
    times.push(performance.now() - started);
  }
  return times.sort((a, b) => a - b)[(SAMPLES - 1) / 2];
}

async function measure(app, port, tasks) {
  const { token } = await createToken(app, CALLER, { role: "admin" });
  async function get(path, expected) {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      headers: { authorization: `Bearer ${token}` },
    });
    const text = await response.text();
    if (!response.ok || !text.includes(expected))
      throw new Error(`${path} gave ${response.status}: ${text.slice(0, 300)}`);
  }
  // Each sample reads another task of two rounds, from anywhere in the history.
  const taskAt = (sample) =>
    `task-${String(Math.floor((sample * tasks) / SAMPLES / 100) * 100 + 1).padStart(7, "0")}`;
  const works = {
    "task list (HTTP)": () => get("/v1/tasks", "task-"),
    "task list (dashboard)": () => get("/tasks", "task-"),
    inbox: () => get("/", "task-"),
    "a search that finds nothing": () => get("/tasks?search=nothing", "No task matches"),
    "task (HTTP)": (sample) => get(`/v1/projects/project-0/tasks/${taskAt(sample)}`, "awaiting_user"),
    "task page (dashboard)": (sample) => get(`/tasks/project-0/${taskAt(sample)}`, "Round 2"),
    "charts of the past day": () => get("/activity", "lately"),
    "fleet page": () => get("/fleet", "gate-qa"),
    sweep: () => sweep(app.store),
    "metrics scrape": () => get("/metrics", "gatefleet_queue_jobs"),
  };
  const results = {};
  for (const [label, work] of Object.entries(works)) results[`ms, ${label}`] = await medianMs(work);
  return results;
}

/** Median milliseconds of the everyday reads, with this many finished tasks stored. A million take about 4 GB. */
export async function history(serverUrl, tasks = 1_000_000) {
  const name = `history_${process.pid}`;
  const databaseUrl = Object.assign(new URL(serverUrl), { pathname: name }).href;
  const home = mkdtempSync(join(tmpdir(), "gatefleet-history-"));
  const [admin, client] = [new pg.Client(serverUrl), new pg.Client(databaseUrl)];
  await admin.connect();
  await admin.query(`create database ${name}`);
  let app, server;
  try {
    await client.connect();
    app = await openApp({ ...readConfig({}), databaseUrl, home });
    await writeOriginals(app);
    await multiply(client, tasks);
    server = await startServer(app, { port: 0 });
    return await measure(app, server.port, tasks);
  } finally {
    await server?.stop(0);
    await Promise.all([app?.close(), client.end()]);
    await admin.query(`drop database ${name} with (force)`);
    await admin.end();
    rmSync(home, { recursive: true, force: true });
  }
}
