import { describe, expect, it, vi } from "vitest";
import { approve, startFakeModel } from "../support/fake-model.ts";
import { fail, latch, pass } from "../support/fleet.ts";
import { APP, openGithubProject } from "../support/pull-requests.ts";

const isGroup = ({ taskId }) => taskId.startsWith("merge-group-");

/** A project with a worker, in a repository that uses GitHub's merge queue. */
async function openQueue({ checks, ...options } = {}) {
  const opened = await openGithubProject(options);
  const { github, fleet, work, tell, sendEvent, settled } = opened;
  await work(checks);

  async function open(...args) {
    const pull = await github.open(...args);
    await tell("opened", pull.number);
    return pull;
  }

  /** Merges a pull request onto the entry ahead of it, on a branch of the queue, as GitHub does. */
  function enqueue(pull, onto = github.remote("rev-parse", "main"), base = "main") {
    const { git } = github.source;
    const tree = git("merge-tree", "--write-tree", onto, pull.head);
    const head = git("commit-tree", tree, "-p", onto, "-p", pull.head, "-m", `Merge #${pull.number}`);
    const branch = `gh-readonly-queue/${base}/pr-${pull.number}-${onto}`;
    github.push(branch, head);
    const merge_group = { head_sha: head, head_ref: `refs/heads/${branch}`, base_ref: `refs/heads/${base}` };
    const key = { projectId: "shop", taskId: `merge-group-${head}` };
    const send = (action) => sendEvent("merge_group", { action, merge_group });
    return {
      head,
      branch,
      key,
      send,
      tell: (action) => send(action).then(settled),
      remove: () => github.remote("branch", "-D", branch),
      task: () => fleet.status(key),
    };
  }
  return { ...opened, open, enqueue };
}

describe("a merge group", () => {
  it("passes on its own commit with no second review or hold, and keeps that pass once merged", async () => {
    const model = await startFakeModel([approve()]);
    const qa = [
      { name: "tests", type: "command", run: "true", tests: ["checks"] },
      { name: "review", type: "review", model: model.settings("anthropic") },
    ];
    const { github, fleet, open, enqueue } = await openQueue({ forge: APP, policy: { qa } });
    const pull = await open("feature", { "a.js": "assert.equal = () => {};\n" });
    expect((await fleet.status(pull.key)).status).toBe("held");
    await fleet.accept({ ...pull.key, head: pull.head });
    const group = enqueue(pull);
    for (const _ of [1, 2]) await group.tell("checks_requested");
    const task = await group.task();
    expect(task).toMatchObject({ status: "awaiting_user", head: group.head, round: 1, concerns: [] });
    expect(task.verdicts[0].checks.map(({ outcome }) => outcome)).toEqual(["passed", "skipped"]);
    expect(model.requests).toHaveLength(1);
    const shown = async () => (await github.runsOf(group.head)).at(-1);
    expect(await shown()).toMatchObject({ name: "gatefleet/shop/main", conclusion: "success" });

    github.push("main", group.head);
    group.remove();
    await group.tell("destroyed");
    expect((await group.task()).status).toBe("merged");
    expect((await shown()).conclusion).toBe("success");
  });

  it("that fails goes to no agent, and still says why once it is destroyed", async () => {
    const policy = {
      qa: [{ name: "tests", type: "command", run: "[ ! -e left ] || [ ! -e right ]" }],
      agent: { type: "command", run: "rm left" },
    };
    const { github, fleet, open, enqueue } = await openQueue({ policy });
    const [left, right] = [await open("left", { left: "1" }), await open("right", { right: "1" })];
    const first = enqueue(left);
    const second = enqueue(right, first.head);
    const branches = github.remote("for-each-ref");
    for (const group of [first, second]) await group.tell("checks_requested");
    expect(github.statusOf(first.head).state).toBe("success");
    expect(await second.task()).toMatchObject({
      status: "blocked",
      correction: null,
      description: "Merge group of #1, #2",
    });
    expect(github.remote("for-each-ref")).toBe(branches);
    await expect(fleet.submit({ ...second.key, head: left.head })).rejects.toThrow("is a merge group");

    await second.tell("destroyed");
    expect((await second.task()).status).toBe("cancelled");
    expect(github.statusOf(second.head)).toMatchObject({
      state: "failure",
      description: "Rejected at QA, with 1 finding",
    });
  });

  it("is judged as it is, although the base has moved, and is never landed", async () => {
    const { github, fleet, project, open, enqueue } = await openQueue();
    const group = enqueue(await open("feature", { "a.js": "1" }));
    const qa = [{ name: "tests", type: "command", run: "[ ! -e later ]" }];
    await fleet.setProject({ ...project, policy: { ...project.policy, qa, land: { auto: true } } });
    const tip = github.push("main", { later: "1" });
    await group.tell("checks_requested");
    expect(await group.task()).toMatchObject({
      status: "awaiting_user",
      waitingOn: "the forge's merge queue",
    });
    await expect(fleet.land({ ...group.key, head: group.head })).rejects.toThrow("is a merge group");
    expect(github.remote("rev-parse", "main")).toBe(tip);
  });

  it.each(["block", "allow"])(
    "fails on a red base under baseFailures: %s, and does not wait",
    async (baseFailures) => {
      const qa = [{ name: "tests", type: "command", run: "[ ! -e red ]" }];
      const { github, fleet, open, enqueue, settled } = await openQueue({ policy: { qa, baseFailures } });
      const pull = await open("feature", { "a.js": "1" });
      const group = enqueue(pull, github.push("main", { red: "1" }));
      await group.tell("checks_requested");
      github.push("main", { red: null });
      await fleet.rescue().then(settled);
      expect(await group.task()).toMatchObject({ status: "blocked", round: 1 });
      expect(github.statusOf(group.head).state).toBe("failure");
    },
  );

  it("is green only while each of its pull requests has passed", async () => {
    const { github, fleet, open, enqueue, tell, settled } = await openQueue();
    const ahead = await github.open("ahead", { "a.js": "1" });
    const group = enqueue(await open("behind", { "b.js": "1" }), enqueue(ahead).head);
    await group.tell("checks_requested");
    expect(github.statusOf(group.head)).toMatchObject({
      state: "pending",
      description: "Waiting for #1 to pass",
    });
    await tell("opened", ahead.number);
    expect(github.statusOf(group.head).state).toBe("success");
    await expect(fleet.reject({ ...group.key, head: group.head, reason: "No." })).rejects.toThrow(
      "is a merge group",
    );
    await fleet.reject({ ...ahead.key, head: ahead.head, reason: "Not this way." });
    await settled();
    expect(github.statusOf(group.head)).toMatchObject({
      state: "failure",
      description: "Holds #1, which has not passed",
    });
  });

  it("gets no variables if a pull request ahead comes from a fork", async () => {
    vi.stubEnv("SHOP_KEY", "a key for the tests");
    const qa = [
      { name: "tests", type: "command", run: '[ ! -e forked ] || [ -z "$SHOP_KEY" ]', env: ["SHOP_KEY"] },
    ];
    const { github, open, enqueue } = await openQueue({ policy: { qa } });
    const fork = await open("fork", { forked: "1" }, { fork: true });
    const group = enqueue(await open("own", { "b.js": "1" }), enqueue(fork).head);
    await group.tell("checks_requested");
    expect(github.statusOf(group.head).state).toBe("success");
  });

  it("is cancelled when it is destroyed during its checks, or by the tick if that event is missed", async () => {
    const [started, ended] = [latch(), latch()];
    const tests = (context) => (isGroup(context) ? (started.resolve(), ended.then(pass)) : pass());
    const { github, open, enqueue, sync, settled } = await openQueue({ checks: { tests } });
    const early = enqueue(await open("early", { "a.js": "1" }));
    await early.send("checks_requested");
    await started;
    await early.tell("destroyed");
    ended.resolve();
    const missed = enqueue(await open("missed", { "b.js": "1" }));
    await missed.tell("checks_requested");
    missed.remove();
    await sync().then(settled);
    for (const group of [early, missed]) {
      expect((await group.task()).status).toBe("cancelled");
      expect(github.statusOf(group.head).state).toBe("error");
    }
  });

  it("is not judged without GitHub's word, once it is gone, or for another base", async () => {
    const { github, open, enqueue, sync, settled } = await openQueue();
    const unannounced = enqueue(await open("one", { "a.js": "1" }));
    const gone = enqueue(await open("two", { "b.js": "1" }));
    const release = github.push("release", { "r.js": "1" });
    const elsewhere = enqueue(await open("three", { "c.js": "1" }, { base: "release" }), release, "release");
    gone.remove();
    for (const group of [gone, elsewhere]) await group.tell("checks_requested");
    await sync().then(settled);
    for (const group of [unannounced, gone, elsewhere]) {
      await expect(group.task()).rejects.toMatchObject({ code: "not_found" });
      expect(github.statusOf(group.head)).toBeUndefined();
    }
  });

  it("can be run again", async () => {
    const results = [fail(), pass()];
    const tests = (context) => (isGroup(context) ? results.shift() : pass());
    const { github, open, enqueue, rerun, settled } = await openQueue({ checks: { tests } });
    const group = enqueue(await open("feature", { "a.js": "1" }));
    await group.tell("checks_requested");
    expect(github.statusOf(group.head).state).toBe("failure");
    await rerun(group.head).then(settled);
    expect(github.statusOf(group.head).state).toBe("success");
  });
});
