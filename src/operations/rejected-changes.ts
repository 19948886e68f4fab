import { GatefleetError } from "../core/errors.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import type { Revision, Rules } from "../core/task.ts";
import { readRejectedTasks } from "../store/rejected-tasks.ts";
import type { Services } from "./services.ts";

/**
 * Refuses a change that continues another task's rejected change, since the new task would have a fresh
 * count of corrections. A change that also continues this task's own rejected change is let through:
 * otherwise two rejected tasks that are stacked, or share a branch, would lock each other out.
 */
export async function refuseMovedChange(
  services: Services,
  key: TaskKey,
  { repo, policy }: Rules,
  { head, base, branch }: Revision,
): Promise<void> {
  if (repo === null) return;
  const { store } = services;
  const rejected = await readRejectedTasks(store.db, key.projectId);
  if (rejected.every(({ taskId }) => taskId === key.taskId)) return;

  const repository = await services.repository(repo, policy);
  const { lookUp } = await import("../git/refs.ts");
  const [listed, tips] = await Promise.all([
    repository.git(["rev-list", `${base}..${head}`]),
    // A branch's rewritten tip may be submitted by its commit id, or under a second name.
    lookUp(
      repository.remote,
      rejected.flatMap((task) => task.branch ?? []),
    ),
  ]);
  const commits = new Set<string | undefined>(listed.toString().split("\n"));
  const continued = rejected.filter(
    (task) =>
      task.heads.some((commit) => commits.has(commit)) ||
      (task.branch !== null && (task.branch === branch || commits.has(tips.find(task.branch)?.commit))),
  );
  const [other] = continued;
  if (!other || continued.some(({ taskId }) => taskId === key.taskId)) return;
  // Repeating a submission must stay harmless, also once the other task has been rejected.
  if ((await store.readRecord(key)).task?.head === head) return;
  throw new GatefleetError(
    "conflict",
    `This change continues task ${keyOf({ ...key, taskId: other.taskId })}, which was rejected and is not finished. ` +
      "Submit it to that task, or ask an admin to cancel that task.",
  );
}
