import { execFileSync } from "node:child_process";
import { mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { environment, startProcess } from "../support/cli.ts";
import { temporaryFolder } from "../support/temporary.ts";

const PROGRAM = `import { connect, type CustomCheck, GatefleetError, type Task } from "gatefleet";

const check: CustomCheck = async ({ head }) => ({ outcome: head === "v1" ? "passed" : "failed", findings: [] });
const fleet = await connect();
await fleet.setProject({ id: "shop", policy: { qa: [{ name: "lint", type: "custom" }], secops: [{ name: "lint", type: "custom" }] } });
await fleet.startWorker({ checks: { lint: check } });
await fleet.submit({ projectId: "shop", taskId: "42", head: "v1" });
const task: Task = await fleet.wait({ projectId: "shop", taskId: "42" });
// @ts-expect-error A submission needs a head.
const refusal = await fleet.submit({ projectId: "shop", taskId: "42" }).catch((error: unknown) => error);
console.log(task.status, refusal instanceof GatefleetError && refusal.code);
await fleet.close();
`;

/** It needs no types but the package's own. */
const TYPED_ENGINE = `import { connect, type Correction, type CustomAgent, type CustomCheck, type Fleet, type Notification, type Policy, WaitTimeout } from "gatefleet";

interface Origin { conversation: string }
const origin: Origin = { conversation: "c-17" };
const key = { projectId: "shop", taskId: "42" };
const policy: Policy = { qa: [{ name: "lint", type: "custom" }], secops: [{ name: "scan", type: "external" }] };
const fleet: Fleet = await connect({ sandbox: "bwrap", retryDelaysSeconds: [1] });
await fleet.setProject({ id: "shop", policy });

const lint: CustomCheck = async ({ workspace, signal, metadata }) => {
  const tree = await workspace();
  const { ending } = await tree.run({ run: "true", env: [], network: false, mounts: [] }, { timeoutSeconds: 5, signal });
  const bytes: Uint8Array | null = await tree.read("a.txt", 100);
  return { outcome: ending.kind === "exited" && bytes && metadata?.conversation ? "passed" : "failed" };
};
const mine: CustomAgent = ({ prompt }: Correction) => fleet.submit({ ...key, head: prompt, metadata: origin });
await fleet.startWorker({ checks: { lint }, agents: { mine } });
await fleet.postResult({ ...key, name: "scan", head: "v1", outcome: "passed" });
await fleet.wait(key).catch((error: unknown) => error instanceof WaitTimeout && error.task?.waitingOn);
export const adviceIn = ({ data }: Notification): string | undefined => data.verdicts[0]?.checks[0]?.advice;

// @ts-expect-error There is no such status.
await fleet.listTasks({ status: "done" });
// @ts-expect-error Metadata is an object.
await fleet.submit({ ...key, head: "v1", metadata: "c-17" });
// @ts-expect-error There is no such check type.
await fleet.setProject({ id: "shop", policy: { ...policy, qa: [{ name: "lint", type: "magic" }] } });
`;

/** What an engine hands over from other packages. */
const ENGINE_WITH_DRIVERS = `import { drizzle } from "drizzle-orm/node-postgres";
import { connect, type CustomCheck } from "gatefleet";
import pg from "pg";
import { pino } from "pino";

const fleet = await connect({ logger: pino() });
const submission = { projectId: "shop", taskId: "42", head: "v1" };
const pool = new pg.Pool();
await fleet.submit(submission, { tx: await pool.connect() });
await fleet.submit(submission, { tx: new pg.Client() });
await drizzle(pool).transaction((tx) => fleet.submit(submission, { tx }));
// @ts-expect-error This is no transaction.
await fleet.submit(submission, { tx: {} });

export const check: CustomCheck = async ({ workspace }) => {
  const bytes: Buffer | null = await (await workspace()).read("a.txt", 100);
  return { outcome: bytes?.toString("utf8") ? "passed" : "failed" };
};
`;

const shell = (cwd, line, env) =>
  execFileSync("sh", ["-c", line], { cwd, env: environment(env), encoding: "utf8", stdio: "pipe" });

/** Clones the last commit into a folder. */
function cloneInto(folder) {
  execFileSync("git", ["clone", "--quiet", resolve("."), folder]);
  return folder;
}

let tarball;
beforeAll(() => {
  const folder = mkdtempDisposableSync(join(tmpdir(), "gatefleet-pack-"));
  shell(cloneInto(folder.path), "npm ci && npm pack");
  tarball = join(
    folder.path,
    readdirSync(folder.path).find((name) => name.endsWith(".tgz")),
  );
  return () => folder.remove();
});

it.each([
  ["a packed tarball", () => tarball],
  ["a git URL", () => `git+file://${cloneInto(temporaryFolder())}`],
])("installs from %s, with a working bin, typed library, migrations and dashboard", async (_, source) => {
  const [project, home] = [temporaryFolder(), temporaryFolder()];
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "engine.ts"), PROGRAM);
  shell(project, `npm install "${source()}" typescript@7 @types/node@26`);

  const env = { GATEFLEET_HOME: home };
  shell(project, "npx tsc --strict --module nodenext --target esnext --types node engine.ts");
  expect(shell(project, "node engine.js", env)).toBe("awaiting_user invalid\n");
  expect(shell(project, "npx gatefleet status", env)).toMatch(/shop +42 +awaiting_user/);
  expect(shell(project, "npx gatefleet demo")).toContain("shop/receipts: merged");

  const token = shell(project, "npx gatefleet token create --role viewer", env).trim();
  const server = startProcess([join(project, "node_modules/.bin/gatefleet"), "up", "--port", "0"], { env });
  await server.printed("server ready");
  const origin = `http://127.0.0.1:${server.lines().find(({ msg }) => msg === "server ready").port}`;
  const page = await (await fetch(origin, { headers: { authorization: `Bearer ${token}` } })).text();
  expect(page).toContain("shop");
  for (const asset of ["patch.js", "page.css"])
    expect(page).toContain(readFileSync(`src/http/dashboard/browser/${asset}`, "utf8"));
  server.child.kill("SIGTERM");
  expect((await server.ended).code).toBe(0);
});

it("has types that compile under strict without skipLibCheck, and that need no package but zod", () => {
  const project = temporaryFolder();
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "engine.ts"), TYPED_ENGINE);
  writeFileSync(join(project, "drivers.ts"), ENGINE_WITH_DRIVERS);
  shell(project, `npm install "${tarball}"`);

  const tsc = (args) =>
    shell(
      project,
      `"${resolve("node_modules/.bin/tsc")}" --strict --noEmit --target esnext ${args} 2>&1 || echo failed`,
    );
  const resolutions = ["--module nodenext", "--module esnext --moduleResolution bundler"];
  for (const resolution of resolutions) expect(tsc(`${resolution} engine.ts`), resolution).toBe("");
  const packages = tsc("--module nodenext --listFilesOnly engine.ts")
    .split("\n")
    .filter((path) => path.startsWith(project))
    .flatMap((path) => /.*node_modules\/([^/]+)/.exec(path)?.[1] ?? []);
  expect(new Set(packages)).toEqual(new Set(["gatefleet", "zod"]));

  shell(project, "npm install @types/node@26 @types/pg@8");
  for (const resolution of resolutions) {
    expect(tsc(`${resolution} --lib esnext --types node engine.ts`), resolution).toBe("");
    // Drizzle's own types need skipLibCheck.
    expect(tsc(`${resolution} --skipLibCheck --types node drivers.ts`), resolution).toBe("");
  }
});
