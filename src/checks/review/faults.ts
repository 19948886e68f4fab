import { APICallError } from "ai";
import { Fault, messageOf } from "../../core/errors.ts";
import { readRetryAfter } from "../../core/retry-after.ts";
import { firstLine } from "../../core/text.ts";
import { modelFault, type Review } from "./review.ts";

/** Servers agree on no status or code for it. */
const OVERFLOW = /context[ _-](length|window|size|limit)|(prompt|input) is too long/i;

export function overflowFault({ check: { model } }: Review, detail = ""): Fault {
  return modelFault(
    `The conversation does not fit the context window of ${model.name}. ` +
      `Set model.contextTokens below ${model.contextTokens}. ${detail}`.trim(),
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
  const transient = (reason: string) =>
    new Fault(reason, {
      origin: "model",
      transient: true,
      retryAfterSeconds: readRetryAfter(responseHeaders?.["retry-after"], Date.now()),
    });

  const model = `The model ${check.model.name}`;
  if (status === undefined) return transient(`${model} could not be reached: ${detail}`);
  if (status < 300) return transient(`${model} sent an answer that could not be read: ${detail}`);
  const answered = `${model} answered ${status}: ${detail}`;
  if (status === 408 || status === 409 || status === 429) return transient(answered);
  if (status === 413 || OVERFLOW.test(said)) return overflowFault(review, answered);
  if (status >= 500) return transient(answered);
  return modelFault(`${answered} (${advise(review, status)})`);
}

const NO_RESPONSE: Partial<APICallError> = {};

function advise({ check: { model } }: Review, status: number): string {
  if (status === 401 || status === 403) {
    return model.apiKeyEnv ? `check the key in ${model.apiKeyEnv}` : "name a key in model.apiKeyEnv";
  }
  if (status < 400) return "redirects are not followed: set model.baseUrl to the final address";
  if (status === 404) return "check model.name and model.baseUrl, which usually ends in /v1";
  return "check the model's settings in the policy";
}
