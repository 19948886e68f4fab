import { Fault } from "../core/errors.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { FORGES } from "../forge/forges.ts";
import { mergeGroupHeadOf, pullNumberOf } from "../forge/task-id.ts";
import { type ForgeRequest, readGroupsWith, readPreviousHead } from "../store/pull-requests.ts";
import { listProjects } from "../store/rules.ts";
import { closeIfMerged } from "./close-pull-request.ts";
import { pinAgain } from "./follow-bases.ts";
import { followMergeGroup } from "./follow-merge-group.ts";
import { followApprovals, followPullRequest } from "./follow-pull-request.ts";
import { publishStatus, summaryOfRecord } from "./publish-status.ts";
import type { Reconciliation } from "./reconciliation.ts";
import type { Services } from "./services.ts";

export { syncPullRequests } from "./sync-pull-requests.ts";

/**
 * Reconciles a pull request or a merge group: updates the task from its present state on the forge, then shows the
 * task's result there. It is safe to repeat at any time.
 */
export async function publishPullRequest(
  services: Services,
  { projectId, taskId, request }: TaskKey & { request?: ForgeRequest },
  signal: AbortSignal,
): Promise<void> {
  const { store } = services;
  const key = { projectId, taskId };
  const [number, groupHead] = [pullNumberOf(taskId), mergeGroupHeadOf(taskId)];
  const rules = (await listProjects(store, projectId))[0]?.rules;
  if (!rules?.repo || !rules.policy.forge) {
    return store.logger?.warn({ project: projectId, task: taskId }, `${keyOf(key)} is no longer on a forge`);
  }

  // The retry may reach a worker that knows the policy.
  if (rules.unreadable) throw new Fault(rules.unreadable, { transient: true });

  const { repo } = rules;
  const forge = FORGES[rules.policy.forge.type].open(repo, rules.policy.forge, signal);
  const work = { services, key, rules: { ...rules, repo }, forge, request, signal };
  if (number) await reconcilePullRequest(work, number);
  else if (groupHead) await reconcileMergeGroup(work, groupHead);
}

async function reconcilePullRequest(work: Reconciliation, number: number): Promise<void> {
  const { services, key, forge } = work;
  const { store } = services;
  const pull = await forge.readPullRequest(number);
  // An approval comes first, since the pull request may have been merged right after it.
  await followApprovals(work, pull);
  await followPullRequest(work, pull);
  await followRerun(work);
  const record = await store.readRecord(key);
  if (!record.task?.baseBranch) return;

  const { head, baseBranch, status } = record.task;
  await publishStatus(work, head, baseBranch);
  // Another pull request may still be at this one's previous commit, whose status must now show only that one.
  const previous = await readPreviousHead(store.db, key, head);
  const groups = forge.listMergeQueue ? await readGroupsWith(store.db, key.projectId, number) : [];
  for (const other of [...previous, ...groups]) await publishStatus(work, other.head, baseBranch);
  await forge.putComment(number, key.projectId, await summaryOfRecord(work, key, record));
  // A pull request is closed only once its comment links the landed commit.
  if (status === "merged") await closeIfMerged(work, pull);
}

async function reconcileMergeGroup(work: Reconciliation, head: string): Promise<void> {
  await followMergeGroup(work, head);
  await followRerun(work);
  const { task } = await work.services.store.readRecord(work.key);
  if (task?.baseBranch) await publishStatus(work, head, task.baseBranch);
}

async function followRerun({ services, key, request }: Reconciliation): Promise<void> {
  if (request?.type !== "rerun") return;
  await services.store.committer.commit({
    key,
    input: { ...request, revision: await pinAgain(services, key) },
  });
}
