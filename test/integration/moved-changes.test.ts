import { expect, it } from "vitest";
import { submit } from "../../src/operations/submit.ts";
import { fail, pass } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { openServer } from "../support/server.ts";

const AGENT = { name: "an agent", role: "agent", projectId: "shop" };
const keyOf = (taskId) => ({ projectId: "shop", taskId });
const CONFLICT = { code: "conflict", message: expect.stringContaining("shop/first") };

/** A project whose QA rejects every change while `verdict.rejects` is set, and a branch `work`. */
async function start(maxCorrections) {
  const { app, fleet } = await openServer();
  const repository = makeRepository();
  const head = repository.commitOn("work", { "a.js": "1" });
  const [qa, secops] = [[{ name: "tests", type: "custom" }], [{ name: "scan", type: "custom" }]];
  await fleet.setProject({ id: "shop", repo: repository.path, policy: { qa, secops, maxCorrections } });
  const verdict = { rejects: true };
  await fleet.startWorker({ checks: { tests: () => (verdict.rejects ? fail() : pass()), scan: pass } });
  async function judge(taskId, ref) {
    await submit(app, AGENT, { ...keyOf(taskId), head: ref });
    return (await fleet.wait(keyOf(taskId))).status;
  }
  return { fleet, repository, head, judge, verdict };
}

it.each([
  ["blocked", 0],
  ["awaiting_correction", 3],
])("keeps an agent from moving the change of a task that is %s to a new task", async (status, cap) => {
  const { fleet, repository, head, judge } = await start(cap);
  expect(await judge("first", "work")).toBe(status);
  const refused = (ref) => expect(judge("second", ref), ref).rejects.toMatchObject(CONFLICT);
  await refused("work");
  await refused(head);
  repository.git("branch", "copy", "work");
  await refused(repository.commitOn("copy", { "a.js": "2" }));
  await refused("copy");

  repository.git("branch", "--force", "work", "main");
  const rewritten = repository.commitOn("work", { "a.js": "3" });
  await refused("work");
  await refused(rewritten);

  // Pointing the first task at something else does not free what it rejected.
  await judge("first", repository.commitOn("decoy", { "b.js": "1" }));
  await refused("copy");
  expect((await fleet.listTasks()).tasks).toHaveLength(1);

  expect(await judge("third", repository.commitOn("unrelated", { "c.js": "1" }))).toBe(status);
  await fleet.submit({ ...keyOf("by-admin"), head: "copy" });
  await fleet.cancel(keyOf("by-admin"));
  await fleet.cancel(keyOf("first"));
  expect(await judge("second", "copy")).toBe(status);
});

it("lets stacked tasks go on: a repeated submission, a task's own correction, and work on what passed", async () => {
  const { repository, judge, verdict } = await start(3);
  const stack = (branch, on) => (
    repository.git("branch", branch, on),
    repository.commitOn(branch, { [branch]: "1" })
  );
  stack("rejected", "work");
  stack("passed", "work");
  expect(await judge("second", "rejected")).toBe("awaiting_correction");
  verdict.rejects = false;
  expect(await judge("third", "passed")).toBe("awaiting_user");
  verdict.rejects = true;
  expect(await judge("first", "work")).toBe("awaiting_correction");

  verdict.rejects = false;
  expect(await judge("third", "passed")).toBe("awaiting_user");
  expect(await judge("second", repository.commitOn("rejected", { "fix.js": "1" }))).toBe("awaiting_user");
  repository.commitOn("work", { "a.js": "2" });
  expect(await judge("first", "work")).toBe("awaiting_user");
  expect(await judge("fourth", stack("next", "work"))).toBe("awaiting_user");
});
