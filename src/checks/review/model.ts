import { setTimeout as sleep } from "node:timers/promises";
import {
  generateText,
  InvalidResponseDataError,
  jsonSchema,
  type JSONSchema7,
  type LanguageModelUsage,
  type ModelMessage,
  tool,
} from "ai";
import { z } from "zod";
import type { ModelWait } from "../../core/model-limit.ts";
import { plural } from "../../core/text.ts";
import type { Reply } from "./conversation.ts";
import { classifyFailure, isMalformedCall, overflowFault, RateLimited, refusalFault } from "./faults.ts";
import { openModel, PROVIDER_OPTIONS } from "./providers.ts";
import { estimateTokens, type Review } from "./review.ts";

/** How long one turn may hold its slot waiting for the server, rather than give up a paid conversation. */
const MAX_WAIT_SECONDS = 120;
const MAX_RETRIES = 6;
const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };
/** Stands for a reply with nothing in it, which servers would refuse when it is sent back. */
const EMPTY_MESSAGE = { role: "assistant", content: "(no reply)" } as const;

type Tools = Record<string, { description: string; schema: z.ZodType }>;

/** Makes the function that asks the model for its next turn. It throws only Faults, and the signal's reason. */
export async function connectModel(review: Review, system: string, definitions: Tools) {
  const model = await openModel(review);
  // OpenAI's Responses API makes every field of a tool required, unless it is told not to.
  const strict = review.check.model.provider === "openai" ? false : undefined;
  // The SDK neither validates nor runs the calls, so that every mistake gets an answer of ours.
  const tools = Object.fromEntries(
    Object.entries(definitions).map(([name, { description, schema }]) => {
      const { $schema: _, ...input } = z.toJSONSchema(schema, { io: "input", target: "draft-7" });
      return [name, tool({ description, inputSchema: jsonSchema(input as JSONSchema7), strict })];
    }),
  );

  async function request(messages: ModelMessage[]): Promise<Reply> {
    let malformed = false;
    const result = await generateText({
      model,
      instructions: { role: "system", content: system, providerOptions: CACHED },
      messages: markForCache(messages),
      tools,
      maxOutputTokens: review.check.model.maxOutputTokens,
      providerOptions: PROVIDER_OPTIONS,
      maxRetries: 0,
      abortSignal: review.signal,
    }).catch((error: unknown) => {
      malformed = isMalformedCall(error);
      // An answer with no choices in it is an empty reply.
      if (!malformed && !InvalidResponseDataError.isInstance(error)) throw error;
    });

    const content = result?.responseMessages.find((message) => message.role === "assistant")?.content ?? [];
    const parts =
      typeof content === "string" ? [] : content.filter((part) => part.type !== "text" || part.text.trim());
    const tokens = countTokens(result?.usage, [system, tools, messages], parts);
    const overflowed = result?.rawFinishReason === "model_context_window_exceeded";
    if (overflowed || result?.finishReason === "content-filter") {
      await review.context.review.spend(tokens);
      throw overflowed ? overflowFault(review) : refusalFault(review, result.text || result.rawFinishReason);
    }
    return {
      message: parts.some(({ type }) => type !== "reasoning")
        ? { role: "assistant", content: parts }
        : EMPTY_MESSAGE,
      text: result?.text.trim() ?? "",
      calls: (result?.toolCalls ?? []).map((call) => ({
        id: call.toolCallId,
        name: call.toolName,
        input: withoutNulls(call.input),
      })),
      cutOff: ["length", "error"].includes(result?.finishReason ?? ""),
      malformed: malformed || result?.rawFinishReason === "MALFORMED_FUNCTION_CALL",
      tokens,
    };
  }

  /** With nothing paid for yet, a transient fault goes straight to the queue, where waiting holds no slot. */
  return async (
    messages: ModelMessage[],
    { paidFor }: { paidFor: boolean },
  ): Promise<Reply | { wait: ModelWait }> => {
    const { share } = review.context.review;
    const giveUpAtSecondsLeft = Math.max(review.secondsLeft() - MAX_WAIT_SECONDS, 0);
    for (let retries = 0; ; retries++) {
      const wait = await share.take("asking");
      if (wait) return { wait };
      try {
        return await request(messages);
      } catch (error) {
        review.signal.throwIfAborted();
        const fault = classifyFailure(review, error);
        if (fault instanceof RateLimited) return { wait: await share.refused(fault.details) };
        // The jitter keeps reviews that were refused together from returning together.
        const seconds =
          (fault.details.retryAfterSeconds ?? 2 ** retries) + Math.random() * 0.1 * 2 ** retries;
        const worthWaiting =
          paidFor && retries < MAX_RETRIES && review.secondsLeft() - seconds > giveUpAtSecondsLeft;
        if (!fault.details.transient || !worthWaiting) throw fault;
        review.log(`${fault.message} Trying again in ${plural(Math.round(seconds), "second")}.`);
        await sleep(seconds * 1000, undefined, { signal: review.signal });
      }
    }
  };
}

/** Sets two prompt-cache breakpoints: where the last request ended, to read its cache, and at the end, to write one. */
function markForCache(messages: ModelMessage[]): ModelMessage[] {
  const ends = [messages.findLastIndex(({ role }) => role === "assistant") - 1, messages.length - 1];
  return messages.map((message, index) =>
    ends.includes(index) ? { ...message, providerOptions: CACHED } : message,
  );
}

/** Models often send null for a field that they mean to leave out. */
function withoutNulls(input: unknown): unknown {
  return JSON.parse(JSON.stringify(input ?? {}, (_, value: unknown) => value ?? undefined));
}

/** What a server leaves out or reports as zero is estimated, so that no budget is endless. */
function countTokens(usage: LanguageModelUsage | undefined, input: unknown, output: unknown): number {
  const count = (reported: number | undefined, content: unknown) =>
    reported !== undefined && reported > 0
      ? Math.ceil(reported)
      : estimateTokens(JSON.stringify(content).length);
  return count(usage?.inputTokens, input) + count(usage?.outputTokens, output);
}
