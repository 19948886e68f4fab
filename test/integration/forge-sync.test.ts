import { describe, expect, it, onTestFinished } from "vitest";
import { openGithubProject } from "../support/pull-requests.ts";

/** The project `shop`, and before it `count` projects whose forge takes each request and does not answer. */
async function openBesideHanging(count, config) {
  const opened = await openGithubProject({ config });
  const { github, fleet, project, sql } = opened;
  for (let index = 0; index < count; index++) {
    const forge = { ...project.policy.forge, repository: `Codertocat/hanging-${index}` };
    await fleet.setProject({ ...project, id: `hanging-${index}`, policy: { ...project.policy, forge } });
  }
  const hanging = [];
  github.intercept = (_, path) => path.includes("/hanging-") && new Promise((answer) => hanging.push(answer));
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  return {
    ...opened,
    hanging,
    stop,
    queued: () => sql("select task_id from engine.deliveries where project_id = 'shop' order by task_id"),
    failures: () => opened.logs.filter(({ msg }) => msg.includes("not checked")),
  };
}

describe("the pull request sync", () => {
  it("reaches a project while twenty others still wait for their forge", async () => {
    const { github, sync, stop, queued, failures } = await openBesideHanging(20);
    await github.open("feature", { "a.js": "1" });
    const syncing = sync(stop.signal);
    await expect.poll(queued).toEqual([{ task_id: "pr-1" }]);
    expect(failures()).toEqual([]);
    stop.abort(new Error("Stopping."));
    await expect(syncing).rejects.toThrow("Stopping.");
  });

  it("goes on to the next tick without a slow forge, asks it once, and uses its late answer", async () => {
    const { github, sync, stop, queued, failures, hanging, sql } = await openBesideHanging(1, {
      rescueIntervalSeconds: 0.2,
    });
    await sync(stop.signal);
    const { number } = await github.open("feature", { "a.js": "1" });
    await expect.poll(() => sync(stop.signal).then(queued)).toEqual([{ task_id: "pr-1" }]);
    expect(failures()).toEqual([]);
    await expect.poll(() => hanging).toHaveLength(1);

    const pull = await github.api("GET", `/pulls/${number}`);
    github.intercept = () => Response.json([]);
    hanging[0](Response.json([pull]));
    await expect
      .poll(() => sql("select task_id from engine.deliveries where project_id = 'hanging-0'"))
      .toEqual([{ task_id: "pr-1" }]);
  });
});
