import { describe, expect, it } from "vitest";
import { act, listActions } from "../../src/operations/actions.ts";
import { applySubmission } from "../../src/operations/submit.ts";
import { fail, KEY, pass } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { ADMIN, openServer } from "../support/server.ts";

const custom = (...names) => names.map((name) => ({ name, type: "custom" }));
const POLICY = { qa: custom("lint", "tests"), secops: custom("scan") };
const broken = () => ({ outcome: "broken", reason: "It is down." });

/** `checks` may be changed while the test runs. */
async function start(checks = {}, project = {}) {
  const opened = await openServer({ retryDelaysSeconds: [] });
  const { fleet, app } = opened;
  await fleet.setProject({ id: "shop", ...project, policy: { ...POLICY, ...project.policy } });
  const functions = ["lint", "tests", "scan"].map((name) => [name, () => (checks[name] ?? pass)()]);
  await fleet.startWorker({ concurrency: 2, checks: Object.fromEntries(functions) });
  const settled = () => fleet.wait(KEY);
  return {
    ...opened,
    settled,
    judge: (head) => fleet.submit({ ...KEY, head }).then(settled),
    waive: (head) => fleet.override({ ...KEY, head, reason: "Known.", by: "ann" }).then(settled),
    /** The task's pull request is opened again. */
    reopen: (head) =>
      applySubmission(
        app,
        { ...KEY, head },
        {
          by: "the forge",
          source: "direct",
          reopen: true,
          pin: async () => ({ head, base: null, baseTip: null, baseBranch: null, branch: null }),
        },
      ),
    offered: async (caller = ADMIN) => {
      const actions = Object.entries(await listActions(app, caller, KEY));
      return actions.flatMap(([name, value]) => (value === true ? name : value ? `${name} ${value}` : []));
    },
  };
}

it("refuses each action over HTTP once the commit or the round that was seen is gone", async () => {
  const { fleet, judge, as, settled } = await start({ tests: fail });
  const admin = await as("admin");
  const post = (name, seen) => admin(`POST /v1/projects/shop/tasks/42/${name}`, { ...seen, reason: "Why." });
  await judge("v1");
  await judge("v2");
  for (const name of ["retry", "cancel", "override", "accept", "reject", "land"]) {
    expect(await post(name, { head: "v1" }), name).toMatchObject({
      status: 409,
      text: expect.stringContaining("is at v2, not v1."),
    });
    expect(await post(name, { head: "v2", round: "1" }), name).toMatchObject({
      status: 409,
      text: expect.stringContaining("is in round 2, not 1."),
    });
    expect((await post(name, { head: "v2", round: "" })).status, name).toBe(400);
  }
  expect(await fleet.status(KEY)).toMatchObject({ status: "awaiting_correction", round: 2 });
  expect((await post("retry", { head: "v2", round: "2" })).json.round).toBe(3);
  await settled();
  await expect(fleet.retry({ ...KEY, round: 2 })).rejects.toMatchObject({ code: "conflict" });
  expect((await fleet.cancel({ ...KEY, round: 3 })).status).toBe("cancelled");
});

describe("a waiver", () => {
  it("names the checks that failed and those that never ran", async () => {
    const checks = { lint: fail, tests: broken, scan: broken };
    const { judge, waive } = await start(checks);
    await judge("v1");
    await waive("v1");
    expect((await waive("v1")).waivers).toEqual([
      { gate: "qa", by: "ann", reason: "Known.", failed: ["lint"], notRun: ["tests"] },
      { gate: "secops", by: "ann", reason: "Known.", failed: [], notRun: ["scan"] },
    ]);

    // The gate ends with no verdict, and its last check has passed.
    Object.assign(checks, { lint: broken, tests: pass });
    await judge("v2");
    expect((await waive("v2")).waivers).toMatchObject([{ failed: [], notRun: ["lint"] }]);
  });

  it("is withdrawn by a retry of the pass, and by a cancel", async () => {
    const { fleet, judge, waive, settled, reopen } = await start({ tests: fail });
    const rejected = { status: "awaiting_correction", waivers: [], waived: [] };
    await judge("v1");
    expect((await waive("v1")).status).toBe("awaiting_user");
    expect(await fleet.retry(KEY).then(settled)).toMatchObject({ ...rejected, round: 2 });
    await waive("v1");
    expect((await fleet.cancel(KEY)).waivers).toEqual([]);
    expect(await reopen("v1").then(settled)).toMatchObject({ ...rejected, round: 3 });
  });

  it("stands while a retry goes on within the round", async () => {
    const checks = { tests: fail, scan: broken };
    const { fleet, judge, waive, settled } = await start(checks);
    await judge("v1");
    expect((await waive("v1")).status).toBe("blocked");
    checks.scan = pass;
    expect(await fleet.retry(KEY).then(settled)).toMatchObject({
      status: "awaiting_user",
      round: 1,
      waived: ["qa"],
    });
  });

  it("of QA, once withdrawn, is not made up for by waiving SecOps", async () => {
    const { fleet, judge, waive, reopen } = await start(
      { tests: fail, scan: fail },
      { policy: { maxCorrections: 0 } },
    );
    await judge("v1");
    expect((await waive("v1")).blocked.origin).toBe("policy");
    await fleet.cancel(KEY);
    await reopen("v1");
    await expect(waive("v1")).rejects.toThrow("Retry the task first");
  });
});

it("does not let a waiver of SecOps' cap pass a commit that QA rejected in a re-run", async () => {
  const checks = { scan: fail };
  const { fleet, app, judge, waive, reopen, settled } = await start(checks, {
    policy: { maxCorrections: 1 },
  });
  await judge("v1");
  await judge("v2");
  checks.tests = fail;
  await act(app, KEY, { type: "rerun", head: "v2", round: 2, by: "the forge" });
  expect((await settled()).correction.gate).toBe("qa");
  await fleet.cancel(KEY);
  await reopen("v2");
  await expect(waive("v2")).rejects.toThrow("Retry the task first");
});

describe("the actions on offer", () => {
  it("follow the task, and the caller's role", async () => {
    const checks = { scan: fail };
    const { fleet, judge, waive, offered } = await start(checks);
    await judge("v1");
    expect(await offered()).toEqual(["retry", "cancel", "override secops"]);
    expect(await offered({ ...ADMIN, role: "viewer" })).toEqual([]);
    await waive("v1");
    expect(await offered()).toEqual(["reject", "retry", "cancel"]);
    checks.scan = pass;
    await judge("v2");
    expect(await offered()).toEqual(["reject", "cancel"]);
    await fleet.reject({ ...KEY, head: "v2", reason: "No." });
    expect(await offered()).toEqual(["retry", "cancel"]);
    await expect(waive("v2")).rejects.toThrow("rejected by a person");
    await fleet.cancel(KEY);
    expect(await offered()).toEqual(["retry"]);
  });

  it("leave out override for a policy that came after the cap", async () => {
    const { fleet, judge, offered } = await start({ tests: fail }, { policy: { maxCorrections: 0 } });
    await judge("v1");
    expect(await offered()).toContain("override qa");
    await fleet.setProject({ id: "shop", policy: POLICY });
    await judge("v1");
    expect(await offered()).toEqual(["retry", "cancel"]);
  });

  it("hold land and retry for a pass in a repository, and retry for a queue only if it has paused", async () => {
    const { fleet, app } = await openServer();
    const repository = makeRepository();
    const head = repository.commitOn("work", { "a.txt": "a" });
    await fleet.setProject({ id: "shop", repo: repository.path, policy: POLICY });
    await fleet.submit({ ...KEY, head: "work" });
    const offered = () => listActions(app, ADMIN, KEY);
    expect(await offered()).toMatchObject({ retry: false, override: "qa" });
    const worker = await fleet.startWorker({ checks: { lint: pass, tests: pass, scan: pass } });
    await fleet.wait(KEY);
    await worker.stop();
    expect(await offered()).toMatchObject({ land: true, retry: true, accept: false, override: null });
    await fleet.land({ ...KEY, head });
    expect(await offered()).toMatchObject({ land: false, retry: false, reject: true });
    const hear = (news) => act(app, KEY, { type: "landing", round: 1, head, news });
    await hear({ type: "paused", reason: "The push was refused." });
    expect((await offered()).retry).toBe(true);
    await hear({ type: "unjudged", reason: "The check is broken." });
    expect(await offered()).toMatchObject({ retry: true, override: null });
    await fleet.retry(KEY);
    expect((await offered()).override).toBe("qa");
  });
});
