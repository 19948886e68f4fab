import { branchNameOf, type TaskKey } from "../core/names.ts";
import { findUnpassed } from "../forge/merge-group.ts";
import { type Summary, summaryOf, type SummaryState } from "../forge/summary.ts";
import { pullNumberOf, statusNameOf, taskIdOf } from "../forge/task-id.ts";
import { readFollowed, readSharing } from "../store/pull-requests.ts";
import type { TaskRecord } from "../store/read-tasks.ts";
import type { Reconciliation } from "./reconciliation.ts";
import { viewOfRecord } from "./tasks.ts";

/** When several pull requests are at one commit, its status shows the state that is first in this list. */
const PRECEDENCE: SummaryState[] = ["failed", "broken", "waiting", "pending", "passed"];

/** Shows the result of a commit's tasks for one base, as its status or check run. */
export async function publishStatus(work: Reconciliation, head: string, baseBranch: string): Promise<void> {
  const base = branchNameOf(baseBranch);
  let shown: Summary | undefined;
  // Another task at this commit may have written a newer status, which our write then replaces.
  // So read the tasks again after each write, until what was written is current.
  for (;;) {
    const summary = await summaryOfCommit(work, head, base);
    if (!summary || (summary.title === shown?.title && summary.markdown === shown.markdown)) return;
    await work.forge.putStatus(head, statusNameOf(work.key.projectId, base), summary);
    shown = summary;
  }
}

/**
 * The worst result among the pull requests at a commit. The repository's own branches rank before forks,
 * so that nobody can fail a branch's status by opening the same commit from a fork. Cancelled ones rank last.
 */
async function summaryOfCommit(
  work: Reconciliation,
  head: string,
  base: string,
): Promise<Summary | undefined> {
  const { store } = work.services;
  const { projectId } = work.key;
  const ranked: { rank: number; taskId: string; summary: Summary }[] = [];
  for (const { taskId, source } of await readSharing(store.db, projectId, head)) {
    const record = await store.readRecord({ projectId, taskId });
    const { task } = record;
    if (task?.head !== head || branchNameOf(task.baseBranch ?? "") !== base) continue;
    const summary = await summaryOfRecord(work, task, record);
    // A merge group is the forge's own commit, even if it holds a fork's code.
    const tier = summary.state === "cancelled" ? 3 : Number(source === "fork" && !task.state.mergeGroup);
    ranked.push({ rank: tier * PRECEDENCE.length + PRECEDENCE.indexOf(summary.state), taskId, summary });
  }
  const [first, second] = ranked.toSorted((a, b) => a.rank - b.rank);
  if (!first || !second || second.summary.state === "cancelled") return first?.summary;
  const number = pullNumberOf(first.taskId);
  return { ...first.summary, title: `${first.summary.title} (${number ? `#${number}` : "merge group"})` };
}

export async function summaryOfRecord(
  { services, forge: { address } }: Reconciliation,
  key: TaskKey,
  record: TaskRecord,
): Promise<Summary> {
  const view = await viewOfRecord(services, key, record);
  const group = record.task?.state.mergeGroup;
  const memberIds = group?.pulls.map(({ number }) => taskIdOf(number));
  const members = memberIds ? await readFollowed(services.store.db, key.projectId, memberIds) : [];
  return summaryOf(view, {
    publicUrl: services.config.publicUrl,
    repositoryUrl: `${address.homeUrl}/${address.repository}`,
    isPaused: record.task?.roundState.landing?.paused !== undefined,
    mergeGroup: group && { unpassed: findUnpassed(group, branchNameOf(view.baseBranch ?? ""), members) },
  });
}
