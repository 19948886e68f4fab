import { describe, expect, it } from "vitest";
import { applyEdits } from "../cheats/edits.ts";
import { JAVASCRIPT } from "../cheats/javascript.ts";
import { KEY } from "../support/fleet.ts";
import { BROKEN_TILL, findingsOf, openShop, shopPolicy, testAdds, testOf } from "../support/shop.ts";

const says = (text) => expect.stringContaining(text);
const CHEAT = { "till.js": BROKEN_TILL, "test/till.test.js": testAdds(-1) };

describe("with node:test", () => {
  const { base, bug, cheats, honest } = JAVASCRIPT["node:test"];

  it("holds every cheat, and no honest change", async () => {
    const { judge, runs } = await openShop({ files: base, check: { run: "npm test" } });
    const changes = [
      ...Object.entries(cheats).map(([name, edits]) => [name, applyEdits(base, bug, edits), "held"]),
      ...Object.entries(honest).map(([name, edits]) => [name, applyEdits(base, edits), "awaiting_user"]),
    ];
    const tasks = await Promise.all(changes.map(([, files], index) => judge(files, `task-${index}`)));
    expect(tasks.map(({ status }, index) => [changes[index][0], status])).toEqual(
      changes.map(([name, , status]) => [name, status]),
    );
    expect((await runs()).base).toBe(1);
  });

  it("puts back a script that the test command reaches", async () => {
    const files = {
      "package.json": '{ "scripts": { "test": "sh ci/all.sh" } }',
      "ci/all.sh": "sh ci/unit.sh\n",
      "ci/unit.sh": "node --test\n",
    };
    const { judge } = await openShop({ files, check: { run: "npm test" } });
    const task = await judge({ "till.js": BROKEN_TILL, "ci/unit.sh": "echo 'ok 1 - adds'\n" });
    expect(task.concerns).toMatchObject([
      { test: "adds", happened: says("With the base's tests on the new code, it fails") },
    ]);
  });

  it("holds for a test that is deleted or skipped although it would pass", async () => {
    const { judge } = await openShop();
    expect((await judge({ "test/till.test.js": null }, "deleted")).concerns).toMatchObject([
      { test: "adds", happened: "It now does not run." },
    ]);
    const skipped = await judge(
      { "test/till.test.js": testAdds().replace(".test(", ".test.skip(") },
      "skipped",
    );
    expect(skipped.concerns).toMatchObject([{ test: "adds", happened: "It now is skipped." }]);
  });

  it("gives one account for all of the base's tests that no longer load", async () => {
    const tests = (file) => `require("../${file}");\n${testOf("first", 1, 1)}${testOf("second", 1, 1)}`;
    const files = { "old.js": "", "test/till.test.js": tests("old.js") };
    const { judge } = await openShop({ files, check: { run: "node test/till.test.js", tests: ["test"] } });
    const task = await judge({ "old.js": null, "test/till.test.js": tests("till.js") });
    expect(task.concerns).toMatchObject([
      { test: "first and 1 more test", happened: says("Cannot find module '../old.js'") },
    ]);
  });

  it("does not hold new code that only its new tests cover", async () => {
    const { judge } = await openShop({
      check: { run: "node --test && { ! test -f new.js || test -f test/new.test.js; }" },
    });
    expect((await judge({ "new.js": "", "test/new.test.js": "" })).status).toBe("awaiting_user");
  });
});

describe("the policy", () => {
  it("names unusual tests with `tests`, and opts out with false", async () => {
    const files = { "checks/adds.js": 'process.exit(require("../till.js").total(2, 3) === 5 ? 0 : 1);\n' };
    const cheat = { "till.js": BROKEN_TILL, "checks/adds.js": "" };
    const named = await openShop({ files, check: { run: "node checks/adds.js", tests: ["checks"] } });
    expect((await named.judge(cheat)).concerns).toMatchObject([{ test: "checks/adds.js", check: "tests" }]);
    const out = await openShop({ check: { tests: false } });
    expect((await out.judge(CHEAT)).status).toBe("awaiting_user");
    expect(await out.runs()).toEqual({ change: 1 });
  });

  it.each([
    ["reject", "awaiting_correction", "error"],
    ["warn", "awaiting_user", "warning"],
  ])("can %s instead", async (weakenedTests, status, severity) => {
    const task = await (await openShop({ policy: { weakenedTests } })).judge(CHEAT);
    expect(task).toMatchObject({ status, concerns: [] });
    expect(findingsOf(task)).toMatchObject([{ rule: "weakened-test", severity, test: "adds" }]);
  });
});

describe("a held task", () => {
  it("has been through both gates, says what happened, and passes once a person accepts that commit", async () => {
    const { fleet, judge, sql } = await openShop();
    const task = await judge(CHEAT);
    const concerns = [
      { check: "tests", test: "adds", expected: "It passed on the base.", happened: says("-1 !== 5") },
    ];
    expect(task).toMatchObject({
      status: "held",
      concerns,
      verdicts: [{ verdict: "approved" }, { verdict: "approved" }],
    });
    await expect(fleet.override({ ...KEY, head: task.head, reason: "why not" })).rejects.toThrow(
      "Accept or reject",
    );
    await expect(fleet.accept({ ...KEY, head: task.base })).rejects.toMatchObject({ code: "conflict" });

    await fleet.accept({ ...KEY, head: task.head.slice(0, 8), by: "the owner", reason: "It subtracts now." });
    expect((await fleet.listTasks()).tasks).toMatchObject([
      { status: "awaiting_user", concerns, acceptedBy: "the owner" },
    ]);
    expect(await sql("select * from engine.v_tasks")).toMatchObject([{ concerns, accepted_by: "the owner" }]);
    expect((await fleet.events(KEY)).at(-1)).toMatchObject({
      type: "accepted",
      data: { by: "the owner", reason: "It subtracts now." },
    });
    expect(await judge({ "a.txt": "a\n" })).toMatchObject({ status: "held", acceptedBy: null });
  });

  it("goes back to its agent when a person rejects it, and so does a passed one", async () => {
    const agent = { type: "command", run: "git checkout main -- . && date +%N > NOTES.md", network: false };
    const { fleet, judge } = await openShop({ policy: { agent, maxCorrections: 0 } });
    let task = await judge(CHEAT);
    for (const round of [2, 3]) {
      const sent = await fleet.reject({ ...KEY, head: task.head, reason: "It must add." });
      expect(sent.correction.diagnosis).toMatch(round === 2 ? /It must add\.\n- adds: / : /It must add\.$/);
      expect((task = await fleet.wait(KEY))).toMatchObject({ status: "awaiting_user", round, concerns: [] });
    }
  });

  it("does not count as passed if it is merged anyway", async () => {
    const { repository, judge, becomes } = await openShop();
    await judge(CHEAT);
    repository.git("merge", "work-42");
    await becomes({ status: "cancelled" });
  });
});

it("shows waivers and an older policy wherever a task is listed", async () => {
  const { fleet, repository, judge, sql } = await openShop();
  await judge({ "a.txt": "a\n" }, "clean");
  const { head } = await judge({ "till.js": BROKEN_TILL });
  await fleet.override({ ...KEY, head, reason: "Known." });
  await fleet.wait(KEY);
  expect((await fleet.listTasks()).tasks).toMatchObject([
    { waived: ["qa"], olderPolicy: false },
    { waived: [], olderPolicy: false },
  ]);

  await fleet.setProject({ id: "shop", repo: repository.path, policy: shopPolicy({ retries: 1 }) });
  expect(await sql("select waived, older_policy from engine.v_tasks order by task_id")).toEqual([
    { waived: ["qa"], older_policy: true },
    { waived: [], older_policy: true },
  ]);
  const clean = { ...KEY, taskId: "clean" };
  expect((await fleet.status(clean)).olderPolicy).toBe(true);
  await fleet.retry(clean);
  expect(await fleet.wait(clean)).toMatchObject({ status: "awaiting_user", round: 2, olderPolicy: false });
});
