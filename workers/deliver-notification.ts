import { z } from "zod";
import { isUnavailable } from "../db/errors.ts";
import { Gone, sendWebhook } from "../src/agents/webhook.ts";
import { faultOf } from "../src/core/errors.ts";
import { taskKeySchema } from "../src/core/names.ts";
import { firstLine } from "../src/core/text.ts";
import type { Services } from "../src/operations/services.ts";
import { type Delivery, FORGE_TARGET, readNextDelivery, recordAttempt } from "../src/store/deliveries.ts";
import type { ErrandHandler } from "./errands.ts";

const streamSchema = taskKeySchema.extend({ target: z.string() });

/** Sends one task's deliveries to one target, in order. One that must wait holds up those behind it. */
export const deliverNotifications: ErrandHandler = async (services, data, signal) => {
  const { store, config } = services;
  const stream = streamSchema.parse(data);
  for (;;) {
    const [next] = await readNextDelivery(store.db, stream);
    if (!next) return undefined;
    const { delivery, waitSeconds, ageSeconds } = next;
    if (waitSeconds > 0) return waitSeconds;
    try {
      await send(services, delivery, signal);
    } catch (error) {
      if (signal.aborted || isUnavailable(error)) throw error;
      const fault = faultOf(error);
      const delays = config.retryDelaysSeconds;
      // A receiver may be down for hours. A fault in our own settings gets only the usual retries.
      const hopeless = error instanceof Gone || (!fault.transient && delivery.attempts >= delays.length);
      const state = hopeless || ageSeconds >= config.deliveryGiveUpSeconds ? "failed" : "pending";
      const retrySeconds = Math.max(
        delays[delivery.attempts] ?? delays.at(-1) ?? 0,
        fault.retryAfterSeconds ?? 0,
      );
      const lastError = firstLine(fault.reason, 1000).replaceAll("\0", "");
      await recordAttempt(store.db, { id: delivery.id, state, lastError, retrySeconds });
      const fields = {
        project: stream.projectId,
        task: stream.taskId,
        round: delivery.payload.data.round,
        delivery: delivery.id,
      };
      store.logger?.warn(fields, `delivery ${state === "failed" ? "gave up" : "deferred"}: ${lastError}`);
      continue;
    }
    await recordAttempt(store.db, { id: delivery.id, state: "delivered", lastError: null, retrySeconds: 0 });
  }
};

async function send(services: Services, { id, target, secretEnv, payload }: Delivery, signal: AbortSignal) {
  if (target !== FORGE_TARGET)
    return sendWebhook({ url: target, secretEnv: secretEnv ?? "" }, id, payload, signal);
  const { publishPullRequest } = await import("../src/operations/pull-requests.ts");
  return publishPullRequest(services, payload.data, signal);
}
