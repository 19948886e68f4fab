import { GatefleetError } from "../core/errors.ts";
import type { TaskKey } from "../core/names.ts";
import type { ForgeSettings, WebhookRequest } from "../forge/forge.ts";
import { FORGES } from "../forge/forges.ts";
import { taskIdOf } from "../forge/task-id.ts";
import { queueReconciliations } from "../store/pull-requests.ts";
import { listProjects } from "../store/rules.ts";
import type { Services } from "./services.ts";

/** Queues the reconciling of the pull request that a webhook names, and returns its tasks. It does not call the forge. */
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
  const keys = signers
    .filter(({ repository }) => repository.toLowerCase() === changed.repository.toLowerCase())
    .map(({ id }) => ({ projectId: id, taskId: taskIdOf(changed.number) }));
  await queueReconciliations(store, keys, { urgent: true });
  return keys;
}
