import { describe, expect, it, vi } from "vitest";
import { fail, latch, pass, verdictsOf } from "../support/fleet.ts";
import { APP, openGithubProject } from "../support/pull-requests.ts";

const failOn =
  (head, result = fail()) =>
  (context) =>
    context.head === head ? result : pass();
const writes = (github) => github.requests.filter(({ method }) => method !== "GET").length;

describe("a pull request on GitHub, with a token", () => {
  it("goes from red to green with one comment, and ignores repeated and late events", async () => {
    const { github, fleet, work, tell } = await openGithubProject();
    const { number, head, key } = await github.open("feature", { "a.js": "bad" });
    await work({ tests: failOn(head) });
    await tell("opened", number);
    expect(await fleet.status(key)).toMatchObject({
      status: "awaiting_correction",
      branch: "feature",
      description: "Work on feature\n\nWhy.",
    });
    expect(github.statusOf(head)).toMatchObject({
      context: "gatefleet/shop/main",
      state: "failure",
      description: "Rejected at QA, with 1 finding",
      target_url: "https://gates.example/tasks/shop/pr-1",
    });
    expect((await github.comments(number))[0].body).toContain("It is wrong.");

    const fixed = github.push("feature", { "a.js": "good" });
    await tell("synchronize", number);
    expect([head, fixed].map((commit) => github.statusOf(commit).state)).toEqual(["failure", "success"]);
    const comments = await github.comments(number);
    expect(comments).toHaveLength(1);
    expect(comments[0].body).toContain("Passed QA and SecOps");

    const [before, written] = [await fleet.status(key), writes(github)];
    for (const action of ["opened", "closed", "synchronize", "reopened"]) await tell(action, number);
    expect(await fleet.status(key)).toEqual(before);
    expect(writes(github)).toBe(written);
  });

  it("stays pending while it is held, and the tick finds an acceptor's approval", async () => {
    const qa = [{ name: "tests", type: "command", run: "true", tests: ["checks"] }];
    const { github, fleet, work, tell, sync, settled } = await openGithubProject({
      policy: { qa },
      forge: { acceptors: ["gatekeeper"] },
    });
    const { number, head, key } = await github.open("feature", { "a.js": "assert.equal = () => {};\n" });
    await work();
    await tell("opened", number);
    expect(github.statusOf(head)).toMatchObject({
      state: "pending",
      description: expect.stringContaining("Held"),
    });

    const reviews = ["APPROVED", "DISMISSED"].map((state) => ({
      user: { login: "gatekeeper" },
      state,
      commit_id: head,
    }));
    github.intercept = (_, path) => (path.endsWith("/reviews") ? Response.json(reviews) : undefined);
    await sync().then(settled);
    expect((await fleet.status(key)).status).toBe("held");
    reviews.push(reviews[0], { ...reviews[0], state: "COMMENTED" });
    await sync().then(settled);
    expect(github.statusOf(head)).toMatchObject({
      state: "success",
      description: "Passed, with 1 concern accepted",
    });
  });

  it("judges the branch's tip when the API still names the commit before", async () => {
    const { github, fleet, work, tell } = await openGithubProject();
    const { number, head, key } = await github.open("feature", { "a.js": "1" });
    const tip = github.push("feature", { "a.js": "2" });
    github.tips.set("feature", head);
    await work();
    await tell("opened", number);
    expect(await fleet.status(key)).toMatchObject({ head: tip, round: 1, status: "awaiting_user" });
    expect(github.statusOf(head)).toBeUndefined();
  });

  it("is cancelled when closed and judged again when reopened, but an operator's cancel stands", async () => {
    const { github, fleet, work, tell, settled } = await openGithubProject();
    const { number, head, key } = await github.open("feature", { "a.js": "1" });
    await work();
    const setState = (state) =>
      github.api("PATCH", `/pulls/${number}`, { state }).then(() => tell("edited", number));
    const seen = async () => [(await fleet.status(key)).status, github.statusOf(head).state];
    await tell("opened", number);
    await setState("closed");
    expect(await seen()).toEqual(["cancelled", "error"]);
    await setState("open");
    expect(await seen()).toEqual(["awaiting_user", "success"]);

    await fleet.cancel(key);
    await settled();
    await tell("reopened", number);
    expect(await seen()).toEqual(["cancelled", "error"]);
    github.push("feature", { "a.js": "2" });
    await tell("synchronize", number);
    expect(await fleet.status(key)).toMatchObject({ status: "awaiting_user", round: 3 });
  });

  it("does not get past the cap by being closed and reopened", async () => {
    const { github, fleet, work, tell } = await openGithubProject();
    const { number, key } = await github.open("feature", { "a.js": "0" });
    await work({ tests: () => fail() });
    for (const text of ["1", "2", "3", "4"]) {
      github.push("feature", { "a.js": text });
      await tell("synchronize", number);
    }
    await github.api("PATCH", `/pulls/${number}`, { state: "closed" });
    await tell("closed", number);
    const head = github.push("feature", { "a.js": "5" });
    await github.api("PATCH", `/pulls/${number}`, { state: "open" });
    await tell("reopened", number);
    expect(await fleet.status(key)).toMatchObject({ blocked: { origin: "policy" }, round: 4, head });
  });

  it("keeps its pass once merged, and is cancelled if merged without one", async () => {
    const { github, fleet, work, tell } = await openGithubProject();
    const good = await github.open("good", { "a.js": "1" });
    const bad = await github.open("bad", { "b.js": "1" });
    await work({ tests: failOn(bad.head) });
    for (const { number } of [good, bad]) {
      await tell("opened", number);
      await github.api("PUT", `/pulls/${number}/merge`, {});
      await tell("closed", number);
    }
    expect((await fleet.status(good.key)).status).toBe("merged");
    expect(github.statusOf(good.head).state).toBe("success");
    expect((await fleet.events(bad.key)).at(-1).data.reason).toBe(
      "The pull request was merged without a pass.",
    );
  });

  it("is judged only while it targets the policy's base, under a name that holds the base", async () => {
    const { github, fleet, project, work, tell } = await openGithubProject();
    github.push("release", { "r.js": "1" });
    const { number, head, key } = await github.open("feature", { "a.js": "1" }, { base: "release" });
    await work({ tests: ({ projectId }) => (projectId === "shop" ? pass() : fail()) });
    const retarget = (base) =>
      github.api("PATCH", `/pulls/${number}`, { base }).then(() => tell("edited", number));
    const shown = () => Object.fromEntries(github.statuses.map(({ context, state }) => [context, state]));
    await tell("opened", number);
    await expect(fleet.status(key)).rejects.toMatchObject({ code: "not_found" });

    await fleet.setProject({ ...project, id: "stable", policy: { ...project.policy, base: "release" } });
    await retarget("main");
    expect(shown()).toEqual({ "gatefleet/shop/main": "success" });
    await retarget("release");
    expect(await fleet.status(key)).toMatchObject({ status: "cancelled", head });
    expect(shown()).toEqual({ "gatefleet/shop/main": "error", "gatefleet/stable/release": "failure" });
  });

  it("shows the worse result of two at one commit, until that one closes or moves on", async () => {
    const { github, work, tell } = await openGithubProject();
    const { number, head } = await github.open("one", { "a.js": "1" });
    const [second, third] = [await github.open("two", head), await github.open("three", head)];
    await work({ tests: ({ taskId }) => (taskId === `pr-${number}` ? pass() : fail()) });
    await tell("opened", second.number);
    await tell("opened", number);
    expect(github.statusOf(head)).toMatchObject({
      state: "failure",
      description: expect.stringContaining("(#2)"),
    });
    await github.api("PATCH", `/pulls/${second.number}`, { state: "closed" });
    await tell("closed", second.number);
    expect(github.statusOf(head).state).toBe("success");

    await tell("opened", third.number);
    expect(github.statusOf(head).state).toBe("failure");
    github.push("three", { "b.js": "1" });
    await tell("synchronize", third.number);
    expect(github.statusOf(head).state).toBe("success");
  });

  it("from a deleted fork has no branch or agent, and cannot spoil the branch that it copies", async () => {
    const policy = { agent: { type: "command", run: "exit 1" } };
    const { github, fleet, work, tell } = await openGithubProject({ policy });
    const own = await github.open("feature", { "a.js": "1" });
    const fork = await github.open("copy", own.head, { fork: true });
    await work({ tests: ({ taskId }) => (taskId === fork.key.taskId ? fail() : pass()) });
    await tell("opened", own.number);
    await tell("opened", fork.number);
    expect(await fleet.status(fork.key)).toMatchObject({
      status: "awaiting_correction",
      branch: null,
      agent: "external",
    });
    expect(github.statusOf(own.head).state).toBe("success");
  });

  it("finds its own comment past the first page, and leaves a pasted copy of it alone", async () => {
    const { github, work, tell } = await openGithubProject();
    const { number, head } = await github.open("feature", { "a.js": "1" });
    const pasted = "<!-- gatefleet shop -->\nAll is well.";
    for (let count = 0; count < 100; count++)
      await github.api("POST", `/issues/${number}/comments`, { body: pasted });
    await work({ tests: failOn(head) });
    await tell("opened", number);
    github.push("feature", { "a.js": "2" });
    await tell("synchronize", number);
    expect(new Set((await github.comments(number)).map(({ body }) => body))).toEqual(new Set([pasted]));
    expect(await github.api("GET", `/issues/${number}/comments?per_page=100&page=2`)).toMatchObject([
      { user: { login: "gatekeeper" }, body: expect.stringContaining("Passed QA and SecOps") },
    ]);
  });

  it("never shows green for a task that could not be judged, and names a waiver", async () => {
    const { github, fleet, work, tell, settled } = await openGithubProject();
    const { number, head, key } = await github.open("feature", { "a.js": "1" });
    await work({ scan: () => ({ outcome: "broken", reason: "scanner.internal is down" }) });
    await tell("opened", number);
    expect(github.statusOf(head).state).toBe("error");
    expect(github.statuses.map(({ state }) => state)).not.toContain("success");
    expect((await github.comments(number))[0].body).not.toContain("scanner.internal");
    await fleet.override({ ...key, head, reason: "Scanned elsewhere." });
    await settled();
    expect(github.statusOf(head)).toMatchObject({
      state: "success",
      description: "Passed, with SecOps waived",
    });
    expect((await github.comments(number))[0].body).toContain("SecOps was waived. Never ran: `scan`.");
  });
});

describe("a pull request on GitHub, with an App", () => {
  it("gets a check run with annotations, and a fresh one when it is judged again", async () => {
    const { github, fleet, work, send, settled } = await openGithubProject({ forge: APP });
    const { number, head, key } = await github.open("feature", { "a.js": "1" });
    const findings = Array.from({ length: 60 }, (_, index) => ({
      rule: "wrong",
      severity: "error",
      message: `Fault ${index}`,
      path: "a.js",
      line: index + 1,
    }));
    const held = latch();
    await work({ tests: ({ round }) => (round === 1 ? held : pass()) });
    await send("opened", number);
    await expect
      .poll(() => github.runsOf(head))
      .toMatchObject([{ name: "gatefleet/shop/main", status: "in_progress" }]);
    held.resolve({ outcome: "failed", findings });
    await settled();
    const runs = await github.runsOf(head);
    expect(runs).toMatchObject([{ conclusion: "failure", output: { annotations_count: 50 } }]);
    const { check_annotations: annotations } = await github.api(
      "GET",
      `/check-runs/${runs[0].id}/annotations`,
    );
    expect(annotations[0]).toMatchObject({
      path: "a.js",
      start_line: 1,
      annotation_level: "failure",
      message: "Fault 0",
    });

    await fleet.retry(key);
    await settled();
    expect(await github.runsOf(head)).toMatchObject([
      { conclusion: "failure" },
      { conclusion: "success", output: { annotations_count: 0 } },
    ]);
    expect(await github.comments(number)).toMatchObject([{ user: { login: "gates[bot]" } }]);
    expect(github.statuses).toEqual([]);
    expect(github.requests.filter(({ path }) => path.endsWith("/access_tokens"))).toHaveLength(1);
  });

  it("takes a key written on one line, and replaces a token that is refused", async () => {
    const { github, fleet, work, tell, logs } = await openGithubProject({ forge: APP });
    vi.stubEnv("FORGE_KEY", github.privateKey.replaceAll("\n", "\\n"));
    const { number, key } = await github.open("feature", { "a.js": "1" });
    let revoked;
    github.intercept = ({ headers }, path) => {
      if (path.includes("/pulls/")) revoked ??= headers.get("authorization");
      return (
        headers.get("authorization") === revoked &&
        Response.json({ message: "Bad credentials" }, { status: 401 })
      );
    };
    await work();
    await tell("opened", number);
    expect(verdictsOf(await fleet.status(key))).toEqual(["1 qa approved", "1 secops approved"]);
    expect(logs.filter(({ level }) => level >= 40)).toEqual([]);
  });
});
