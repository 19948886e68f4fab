import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { gatefleet } from "../support/cli.ts";
import { BROKEN_TILL, shopPolicy, testAdds, TILL } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { openWorkingTree } from "../support/working-tree.ts";

const LENIENT = JSON.stringify(shopPolicy({ run: "true" }));
const blocks = (text) => ({ decision: "block", reason: expect.stringContaining(text) });
const says = (text) => ({ systemMessage: expect.stringContaining(text) });

describe("gatefleet run --worktree", () => {
  it("judges untracked files by the base's policy, and lets no agent of the policy's touch a branch", async () => {
    const { write, git, cli } = openWorkingTree({
      policy: { agent: { type: "command", run: "rm -r test" } },
    });
    expect(await cli("run", "--worktree")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("nothing to judge"),
    });
    write({ "test/more.test.js": testAdds(6), "gatefleet.yaml": LENIENT });
    const state = () => [git("for-each-ref"), git("status", "--short")];
    const before = state();
    const { code, json } = await cli("run", "--worktree", "--json");
    expect([code, json.status, json.taskId]).toEqual([1, "awaiting_correction", "main+worktree"]);
    expect(state()).toEqual(before);

    write({ "test/more.test.js": testAdds(5) });
    expect((await cli("run", "--worktree")).code).toBe(0);
    expect((await cli("run", "--worktree", "--head", "main")).code).toBe(2);
  });

  it("does not take a policy from the working tree when the base has none", async () => {
    const { write, commit, cli } = openWorkingTree();
    commit({ "gatefleet.yaml": null, "package.json": '{ "scripts": { "test": "node --test" } }' });
    write({ "till.js": BROKEN_TILL, "gatefleet.yaml": LENIENT });
    const { code, stdout } = await cli("run", "--worktree");
    expect(stdout).toContain("counts once it is committed on main");
    expect(code).toBe(1);
  });
});

describe("gatefleet hook", () => {
  it("sends the diagnosis back up to the cap, whether or not the agent changes anything", async () => {
    const { write, hook } = openWorkingTree({ policy: { maxCorrections: 2 } });
    expect(await hook()).toBeNull();
    write({ "till.js": BROKEN_TILL });
    const first = await hook({ stop_hook_active: false });
    expect(first).toEqual(blocks("-1 !== 5"));
    expect(first.reason).toMatch(/Do not delete, skip or weaken a test[^]*at most 1 more correction/);
    expect(await hook({ stop_hook_active: true })).toEqual(blocks("This is the last correction"));
    write({ "till.js": `${BROKEN_TILL}// Another try.\n` });
    expect(await hook({ stop_hook_active: true })).toEqual(says("the cap of 2 corrections is reached"));

    // Neither a compacted session nor a question from the user starts the count again.
    expect(await hook({ hook_event_name: "SessionStart" })).toBeNull();
    expect(await hook({ stop_hook_active: false })).toEqual(says("the cap of 2 corrections is reached"));
    expect(await hook({ session_id: "two" })).toEqual(blocks("at most 1 more correction"));
    write({ "till.js": `${BROKEN_TILL}// The user asked for another try.\n` });
    expect(await hook({ stop_hook_active: false })).toEqual(blocks("at most 1 more correction"));
    write({ "till.js": `${TILL}// Fixed.\n` });
    expect(await hook({ stop_hook_active: true })).toBeNull();
  });

  it("repeats a verdict without the database, until the files or the base change", async () => {
    const { write, git, commitOn, hook, cli, home } = openWorkingTree();
    git("switch", "--quiet", "--create", "work");
    write({ "till.js": BROKEN_TILL });
    expect((await cli("run", "--worktree")).code).toBe(1);
    rmSync(join(home, "postgres"), { recursive: true });
    expect(await hook()).toEqual(blocks("-1 !== 5"));
    expect(existsSync(join(home, "postgres"))).toBe(false);

    git("stash", "--quiet");
    commitOn("main", { "gatefleet.yaml": LENIENT });
    git("switch", "--quiet", "work");
    git("stash", "pop", "--quiet");
    expect(await hook()).toBeNull();
  });

  it("explains a held change once, and then tells the user", async () => {
    const { write, hook } = openWorkingTree();
    write({ "till.js": BROKEN_TILL, "test/till.test.js": testAdds(-1) });
    const { reason } = await hook();
    expect(reason).toMatch(/held for a person[^]*adds/);
    expect(reason).not.toContain("gatefleet accept");
    write({ "notes.md": "Subtracting is intended.\n" });
    expect(await hook({ stop_hook_active: true })).toEqual(says("may weaken the tests"));
  });

  it("leaves alone what the session found, and judges what it commits on a branch that has no base", async () => {
    const { write, commit, hook } = openWorkingTree();
    write({ "till.js": BROKEN_TILL });
    expect(await hook({ hook_event_name: "SessionStart" })).toBeNull();
    expect(await hook()).toBeNull();
    commit({ "gatefleet.yaml": LENIENT });
    expect(await hook({ permission_mode: "plan" })).toBeNull();
    expect(await hook()).toEqual(blocks("-1 !== 5"));
  });

  it("names the checks that only a fleet can run", async () => {
    const { write, hook } = openWorkingTree({ policy: { secops: [{ name: "audit", type: "external" }] } });
    write({ "notes.md": "Hello.\n" });
    expect(await hook()).toEqual(says("only a fleet can run them: audit"));
  });

  it("lets the agent stop, and says why, when the fault is not the change's", async () => {
    const red = openWorkingTree({ files: { "till.js": BROKEN_TILL } });
    red.write({ "notes.md": "Hello.\n" });
    expect(await red.hook()).toEqual(says("could not be judged"));
    red.commit({ "gatefleet.yaml": "qa: 3\n" });
    expect(await red.hook({ session_id: "two" })).toBeNull();
    red.write({ "notes.md": "Hello again.\n" });
    expect(await red.hook({ session_id: "two" })).toEqual(says("gatefleet.yaml:1"));
    expect(await red.hook({ cwd: temporaryFolder() })).toEqual(says("is not a git repository"));
    expect(await red.hook({ session_id: 7 })).toEqual(says("session_id"));

    const { code, stdout } = await gatefleet(["hook"], { ...red.options, input: "not JSON" });
    expect([code, JSON.parse(stdout)]).toEqual([0, says("as JSON on stdin")]);
  });
});
