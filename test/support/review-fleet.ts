import { expect } from "vitest";
import { startFakeModel } from "./fake-model.ts";
import { KEY, openFleet } from "./fleet.ts";
import { makeRepository } from "./repository.ts";

/** A fleet with no worker yet, whose project has a review by a fake model and a change to submit. */
export async function startReviewFleet(script, { review, before = [], provider, model: settings } = {}) {
  const [opened, model, repository] = [await openFleet(), await startFakeModel(script), makeRepository()];
  const { fleet, database, home } = opened;
  const setModel = (more) =>
    fleet.setProject({
      id: "shop",
      repo: repository.path,
      policy: {
        qa: [
          ...before,
          { name: "design", type: "review", model: { ...model.settings(provider), ...more }, ...review },
        ],
        secops: [{ name: "guard", type: "guard" }],
      },
    });
  await setModel(settings);
  repository.commitOn("work", { "a.txt": "first\n" });
  const submit = (taskId = KEY.taskId) =>
    fleet.submit({ ...KEY, taskId, head: "work", description: `Task ${taskId}.` });
  async function asked(count = 1) {
    await expect.poll(() => fleet.approvals()).toHaveLength(count);
    return fleet.approvals();
  }
  const env = {
    DATABASE_URL: database.url,
    GATEFLEET_DIRECT_DATABASE_URL: database.directUrl,
    GATEFLEET_HOME: home,
  };
  return { ...opened, model, repository, setModel, submit, asked, env };
}
