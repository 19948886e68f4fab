import { expect, it } from "vitest";
import { openApp } from "../../src/app.ts";
import { readConfig } from "../../src/config.ts";
import { applySubmission } from "../../src/operations/submit.ts";
import { CUSTOM_POLICY, fail, KEY, openFleet, pass } from "../support/fleet.ts";

async function start() {
  const opened = await openFleet();
  const { fleet } = opened;
  await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, maxCorrections: 3 } });
  await fleet.startWorker({ checks: { tests: ({ head }) => fail(`${head} is wrong.`), scan: pass } });
  async function reject(head, more) {
    await fleet.submit({ ...KEY, head, ...more });
    return (await fleet.wait(KEY)).correction?.prompt;
  }
  return { ...opened, reject };
}

const earlierIn = (prompt) => /<earlier>\n(.*)\n<\/earlier>/s.exec(prompt)?.[1].split("\n") ?? [];

it("tells of the task, this rejection and the earlier ones, also after a retry has lifted the cap", async () => {
  const { fleet, reject } = await start();
  const first = await reject("v1", { description: "Add discount codes" });
  expect(first).toMatch(/<task>\nAdd discount codes\n<\/task>.*\[wrong\] v1 is wrong\./s);
  expect(earlierIn(first)).toEqual([]);

  await reject("v2");
  const third = await reject("v3");
  expect(earlierIn(third)).toEqual([
    "- v1: QA rejected the change (tests): v1 is wrong.",
    "- v2: QA rejected the change (tests): v2 is wrong.",
  ]);
  expect(third).toMatch(/Add discount codes.*v3 is wrong.*This is the last correction/s);

  expect(await reject("v4")).toBeUndefined();
  await fleet.retry(KEY);
  expect(earlierIn((await fleet.wait(KEY)).correction.prompt)).toHaveLength(3);
});

it("forgets earlier rejections when a run resets the counts", async () => {
  const { database, home, reject, sql } = await start();
  await reject("v1");
  expect(earlierIn(await reject("v2"))).toHaveLength(1);
  const app = await openApp({ ...readConfig({}), databaseUrl: database.url, home });
  await applySubmission(app, { ...KEY, head: "v3" }, { by: "the test", source: "run" }).finally(() =>
    app.close(),
  );
  expect(await sql("select qa_corrections from engine.v_tasks")).toEqual([{ qa_corrections: 0 }]);
  expect(earlierIn(await reject("v4"))).toEqual([]);
});
