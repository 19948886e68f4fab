import { createHmac } from "node:crypto";
import { Fault, messageOf } from "../core/errors.ts";
import { readRetryAfter } from "../core/retry-after.ts";
import { startTimeLimit } from "../process/time-limit.ts";

const TIMEOUT_SECONDS = 20;

export interface WebhookTarget {
  url: string;
  secretEnv: string;
}

/** The receiver answered 410: it wants no more. */
export class Gone extends Fault {}

/** POSTs a body, signed to the Standard Webhooks spec. Throws a Fault unless the receiver answers 2xx. */
export async function sendWebhook(
  target: WebhookTarget,
  id: string,
  payload: unknown,
  signal: AbortSignal,
): Promise<void> {
  const body = JSON.stringify(payload);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", keyOf(target)).update(`${id}.${timestamp}.${body}`).digest("base64");
  // A URL's path or query is often itself a credential, so faults name the origin alone.
  const receiver = `The webhook at ${new URL(target.url).origin}`;
  const transient = { transient: true, origin: "agent" as const };

  const timeout = new AbortController();
  const cancelLimit = startTimeLimit(TIMEOUT_SECONDS, () =>
    timeout.abort(new Error(`no answer within ${TIMEOUT_SECONDS} s`)),
  );
  let response: Response;
  try {
    response = await fetch(target.url, {
      method: "POST",
      redirect: "manual",
      signal: AbortSignal.any([signal, timeout.signal]),
      headers: {
        "content-type": "application/json",
        "user-agent": "gatefleet",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": `v1,${signature}`,
      },
      body,
    });
    await response.body?.cancel();
  } catch (error) {
    signal.throwIfAborted();
    throw new Fault(
      `${receiver} could not be reached: ${messageOf((error as Error).cause ?? error)}`,
      transient,
    );
  } finally {
    cancelLimit();
  }

  if (response.ok) return;
  const reason = `${receiver} answered ${response.status}.`;
  if (response.status === 410) throw new Gone(reason, { origin: "agent" });
  const retryAfterSeconds = readRetryAfter(response.headers.get("retry-after"), Date.now());
  throw new Fault(reason, { ...transient, retryAfterSeconds });
}

/** The spec's secrets are `whsec_` and base64. Any other text is the key as it stands. */
function keyOf({ secretEnv }: WebhookTarget): Buffer {
  const secret = process.env[secretEnv]?.trim();
  if (!secret) throw new Fault(`${secretEnv} is not set on the worker, so the webhook cannot be signed.`);
  return secret.startsWith("whsec_")
    ? Buffer.from(secret.slice("whsec_".length), "base64")
    : Buffer.from(secret);
}
