import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { startWorker } from "../support/cli.ts";
import { approve, startFakeModel } from "../support/fake-model.ts";
import { KEY, latch, openFleet, verdictsOf } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

const TIMEOUT_SECONDS = 4;

/** Stops the worker for longer than the check's time-out once `hasBegun`, and lets the check `finish` meanwhile. */
async function judgeAcrossPause(check, { hasBegun, finish }) {
  const [{ fleet, database, home }, repository] = [await openFleet(), makeRepository()];
  const qa = [{ name: "check", timeoutSeconds: TIMEOUT_SECONDS, ...check }];
  const secops = [{ name: "secrets", type: "secrets" }];
  await fleet.setProject({ id: "shop", repo: repository.path, policy: { qa, secops } });
  const { child } = await startWorker({ DATABASE_URL: database.url, GATEFLEET_HOME: home });
  await fleet.submit({ ...KEY, head: repository.commitOn("work", { "a.txt": "a\n" }) });
  await expect.poll(hasBegun).toBe(true);
  child.kill("SIGSTOP");
  finish();
  await sleep((TIMEOUT_SECONDS + 1) * 1000);
  child.kill("SIGCONT");
  return verdictsOf(await fleet.wait(KEY));
}

it("passes a command that ends while its worker is stopped", async () => {
  const marks = temporaryFolder();
  const run = `touch ${marks}/begun; until [ -e ${marks}/finish ]; do sleep 0.02; done`;
  const verdicts = await judgeAcrossPause(
    { type: "command", run, mounts: [`${marks}:rw`] },
    {
      hasBegun: () => existsSync(join(marks, "begun")),
      finish: () => writeFileSync(join(marks, "finish"), ""),
    },
  );
  expect(verdicts).toEqual(["1 qa approved", "1 secops approved"]);
});

it("takes a review's verdict that arrives while its worker is stopped", async () => {
  const answered = latch();
  const model = await startFakeModel(() => answered.then(() => approve()));
  const verdicts = await judgeAcrossPause(
    { type: "review", model: model.settings("anthropic") },
    { hasBegun: () => model.requests.length > 0, finish: answered.resolve },
  );
  expect(verdicts).toEqual(["1 qa approved", "1 secops approved"]);
  expect(model.requests).toHaveLength(1);
});
