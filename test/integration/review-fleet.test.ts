import { expect, it } from "vitest";
import { gatefleet, startWorker } from "../support/cli.ts";
import { approve, byTurn, reject, runCommand } from "../support/fake-model.ts";
import { fail, KEY, latch, openFleet, pass } from "../support/fleet.ts";
import { startReviewFleet as start } from "../support/review-fleet.ts";

it("names the running reviewer, records its tokens, and gives it its earlier findings in the next round", async () => {
  const held = latch();
  const { fleet, sql, model, repository, submit } = await start(({ number }) =>
    number ? approve() : held.then(() => reject("Name it better.")),
  );
  await fleet.startWorker();
  await submit();
  await expect.poll(() => model.requests.length).toBe(1);
  expect(await sql("select gate, step, subagent from engine.gate_states")).toEqual([
    { gate: "qa", step: "in_progress", subagent: "design" },
  ]);
  held.resolve();
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_correction", tokensUsed: 110 });
  repository.commitOn("work", { "a.txt": "second\n" });
  await submit();
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", tokensUsed: 220 });
  expect(model.requests[1].text).toContain("Name it better.");
});

it("keeps a conversation and its approvals to the reviewer that asked, though another has its name", async () => {
  const { fleet, model, repository, submit, asked } = await start(
    byTurn(runCommand("echo hello"), approve()),
  );
  const review = (name, grants) => ({ name, type: "review", model: model.settings(), ...grants });
  const policy = { qa: [review("review"), review("second")], secops: [review("review", { network: true })] };
  await fleet.setProject({ id: "shop", repo: repository.path, policy });
  await fleet.startWorker();
  await submit();
  for (const check of ["review", "second", "review"]) {
    const [approval] = await asked();
    expect(approval).toMatchObject({ check, command: "echo hello" });
    await fleet.approve({ id: approval.id });
  }
  expect((await fleet.wait(KEY)).status).toBe("awaiting_user");
  expect(model.requests.map(({ turn }) => turn)).toEqual([0, 1, 0, 1, 0, 1]);
});

it("skips the reviewer, at no cost, once a check has failed", async () => {
  const { fleet, model, submit } = await start([approve()], { before: [{ name: "tests", type: "custom" }] });
  await fleet.startWorker({ checks: { tests: () => fail() } });
  await submit();
  const task = await fleet.wait(KEY);
  expect(task.verdicts).toMatchObject([
    { verdict: "changes_requested", checks: [{ outcome: "failed" }, { outcome: "skipped" }] },
  ]);
  expect(model.requests).toEqual([]);
});

it("holds the cap against a reviewer that always objects", async () => {
  const { fleet, repository, submit } = await start(({ number }) => reject(`Objection ${number}.`));
  await fleet.startWorker();
  const statuses = [];
  for (const round of [1, 2, 3, 4]) {
    repository.commitOn("work", { "a.txt": `${round}\n` });
    await submit();
    statuses.push((await fleet.wait(KEY)).blocked?.origin ?? "sent");
  }
  expect(statuses).toEqual(["sent", "sent", "sent", "policy"]);
});

it("resumes each of two waiting tasks with its own answers, twice, on one slot and without paying again", async () => {
  const script = ({ turn, text, results }) =>
    [runCommand("echo one"), runCommand("echo two")][turn] ??
    (text.includes("Not here") ? reject(results[0]) : approve());
  const { fleet, database, model, submit, asked } = await start(script);
  await fleet.startWorker({ concurrency: 1 });
  await Promise.all([submit("yes"), submit("no")]);
  for (const command of ["echo one", "echo two"]) {
    const approvals = await asked(2);
    expect(approvals.map((approval) => approval.command)).toEqual([command, command]);
    // A second worker must leave the answers to the one that holds the conversations.
    await (await openFleet({ database })).fleet.startWorker();
    for (const { id, taskId } of approvals)
      await (taskId === "yes" ? fleet.approve({ id }) : fleet.deny({ id, reason: "Not here" }));
  }
  expect((await fleet.wait({ ...KEY, taskId: "yes" })).status).toBe("awaiting_user");
  expect((await fleet.wait({ ...KEY, taskId: "no" })).correction.diagnosis).toContain("Not here");
  expect(model.requests).toHaveLength(6);
});

it("survives the death of a parked reviewer's worker: the review starts again, and earlier answers and tokens stand", async () => {
  const { fleet, model, submit, asked, env } = await start(
    byTurn(runCommand("echo one"), runCommand("echo two"), approve()),
  );
  const doomed = await startWorker(env);
  await submit();
  await fleet.approve((await asked())[0]);
  await asked();
  doomed.child.kill("SIGKILL");
  await startWorker(env);
  const [{ id, command }] = (await gatefleet(["approvals", "--json"], { env })).json;
  expect(command).toBe("echo two");
  expect((await gatefleet(["approve", id], { env })).code).toBe(0);
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", tokensUsed: 5 * 110 });
  expect(model.requests.map(({ turn }) => turn)).toEqual([0, 1, 0, 1, 2]);
  expect((await gatefleet(["deny", id], { env })).code).toBe(2);
});

it("blocks as model when the task's budget is used, and retry grants a new one", async () => {
  const hungry = { ...runCommand("true"), usage: { input: 60_000, output: 10 } };
  const script = ({ number }) => (number < 2 ? hungry : approve());
  const { fleet, submit } = await start(script, {
    review: { maxTokensPerTask: 100_000, allowCommands: ["true"] },
    before: [{ name: "tests", type: "custom" }],
  });
  await fleet.startWorker({ checks: { tests: pass } });
  await submit();
  expect(await fleet.wait(KEY)).toMatchObject({
    blocked: { origin: "model" },
    tokensUsed: 120_020,
    corrections: { qa: 0 },
  });
  await fleet.retry(KEY);
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", tokensUsed: 120_130 });
});

it("blocks when nobody answers in time", async () => {
  const { fleet, submit } = await start([runCommand("echo one")], {
    review: { approvalTimeoutSeconds: 0.2 },
  });
  await fleet.startWorker();
  await submit();
  expect((await fleet.wait(KEY)).blocked.reason).toContain("Nobody answered");
  expect(await fleet.approvals()).toEqual([]);
});
