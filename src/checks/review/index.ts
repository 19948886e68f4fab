import type { ReviewCheck } from "../../core/policy/review.ts";
import { plural } from "../../core/text.ts";
import { startCountdown } from "../../process/time-limit.ts";
import type { ReviewerContext, CheckEnding } from "../types.ts";
import { modelFault, readApiKey, type Review } from "./review.ts";

/** Shorter keys are the placeholders that local servers take, and masking them would garble the code. */
const MIN_MASKED_KEY_CHARS = 8;

/** Has a model judge the change. It ends in a valid verdict, a wait or a Fault, never a pass by default. */
export async function runReviewCheck(check: ReviewCheck, context: ReviewerContext): Promise<CheckEnding> {
  const apiKey = readApiKey(check.model);
  // The AI SDK is slow to load, and most policies have no reviewer.
  const { converse } = await import("./loop.ts");

  const timeout = new AbortController();
  const countdown = startCountdown(check.timeoutSeconds, () => {
    // Lasting, because another try would pay for the same conversation and most likely end the same way.
    const limit = plural(check.timeoutSeconds, "second");
    timeout.abort(
      modelFault(`The reviewer gave no verdict within ${limit}. Raise the check's timeoutSeconds.`),
    );
  });

  const masksKey = apiKey !== undefined && apiKey.length >= MIN_MASKED_KEY_CHARS;
  const mask = (text: string) => context.mask(masksKey ? text.replaceAll(apiKey, "[API key]") : text);
  const review: Review = {
    check,
    context,
    apiKey,
    mask,
    log: (line) => context.log(`${mask(line)}\n`),
    signal: AbortSignal.any([context.signal, timeout.signal]),
    secondsLeft: countdown.secondsLeft,
  };
  try {
    return await converse(review);
  } catch (error) {
    // Whatever an interrupted call threw, the cause is what interrupted it.
    review.signal.throwIfAborted();
    throw error;
  } finally {
    countdown.cancel();
  }
}
