import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";

/** The benchmarks measure the build, as users get it. */
const build = resolve(process.env.BENCH_BUILD ?? "dist");
export const BIN = join(build, "bin/main.js");
export const loadLibrary = () => import(join(build, "src/index.js"));

export const EMPTY_POLICY = {
  qa: [{ name: "tests", type: "custom" }],
  secops: [{ name: "scan", type: "custom" }],
};
const pass = async () => ({ outcome: "passed", findings: [] });
export const EMPTY_CHECKS = { tests: pass, scan: pass };

export async function sql(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

export async function newDatabase(serverUrl) {
  const name = `bench_${randomBytes(4).toString("hex")}`;
  await sql(serverUrl, `create database ${name}`);
  await sql(serverUrl, "checkpoint");
  return Object.assign(new URL(serverUrl), { pathname: name }).href;
}

const root = mkdtempSync(join(tmpdir(), "gatefleet-bench-"));
const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
});

export const scratch = () => mkdtempSync(join(root, "folder-"));

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const median = (values) => percentile(values, 0.5);

export async function timeMs(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Gathers `count` results, one after another. */
export async function sample(count, take) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await take(index));
  return results;
}

/** Calls `work` for 0 to count - 1, with `callers` calls in flight. */
export async function inParallel(callers, count, work) {
  let next = 0;
  const caller = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: callers }, caller));
}

export function expectPass(task) {
  if (task.status !== "awaiting_user")
    throw new Error(`A task did not pass: ${JSON.stringify(task).slice(0, 2000)}`);
}

/** Starts Node, and returns once it has printed a line with `ready` in it. */
export async function startNode(args, env, ready = "worker ready") {
  const child = spawn(process.execPath, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const lines = createInterface({ input: child.stdout });
  const ended = once(child, "exit");
  children.push(child);
  const line = await new Promise((done, fail) => {
    lines.on("line", (text) => text.includes(ready) && done(text));
    child.on("exit", () => fail(new Error(`${args.join(" ")} ended early`)));
  });
  return { child, lines, line, stop: (signal) => (child.kill(signal), ended) };
}

/** A worker process with the two empty custom checks. */
export function startEmptyWorker(url, concurrency = 256) {
  const program = `const { connect } = await import(${JSON.stringify(join(build, "src/index.js"))});
    const pass = ${pass.toString()};
    await (await connect()).startWorker({ concurrency: ${concurrency}, checks: { tests: pass, scan: pass } });
    console.log("worker ready");`;
  return startNode(["--input-type=module", "--eval", program], {
    DATABASE_URL: url,
    GATEFLEET_HOME: scratch(),
  });
}

export const peakMemoryMb = (pid) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

export function gitIn(cwd) {
  const settings = ["user.name=bench", "user.email=bench@example.com", "gc.auto=0"].flatMap((setting) => [
    "-c",
    setting,
  ]);
  return (...args) =>
    execFileSync("git", [...settings, ...args], { cwd, encoding: "utf8", stdio: "pipe" }).trim();
}
