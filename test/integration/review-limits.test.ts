import { expect, it } from "vitest";
import { startWorker } from "../support/cli.ts";
import { allowAtOnce, approve, byTurn, call, failWith, MODEL_KEY } from "../support/fake-model.ts";
import { KEY, latch, openFleet } from "../support/fleet.ts";
import { startReviewFleet } from "../support/review-fleet.ts";

const look = call("list_files");
const task = (taskId) => ({ ...KEY, taskId });
const waitingOn = (fleet, taskId) => expect.poll(async () => (await fleet.status(task(taskId))).waitingOn);
const named = ({ text }) => /Task (\w+)\./.exec(text)[1];

it.each([
  ["anthropic", 5],
  ["openai-compatible", undefined],
])(
  "keeps four workers within five requests at once over %s, with a concurrency of %s",
  async (provider, concurrency) => {
    const server = allowAtOnce(5, 150, byTurn(look, look, approve()));
    const { fleet, database, home, model, submit } = await startReviewFleet(server, {
      provider,
      model: { concurrency },
    });
    const ids = Array.from({ length: 30 }, (_, index) => `t${index}`);
    await Promise.all(ids.map(submit));
    for (const _ of [1, 2, 3, 4])
      await (await openFleet({ database, home })).fleet.startWorker({ concurrency: 8 });
    const tasks = await Promise.all(ids.map((id) => fleet.wait(task(id))));
    expect(new Set(tasks.map(({ status, tokensUsed }) => `${status} ${tokensUsed}`))).toEqual(
      new Set(["awaiting_user 330"]),
    );
    expect(model.requests.length - server.refused).toBe(90);
    expect(server.refused).toBeLessThanOrEqual(concurrency ? 0 : 4);
  },
);

it("pauses the key on every worker, holds no slot, keeps the conversation, and goes on at `retry`", async () => {
  const script = ({ number, turn }) =>
    number === 1 ? failWith(429, { retryAfter: 3600 }) : turn ? approve() : look;
  const { fleet, database, sql, model, repository, submit } = await startReviewFleet(script, {
    review: { paths: ["a.txt"] },
  });
  await fleet.startWorker({ concurrency: 1 });
  await submit("first");
  await waitingOn(fleet, "first").toMatch(/^the rate limit of the model fake, until .*answered 429/);
  await fleet.submit({ ...task("unreviewed"), head: repository.commitOn("other", { "b.txt": "b\n" }) });
  expect((await fleet.wait(task("unreviewed"))).status).toBe("awaiting_user");

  await (await openFleet({ database })).fleet.startWorker();
  for (const id of ["second", "third"]) await submit(id);
  for (const id of ["second", "third"]) await waitingOn(fleet, id).toContain("the rate limit");
  expect(model.requests).toHaveLength(2);
  expect(await sql("select distinct parked, faults, job_id from engine.gate_states")).toEqual([
    { parked: "model", faults: 0, job_id: null },
  ]);
  expect(JSON.stringify(await sql("select * from engine.model_limits, engine.model_queue"))).not.toContain(
    MODEL_KEY,
  );

  await fleet.cancel(task("second"));
  await fleet.retry(task("first"));
  for (const id of ["first", "third"])
    expect(await fleet.wait(task(id))).toMatchObject({ status: "awaiting_user", tokensUsed: 220 });
});

it("outlasts more 429s than there are retries, and asks no sooner than it was told", async () => {
  const askedAtMs = [];
  const limited = { ...failWith(429), headers: { "retry-after-ms": "300" } };
  const { fleet, submit } = await startReviewFleet(() =>
    askedAtMs.push(Date.now()) <= 4 ? limited : approve(),
  );
  await fleet.startWorker();
  await submit();
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", corrections: { qa: 0 } });
  expect(askedAtMs.slice(1).map((ms, index) => ms - askedAtMs[index] >= 299)).toEqual([
    true,
    true,
    true,
    true,
  ]);
});

it("blocks a review that is refused for ever, and serves the others meanwhile", async () => {
  const script = (request) => (named(request) === "doomed" ? failWith(429, { retryAfter: 0 }) : approve());
  const settings = { model: { concurrency: 1, waitTimeoutSeconds: 2 } };
  const { fleet, model, setModel, submit } = await startReviewFleet(script, settings);
  await fleet.startWorker();
  await submit("doomed");
  await expect.poll(() => model.requests.length).toBeGreaterThan(0);
  await setModel({ concurrency: 1 });
  await submit("sound");
  expect((await fleet.wait(task("sound"))).status).toBe("awaiting_user");
  expect((await fleet.wait(task("doomed"))).blocked).toEqual({
    origin: "model",
    reason: expect.stringContaining("has used up model.waitTimeoutSeconds"),
  });
});

it("frees the share of a worker that dies, and finishes the reviews that ran or waited there", async () => {
  const never = latch();
  const replies = [look, failWith(429, { retryAfter: 1 }), never];
  const { fleet, model, submit, env } = await startReviewFleet(({ number }) => replies[number] ?? approve(), {
    model: { concurrency: 1 },
  });
  const doomed = await startWorker({ ...env, GATE_HEARTBEAT_SECONDS: "3" });
  await submit("first");
  await expect.poll(() => model.requests.length).toBe(3);
  await submit("last");
  await waitingOn(fleet, "last").toContain("its turn with the model fake");
  await fleet.startWorker();
  doomed.child.kill("SIGKILL");
  for (const id of ["first", "last"]) expect((await fleet.wait(task(id))).status).toBe("awaiting_user");
  expect(model.requests).toHaveLength(5);
});

it("finishes a review whose worker died while it waited out a pause", async () => {
  const { fleet, model, submit, env } = await startReviewFleet([
    look,
    failWith(429, { retryAfter: 3600 }),
    approve(),
  ]);
  const doomed = await startWorker({ ...env, GATE_HEARTBEAT_SECONDS: "3" });
  await submit();
  await waitingOn(fleet, KEY.taskId).toContain("the rate limit");
  doomed.child.kill("SIGKILL");
  await fleet.startWorker();
  await fleet.retry(KEY);
  expect((await fleet.wait(KEY)).status).toBe("awaiting_user");
  expect(model.requests).toHaveLength(3);
});
