// Faults of the landing queue that the chaos run can meet, each brought about on purpose.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { pass } from "../support/fleet.ts";
import { openLanding } from "../support/landing.ts";

it("finds a bad change although someone else pushes during every second trial", async () => {
  let onTrial = () => {};
  const watch = () => {
    onTrial();
    return pass();
  };
  const qa = [
    { name: "watch", type: "custom" },
    { name: "tests", type: "command", run: "sh check.sh" },
  ];
  const shop = await openLanding({ policy: { qa }, worker: { concurrency: 1, checks: { watch } } });
  await shop.queue({ bad: { "x.right": "" }, a: { a: "" }, b: { b: "" }, c: { c: "" } }, () => {
    shop.pushToMain({ "x.left": "" });
    let trials = 0;
    onTrial = () => ++trials % 2 === 0 && shop.pushToMain({ [`other-${trials}`]: "" });
  });
  await expect
    .poll(async () => (await shop.fleet.status(shop.key("bad"))).status)
    .toBe("awaiting_correction");
  onTrial = () => {};
  expect((await shop.ends("a", "b", "c")).map(({ status }) => status)).toEqual([
    "merged",
    "merged",
    "merged",
  ]);
});

/** Queues the change `a`, and stops its worker inside this hook of the push. */
async function loseWorkerIn(hook, shop, meanwhile = async () => {}) {
  const entered = join(shop.shared, "entered");
  const line = `if grep -q heads/main; then touch ${entered}; sleep 60; fi`;
  const worker = await shop.queue({ a: { a: "" } }, () => shop.hook(hook, line));
  await expect.poll(() => existsSync(entered)).toBe(true);
  await meanwhile();
  await worker.stop({ graceSeconds: 0 });
  shop.hook(hook);
}

it("refuses `cancel` while a lost worker's push may arrive, although later pushes were refused", async () => {
  const shop = await openLanding({ retryDelaysSeconds: [600] });
  await loseWorkerIn("pre-receive", shop);
  shop.hook("pre-receive", "! grep -q heads/main");
  await shop.startWorker();
  await expect.poll(shop.states).toEqual(["a paused"]);
  await expect(shop.fleet.cancel(shop.key("a"))).rejects.toThrow("is being pushed");
});

it("lets a change leave that was only in a refused push, beside one of a lost worker's", async () => {
  const shop = await openLanding({ retryDelaysSeconds: [600] });
  await loseWorkerIn("pre-receive", shop, async () => {
    await shop.submit("b", { b: "" });
    await shop.ends("b");
    await shop.land("b");
    // Under other rules, `a` needs a trial too, and so is pushed together with `b`.
    await shop.fleet.setProject({ ...shop.project, policy: { ...shop.project.policy, maxCorrections: 9 } });
  });
  shop.hook("pre-receive", "! grep -q heads/main");
  await shop.startWorker();
  await expect.poll(shop.states).toEqual(["a paused", "b paused"]);
  expect((await shop.fleet.cancel(shop.key("b"))).status).toBe("cancelled");
  await expect(shop.fleet.cancel(shop.key("a"))).rejects.toThrow("is being pushed");
});

it("says that an earlier commit landed, although its queue is empty and has lost its job", async () => {
  const shop = await openLanding();
  await loseWorkerIn("post-receive", shop, () => shop.submit("a", { more: "" }));
  await shop.sql("delete from engine_jobs.job where name = 'gate-land'");
  await shop.startWorker();
  const types = async () => (await shop.fleet.events(shop.key("a"))).map(({ type }) => type);
  await expect.poll(types, { timeout: 20_000 }).toContain("landed_earlier");
});
