import type { TaskKey } from "../core/names.ts";
import { FORGES } from "../forge/forges.ts";
import { pullNumberOf } from "../forge/task-id.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";

/** The page of the pull request that a task judges, if it judges one. */
export async function findPullRequest(
  { store }: Services,
  caller: Caller,
  key: TaskKey,
): Promise<{ number: number; url: string } | undefined> {
  authorize(caller, "read", key.projectId);
  const number = pullNumberOf(key.taskId);
  const task = number && (await store.readRecord(key)).task;
  if (!task || (task.source !== "forge" && task.source !== "fork")) return undefined;
  const { repo, policy, unreadable } = await store.rules.get(task.rulesId);
  if (!repo || !policy.forge || unreadable) return undefined;
  const forge = FORGES[policy.forge.type];
  const { homeUrl, repository } = forge.addressOf(repo, policy.forge);
  return { number, url: `${homeUrl}/${repository}/${forge.pullRequestPath}/${number}` };
}
