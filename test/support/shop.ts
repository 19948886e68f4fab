import { expect } from "vitest";
import { KEY, openFleet } from "./fleet.ts";
import { makeRepository } from "./repository.ts";

export const TILL = "exports.total = (a, b) => a + b;\n";
export const BROKEN_TILL = "exports.total = (a, b) => a - b;\n";

/** A node:test file of one test. */
export const testOf = (name, actual, expected) =>
  `require("node:test").test("${name}", () => require("node:assert").strictEqual(${actual}, ${expected}));\n`;
export const testAdds = (expected = 5) => testOf("adds", 'require("../till.js").total(2, 3)', expected);

export const SHOP_FILES = { "till.js": TILL, "test/till.test.js": testAdds() };
export const shopPolicy = (check, policy) => ({
  qa: [{ name: "tests", type: "command", run: "node --test", ...check }],
  secops: [{ name: "secrets", type: "secrets" }],
  ...policy,
});

/** A fleet with a worker, and a project whose repository has one test. */
export async function openShop({ files, check, policy, ...settings } = {}) {
  const opened = await openFleet({ rescueIntervalSeconds: 1, ...settings });
  const { fleet } = opened;
  const repository = makeRepository({ ...SHOP_FILES, ...files });
  await fleet.setProject({ id: "shop", repo: repository.path, policy: shopPolicy(check, policy) });
  await fleet.startWorker({ concurrency: 3 });

  async function submit(head, taskId = KEY.taskId) {
    await fleet.submit({ ...KEY, taskId, head });
    return fleet.wait({ ...KEY, taskId });
  }
  return {
    ...opened,
    repository,
    submit,
    /** Commits on the task's branch, and returns the task once it is judged. */
    judge: (changes, taskId = KEY.taskId) => {
      repository.commitOn(`work-${taskId}`, changes);
      return submit(`work-${taskId}`, taskId);
    },
    becomes: (state, taskId = KEY.taskId) =>
      expect.poll(() => fleet.status({ ...KEY, taskId })).toMatchObject(state),
    /** How many runs there were on each tree. */
    runs: async () =>
      Object.fromEntries(
        (
          await opened.sql(
            "select tree, count(*)::int from engine.v_check_runs where name = 'tests' and outcome <> 'broken' group by tree",
          )
        ).map(({ tree, count }) => [tree, count]),
      ),
  };
}

export const findingsOf = (task) =>
  task.verdicts.findLast(({ gate }) => gate === "qa").checks.flatMap(({ findings }) => findings);
