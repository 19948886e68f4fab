import { describe, expect, it } from "vitest";
import { describeTask } from "../../src/cli/describe-task.ts";
import { summaryOf } from "../../src/forge/summary.ts";
import { hasSandbox } from "../support/programs.ts";
import { openServer } from "../support/server.ts";
import { BROKEN_TILL, openShop, testOf } from "../support/shop.ts";

const INVITATION = /sandbox|network: true|timeoutSeconds|`mounts`|`env`/;
/** The sandbox's own loopback, on which nothing listens. */
const NEEDS_SERVICE = `require("node:test").test("calls", () => new Promise((resolve, reject) =>
  require("node:net").connect(5999, "127.0.0.1", resolve).on("error", reject)));\n`;
const JUNIT = {
  run: "node --test --test-reporter=junit --test-reporter-destination=report.xml",
  junit: "report.xml",
};

/** The failed check's advice, once it is shown that the agent and the forge get none. */
function adviceOf(task) {
  expect(task.status).toBe("awaiting_correction");
  expect(JSON.stringify([task.correction, summaryOf(task)])).not.toMatch(INVITATION);
  return task.verdicts.at(-1).checks[0].advice;
}

describe.runIf(hasSandbox)("advice for the operator", () => {
  it("is not given for a wrong value", async () => {
    const { judge } = await openShop();
    const task = await judge({ "till.js": BROKEN_TILL });
    expect(adviceOf(task)).toBeUndefined();
    expect(describeTask(task)).not.toMatch(INVITATION);
  });

  it.each([
    ["its output", {}],
    ["only its report", JUNIT],
  ])("is in status and on the dashboard when %s shows that a test needs the network", async (_, check) => {
    const { judge, database } = await openShop({ check });
    const task = await judge({ "test/calls.test.js": NEEDS_SERVICE });
    expect(task.correction.diagnosis).toContain("ECONNREFUSED");
    const advice = "The sandbox has no network. If it is needed, set `network: true`.";
    expect(adviceOf(task)).toBe(advice);
    expect(describeTask(task)).toContain(`For the operator: ${advice}`);
    const call = await (await openServer({ database })).as("viewer");
    expect((await call("GET /tasks/shop/42")).text).toContain(advice);
  });

  it("names a variable, a read-only folder and a missing file", async () => {
    const run = "sh check.sh";
    const { judge } = await openShop({ files: { "check.sh": "" }, check: { run } });
    const script = "touch /usr/made; cat /srv/rates.csv; set -u; echo $SHOP_KEY";
    expect(adviceOf(await judge({ "check.sh": script }))).toMatch(/`:rw`.*SHOP_KEY.*\/srv\/rates\.csv/s);
  });

  it("is given for a time-out", async () => {
    const { judge } = await openShop({ files: { slow: "" }, check: { run: "sh slow", timeoutSeconds: 2 } });
    expect(adviceOf(await judge({ slow: "sleep 60" }))).toContain("raise its `timeoutSeconds`");
  });

  it("is given when the change breaks setup", async () => {
    const { judge } = await openShop({ files: { install: "" }, policy: { setup: { run: "sh install" } } });
    expect(adviceOf(await judge({ install: "exit 1" }, "plain"))).toBeUndefined();
    expect(adviceOf(await judge({ install: "touch /usr/made" }))).toMatch(/^In `setup`: .*read-only/);
  });

  it("is given with the block when the base fails in the same way", async () => {
    const { judge } = await openShop({ files: { "test/calls.test.js": NEEDS_SERVICE } });
    const advice = expect.stringContaining("`network: true`");
    expect(await judge({ "test/more.test.js": testOf("more", 1, 1) })).toMatchObject({
      blocked: { origin: "base", reason: advice },
      checks: [{ outcome: "broken", advice }],
    });
  });
});
