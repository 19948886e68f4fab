import { z } from "zod";
import { clip, plural } from "../../core/text.ts";
import type { Workspace } from "../../workspace/types.ts";
import { succeeded } from "../../process/command.ts";
import { throwIfDiskFilled } from "../../process/disk-space.ts";
import type { Ending } from "../../process/types.ts";
import { maskFound } from "../secrets/mask-found.ts";
import type { Reply } from "./conversation.ts";
import { Refusal, type Review, sizesOf } from "./review.ts";

export const COMMAND_TOOL = "run_command";
export const commandSchema = z.object({ command: z.string().trim().min(1).describe("A shell line.") });

const MAX_APPROVAL_CHARS = 1000;
/** Characters that would make a command read differently from how it runs. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u;

type Decision = { kind: "run" } | { kind: "ask" } | { kind: "refuse"; reason: string };

/** Commands are compared whole, so that nothing can be appended to one that is allowed. */
function decide({ check, context, mask }: Review, command: string): Decision {
  if (check.allowCommands.includes(command)) return { kind: "run" };
  const answers = context.review.answers.filter((answer) => answer.command === command);
  const denial = answers.find(({ approved }) => !approved);
  if (denial) {
    const why = denial.reason ? `Their reason: ${denial.reason}` : "They gave no reason.";
    return { kind: "refuse", reason: `A person denied this command. Do not ask for it again. ${why}` };
  }
  if (answers.length > 0) return { kind: "run" };
  // The person must see exactly what will run, and an answer to a masked or cut command would never match it.
  if (command.length > MAX_APPROVAL_CHARS || INVISIBLE.test(command) || mask(command) !== command) {
    const reason =
      `A command that needs approval must be one line of at most ${MAX_APPROVAL_CHARS} visible characters, ` +
      "with no secret in it.";
    return { kind: "refuse", reason };
  }
  return { kind: "ask" };
}

/** The first command of a reply that a person has yet to answer. */
export function findUnanswered(review: Review, { calls, cutOff }: Reply): string | undefined {
  if (cutOff) return undefined;
  return calls
    .filter(({ name }) => name === COMMAND_TOOL)
    .flatMap(({ input }) => commandSchema.safeParse(input).data?.command ?? [])
    .find((command) => decide(review, command).kind === "ask");
}

/** Makes the function that runs a reviewer's commands. They share one checkout, which the first of them opens. */
export function commandRunner(review: Review) {
  const { check, context, mask, signal } = review;
  let workspace: Workspace | undefined;

  return async (command: string): Promise<{ heading: string; output: string }> => {
    const decision = decide(review, command);
    if (decision.kind !== "run") {
      throw new Refusal(decision.kind === "refuse" ? decision.reason : "This command is not approved.");
    }
    workspace ??= await context.workspace();
    signal.throwIfAborted();
    const { env, network, mounts, commandTimeoutSeconds: timeoutSeconds } = check;
    const result = await workspace.run({ run: command, env, network, mounts }, { timeoutSeconds, signal });
    const { ending, output, withheld } = result;
    const failed = !succeeded(result);
    if (failed) throwIfDiskFilled(result);
    // The reviewer's findings go to the agent, so it is not told how the policy could grant more.
    const cause = failed && withheld ? " The review's sandbox may be the cause, rather than the change." : "";
    const heading = `The command ${describe(ending, timeoutSeconds)}.${cause}`;
    const masked = await maskFound(output, mask, signal);
    review.log([masked, heading, ...(failed && withheld ? [withheld] : [])].join("\n"));
    return { heading: mask(heading), output: clip(masked, sizesOf(check).resultChars) };
  };
}

function describe(ending: Ending, timeoutSeconds: number): string {
  switch (ending.kind) {
    case "exited":
      return `exited with code ${ending.code}`;
    case "signalled":
      return `was ended by ${ending.signal}`;
    case "timed-out":
      return `was stopped after ${plural(timeoutSeconds, "second")}`;
  }
}
