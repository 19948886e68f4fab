import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fail, pass } from "../support/fleet.ts";
import { openLanding } from "../support/landing.ts";

const statusesOf = (tasks) => tasks.map(({ status }) => status);
const sound = (...ids) => Object.fromEntries(ids.map((id) => [id, { [id]: `${id}\n` }]));

describe("a landing queue", () => {
  it("lands a batch in order after one trial, and gives the base only tips that passed", async () => {
    const shop = await openLanding();
    await shop.queue(sound("a", "b", "c", "d"));
    const tasks = await shop.ends("a", "b", "c", "d");
    expect(statusesOf(tasks)).toEqual(Array(4).fill("merged"));
    const commits = tasks.map(({ landedAs }) => landedAs);
    expect(shop.remote("rev-list", "--first-parent", "--reverse", "-4", "main").split("\n")).toEqual(commits);
    expect(tasks.map(({ landedAs }) => shop.remote("rev-parse", `${landedAs}^2`))).toEqual(
      tasks.map(({ head }) => head),
    );
    // The gates have judged the first one's very tree.
    expect(shop.tips()).toEqual([commits[0], commits[3]]);
    expect(await shop.trials()).toEqual([{ head: commits[3], outcome: "passed" }]);
    const events = (await shop.fleet.events(shop.key("b"))).slice(-4);
    expect(events.map(({ type }) => type)).toEqual(["queued", "tested", "pushing", "merged"]);
    expect(events[1].data).toMatchObject({ changes: 3, logs: "d" });
    expect(await shop.fleet.queue()).toEqual([]);
  });

  it("lands nothing unasked, and only the passed commit that was named", async () => {
    const { fleet, submit, ends, key, tips, work } = await openLanding();
    const [head, red] = [await submit("a", { a: "" }), await submit("b", { red: "" })];
    expect(statusesOf(await ends("a", "b"))).toEqual(["awaiting_user", "awaiting_correction"]);
    await expect(fleet.land({ ...key("a"), head: red })).rejects.toThrow(`is at ${head}`);
    await expect(fleet.land({ ...key("b"), head: red })).rejects.toThrow("Only a passed task can land");
    await fleet.submit({ ...key("c"), head, base: work.base });
    await ends("c");
    await expect(fleet.land({ ...key("c"), head })).rejects.toThrow("not a branch");
    expect(tips()).toEqual([]);
  });

  it("with auto, lands every pass that has no waiver", async () => {
    const { fleet, submit, ends, key, files, land } = await openLanding({ policy: { land: { auto: true } } });
    await submit("a", { a: "" });
    const head = await submit("b", { red: "" });
    expect(statusesOf(await ends("a", "b"))).toEqual(["merged", "awaiting_correction"]);
    await fleet.override({ ...key("b"), head, reason: "In a hurry." });
    expect(statusesOf(await ends("b"))).toEqual(["awaiting_user"]);
    // A waiver passes a gate, not a tree.
    await land("b");
    expect([statusesOf(await ends("b")), files()]).toEqual([["awaiting_correction"], ["a"]]);
    await expect(fleet.override({ ...key("b"), head, reason: "Again." })).rejects.toThrow("could not land");
  });

  it("sends a clash back with the changes that it met, lands the rest, and needs `land` again for the fix", async () => {
    const shop = await openLanding();
    await shop.queue({ a: { "x.left": "" }, ...sound("b"), c: { "x.right": "" }, ...sound("d", "e") });
    const tasks = await shop.ends("a", "b", "c", "d", "e");
    expect(statusesOf(tasks)).toEqual(["merged", "merged", "awaiting_correction", "merged", "merged"]);
    const { correction, conflicts, corrections } = tasks[2];
    expect(correction.diagnosis).toContain("clashes with one or more of task b, task a.");
    expect(correction.diagnosis).toContain("x.left clashes");
    expect(correction.reproduce).toBe(`git merge --no-edit ${tasks[1].landedAs}\nsh check.sh`);
    expect([conflicts, corrections.qa]).toEqual([1, 0]);
    const passed = (await shop.trials()).flatMap(({ head, outcome }) => (outcome === "passed" ? head : []));
    expect(shop.tips().slice(1)).toEqual(passed);

    await shop.submit("c", { "x.right": null, c: "" });
    expect(statusesOf(await shop.ends("c"))).toEqual(["awaiting_user"]);
    await shop.land("c");
    await shop.ends("c");
    expect(shop.files()).toEqual(["b", "c", "d", "e", "x.left"]);
  });

  it("tests the rest once while a suspect's failure is repeated", async () => {
    const shop = await openLanding({ worker: { concurrency: 4 } });
    await shop.queue({ a: { "x.left": "" }, b: { "x.right": "" }, ...sound("c", "d", "e", "f", "g") });
    await shop.ends("b", "g");
    const passes = (await shop.trials()).filter(({ outcome }) => outcome === "passed");
    expect(passes).toEqual([{ head: shop.remote("rev-parse", "main"), outcome: "passed" }]);
  });

  it("sends a conflict back naming the one change behind it, unless that change does not land", async () => {
    const shop = await openLanding();
    const edit = (text) => ({ "shared.txt": `${text}\n` });
    await shop.queue({
      a: { "x.left": "" },
      b: { "x.right": "", ...edit("b") },
      c: edit("c"),
      ...sound("d"),
      e: edit("e"),
    });
    const tasks = await shop.ends("a", "b", "c", "d", "e");
    expect(statusesOf(tasks)).toEqual([
      "merged",
      "awaiting_correction",
      "merged",
      "merged",
      "awaiting_correction",
    ]);
    expect(tasks[4].correction.findings).toMatchObject([{ rule: "merge-conflict", path: "shared.txt" }]);
    expect(tasks[4].correction.diagnosis).toContain("where it clashes with task c.");
  });

  it("gives a command agent the tip that it must merge, and with auto lands its fix", async () => {
    const agent = {
      type: "command",
      network: false,
      run: "git merge -q origin/main; echo both > shared.txt; git add -A",
    };
    const shop = await openLanding({ policy: { agent } });
    const auto = () =>
      shop.fleet.setProject({ ...shop.project, policy: { ...shop.project.policy, land: { auto: true } } });
    await shop.queue({ a: { "shared.txt": "a\n" }, b: { "shared.txt": "b\n" } }, auto);
    expect(await shop.ends("a", "b")).toMatchObject([
      { status: "merged" },
      { status: "merged", round: 2, conflicts: 1 },
    ]);
    expect(shop.remote("show", "main:shared.txt")).toBe("both");
  });

  it("squashes onto the true merge, keeps the author and the words, and reverts nothing", async () => {
    const shop = await openLanding({ policy: { land: { method: "squash" } } });
    shop.work.commitOn("a", { draft: "" });
    const head = await shop.submit("a", { a: "" }, "Add `a` $(now)\r\n\r\nGatefleet-Task: shop/other");
    await shop.submit("twin", { a: "", draft: "" });
    await shop.ends("a", "twin");
    const theirs = shop.pushToMain({ "shared.txt": "theirs\n" });
    await shop.land("a");
    const [{ landedAs }] = await shop.ends("a");
    expect(shop.remote("show", "main:shared.txt")).toBe("theirs");
    expect(shop.remote("log", "-1", "--format=%H %P%n%an%n%B", "main")).toBe(
      `${landedAs} ${theirs}\ntest\nAdd \`a\` $(now) (a)\n\nGatefleet-Task: shop/other\n\nGatefleet-Task: shop/a\nGatefleet-Head: ${head}`,
    );
    // The same content does not land twice.
    await shop.land("twin");
    expect([statusesOf(await shop.ends("twin")), shop.remote("rev-parse", "main")]).toEqual([
      ["merged"],
      landedAs,
    ]);
  });

  it("does not land a reverted change again when it is submitted under a new policy", async () => {
    const shop = await openLanding({ policy: { land: { auto: true, method: "squash" } } });
    await shop.submit("a", { a: "" });
    await shop.ends("a");
    const revert = shop.pushToMain({ a: null });
    await shop.fleet.setProject({ ...shop.project, policy: { ...shop.project.policy, maxCorrections: 5 } });
    await shop.fleet.submit({ ...shop.key("a"), head: "a" });
    expect(await shop.ends("a")).toMatchObject([{ status: "merged", round: 1 }]);
    expect(shop.remote("rev-parse", "main")).toBe(revert);
  });

  it("brings back no commit that was removed from the base, and lands the changes beside that one", async () => {
    const shop = await openLanding();
    shop.work.commitOn("a", { a: "draft" });
    shop.pushToMain({ leak: "" });
    await shop.queue(sound("a", "b"), () => shop.remote("update-ref", "refs/heads/main", shop.work.base));
    const [a, b] = await shop.ends("a", "b");
    expect([a.status, b.blocked?.reason]).toEqual(["merged", expect.stringContaining("was rewritten")]);
    expect(shop.files()).toEqual(["a"]);
  });

  it("sends no change back for a test that fails the first two times on every tree", async () => {
    const seen = new Map();
    let isFlaky = false;
    const flaky = ({ head }) =>
      isFlaky && seen.set(head, (seen.get(head) ?? 0) + 1).get(head) <= 2 ? fail() : pass();
    const shop = await openLanding({
      policy: { qa: [{ name: "flaky", type: "custom" }] },
      worker: { checks: { flaky } },
    });
    await shop.queue(sound("a", "b", "c", "d", "e"), () => (isFlaky = true));
    expect(statusesOf(await shop.ends("a", "b", "c", "d", "e"))).toEqual(Array(5).fill("merged"));
    expect((await shop.trials()).map(({ outcome }) => outcome)).toContain("failed");
  });

  it.each(["cancel", "a new commit", "reject"])("voids a running batch on %s", async (how) => {
    const shop = await openLanding();
    await shop.queue(sound("a", "b", "c", "d"), shop.hold);
    await expect.poll(shop.states).toEqual(["b testing", "c testing", "d testing"]);
    const { head } = await shop.fleet.status(shop.key("c"));
    if (how === "cancel") await shop.fleet.cancel(shop.key("c"));
    else if (how === "reject") await shop.fleet.reject({ ...shop.key("c"), head, reason: "No." });
    else await shop.submit("c", { more: "" });
    shop.release();
    expect(statusesOf(await shop.ends("b", "d"))).toEqual(["merged", "merged"]);
    expect(shop.files()).toEqual(["a", "b", "d"]);
  });

  it("tests again when someone else pushes first, and notices what they merged", async () => {
    const shop = await openLanding();
    await shop.queue({ ...sound("a", "b"), c: { "x.right": "" }, ...sound("d") }, shop.hold);
    await expect.poll(shop.states).toEqual(["b testing", "c testing", "d testing"]);
    shop.work.git("pull", "--quiet", "--ff-only", shop.path, "main");
    shop.work.git("merge", "--quiet", "--no-edit", "d");
    shop.work.git("push", "--quiet", shop.path, "main");
    const theirs = shop.pushToMain({ "x.left": "" });
    shop.release();
    const [b, c, d] = await shop.ends("b", "c", "d");
    expect([b.status, c.status, d.status, d.landedAs]).toEqual([
      "merged",
      "awaiting_correction",
      "merged",
      null,
    ]);
    expect(c.correction.diagnosis).toContain(`commit ${theirs.slice(0, 10)}`);
    expect(shop.files()).toEqual(["a", "b", "d", "x.left"]);
  });

  it("pauses for a red base and says why, until a change behind the batch mends it", async () => {
    const shop = await openLanding({ policy: { land: { batch: 2 } }, retryDelaysSeconds: [0.2, 600] });
    await shop.queue(sound("a", "b"), () => shop.pushToMain({ red: "" }));
    await expect.poll(shop.states).toEqual(["a paused", "b paused"]);
    expect(await shop.fleet.status(shop.key("a"))).toMatchObject({
      waitingOn: expect.stringMatching(/paused: .*on the base too/),
      conflicts: 0,
    });
    await shop.submit("mend", { red: null });
    await shop.ends("mend");
    await shop.land("mend");
    expect(statusesOf(await shop.ends("a", "b", "mend"))).toEqual(["merged", "merged", "merged"]);
  });

  it("pauses when its push is refused, lets a task leave meanwhile, and goes on once it is allowed", async () => {
    const shop = await openLanding({ retryDelaysSeconds: [600] });
    await shop.queue(sound("a", "b"), () => shop.hook("pre-receive", "echo main is protected >&2; exit 1"));
    await expect.poll(shop.states).toEqual(["a paused", "b paused"]);
    expect((await shop.sql("select reason from engine.v_landing"))[1].reason).toContain("main is protected");
    await shop.fleet.cancel(shop.key("a"));
    shop.hook("pre-receive");
    await shop.land("b");
    await shop.ends("b");
    expect(shop.files()).toEqual(["b"]);
  });

  it.each(["pre-receive", "post-receive"])(
    "lands once when its worker is lost in the %s hook",
    async (name) => {
      const shop = await openLanding({ policy: { land: { method: "squash" } } });
      const entered = join(shop.shared, "entered");
      const worker = await shop.queue(sound("a"), () => shop.hook(name, `touch ${entered}; sleep 60`));
      await expect.poll(() => existsSync(entered)).toBe(true);
      await expect(shop.fleet.cancel(shop.key("a"))).rejects.toThrow("is being pushed");
      await worker.stop({ graceSeconds: 0 });
      shop.hook(name);
      // Only the sweep can find the queue now.
      await shop.sql("delete from engine_jobs.job where name = 'gate-land'");
      await shop.startWorker();
      const [{ status, landedAs }] = await shop.ends("a");
      expect([status, shop.tips()]).toEqual(["merged", [landedAs]]);
    },
  );

  it("goes on with a commit that comes during the push, and says that the earlier one landed", async () => {
    const shop = await openLanding();
    const [entered, go] = [join(shop.shared, "entered"), join(shop.shared, "go")];
    const line = `if grep -q heads/main; then touch ${entered}; until [ -e ${go} ]; do sleep 0.05; done; fi`;
    await shop.queue(sound("a"), () => shop.hook("pre-receive", line));
    await expect.poll(() => existsSync(entered)).toBe(true);
    await shop.submit("a", { more: "" });
    writeFileSync(go, "");
    const types = async () => (await shop.fleet.events(shop.key("a"))).map(({ type }) => type);
    await expect.poll(types).toContain("landed_earlier");
    expect([statusesOf(await shop.ends("a")), shop.files()]).toEqual([["awaiting_user"], ["a"]]);
  });

  it("with an external check, lands only a head that contains the tip", async () => {
    const shop = await openLanding({
      policy: { qa: [{ name: "ci", type: "external" }], land: { auto: true } },
    });
    const heads = { a: await shop.submit("a", { a: "" }), b: await shop.submit("b", { b: "" }) };
    for (const [id, head] of Object.entries(heads))
      await shop.fleet
        .postResult({ ...shop.key(id), head, name: "ci", outcome: "passed" })
        .then(() => shop.ends(id));
    const [a, b] = await shop.ends("a", "b");
    expect([a.status, b.correction.findings[0].rule, shop.files()]).toEqual(["merged", "behind-base", ["a"]]);
  });

  it("blocks the one change whose trial cannot be judged, and lands the others", async () => {
    let isLanding = false;
    const picky = async ({ workspace }) =>
      isLanding && existsSync(join((await workspace()).path, "c"))
        ? { outcome: "broken", reason: "No room." }
        : pass();
    const shop = await openLanding({
      policy: { qa: [{ name: "picky", type: "custom" }] },
      worker: { checks: { picky } },
    });
    await shop.queue(sound("a", "b", "c", "d"), () => (isLanding = true));
    const tasks = await shop.ends("a", "b", "c", "d");
    expect(statusesOf(tasks)).toEqual(["merged", "merged", "blocked", "merged"]);
    expect(tasks[2].blocked).toMatchObject({ origin: "infra", reason: expect.stringContaining("No room.") });
  });
});
