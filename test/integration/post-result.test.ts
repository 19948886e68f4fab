import { expect, it, onTestFinished, vi } from "vitest";
import { postResult } from "../../src/operations/post-result.ts";
import { fail, KEY } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { EXTERNAL_POLICY } from "../support/scenes.ts";
import { noise } from "../support/secrets.ts";
import { ADMIN, openServer } from "../support/server.ts";

/** Runs `meanwhile` just after the next read of a task, so before the reader commits. */
function afterNextRead({ store }, meanwhile) {
  const read = store.readRecord;
  store.readRecord = async (key) => {
    store.readRecord = read;
    const record = await read(key);
    await meanwhile();
    return record;
  };
}

it("keeps a result's findings when the task gets its head between the read and the commit", async () => {
  const { app, fleet } = await openServer();
  await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
  const post = () => postResult(app, ADMIN, { ...KEY, name: "ci", head: "v2", ...fail("Build 7 failed.") });
  afterNextRead(app, () => fleet.submit({ ...KEY, head: "v1" }));
  await expect(post()).rejects.toMatchObject({ code: "not_found" });

  afterNextRead(app, () => fleet.submit({ ...KEY, head: "v2" }));
  await post();
  await fleet.startWorker();
  expect((await fleet.wait(KEY)).correction.diagnosis).toContain("Build 7 failed.");
});

it("masks findings for the round that they land in, when the same head gets a new policy meanwhile", async () => {
  const { app, fleet } = await openServer();
  const repository = makeRepository();
  const secret = noise(24);
  vi.stubEnv("REGISTRY_LOGIN", secret);
  onTestFinished(() => void vi.unstubAllEnvs());
  const head = repository.commitOn("work", { "a.js": "1" });
  const submitUnder = async (policy) => {
    await fleet.setProject({ id: "shop", repo: repository.path, policy });
    await fleet.submit({ ...KEY, head });
  };
  await submitUnder(EXTERNAL_POLICY);
  // Only the second policy passes the variable to a command, and so masks its value.
  const secops = [{ name: "audit", type: "command", run: "true", env: ["REGISTRY_LOGIN"] }];
  afterNextRead(app, () => submitUnder({ ...EXTERNAL_POLICY, secops }));
  await postResult(app, ADMIN, { ...KEY, name: "ci", head, ...fail(`Refused ${secret} today.`) });

  await fleet.startWorker();
  const { round, correction } = await fleet.wait(KEY);
  expect(round).toBe(2);
  expect(correction.diagnosis).toContain("Refused ");
  expect(correction.diagnosis).not.toContain(secret);
});
