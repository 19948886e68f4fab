import { Fault, GatefleetError } from "../core/errors.ts";
import type { Revision, Rules } from "../core/task.ts";
import { clip } from "../core/text.ts";
import type { PullRequest } from "../forge/forge.ts";
import { BY_FORGE, byLogin, nextStep } from "../forge/next-step.ts";
import { readFollowed } from "../store/pull-requests.ts";
import type { Reconciliation } from "./reconciliation.ts";
import type { Services } from "./services.ts";
import { applySubmission, pinRevision } from "./submit.ts";

const MAX_DESCRIPTION_CHARS = 60_000;

/** Opens, updates, cancels or reopens a task, so that it agrees with its pull request. */
export async function followPullRequest(
  { services, key, rules, signal }: Reconciliation,
  pull: PullRequest,
): Promise<void> {
  const { db, committer } = services.store;
  const [known] = await readFollowed(db, key.projectId, [key.taskId]);
  const step = nextStep(pull, known, rules.policy);
  if (!step || step.type === "close") return;
  if (step.type !== "submit") {
    const input = step.type === "cancel" ? { ...step, by: BY_FORGE } : step;
    await committer.commit({ key, input }).catch(tryAgainOnConflict);
    return;
  }

  await applySubmission(
    services,
    { ...key, head: pull.head, description: clip(pull.description, MAX_DESCRIPTION_CHARS) },
    {
      by: BY_FORGE,
      source: step.source,
      reopen: step.reopen,
      pin: (latest) => pinTip(services, latest, pull, signal),
    },
  );
}

/** Accepts a held commit that one of the policy's acceptors has approved on the forge. */
export async function followApprovals(
  { services: { store }, key, rules: { policy }, forge }: Reconciliation,
  pull: PullRequest,
): Promise<void> {
  const acceptors = policy.forge?.acceptors?.map((login) => login.toLowerCase());
  if (!acceptors?.length) return;
  const [task] = await readFollowed(store.db, key.projectId, [key.taskId]);
  if (task?.status !== "held") return;
  const approvers = await forge.listApprovers(pull.number, task.head);
  const login = approvers.find((approver) => acceptors.includes(approver.toLowerCase()));
  if (!login) return;
  const input = {
    type: "accept" as const,
    head: task.head,
    by: byLogin(login),
    reason: "an approving review",
  };
  await store.committer.commit({ key, input }).catch(tryAgainOnConflict);
}

/**
 * The task has moved on since it was read, or its push is not settled yet. The next try reads it again: if the push
 * does not arrive, the task must still leave the queue, however long it takes to find that out.
 */
function tryAgainOnConflict(error: unknown): never {
  const isConflict = error instanceof GatefleetError && error.code === "conflict";
  throw isConflict ? new Fault(error.message, { transient: true }) : error;
}

/** A forge's API and its pull refs lag behind a push, so the branch itself is used where there is one. */
export const headRefOf = ({ number, branch }: PullRequest): string =>
  branch === null ? `refs/pull/${number}/head` : `refs/heads/${branch}`;

async function pinTip(
  services: Services,
  rules: Rules,
  pull: PullRequest,
  signal: AbortSignal,
): Promise<Revision> {
  const revision = await pinRevision(
    services,
    rules,
    { head: headRefOf(pull), base: rules.policy.base ?? pull.target },
    signal,
  );
  return { ...revision, branch: pull.branch };
}
