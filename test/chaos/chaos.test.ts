import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, it, onTestFinished } from "vitest";
import { startProcess } from "../support/cli.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { FAULTS } from "./faults.ts";
import { LANDING_STAGES } from "./landing/faults.ts";
import { STAGES } from "./traps.ts";

/** One of each fault's share. */
const faults = Object.values(FAULTS).reduce((sum, { share }) => sum + share, 0);
const SHORT = ["--tasks", "200", "--repository-tasks", "6", "--faults", String(faults)];
const TIMEOUT_MS = 240_000;

function chaos(args, build = inject("build")) {
  // It takes the evidence of a failed run with it. Postgres may run as another user, who must get in.
  const folder = temporaryFolder();
  chmodSync(folder, 0o755);
  const main = join(import.meta.dirname, "main.ts");
  const { child, ended } = startProcess([main, "--build", build, ...args], {
    env: { TMPDIR: folder },
  });
  // Unlike SIGKILL, this lets it end its workers and its Postgres.
  onTestFinished(() => child.kill("SIGTERM") && ended);
  return ended;
}

it("a short run under every kind of fault breaks no rule", { timeout: TIMEOUT_MS }, async () => {
  const { code, stdout, stderr } = await chaos(SHORT);
  expect(code, stdout + stderr).toBe(0);
  for (const kind of Object.keys(FAULTS)) expect(stdout).toContain(`${kind} ${FAULTS[kind].share}`);
  for (const stage of STAGES) expect(stdout).toMatch(new RegExp(`^aimed faults .*\\b${stage} 1`, "m"));
  expect(stdout).toMatch(/^fixes +[1-9]/m);
  expect(Number(/^tasks +(\d+)/m.exec(stdout)[1])).toBeGreaterThanOrEqual(200);
});

it("the same run fails with fencing removed", { timeout: TIMEOUT_MS }, async () => {
  const { code, stdout, stderr } = await chaos([...SHORT, "--without-fencing"]);
  expect(stdout, stderr).toMatch(/^displaced attempt +[1-9]/m);
  expect(code).toBe(1);
});

it("a short landing run with a fault at every stage breaks no rule", { timeout: TIMEOUT_MS }, async () => {
  const { code, stdout, stderr } = await chaos(["--landing", "--changes", "16", "--faults", "11"]);
  expect(code, stdout + stderr).toBe(0);
  for (const stage of LANDING_STAGES) expect(stdout).toMatch(new RegExp(`^${stage} +[1-9]`, "m"));
  const landed = /^landed +(\d+) \(merge \d+, squash \d+\)/m.exec(stdout)?.[1];
  expect(Number(landed), stdout).toBeGreaterThanOrEqual(16);
});

it("a landing run loses someone else's commit with the lease removed", { timeout: TIMEOUT_MS }, async () => {
  const { code, stdout, stderr } = await chaos([
    "--landing",
    "--changes",
    "2",
    "--faults",
    "2",
    "--without-lease",
  ]);
  expect(stdout, stderr).toMatch(/^lost commit +[1-9]/m);
  expect(code).toBe(1);
});

it("refuses to remove the lease from a run that lands nothing", async () => {
  expect(await chaos(["--without-lease"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("need --landing"),
  });
});

it("says so when the fence is not where it looks for it", async () => {
  const build = temporaryFolder();
  mkdirSync(join(build, "src/core/machine"), { recursive: true });
  writeFileSync(join(build, "src/core/machine/attempts.js"), "export {};\n");
  expect(await chaos(["--without-fencing"], build)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("exactly once"),
  });
});
