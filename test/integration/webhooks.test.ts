import { describe, expect, it } from "vitest";
import { startWorker } from "../support/cli.ts";
import { CUSTOM_POLICY, fail, KEY, latch, openFleet, pass } from "../support/fleet.ts";
import { startReceiver } from "../support/receiver.ts";

const EXTERNAL = { qa: [{ name: "tests", type: "external" }], secops: [{ name: "scan", type: "external" }] };
const failV1 = ({ head }) => (head === "v1" ? fail() : pass());

async function start(policyFor, settings, checks = { tests: failV1, scan: pass }) {
  const [opened, receiver] = [await openFleet(settings), await startReceiver()];
  await opened.fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, ...policyFor(receiver.target) } });
  if (checks) await opened.fleet.startWorker({ concurrency: 1, checks });
  return { ...opened, receiver, types: () => receiver.accepted.map(({ type }) => type) };
}

const notify = (target) => ({ notify: [target] });
const asAgent = (more) => (target) => ({ agent: { type: "webhook", ...target, ...more } });

describe("notify", () => {
  it("reports each change of status, signed and in order, with what was decided", async () => {
    const { fleet, receiver, types } = await start(notify);
    await fleet.submit({ ...KEY, head: "v1" });
    await fleet.wait(KEY);
    await fleet.submit({ ...KEY, head: "v2" });
    const statuses = ["qa", "correction", "qa", "secops", "user"];
    await expect.poll(types).toEqual(statuses.map((status) => `task.awaiting_${status}`));
    expect(receiver.accepted[1].data).toMatchObject({
      ...KEY,
      head: "v1",
      correction: { gate: "qa" },
      verdicts: [{ verdict: "changes_requested" }],
    });
  });

  it("needs no slot", async () => {
    const { fleet, types } = await start(notify, {}, { tests: () => latch(), scan: pass });
    await fleet.submit({ ...KEY, head: "v1" });
    await fleet.submit({ ...KEY, taskId: "43", head: "v1" });
    await expect.poll(types).toEqual(["task.awaiting_qa", "task.awaiting_qa"]);
  });

  it("waits as long as Retry-After says, and holds back later news meanwhile", async () => {
    const { fleet, receiver, types } = await start(notify);
    receiver.answer = () =>
      receiver.calls.length === 1 ? { status: 429, headers: { "retry-after": "1" } } : { status: 200 };
    await fleet.submit({ ...KEY, head: "v2" });
    await expect.poll(types).toEqual(["task.awaiting_qa", "task.awaiting_secops", "task.awaiting_user"]);
    const [first, second] = receiver.calls;
    expect(second.id).toBe(first.id);
    expect(second.atMs - first.atMs).toBeGreaterThan(990);
  });

  it("shows a delivery that gave up, and sends it again under the same id", async () => {
    const { fleet, receiver, sql } = await start(
      notify,
      { deliveryGiveUpSeconds: 0.3 },
      { tests: () => latch(), scan: pass },
    );
    receiver.answer = () => ({ status: 302, headers: { location: receiver.target.url } });
    await fleet.submit({ ...KEY, head: "v1" });
    await expect
      .poll(() => fleet.deliveries())
      .toMatchObject([{ state: "failed", lastError: expect.stringContaining("302") }]);
    const [{ id }] = await sql("select id from engine.v_deliveries");
    receiver.answer = () => ({ status: 200 });
    await fleet.redeliver({ id });
    await expect.poll(() => fleet.deliveries()).toEqual([]);
    expect(new Set(receiver.calls.map((call) => call.id))).toEqual(new Set([id]));
  });

  it("gets its job back from the sweep", async () => {
    const { fleet, sql, types } = await start(notify, {}, null);
    await fleet.submit({ ...KEY, head: "v1" });
    await sql("delete from engine_jobs.job where name = 'gate-notify'");
    expect([(await fleet.rescue()).requeued, (await fleet.rescue()).requeued]).toEqual([1, 0]);
    await fleet.startWorker();
    await expect.poll(types).toEqual(["task.awaiting_qa"]);
  });
});

describe("a webhook agent", () => {
  it("is given the correction under its id, and wait goes on until its commit is judged", async () => {
    const { fleet, receiver } = await start(asAgent());
    receiver.answer = () => fleet.submit({ ...KEY, head: "v2" }).then(() => ({ status: 202 }));
    await fleet.submit({ ...KEY, head: "v1" });
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head: "v2" });
    expect(receiver.calls).toMatchObject([
      { type: "task.correction", data: { id: receiver.calls[0].id, head: "v1", remaining: 2 } },
    ]);
  });

  it.each([
    [503, "did not accept the correction"],
    [200, "submitted no new commit"],
  ])("that answers %i and does nothing blocks the task at its time-out", async (status, reason) => {
    const { fleet, receiver } = await start(asAgent({ timeoutSeconds: 0.5 }));
    receiver.answer = () => ({ status });
    await fleet.submit({ ...KEY, head: "v1" });
    expect((await fleet.wait(KEY)).blocked).toEqual({
      origin: "agent",
      reason: expect.stringContaining(reason),
    });
  });
});

it("delivers in order and under the same ids when the receiver answers 503 across a worker's death", async () => {
  const { fleet, database, home, receiver, types } = await start(
    (target) => ({ ...EXTERNAL, ...notify(target), ...asAgent()(target) }),
    {},
    null,
  );
  const env = {
    DATABASE_URL: database.url,
    GATEFLEET_DIRECT_DATABASE_URL: database.directUrl,
    GATEFLEET_HOME: home,
    GATE_RETRY_DELAYS_SECONDS: "0.05",
  };
  const doomed = await startWorker(env);
  const tries = (type) => receiver.calls.filter((call) => call.type === type);
  // The worker dies with both requests in flight, after more refusals than there are retry delays.
  receiver.answer = ({ type }) => (tries(type).length > 3 ? latch() : { status: 503 });
  await fleet.submit({ ...KEY, head: "v1" });
  await fleet.postResult({ ...KEY, name: "tests", head: "v1", ...fail() });
  await expect
    .poll(() => [tries("task.correction").length, tries("task.awaiting_qa").length])
    .toEqual([4, 4]);
  doomed.child.kill("SIGKILL");

  receiver.answer = () => ({ status: 200 });
  await startWorker(env);
  await expect.poll(() => types().length).toBe(3);
  expect(types().filter((type) => type !== "task.correction")).toEqual([
    "task.awaiting_qa",
    "task.awaiting_correction",
  ]);
  expect(new Set(receiver.calls.map(({ id }) => id)).size).toBe(3);
});
