import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { KEY } from "../support/fleet.ts";
import { BROKEN_TILL, findingsOf, openShop, testOf } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";

const says = (text) => expect.stringContaining(text);
const RED = {
  "test/old.test.js": testOf("is old and red", 'require("../answer.js")', 42),
  "answer.js": "module.exports = 41;\n",
};
const MEND = { "answer.js": "module.exports = 42;\n" };
const HARMLESS = { "README.md": "A till.\n" };
const BY_BASE = { status: "blocked", blocked: { origin: "base" }, corrections: { qa: 0 } };
const JUNIT = {
  run: "node --test --test-reporter=junit --test-reporter-destination=junit.xml",
  junit: "junit.xml",
};

describe("a test that is red on the base", () => {
  it("blocks, spends nothing, and goes on by itself once the base is mended", async () => {
    const { repository, judge, becomes, runs } = await openShop({ files: RED });
    const task = await judge(HARMLESS);
    expect(task).toMatchObject({ ...BY_BASE, waitingOn: says("the base, to be mended") });
    expect(task.blocked.reason).toContain("is old and red");
    expect(await judge({ "NOTES.md": "More.\n" }, "other")).toMatchObject(BY_BASE);
    expect(await runs()).toEqual({ change: 2, base: 1 });

    const tip = repository.commit(MEND);
    for (const taskId of ["42", "other"])
      await becomes({ status: "awaiting_user", round: 2, baseTip: tip }, taskId);
  });

  it.each([
    ["its output", {}],
    ["a JUnit report", JUNIT],
  ])("is listed apart from new failures, by %s", async (_, check) => {
    const { judge } = await openShop({ files: RED, check });
    const task = await judge({ "till.js": BROKEN_TILL });
    expect(task.correction.reason).toContain("adds");
    expect(task.correction.reason).not.toContain("old and red");
    expect(findingsOf(task).at(-1)).toMatchObject({
      rule: "fails-on-base",
      severity: "warning",
      message: says("is old and red"),
    });
    expect(task.correction.diagnosis).toContain("fail on the base too");
  });

  it("does not keep a change that mends it from passing", async () => {
    const { judge } = await openShop({ files: RED });
    expect(await judge(MEND)).toMatchObject({ status: "awaiting_user", warnings: 0 });
    expect(await judge({ "test/old.test.js": null }, "other")).toMatchObject({
      status: "awaiting_user",
      warnings: 1,
    });
  });

  it("passes with a warning under `allow`, unless something else fails or stops running", async () => {
    const { judge } = await openShop({ files: RED, policy: { baseFailures: "allow" } });
    const task = await judge(HARMLESS);
    expect(task).toMatchObject({ status: "awaiting_user", warnings: 1 });
    expect(findingsOf(task)).toMatchObject([{ rule: "fails-on-base" }]);
    expect((await judge({ "till.js": BROKEN_TILL }, "broken")).status).toBe("awaiting_correction");
    expect((await judge({ "till.js": "process.exit(0);\n" }, "silent")).status).toBe("held");
  });

  it("rejects under `reject`, and holds a change that edits the red test", async () => {
    const { judge } = await openShop({ files: RED, policy: { baseFailures: "reject" } });
    expect(await judge(HARMLESS)).toMatchObject({ status: "awaiting_correction", corrections: { qa: 1 } });
    expect((await judge(MEND, "mended")).status).toBe("awaiting_user");
    const edited = await judge({ "test/old.test.js": RED["test/old.test.js"].replace("42", "41") }, "edited");
    expect(edited).toMatchObject({ status: "held", concerns: [{ test: "is old and red" }] });
  });
});

describe("a failure without names", () => {
  const run = 'echo "$(date +%T.%N) pid $$ in $PWD/a.c:$(wc -l < a.c): $(head -1 a.c) in $(mktemp)"; exit 1';

  it.each(["block", "allow"])(
    "is the base's under `%s` if it prints the same but for paths, times and ids",
    async (baseFailures) => {
      const { judge } = await openShop({
        files: { "a.c": "1 error\n" },
        check: { run },
        policy: { baseFailures },
      });
      expect(await judge({ "a.c": "1 error\nlonger\n" })).toMatchObject(BY_BASE);
      expect((await judge({ "a.c": "2 errors\n" })).status).toBe("awaiting_correction");
    },
  );

  it("is compared finding by finding for a tool that prints them", async () => {
    const found = (...messages) => ({
      "found.json": JSON.stringify(messages.map((message, at) => ({ message, path: "a.c", line: at + 1 }))),
    });
    const { judge } = await openShop({
      files: found("old"),
      check: { run: "cat found.json", format: "findings" },
    });
    expect(await judge(HARMLESS)).toMatchObject(BY_BASE);
    expect(findingsOf(await judge(found("new", "old")))).toMatchObject([
      { severity: "error", message: "new" },
      { rule: "fails-on-base" },
    ]);
  });
});

describe("a stored run of the base", () => {
  /** A check that depends on a file outside the repository, and fails where a file named bug is. */
  async function openWorld(check) {
    const world = join(temporaryFolder(), "world");
    writeFileSync(world, "up");
    const run = `grep -q up ${world} || { echo down; exit 1; }; ! test -f bug`;
    return { ...(await openShop({ check: { run, mounts: [world], ...check } })), world };
  }

  it("is not trusted to have passed by a check with the network", async () => {
    const { judge, world } = await openWorld({ network: true });
    expect((await judge({ bug: "" })).status).toBe("awaiting_correction");
    writeFileSync(world, "down");
    expect(await judge(HARMLESS, "other")).toMatchObject(BY_BASE);
  });

  it("is made again by retry", async () => {
    const { fleet, judge, world, runs } = await openWorld();
    writeFileSync(world, "down");
    expect(await judge({ bug: "" })).toMatchObject(BY_BASE);
    writeFileSync(world, readFileSync(world, "utf8").replace("down", "up"));
    await fleet.retry(KEY);
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_correction", round: 1 });
    expect(await runs()).toEqual({ change: 2, base: 2 });
  });
});
