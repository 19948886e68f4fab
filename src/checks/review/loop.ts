import { describeModelWait, type ModelWait } from "../../core/model-limit.ts";
import { plural } from "../../core/text.ts";
import type { CheckEnding, Parked } from "../types.ts";
import { findUnanswered } from "./commands.ts";
import { Conversation } from "./conversation.ts";
import { connectModel } from "./model.ts";
import { readPages } from "./pages.ts";
import { writeOpening, writeSystemPrompt } from "./prompt.ts";
import { modelFault, type Review, sizesOf } from "./review.ts";
import { answerCalls, TOOLS } from "./tools.ts";
import { readVerdict } from "./verdict.ts";

const WARN_AT_TURNS_LEFT = 3;
/** Long enough for a daily quota to be renewed. */
const WAIT_TIMEOUT_SECONDS = 24 * 3600;

/** The tool loop. Each pass answers the model's latest reply, if there is one, and asks for the next. */
export async function converse(review: Review): Promise<CheckEnding> {
  const { check, context } = review;
  const { maxIterations, memory, share } = context.review;
  let taskTokens = context.review.tokensUsed;
  requireBudget(review, taskTokens);
  const resumed = memory instanceof Conversation ? memory : undefined;
  // Asked this early so that a review which must wait does not read its diff for nothing.
  const firstWait = await share.take("running");
  if (firstWait) return waitForModel(review, firstWait, resumed);
  const conversation = resumed ?? (await begin(review));
  const ask = await connectModel(review, writeSystemPrompt(review), TOOLS);
  const answer = answerCalls(review, conversation);

  for (;;) {
    const { unanswered } = conversation;
    if (unanswered) {
      // No call of the turn runs before all are decided, so that its commands run in order in one tree.
      const command = findUnanswered(review, unanswered);
      if (command !== undefined) {
        review.log(`Waiting for approval to run: ${command}`);
        const timeoutSeconds = check.approvalTimeoutSeconds;
        return { outcome: "parked", command, memory: conversation, timeoutSeconds };
      }
      const turnsLeft = Math.min(
        maxIterations - conversation.turns,
        Math.ceil((check.maxTokensPerTask - taskTokens) / unanswered.tokens),
      );
      const warning = `You have at most ${plural(turnsLeft, "turn")} left, and must end with submit_verdict.`;
      conversation.addResults(
        await answer(unanswered),
        turnsLeft <= WARN_AT_TURNS_LEFT ? warning : undefined,
      );
    }

    conversation.makeRoom(sizesOf(check).promptChars);
    const reply = await ask(conversation.messages, { paidFor: conversation.turns > 0 });
    if ("wait" in reply) return waitForModel(review, reply.wait, conversation);
    await share.replied();
    conversation.addReply(reply);
    taskTokens = await context.review.spend(reply.tokens);
    review.log(`Turn ${conversation.turns}: ${plural(reply.tokens, "token")}. ${reply.text}`.trim());

    const verdict = readVerdict(reply, conversation.unreadPages());
    if (typeof verdict !== "string") {
      review.log(`Verdict: ${verdict.judgement.outcome}. ${verdict.summary}`.trim());
      return { ...verdict.judgement, tokens: conversation.tokens };
    }
    // Both limits are checked here, so that nothing is run or put to a person for a reply that cannot be followed up.
    if (conversation.turns >= maxIterations) {
      const setting = reply.cutOff ? "model.maxOutputTokens" : "TOOL_LOOP_MAX_ITERATIONS_GATE";
      throw modelFault(
        `The reviewer gave no valid verdict in ${plural(maxIterations, "turn")}. ` +
          `Use a stronger model or raise ${setting}. Its last reply: ${review.mask(verdict)}`,
      );
    }
    requireBudget(review, taskTokens);
  }
}

/** A conversation with nothing paid for is not kept, so that any worker can take the review. */
function waitForModel({ check, log }: Review, model: ModelWait, conversation?: Conversation): Parked {
  log(`Waiting on ${describeModelWait(model)}`);
  const timeoutSeconds = check.model.waitTimeoutSeconds ?? WAIT_TIMEOUT_SECONDS;
  return { outcome: "parked", model, timeoutSeconds, memory: conversation?.turns ? conversation : undefined };
}

async function begin(review: Review): Promise<Conversation> {
  const conversation = new Conversation(await readPages(review));
  conversation.open(await writeOpening(review, conversation));
  return conversation;
}

function requireBudget({ check }: Review, taskTokens: number): void {
  if (taskTokens < check.maxTokensPerTask) return;
  throw modelFault(
    `This task's reviews have used ${taskTokens} tokens, and maxTokensPerTask is ${check.maxTokensPerTask}. ` +
      "`gatefleet retry` grants a fresh budget.",
  );
}
