import type { PullRequest } from "../forge/forge.ts";
import { nextStep } from "../forge/next-step.ts";
import { readFollowed } from "../store/pull-requests.ts";
import type { CachedRepository } from "../workspace/types.ts";
import { headRefOf } from "./follow-pull-request.ts";
import type { Reconciliation } from "./reconciliation.ts";

/** How long a forge is given to mark a pull request as merged by itself. A closed one would never show as merged. */
const GRACE_SECONDS = 600;

/** Ends a pull request that is still open although its task is merged. The tick repeats this until it is done. */
export async function closeIfMerged(work: Reconciliation, pull: PullRequest): Promise<void> {
  const { services, key, forge, signal } = work;
  const { repo, policy } = work.rules;
  const [task] = await readFollowed(services.store.db, key.projectId, [key.taskId]);
  if (!task || nextStep(pull, task, policy)?.type !== "close") return;
  const { head, landedAs, ageSeconds } = task;
  const repository = await services.repository(repo, policy);
  // Without `landedAs`, someone else merged it, and may be doing so on the forge at this moment.
  const isLeftToForge =
    !landedAs || (!forge.markMerged && (await contains(repository, landedAs, head, signal)));
  if (isLeftToForge && ageSeconds < GRACE_SECONDS) return;

  // The API lags behind a push, so git is asked.
  async function hasMoved(): Promise<boolean> {
    const { lookUp } = await import("../git/refs.ts");
    const ref = headRefOf(pull);
    const tip = (await lookUp(repository.remote, [ref], signal)).find(ref);
    return tip !== undefined && tip.commit !== head;
  }
  if ((await hasMoved()) || (await forge.markMerged?.(pull.number, landedAs ?? head))) return;
  await forge.setState(pull.number, "closed");
  // No forge closes only at a given commit, and a push may have come while the request waited for its turn.
  if (await hasMoved()) await forge.setState(pull.number, "open");
}

async function contains(repository: CachedRepository, tip: string, commit: string, signal: AbortSignal) {
  const { findAncestors } = await import("../git/ancestors.ts");
  await repository.ensure([tip], signal);
  return (await findAncestors(repository, tip, [commit], signal)).has(commit);
}
