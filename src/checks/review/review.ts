import { Fault } from "../../core/errors.ts";
import type { ReviewCheck } from "../../core/policy/review.ts";
import type { ReviewerContext } from "../types.ts";

/** A running review. It ends at the verdict or at a wait, after which a new one goes on. */
export interface Review {
  check: ReviewCheck;
  context: ReviewerContext;
  apiKey: string | undefined;
  /** The context's mask, which here also hides the API key. */
  mask: (text: string) => string;
  log: (line: string) => void;
  /** The context's signal, and the check's own time-out. */
  signal: AbortSignal;
  /** How much of that time-out is left. */
  secondsLeft: () => number;
}

/** A mistake of the model's. It goes back to the model, and the review goes on. */
export class Refusal extends Error {
  override readonly name = "Refusal";
}

export const modelFault = (reason: string): Fault => new Fault(reason, { origin: "model" });

/** Code takes three to four characters a token. The low end overestimates, which is the safe side for a budget. */
export const estimateTokens = (chars: number): number => Math.ceil(chars / 3);

export const PAGES_PER_TURN = 2;

/**
 * How the model's window is shared, in characters. The opening message takes at most half of the prompt, so
 * it always fits beside one turn's results, and the prompt leaves room for the reply.
 */
export function sizesOf({ model }: ReviewCheck) {
  const pageChars = Math.floor(model.contextTokens / 2);
  return {
    pageChars,
    promptChars: 5 * pageChars,
    turnChars: (PAGES_PER_TURN + 0.25) * pageChars,
    resultChars: Math.min(pageChars, 24_000),
  };
}

export function readApiKey({ apiKeyEnv }: ReviewCheck["model"]): string | undefined {
  if (apiKeyEnv === undefined) return undefined;
  // A key that was mounted from a file often ends in a newline.
  const key = process.env[apiKeyEnv]?.trim();
  if (!key)
    throw modelFault(`${apiKeyEnv} is not set. Give the workers the model's API key in that variable.`);
  if (/[^!-~]/.test(key)) {
    throw modelFault(`${apiKeyEnv} holds characters that no API key has. Set it to the key alone.`);
  }
  return key;
}
