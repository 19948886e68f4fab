import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { judgeByCommand, makeCheckContext } from "../support/check-context.ts";
import { approve, runCommand } from "../support/fake-model.ts";
import { KEY, openFleet, verdictsOf } from "../support/fleet.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { prepareReview } from "../support/review.ts";
import { sarif, scanChange } from "../support/sarif.ts";
import { canMount, mountSmallDisk } from "../support/small-disk.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { makeProject, SANDBOX_MODES, sh, uniqueSleep } from "../support/workspaces.ts";

afterEach(() => vi.unstubAllEnvs());

const [sandbox] = SANDBOX_MODES;
const retried = (reason) => ({ details: { transient: true, reason: expect.stringContaining(reason) } });

async function check(fields, files = { "a.txt": "a\n" }) {
  const source = makeRepository();
  const context = await makeCheckContext(source, source.commitOn("change", files), { sandbox });
  return judgeByCommand(fields, context);
}

async function review(command, grants) {
  const options = { check: { allowCommands: [command], ...grants }, context: { sandbox } };
  return (await prepareReview("anthropic", [runCommand(command), approve()], options)).run();
}

describe("a command that is killed", () => {
  it.each(SANDBOX_MODES)("is retried for each signal from outside, with sandbox %s", async (mode) => {
    const workspace = await (await makeProject(undefined, { sandbox: mode }).gate()).open();
    for (const signal of ["SIGKILL", "SIGTERM", "SIGHUP", "SIGINT"]) {
      const { sleep, count, pids } = uniqueSleep();
      const outcome = sh(workspace, sleep).catch((error) => error);
      await expect.poll(count).toBe(1);
      process.kill(pids()[0], signal);
      expect(await outcome).toMatchObject(retried(`killed by ${signal}`));
    }
  });

  const SUICIDE = { "a.test.js": 'process.kill(process.pid, "SIGKILL");' };
  it.for([
    [
      "npm",
      { run: "npm test" },
      { ...SUICIDE, "package.json": '{"scripts":{"test":"node a.test.js && true"}}' },
    ],
    ["node", { run: "node --test --test-reporter=tap" }, SUICIDE],
    ["node", { run: "node --test --test-reporter=junit > out.xml", junit: "out.xml" }, SUICIDE],
    ["make", { run: "make direct" }, { ...SUICIDE, Makefile: "direct:\n\tnode a.test.js\n" }],
    ["make", { run: "make shell" }, { ...SUICIDE, Makefile: "shell:\n\tnode a.test.js && true\n" }],
    [
      "cargo",
      { run: "cargo test --offline --lib" },
      {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs":
          'extern "C" { fn raise(signal: i32) -> i32; }\n#[test]\nfn dies() { unsafe { raise(9); } }\n',
      },
    ],
  ])("is retried under %s: %j", async ([program, fields, files], { skip }) => {
    skip(!has(program));
    await expect(check(fields, files)).rejects.toMatchObject(retried("killed by SIGKILL"));
  });

  it("is retried if a reviewer ran it", async () => {
    await expect(review("kill -9 $$")).rejects.toMatchObject(retried("killed by SIGKILL"));
  });

  it("is told apart from a crash, and from a failed test that mentions a signal", async () => {
    expect(await check({ run: "kill -SEGV $$" })).toMatchObject({
      findings: [{ severity: "error", message: expect.stringContaining("killed by SIGSEGV") }],
    });
    const test = 'require("node:assert").deepEqual({ signal: "SIGKILL" }, "Killed");';
    const failed = await check({ run: "node --test --test-reporter=tap" }, { "a.test.js": test });
    expect(failed.outcome).toBe("failed");
  });

  it("blocks a change that only exits with 137, and never passes it", async () => {
    const [{ fleet }, repository] = [await openFleet(), makeRepository({ "test.sh": "true\n" })];
    const qa = [{ name: "tests", type: "command", run: "sh test.sh", retries: 1 }];
    const secops = [{ name: "secrets", type: "secrets" }];
    await fleet.setProject({ id: "shop", repo: repository.path, policy: { qa, secops } });
    await fleet.startWorker();
    await fleet.submit({ ...KEY, head: repository.commitOn("work", { "test.sh": "exit 137\n" }) });
    const task = await fleet.wait(KEY);
    expect(task.status).toBe("blocked");
    expect(verdictsOf(task).join()).not.toMatch(/approved|changes_requested/);
  });
});

describe.runIf(canMount)("a disk that a neighbour fills", () => {
  /** Runs `start` with its checkouts on a small disk, which is filled while the line `wait` runs. */
  async function whileFilling(start, how = "fill") {
    const [disk, marks] = [mountSmallDisk(), temporaryFolder()];
    const wait = `touch ${marks}/started; until [ -e ${marks}/full ]; do sleep 0.02; done`;
    vi.stubEnv("TMPDIR", disk.path);
    const outcome = start(wait, { mounts: [`${marks}:rw`] }).catch((error) => error);
    await expect.poll(() => existsSync(join(marks, "started"))).toBe(true);
    disk[how]();
    writeFileSync(join(marks, "full"), "");
    return outcome.finally(disk.free);
  }
  const WRITE = "{ seq 9000 > new; } 2>/dev/null";

  it.each(["fill", "fillInodes"])(
    "has a command check retried, though it prints nothing (%s)",
    async (how) => {
      const start = (wait, grants) => check({ run: `${wait}; ${WRITE}`, ...grants });
      expect(await whileFilling(start, how)).toMatchObject(retried("was full"));
    },
  );

  it("has a check retried whose report is cut off", async () => {
    const start = (wait, grants) => check({ run: `${wait}; ${WRITE}; true`, junit: "new", ...grants });
    expect(await whileFilling(start)).toMatchObject(retried("was full"));
  });

  it("has a scanner retried", async () => {
    const start = (wait, grants) =>
      scanChange(
        undefined,
        { out: sarif([]) },
        { run: `${wait}; cp out new`, report: "new", ...grants },
        { sandbox },
      );
    expect(await whileFilling(start)).toMatchObject(retried("was full"));
  });

  it("has a review retried whose command failed", async () => {
    const start = (wait, grants) => review(`${wait}; ${WRITE}`, grants);
    expect(await whileFilling(start)).toMatchObject(retried("was full"));
  });

  it("does not hold up a command that passes anyway", async () => {
    const start = (wait, grants) => check({ run: wait, ...grants });
    expect(await whileFilling(start)).toMatchObject({ outcome: "passed" });
  });

  it("is noticed even if the space is back when the command ends", async () => {
    const disk = mountSmallDisk();
    disk.fill();
    const run = `sleep 0.5; rm -r ${disk.path}/filler; false`;
    await expect(check({ run, mounts: [`${disk.path}:rw`] })).rejects.toMatchObject(retried(disk.path));
  });

  it("is not taken on a command's word", async () => {
    const run = "echo 'ENOSPC: no space left on device'; false";
    vi.stubEnv("TMPDIR", mountSmallDisk().path);
    expect((await check({ run })).outcome).toBe("failed");
  });
});
