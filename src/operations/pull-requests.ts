import { Fault } from "../core/errors.ts";
import { branchNameOf, keyOf, type TaskKey } from "../core/names.ts";
import type { ForgeRepository } from "../forge/forge.ts";
import { FORGES } from "../forge/forges.ts";
import { type Summary, summaryOf, type SummaryState } from "../forge/summary.ts";
import { pullNumberOf } from "../forge/task-id.ts";
import { readPreviousHead, readSharing } from "../store/pull-requests.ts";
import type { TaskRecord } from "../store/read-tasks.ts";
import { listProjects } from "../store/rules.ts";
import { closeIfMerged } from "./close-pull-request.ts";
import { followApprovals, followPullRequest } from "./follow-pull-request.ts";
import type { Services } from "./services.ts";
import { viewOfRecord } from "./tasks.ts";

export { syncPullRequests } from "./sync-pull-requests.ts";

/** When several pull requests are at one commit, its status shows the state that is first in this list. */
const PRECEDENCE: SummaryState[] = ["failed", "broken", "waiting", "pending", "passed"];

/**
 * Reconciles a pull request: updates the task from the pull request's present state, then shows the task's
 * result on the forge. It uses no event's content, so it is safe to repeat at any time.
 */
export async function publishPullRequest(
  services: Services,
  { projectId, taskId }: TaskKey,
  signal: AbortSignal,
): Promise<void> {
  const { store } = services;
  const key = { projectId, taskId };
  const number = pullNumberOf(taskId);
  const rules = (await listProjects(store, projectId))[0]?.rules;
  if (!number || !rules?.repo || !rules.policy.forge) {
    return store.logger?.warn({ project: projectId, task: taskId }, `${keyOf(key)} is no longer on a forge`);
  }

  // The retry may reach a worker that knows the policy.
  if (rules.unreadable) throw new Fault(rules.unreadable, { transient: true });

  const settings = rules.policy.forge;
  const repository = FORGES[settings.type].open(rules.repo, settings, signal);
  const pull = await repository.readPullRequest(number);
  // An approval comes first, since the pull request may have been merged right after it.
  await followApprovals(services, key, pull, rules, repository);
  await followPullRequest(services, key, pull, rules, signal);
  const record = await store.readRecord(key);
  if (!record.task?.baseBranch) return;

  const { head, baseBranch } = record.task;
  const target = { projectId, base: branchNameOf(baseBranch) };
  await publishCommit(services, repository, { ...target, head });
  // Another pull request may still be at this one's previous commit, whose status must now show only that one.
  for (const previous of await readPreviousHead(store.db, key, head)) {
    await publishCommit(services, repository, { ...target, ...previous });
  }
  await repository.putComment(number, projectId, await summaryOfRecord(services, repository, key, record));
  // A pull request is closed only once its comment links the landed commit.
  if (record.task.status === "merged") await closeIfMerged(services, key, pull, rules, repository, signal);
}

async function summaryOfRecord(
  services: Services,
  { address }: ForgeRepository,
  key: TaskKey,
  record: TaskRecord,
): Promise<Summary> {
  return summaryOf(await viewOfRecord(services, key, record), {
    publicUrl: services.config.publicUrl,
    repositoryUrl: `${address.homeUrl}/${address.repository}`,
    pause: record.task?.roundState.landing?.paused,
  });
}

interface StatusTarget {
  projectId: string;
  head: string;
  base: string;
}

async function publishCommit(
  services: Services,
  repository: ForgeRepository,
  commit: StatusTarget,
): Promise<void> {
  // A status belongs to a commit, not to a pull request. With the base in its name, a pass counts for that base only.
  const name = `gatefleet/${commit.projectId}/${commit.base}`;
  let shown: Summary | undefined;
  // Another task at this commit may have written a newer status, which our write then replaces.
  // So read the tasks again after each write, until what was written is current.
  for (;;) {
    const summary = await summaryOfCommit(services, repository, commit);
    if (!summary || (summary.title === shown?.title && summary.markdown === shown.markdown)) return;
    await repository.putStatus(commit.head, name, summary);
    shown = summary;
  }
}

/**
 * The worst result among the pull requests at a commit. The repository's own branches rank before forks,
 * so that nobody can fail a branch's status by opening the same commit from a fork. Cancelled ones rank last.
 */
async function summaryOfCommit(
  services: Services,
  repository: ForgeRepository,
  { projectId, head, base }: StatusTarget,
): Promise<Summary | undefined> {
  const ranked: { rank: number; taskId: string; summary: Summary }[] = [];
  for (const { taskId, source } of await readSharing(services.store.db, projectId, head)) {
    const record = await services.store.readRecord({ projectId, taskId });
    const { task } = record;
    if (task?.head !== head || branchNameOf(task.baseBranch ?? "") !== base) continue;
    const summary = await summaryOfRecord(services, repository, task, record);
    const tier = summary.state === "cancelled" ? 3 : Number(source === "fork");
    ranked.push({ rank: tier * PRECEDENCE.length + PRECEDENCE.indexOf(summary.state), taskId, summary });
  }
  const [first, second] = ranked.toSorted((a, b) => a.rank - b.rank);
  if (!first || !second || second.summary.state === "cancelled") return first?.summary;
  return { ...first.summary, title: `${first.summary.title} (#${pullNumberOf(first.taskId)})` };
}
