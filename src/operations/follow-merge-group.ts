import { branchNameOf } from "../core/names.ts";
import { hasPassed, type Task } from "../core/task.ts";
import type { MergeQueueEntry } from "../forge/forge.ts";
import { baseOf, BY_FORGE } from "../forge/next-step.ts";
import type { Reconciliation } from "./reconciliation.ts";
import { applySubmission, pinRevision } from "./submit.ts";

/**
 * Opens the task of a commit that the forge's merge queue has made, and ends it once that queue is done with it.
 * Only a signed webhook opens one. Any writer could push a branch with a name like the queue's, to avoid the reviews.
 */
export async function followMergeGroup(work: Reconciliation, head: string): Promise<void> {
  const { services, key, forge, request } = work;
  const { task } = await services.store.readRecord(key);
  if (task?.status === "cancelled" || task?.status === "merged") return;
  const entries = request?.type === "destroyed" ? [] : ((await forge.listMergeQueue?.()) ?? []);
  if (task?.state.mergeGroup) {
    if (!entries.some((entry) => entry.head === head)) await endMergeGroup(work, task);
  } else if (request?.type === "judge") {
    const queue = entries.filter(({ base }) => base === request.base);
    await openMergeGroup(work, head, queue);
  }
}

async function openMergeGroup(work: Reconciliation, head: string, queue: MergeQueueEntry[]): Promise<void> {
  const { services, key, rules, forge, signal } = work;
  const own = queue.find((entry) => entry.head === head);
  if (!own || own.base !== baseOf(await forge.readPullRequest(own.number), rules.policy)) return;
  const pinned = await pinRevision(services, rules, { head, base: rules.policy.base ?? own.base }, signal);
  // The base has it already.
  if (pinned.base === head) return;

  const repository = await services.repository(rules.repo, rules.policy);
  const commits = new Set(
    (await repository.git(["rev-list", `${pinned.base}..${head}`])).toString().split("\n"),
  );
  const members = [];
  for (const entry of queue)
    if (commits.has(entry.head)) members.push(await forge.readPullRequest(entry.number));

  // The forge will put this very commit on the base, so it is merged with no newer tip.
  const revision = { ...pinned, baseTip: pinned.base, branch: null };
  const description = `Merge group of ${members.map(({ number }) => `#${number}`).join(", ")}`;
  await applySubmission(
    services,
    { ...key, head, description },
    {
      by: BY_FORGE,
      source: members.some(({ branch }) => branch === null) ? "fork" : "forge",
      mergeGroup: { pulls: members.map((pull) => ({ number: pull.number, head: pull.head })) },
      pin: async () => revision,
    },
  );
}

/** A group that is merged is destroyed too, and its commit on the base must keep its pass. */
async function endMergeGroup({ services, key, rules, signal }: Reconciliation, task: Task): Promise<void> {
  const { head } = task;
  const base = branchNameOf(task.baseBranch ?? "");
  const isMerged =
    hasPassed(task) && (await pinRevision(services, rules, { head, base }, signal)).base === head;
  await services.store.committer.commit({
    key,
    input: isMerged
      ? { type: "merged", head }
      : { type: "cancel", by: BY_FORGE, reason: "The merge group was destroyed." },
  });
}
