import { GatefleetError } from "../core/errors.ts";
import { branchNameOf, type TaskKey } from "../core/names.ts";
import type { EventSubject, ForgeSettings, WebhookRequest } from "../forge/forge.ts";
import { FORGES } from "../forge/forges.ts";
import { byLogin } from "../forge/next-step.ts";
import { mergeGroupIdOf, statusNameOf, taskIdOf } from "../forge/task-id.ts";
import { type ForgeRequest, queueReconciliations, readSharing } from "../store/pull-requests.ts";
import { listProjects } from "../store/rules.ts";
import type { Store } from "../store/store.ts";
import type { Services } from "./services.ts";

/** Queues the reconciling of the tasks that a webhook is about, and returns them. It does not call the forge. */
export async function receiveForgeEvent(
  { store }: Services,
  event: WebhookRequest & { type: ForgeSettings["type"] },
): Promise<TaskKey[]> {
  const forge = FORGES[event.type];
  const isSignedWith = forge.verifyWebhook(event);
  const unset = new Set<string>();
  const signers = (await listProjects(store)).flatMap(({ id, rules: { repo, policy } }) => {
    const settings = policy.forge;
    if (!repo || settings?.type !== event.type || !settings.webhookSecretEnv) return [];
    const secret = process.env[settings.webhookSecretEnv]?.trim();
    if (!secret) unset.add(settings.webhookSecretEnv);
    return secret && isSignedWith(secret)
      ? { id, repository: forge.addressOf(repo, settings).repository }
      : [];
  });
  if (signers.length === 0) {
    if (unset.size > 0)
      store.logger?.warn(`a webhook was refused, and these are not set: ${[...unset].join(", ")}`);
    throw new GatefleetError(
      "forbidden",
      `${forge.signatureHeader} is missing or fits no project. The webhook's secret must be the value of the policy's forge.webhookSecretEnv.`,
    );
  }

  const changed = forge.readWebhook(event);
  if (!changed) return [];
  const keys: TaskKey[] = [];
  for (const { id: projectId, repository } of signers) {
    if (repository.toLowerCase() !== changed.repository.toLowerCase()) continue;
    for (const { taskId, request } of await findTasks(store, projectId, changed)) {
      const key = { projectId, taskId };
      await queueReconciliations(store, [key], { urgent: true, request });
      keys.push(key);
    }
  }
  return keys;
}

/** A project's tasks that an event is about, and what it asks of each. */
async function findTasks(
  { db }: Store,
  projectId: string,
  event: EventSubject,
): Promise<{ taskId: string; request?: ForgeRequest }[]> {
  if (event.type === "pull_request") return [{ taskId: taskIdOf(event.number) }];
  const { head } = event;
  if (event.type === "merge_group") {
    const request: ForgeRequest = event.isDestroyed
      ? { type: "destroyed" }
      : { type: "judge", base: event.base };
    return [{ taskId: mergeGroupIdOf(head), request }];
  }
  // The event's own list of pull requests leaves out those from forks.
  return (await readSharing(db, projectId, head))
    .filter(
      ({ baseBranch }) =>
        !event.name || event.name === statusNameOf(projectId, branchNameOf(baseBranch ?? "")),
    )
    .map(({ taskId, round }) => ({
      taskId,
      request: { type: "rerun", head, round, by: byLogin(event.login) },
    }));
}
