import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { latch } from "../support/fleet.ts";
import { REPOSITORY } from "../support/github.ts";
import { APP, openGithubProject } from "../support/pull-requests.ts";

/** A project with a worker, and one pull request that has passed. */
async function openPassed(method, forge) {
  const opened = await openGithubProject({ forge, policy: { land: { method } } });
  const { github, fleet, work, tell, settled } = opened;
  const pull = await github.open("feature", { "a.js": "1" });
  await work();
  await tell("opened", pull.number);
  const hook = join(github.path, "hooks/pre-receive");
  const refusal = `echo "error: GH006: Protected branch update failed for refs/heads/main." >&2; exit 1`;
  const comment = async () => (await github.comments(pull.number)).map(({ body }) => body).join("\n");
  const land = () => fleet.land({ ...pull.key, head: pull.head });
  return {
    ...opened,
    ...pull,
    comment,
    land,
    landed: async () => {
      const task = await fleet.wait(pull.key);
      await settled();
      return task;
    },
    state: async () => (await github.api("GET", `/pulls/${pull.number}`)).state,
    closings: () => github.requests.filter(({ method, path }) => method === "PATCH" && /pulls/.test(path)),
    /** Queues the pull request while the base refuses every push. */
    pause: async () => {
      writeFileSync(hook, `#!/bin/sh\nif grep -q refs/heads/main; then ${refusal}; fi\n`, { mode: 0o755 });
      await land();
      await expect.poll(comment).toContain("The landing queue is paused");
      expect(await comment()).not.toContain("GH006");
    },
    allow: () => rmSync(hook),
  };
}

describe("a pull request that lands on GitHub", () => {
  it("by a merge is left for GitHub to mark, and stays green through a pause", async () => {
    const { github, head, key, fleet, pause, allow, landed, comment, closings, sync, settled } =
      await openPassed("merge");
    github.detectsMerges = true;
    const before = github.statuses.length;
    await pause();
    expect(github.statusOf(head).description).toBe("Passed QA and SecOps; landing is paused");
    allow();
    const { landedAs } = await landed();
    await sync().then(settled);
    expect(github.remote("rev-parse", "main", "main^2")).toBe(`${landedAs}\n${head}`);
    expect(await fleet.status(key)).toMatchObject({ status: "merged", round: 1 });
    expect(closings()).toEqual([]);
    expect(new Set(github.statuses.slice(before).map(({ state }) => state))).toEqual(new Set(["success"]));
    expect(github.statusOf(head).description).toBe(
      `Passed QA and SecOps; landed as ${landedAs.slice(0, 10)}`,
    );
    expect(await comment()).not.toContain("GH006");
  });

  it("by a merge that GitHub misses is closed in the end", async () => {
    const { land, landed, state, sync, settled, sql } = await openPassed("merge");
    await land().then(landed);
    await sync().then(settled);
    expect(await state()).toBe("open");
    await sql("update engine.tasks set updated_at = updated_at - interval '11 minutes'");
    await sync().then(settled);
    expect(await state()).toBe("closed");
  });

  it("by a squash is closed once, with a link, and its task stays merged", async () => {
    const { github, fleet, key, head, number, land, landed, state, comment, closings, tell, sync, settled } =
      await openPassed("squash", APP);
    const { landedAs } = await land().then(landed);
    expect(landedAs).toBe(github.remote("rev-parse", "main"));
    expect(await state()).toBe("closed");
    expect(await comment()).toContain(`(<${github.url}/${REPOSITORY}/commit/${landedAs}>)`);
    await tell("closed", number);
    await sync().then(settled);
    expect(await fleet.status(key)).toMatchObject({ status: "merged", round: 1 });
    expect(closings()).toHaveLength(1);
    expect(await github.comments(number)).toHaveLength(1);
    expect(new Set((await github.runsOf(head)).map(({ conclusion }) => conclusion))).toEqual(
      new Set(["success"]),
    );
  });

  it("is closed by the tick if the delivery is lost, and is no new change under a new policy", async () => {
    const { github, fleet, project, key, head, number, land, state, sync, settled, tell, sql } =
      await openPassed("squash");
    github.intercept = ({ method }, path) =>
      method === "PATCH" && path.includes("/pulls/") && Response.json({}, { status: 403 });
    await land();
    await expect.poll(() => fleet.deliveries()).toContainEqual(expect.objectContaining({ state: "failed" }));
    await expect.poll(() => sql("select from engine.deliveries where state = 'pending'")).toEqual([]);
    await sql("delete from engine.deliveries");
    github.intercept = undefined;
    await fleet.setProject({ ...project, policy: { ...project.policy, maxCorrections: 9 } });
    // The API still names an older head.
    github.tips.set("feature", "0".repeat(40));
    await tell("synchronize", number);
    github.tips.set("feature", head);
    expect(await state()).toBe("open");
    await sync().then(settled);
    expect(await state()).toBe("closed");
    expect(await fleet.status(key)).toMatchObject({ status: "merged", round: 1 });
  });

  it.each([
    ["before the API shows it", "/issues/comments/", 0],
    ["while it is being closed", "/pulls/", 2],
  ])("stays open for a commit that is pushed %s", async (_, during, patches) => {
    const { github, fleet, key, head, number, land, landed, state, closings, tell } =
      await openPassed("squash");
    let newer;
    github.intercept = async (request, path) => {
      if (newer || request.method !== "PATCH" || !path.includes(during)) return;
      if (!/closed|Landed as/.test(await request.clone().text())) return;
      newer = github.push("feature", { "b.js": "2" });
      github.tips.set("feature", head);
    };
    await land().then(landed);
    expect([await state(), closings().length]).toEqual(["open", patches]);
    github.tips.set("feature", newer);
    await tell("synchronize", number);
    expect(await fleet.status(key)).toMatchObject({ head: newer, round: 2, status: "awaiting_user" });
  });
});

describe("a queued pull request", () => {
  it("leaves the queue when it is closed", async () => {
    const { github, fleet, key, number, pause, tell } = await openPassed("merge");
    await pause();
    await github.api("PATCH", `/pulls/${number}`, { state: "closed" });
    await tell("closed", number);
    expect((await fleet.status(key)).status).toBe("cancelled");
    expect(await fleet.queue()).toEqual([]);
  });

  it("is merged, not cancelled, if it is closed while its push is under way", async () => {
    const { github, fleet, number, land, landed, send } = await openPassed("squash");
    const [pushing, released] = [latch(), latch()];
    github.intercept = (_, path) => path.endsWith("/git-receive-pack") && (pushing.resolve(), released);
    await land();
    await pushing;
    await github.api("PATCH", `/pulls/${number}`, { state: "closed" });
    await send("closed", number);
    // A delivery that met a lasting fault would have given up by then.
    await expect.poll(async () => (await fleet.deliveries()).some(({ attempts }) => attempts > 4)).toBe(true);
    released.resolve();
    expect((await landed()).status).toBe("merged");
  });

  it("is merged when someone else merges it", async () => {
    const { github, fleet, key, head, number, pause, tell } = await openPassed("merge");
    await pause();
    await github.api("PUT", `/pulls/${number}/merge`, { merge_method: "squash" });
    await tell("closed", number);
    expect(await fleet.status(key)).toMatchObject({ status: "merged", landedAs: null });
    expect(await fleet.queue()).toEqual([]);
    expect(github.statusOf(head)).toMatchObject({
      state: "success",
      description: "Passed QA and SecOps; merged",
    });
  });
});
