import { describe, expect, it, vi } from "vitest";
import { CUSTOM_POLICY, fail, KEY, latch, openFleet, pass, verdictsOf } from "../support/fleet.ts";

const custom = (...names) => names.map((name) => ({ name, type: "custom" }));

async function start(checks, policy = {}, settings = {}) {
  const opened = await openFleet(settings);
  const { fleet } = opened;
  await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, ...policy } });
  await fleet.startWorker({ concurrency: 4, checks: { tests: pass, scan: pass, ...checks } });
  async function judge(head) {
    await fleet.submit({ ...KEY, head });
    return fleet.wait(KEY);
  }
  return { ...opened, judge };
}

describe("a task's way through the gates", () => {
  it("passes QA and then SecOps, and leaves no row or live job", async () => {
    const { judge, sql } = await start({});
    const task = await judge("v1");
    expect(task).toMatchObject({
      ...KEY,
      status: "awaiting_user",
      head: "v1",
      round: 1,
      blocked: null,
      correction: null,
    });
    expect(verdictsOf(task)).toEqual(["1 qa approved", "1 secops approved"]);
    expect(await sql("select * from engine.gate_states")).toEqual([]);
    expect(await sql("select gate, name, head, outcome from engine.v_check_runs order by at")).toEqual([
      { gate: "qa", name: "tests", head: "v1", outcome: "passed" },
      { gate: "secops", name: "scan", head: "v1", outcome: "passed" },
    ]);
    expect(
      await sql(
        "select name, state from engine_jobs.job where name not in ('gate-rescue', 'gate-maintenance') order by name",
      ),
    ).toEqual([
      { name: "gate-qa", state: "completed" },
      { name: "gate-secops", state: "completed" },
    ]);
  });

  it("reports all of a gate's findings in one correction, and starts the fix at QA", async () => {
    const byHead = (message) => (context) => (context.head === "v1" ? fail(message) : pass());
    const { judge } = await start(
      { scan: byHead("A key."), audit: byHead("A hole.") },
      { secops: custom("scan", "audit") },
    );
    const rejected = await judge("v1");
    expect(rejected).toMatchObject({ status: "awaiting_correction", corrections: { qa: 0, secops: 1 } });
    expect(rejected.correction).toMatchObject({ gate: "secops", head: "v1", remaining: 2 });
    expect(rejected.correction.diagnosis).toMatch(/A key\.[^]*A hole\./);
    expect(verdictsOf(await judge("v2")).slice(2)).toEqual(["2 qa approved", "2 secops approved"]);
  });

  it("changes nothing when the same head is submitted again, but judges it again under a new policy", async () => {
    const tests = vi.fn(pass);
    const { judge, fleet } = await start({ tests });
    const first = await judge("v1");
    expect(await judge("v1")).toEqual(first);
    await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, maxCorrections: 1 } });
    expect(await judge("v1")).toMatchObject({ round: 2, status: "awaiting_user" });
    expect(tests).toHaveBeenCalledTimes(2);
  });

  it("blocks at the cap, records later commits unjudged, and judges the last of them on retry", async () => {
    const { judge, fleet } = await start(
      { tests: ({ head }) => (head === "good" ? pass() : fail()) },
      { maxCorrections: 1 },
    );
    await judge("v1");
    const capped = await judge("v2");
    expect(capped).toMatchObject({
      status: "blocked",
      blocked: { origin: "policy" },
      corrections: { qa: 1 },
    });
    expect(capped.verdicts.at(-1).checks[0].findings).toHaveLength(1);
    expect(await judge("good")).toMatchObject({ status: "blocked", head: "good", round: 2 });
    await expect(fleet.override({ ...KEY, head: "good", reason: "Fine" })).rejects.toThrow(
      "no gate has seen",
    );
    await fleet.retry(KEY);
    expect(await fleet.wait(KEY)).toMatchObject({
      status: "awaiting_user",
      round: 3,
      corrections: { qa: 0 },
    });
  });

  it("never lets an old pass cover a commit that arrives while SecOps runs, and stops the old check", async () => {
    const [running, stopped] = [latch(), latch()];
    function scan({ head, signal }) {
      if (head === "v2") return fail();
      running.resolve();
      signal.addEventListener("abort", stopped.resolve);
      return stopped.then(pass);
    }
    const { judge, fleet } = await start({ scan });
    await fleet.submit({ ...KEY, head: "v1" });
    await running;
    const task = await judge("v2");
    await stopped;
    expect(verdictsOf(task)).toEqual(["1 qa approved", "2 qa approved", "2 secops changes_requested"]);
  });

  it("waives one gate for one commit, and still runs the next", async () => {
    const { judge, fleet } = await start({ tests: () => fail() });
    await judge("v1");
    await expect(fleet.override({ ...KEY, head: "v0", reason: "Flaky" })).rejects.toMatchObject({
      code: "conflict",
    });
    await fleet.override({ ...KEY, head: "v1", reason: "Flaky", by: "on-call" });
    const task = await fleet.wait(KEY);
    expect(verdictsOf(task)).toEqual(["1 qa changes_requested", "1 qa overridden", "1 secops approved"]);
    expect(task.verdicts[1].note).toBe("Waived by on-call: Flaky");
    expect(await judge("v2")).toMatchObject({ status: "awaiting_correction" });
  });

  it("cancels a running task, removes its row and job, and reopens it for a new commit", async () => {
    const running = latch();
    const { judge, fleet, sql } = await start({
      tests: ({ head }) => (head === "v1" ? (running.resolve(), latch()) : pass()),
    });
    await fleet.submit({ ...KEY, head: "v1" });
    await running;
    expect(await fleet.cancel({ ...KEY, reason: "Not needed" })).toMatchObject({
      status: "cancelled",
      waitingOn: null,
    });
    expect(
      await sql(
        "select 1 from engine.gate_states union select 1 from engine_jobs.job where name = 'gate-qa'",
      ),
    ).toEqual([]);
    expect(await judge("v2")).toMatchObject({ status: "awaiting_user", round: 2 });
  });
});

describe("a check that cannot judge", () => {
  it("is retried without a correction, and the checks that finished are not run again", async () => {
    const [tests, lint] = [vi.fn(pass), vi.fn(pass).mockRejectedValueOnce(new Error("503"))];
    const { judge } = await start({ tests, lint }, { qa: custom("tests", "lint") });
    expect(await judge("v1")).toMatchObject({ status: "awaiting_user", corrections: { qa: 0 } });
    expect([tests.mock.calls.length, lint.mock.calls.length]).toEqual([1, 2]);
  });

  it("blocks the task once the delays are used up, and retry goes on within the round", async () => {
    const [tests, lint] = [vi.fn(pass), vi.fn().mockRejectedValue(new Error("503"))];
    const { judge, fleet } = await start({ tests, lint }, { qa: custom("tests", "lint") });
    const task = await judge("v1");
    expect(task).toMatchObject({
      status: "blocked",
      verdicts: [],
      blocked: { origin: "infra", reason: expect.stringContaining("tried 3 times") },
    });
    lint.mockImplementation(pass);
    await fleet.retry(KEY);
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", round: 1 });
    expect(tests).toHaveBeenCalledOnce();
  });

  it.each([
    [undefined],
    [{ outcome: "ok" }],
    [{ outcome: "passed", findings: "none" }],
    [{ outcome: "broken" }],
  ])("blocks at once when it returns %j", async (result) => {
    const tests = vi.fn(() => result);
    const { judge } = await start({ tests });
    expect(await judge("v1")).toMatchObject({
      status: "blocked",
      blocked: { origin: "infra" },
      verdicts: [],
    });
    expect(tests).toHaveBeenCalledOnce();
  });

  it("ends at its time-out even if it ignores the signal, and does not hide another check's failure", async () => {
    const qa = [{ name: "hang", type: "custom", timeoutSeconds: 0.05 }, ...custom("tests")];
    const { judge } = await start({ hang: () => latch(), tests: () => fail() }, { qa });
    const task = await judge("v1");
    expect(task.verdicts[0].checks.map(({ outcome }) => outcome)).toEqual(["broken", "failed"]);
    expect(task.status).toBe("awaiting_correction");
  });

  it("rejects a pass that comes with an error, and stores what Postgres would refuse", async () => {
    function tests({ log }) {
      log("zero \0 and half \ud800 and \\u0000");
      return {
        outcome: "passed",
        findings: Array.from({ length: 5000 }, () => fail("a\0b\udc00".repeat(5000)).findings[0]),
      };
    }
    const { judge, fleet } = await start({ tests });
    const task = await judge("v1");
    expect(task.status).toBe("awaiting_correction");
    expect(JSON.stringify(task).length).toBeLessThan(1_000_000);
    expect((await fleet.logs(KEY))[0].output).toBe("zero \uFFFD and half \uFFFD and \\u0000\n");
  });
});
