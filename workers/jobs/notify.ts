import { z } from "zod";
import { isUnavailable } from "../../db/errors.ts";
import { Gone, sendWebhook } from "../../src/agents/webhook.ts";
import { faultOf } from "../../src/core/errors.ts";
import { taskKeySchema } from "../../src/core/names.ts";
import { completeNotification } from "../../src/core/notifications.ts";
import { firstLine } from "../../src/core/text.ts";
import type { Services } from "../../src/operations/services.ts";
import { type Delivery, FORGE_TARGET, readNextDelivery, recordAttempt } from "../../src/store/deliveries.ts";
import type { RunningJob } from "../running-job.ts";

const streamSchema = taskKeySchema.extend({ target: z.string() });

/** Sends one task's deliveries to one target, in order. One that must wait holds up those behind it. */
export async function deliverNotifications(job: RunningJob): Promise<number | undefined> {
  const { services } = job.context;
  const { store, config } = services;
  const stream = streamSchema.parse(job.claimed.data);
  for (;;) {
    const [next] = await readNextDelivery(store.db, stream);
    if (!next) return undefined;
    const { delivery, waitSeconds, ageSeconds } = next;
    const { id, attempts, payload } = delivery;
    if (waitSeconds > 0) return waitSeconds;
    try {
      await send(services, delivery, job.signal);
    } catch (error) {
      if (job.interruption || isUnavailable(error)) throw error;
      const { transient, reason, retryAfterSeconds = 0 } = faultOf(error);
      const delays = config.retryDelaysSeconds;
      // A receiver may be down for hours. A fault in our own settings gets only the usual retries.
      const hopeless = error instanceof Gone || (!transient && attempts >= delays.length);
      const state = hopeless || ageSeconds >= config.deliveryGiveUpSeconds ? "failed" : "pending";
      const retrySeconds = Math.max(delays[attempts] ?? delays.at(-1) ?? 0, retryAfterSeconds);
      const lastError = firstLine(reason, 1000).replaceAll("\0", "");
      await recordAttempt(store.db, { id, state, lastError }, retrySeconds);
      const fields = {
        project: stream.projectId,
        task: stream.taskId,
        round: payload.data.round,
        delivery: id,
      };
      store.logger?.warn(fields, `delivery ${state === "failed" ? "gave up" : "deferred"}: ${lastError}`);
      continue;
    }
    await job.persist(() => recordAttempt(store.db, { id, state: "delivered", lastError: null }));
  }
}

async function send(services: Services, { id, target, secretEnv, payload }: Delivery, signal: AbortSignal) {
  if (target !== FORGE_TARGET)
    return sendWebhook(
      { url: target, secretEnv: secretEnv ?? "" },
      id,
      completeNotification(payload),
      signal,
    );
  const { publishPullRequest } = await import("../../src/operations/pull-requests.ts");
  return publishPullRequest(services, payload.data, signal);
}
