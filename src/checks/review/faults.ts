import { APICallError } from "ai";
import { Fault, messageOf } from "../../core/errors.ts";
import { MIN_CONTEXT_TOKENS } from "../../core/policy/review.ts";
import { MAX_RETRY_AFTER_SECONDS, readRetryAfter } from "../../core/retry-after.ts";
import { firstLine } from "../../core/text.ts";
import { modelFault, type Review } from "./review.ts";

/** Servers agree on no status or code for it. */
const OVERFLOW = /context[ _-](length|window|size|limit)|(prompt|input) is too long/i;

/** Google's "exceeded your current quota" is not among these, since it says that of a limit per minute too. */
const NO_QUOTA = /insufficient[ _](quota|balance|credits)|exceeded_current_quota_error|\blimit: 0(?![\d.])/i;
/** One request is larger than all that the key may send in a minute. */
const NEVER_FITS = /request too large for/i;

/** A 429 that waiting can cure. It pauses the key for the whole fleet. */
export class RateLimited extends Fault {}

/** Asking again in the same conversation would only be refused again. */
export function refusalFault({ check, mask }: Review, said = ""): Fault {
  return modelFault(
    `The model ${check.model.name} refused to review this change (${firstLine(mask(said), 300) || "no reason given"}). ` +
      "Have a person review it and override the gate, or use another model.",
  );
}

/** Groq checks a model's tool calls itself, and answers 400 to one that is wrong. */
export const isMalformedCall = (error: unknown): boolean =>
  APICallError.isInstance(error) &&
  error.statusCode === 400 &&
  /"tool_use_failed"/.test(error.responseBody ?? "");

export function overflowFault({ check: { model } }: Review, detail = ""): Fault {
  const advice =
    model.contextTokens > MIN_CONTEXT_TOKENS
      ? `Set model.contextTokens below ${model.contextTokens}, or give the server a larger window.`
      : "model.contextTokens is at its lowest, so give the server a larger window.";
  return modelFault(
    `The conversation does not fit the context window of ${model.name}. ${advice} ${detail}`.trim(),
  );
}

/** What a failed request means. The original error is dropped, since it holds the whole request. */
export function classifyFailure(review: Review, error: unknown): Fault {
  if (error instanceof Fault) return error;
  const { apiKey, check, mask } = review;
  const {
    statusCode: status,
    responseHeaders,
    responseBody,
  } = APICallError.isInstance(error) ? error : NO_RESPONSE;
  // An error in a form that the SDK does not know has the bare status text as its message.
  const known = APICallError.isInstance(error) && error.data !== undefined;
  const said = !known && responseBody?.trim() ? responseBody : messageOf(error);
  // Servers echo a key that they refuse.
  const detail = firstLine(
    mask(apiKey ? said.replaceAll(apiKey, "[API key]") : said).replace(/\s+/g, " "),
    400,
  );
  const retryAfterSeconds = readWaitSeconds(responseHeaders, responseBody);
  const retry = { origin: "model", transient: true, retryAfterSeconds } as const;
  const transient = (reason: string) => new Fault(reason, retry);

  const model = `The model ${check.model.name}`;
  if (status === undefined) return transient(`${model} could not be reached: ${detail}`);
  if (status < 300) return transient(`${model} sent an answer that could not be read: ${detail}`);
  const answered = `${model} answered ${status}: ${detail}`;
  if (status < 500 && NEVER_FITS.test(said))
    return modelFault(
      `${answered} (lower model.contextTokens or model.maxOutputTokens, or raise the key's limit)`,
    );
  if (status === 402 || (status === 429 && NO_QUOTA.test(responseBody ?? "")))
    return modelFault(`${answered} (the key has no quota left: add some, then run \`gatefleet retry\`)`);
  if (status === 429) return new RateLimited(answered, retry);
  if (status === 408 || status === 409) return transient(answered);
  if (status === 413 || OVERFLOW.test(said)) return overflowFault(review, answered);
  if (status >= 500) return transient(answered);
  return modelFault(`${answered} (${advise(review, status)})`);
}

const NO_RESPONSE: Partial<APICallError> = {};

/** OpenAI has a finer header beside the standard one, and Google names the wait only in the body. */
function readWaitSeconds(headers: Record<string, string> = {}, body = ""): number | undefined {
  const ms = Number(headers["retry-after-ms"] || NaN);
  if (ms >= 0) return Math.min(ms / 1000, MAX_RETRY_AFTER_SECONDS);
  return readRetryAfter(headers["retry-after"] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1], Date.now());
}

function advise({ check: { model } }: Review, status: number): string {
  if (status === 401 || status === 403) {
    return model.apiKeyEnv ? `check the key in ${model.apiKeyEnv}` : "name a key in model.apiKeyEnv";
  }
  if (status < 400) return "redirects are not followed: set model.baseUrl to the final address";
  if (status === 404) return "check model.name and model.baseUrl, which usually ends in /v1";
  return "check the model's settings in the policy";
}
