import { describe, expect, it, vi } from "vitest";
import { fail, latch, pass } from "../support/fleet.ts";
import { APP, openGithubProject } from "../support/pull-requests.ts";

/** A pull request that has been judged once by `tests`. */
async function openJudged(tests, policy) {
  const opened = await openGithubProject({ forge: APP, policy });
  const pull = await opened.github.open("feature", { "a.js": "1" });
  await opened.work({ tests });
  await opened.tell("opened", pull.number);
  return { ...opened, ...pull, task: () => opened.fleet.status(pull.key) };
}

describe("GitHub's Re-run button", () => {
  it.each(["check_run", "check_suite"])("of a %s judges the same commit again, once", async (event) => {
    const tests = vi.fn(pass).mockImplementationOnce(() => fail());
    const { github, fleet, key, head, task, rerun, settled, sql } = await openJudged(tests);
    await rerun(head, { event }).then(settled);
    expect(await task()).toMatchObject({ status: "awaiting_user", head, round: 2, corrections: { qa: 1 } });
    expect((await github.runsOf(head)).map(({ conclusion }) => conclusion)).toEqual(["failure", "success"]);
    expect((await fleet.events(key)).find(({ type }) => type === "retried").data.by).toBe(
      "author on the forge",
    );

    // As after a worker that died before it could record the delivery.
    const [{ id }] = await sql("select id from engine.deliveries where payload->'data' ? 'request'");
    await fleet.redeliver({ id });
    await settled();
    expect(tests).toHaveBeenCalledTimes(2);
  });

  it("leaves an operator's waiver standing", async () => {
    const { fleet, key, head, task, rerun, settled } = await openJudged(() => fail());
    await fleet.override({ ...key, head, reason: "Known." }).then(settled);
    await rerun(head).then(settled);
    expect(await task()).toMatchObject({
      status: "awaiting_user",
      round: 2,
      waivers: [{ failed: ["tests"] }],
    });
  });

  it("reuses no earlier run", async () => {
    const qa = [{ name: "tests", type: "command", run: "true" }];
    const { head, rerun, settled, sql } = await openJudged(pass, { qa });
    await rerun(head).then(settled);
    const runs = await sql("select round from engine.v_check_runs where name = 'tests' order by round");
    expect(runs).toEqual([{ round: 1 }, { round: 2 }]);
  });

  it("does not lift the cap, neither for the commit nor for one that is pushed during the run", async () => {
    const tests = vi.fn(() => fail());
    const { github, head, number, task, rerun, tell, settled } = await openJudged(tests, {
      maxCorrections: 1,
    });
    const capped = { blocked: { origin: "policy" }, corrections: { qa: 1 } };
    for (const round of [2, 3]) {
      await rerun(head).then(settled);
      expect(await task()).toMatchObject({ ...capped, round });
    }

    const started = latch();
    tests.mockImplementationOnce(() => (started.resolve(), latch()));
    await rerun(head);
    await started;
    const next = github.push("feature", { "a.js": "2" });
    await tell("synchronize", number);
    await rerun(next).then(settled);
    expect(await task()).toMatchObject({ ...capped, round: 4, head: next });
    expect(tests).toHaveBeenCalledTimes(4);
  });

  it("does nothing for another check or commit, and undoes no person's rejection or cancel", async () => {
    const { fleet, key, head, task, rerun, settled } = await openJudged(pass);
    expect([await rerun(head, { name: "lint" }), await rerun("0".repeat(40))]).toEqual([200, 200]);
    await fleet.reject({ ...key, head, reason: "Not this way." });
    await settled();
    await rerun(head).then(settled);
    expect(await task()).toMatchObject({ status: "awaiting_correction", round: 1 });
    await fleet.cancel(key);
    await rerun(head).then(settled);
    expect(await task()).toMatchObject({ status: "cancelled", round: 1 });
  });
});
