import { keyOf, type TaskKey } from "../core/names.ts";
import { ForgeClient } from "../forge/client.ts";
import { putComment } from "../forge/comment.ts";
import { branchNameOf } from "../forge/next-step.ts";
import { numberOf, readPullRequest } from "../forge/pulls.ts";
import { type Report, reportOf, type State } from "../forge/report.ts";
import { putStatus } from "../forge/status.ts";
import { readPreviousHead, readSharing } from "../store/pull-requests.ts";
import { followPullRequest } from "./follow-pull-request.ts";
import type { Services } from "./services.ts";
import { getTask, viewOfRecord } from "./tasks.ts";

export { syncPullRequests } from "./sync-pull-requests.ts";

/** Which of the pull requests at one commit its status shows. */
const PRECEDENCE: State[] = ["failed", "broken", "pending", "passed"];

/**
 * One visit to a pull request: the task takes on the pull request's present state, and then the forge is told
 * the task's. No event's content is used, so it is safe to repeat at any time.
 */
export async function publishPullRequest(
  services: Services,
  { projectId, taskId }: TaskKey,
  signal: AbortSignal,
): Promise<void> {
  const { store, config } = services;
  const key = { projectId, taskId };
  const number = numberOf(taskId);
  const { rulesId } = await store.readForSubmit(projectId);
  const rules = rulesId ? await store.rules.get(store.db, rulesId) : undefined;
  if (!number || !rules?.repo || !rules.policy.forge) {
    return store.logger?.warn({ project: projectId, task: taskId }, `${keyOf(key)} is no longer on a forge`);
  }

  const client = new ForgeClient(rules.repo, rules.policy.forge, signal);
  await followPullRequest(services, key, await readPullRequest(client, number), rules, signal);
  const record = await store.readRecord(key);
  if (!record.task?.baseBranch) return;

  const { head, baseBranch } = record.task;
  const place = { projectId, base: branchNameOf(baseBranch) };
  await publishCommit(services, client, { ...place, head });
  // Another pull request may have stayed at the commit that this one left.
  for (const previous of await readPreviousHead(store.db, { ...key, head })) {
    await publishCommit(services, client, { ...place, ...previous });
  }
  await putComment(
    client,
    number,
    projectId,
    reportOf(await viewOfRecord(services, key, record), config.publicUrl),
  );
}

interface Commit {
  projectId: string;
  head: string;
  base: string;
}

async function publishCommit(services: Services, client: ForgeClient, commit: Commit): Promise<void> {
  // A status belongs to a commit, not to a pull request. Its name keeps a pass from counting for another base.
  const name = `gatefleet/${commit.projectId}/${commit.base}`;
  let shown: Report | undefined;
  // Read again after writing, since another task's visit may have written a newer state just before.
  for (;;) {
    const report = await reportOfCommit(services, commit);
    if (!report || (report.title === shown?.title && report.markdown === shown.markdown)) return;
    await putStatus(client, commit.head, name, report);
    shown = report;
  }
}

/** The worst result among the pull requests at a commit. A fork cannot spoil the status of a branch that it copies. */
async function reportOfCommit(
  services: Services,
  { projectId, head, base }: Commit,
): Promise<Report | undefined> {
  const ranked: { rank: number; taskId: string; report: Report }[] = [];
  for (const { taskId, source } of await readSharing(services.store.db, { projectId, head })) {
    const task = await getTask(services, { projectId, taskId });
    if (task.head !== head || branchNameOf(task.baseBranch ?? "") !== base) continue;
    const report = reportOf(task, services.config.publicUrl);
    const tier = report.state === "cancelled" ? 3 : Number(source === "fork");
    ranked.push({ rank: tier * PRECEDENCE.length + PRECEDENCE.indexOf(report.state), taskId, report });
  }
  const [first, second] = ranked.toSorted((a, b) => a.rank - b.rank);
  if (!first || !second || second.report.state === "cancelled") return first?.report;
  return { ...first.report, title: `${first.report.title} (#${numberOf(first.taskId)})` };
}
