import { GatefleetError } from "../core/errors.ts";
import type { TaskKey } from "../core/names.ts";
import { addressOf } from "../forge/address.ts";
import { type ForgeEvent, SIGNATURE_HEADERS, subjectOf, verifierOf } from "../forge/events.ts";
import { taskIdOf } from "../forge/pulls.ts";
import { queueVisits } from "../store/pull-requests.ts";
import { listProjects } from "../store/rules.ts";
import type { Services } from "./services.ts";

/** Records that a pull request needs a visit, and returns its tasks. It waits for the database alone. */
export async function receiveForgeEvent({ store }: Services, event: ForgeEvent): Promise<TaskKey[]> {
  const isSignedWith = verifierOf(event);
  const unset = new Set<string>();
  const signers = (await listProjects(store.db, store.rules)).flatMap(({ id, rules: { repo, policy } }) => {
    const { forge } = policy;
    if (!repo || forge?.type !== event.type || !forge.webhookSecretEnv) return [];
    const secret = process.env[forge.webhookSecretEnv]?.trim();
    if (!secret) unset.add(forge.webhookSecretEnv);
    return secret && isSignedWith(secret) ? { id, repository: addressOf(repo, forge).repository } : [];
  });
  if (signers.length === 0) {
    if (unset.size > 0)
      store.logger?.warn(`a webhook was refused, and these are not set: ${[...unset].join(", ")}`);
    throw new GatefleetError(
      "forbidden",
      `${SIGNATURE_HEADERS[event.type]} is missing or fits no project. The webhook's secret must be the value of the policy's forge.webhookSecretEnv.`,
    );
  }

  const subject = subjectOf(event);
  if (!subject) return [];
  const keys = signers
    .filter(({ repository }) => repository.toLowerCase() === subject.repository.toLowerCase())
    .map(({ id }) => ({ projectId: id, taskId: taskIdOf(subject.number) }));
  await queueVisits(store, keys, { urgent: true });
  return keys;
}
