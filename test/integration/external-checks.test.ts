import { expect, it, vi } from "vitest";
import { fail, KEY, latch, openFleet, pass, verdictsOf } from "../support/fleet.ts";

async function start({ lint = vi.fn(pass), timeoutSeconds } = {}) {
  const opened = await openFleet();
  const { fleet, sql } = opened;
  const qa = [
    { name: "lint", type: "custom" },
    { name: "ci", type: "external", timeoutSeconds },
  ];
  await fleet.setProject({ id: "shop", policy: { qa, secops: [{ name: "audit", type: "external" }] } });
  await fleet.startWorker({ concurrency: 1, checks: { lint } });
  await fleet.submit({ ...KEY, head: "v1" });
  const post = (name, result, head = "v1") => fleet.postResult({ ...KEY, name, head, ...result });
  const parked = () =>
    sql("select task_id, subagent from engine.v_in_flight where state = 'parked' order by task_id");
  return { ...opened, lint, post, parked };
}

it("parks without a slot, is not stale however old, and goes on from the posted result", async () => {
  const { fleet, sql, lint, post, parked } = await start();
  await fleet.submit({ ...KEY, taskId: "43", head: "v1" });
  await expect.poll(parked).toEqual(["42", "43"].map((task_id) => ({ task_id, subagent: "ci" })));
  await sql("update engine.gate_states set updated_at = now() - interval '30 days'");
  expect((await fleet.rescue()).rescued).toEqual([]);

  await post("ci", fail("Build 7 failed."));
  expect((await fleet.wait(KEY)).correction.diagnosis).toContain("Build 7 failed.");
  expect(lint).toHaveBeenCalledTimes(2);
});

it("takes results that arrive before their turn, or while an earlier check runs", async () => {
  const [running, held] = [latch(), latch()];
  const { fleet, post } = await start({ lint: () => (running.resolve(), held.then(pass)) });
  await running;
  await post("audit", pass());
  await post("ci", pass());
  held.resolve();
  expect(verdictsOf(await fleet.wait(KEY))).toEqual(["1 qa approved", "1 secops approved"]);
});

it("refuses a result for another commit, for a gate that has ended, and one that contradicts the first", async () => {
  const { fleet, post, parked } = await start();
  const conflict = (why) => ({ code: "conflict", message: expect.stringContaining(why) });
  await expect(post("ci", pass(), "v0")).rejects.toMatchObject(conflict("is at v1, not v0"));
  await expect(post("lint", pass())).rejects.toMatchObject({ code: "not_found" });
  await post("audit", fail());
  await post("audit", fail());
  await expect(post("audit", pass())).rejects.toMatchObject(conflict('already has the result "failed"'));
  await post("ci", pass());
  await fleet.wait(KEY);
  await expect(post("ci", pass())).rejects.toMatchObject(conflict("QA no longer owns it"));

  await fleet.submit({ ...KEY, head: "v2" });
  await expect.poll(parked).toEqual([{ task_id: "42", subagent: "ci" }]);
});

it("blocks at its deadline, without waiting for a tick, and waits again after retry", async () => {
  const { fleet, lint, post } = await start({ timeoutSeconds: 1.5 });
  expect(await fleet.wait(KEY)).toMatchObject({
    verdicts: [],
    blocked: { origin: "infra", reason: expect.stringContaining('"ci"') },
  });
  await fleet.retry(KEY);
  await Promise.all([post("ci", pass()), post("audit", pass())]);
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", round: 1 });
  expect(lint).toHaveBeenCalledOnce();
});
