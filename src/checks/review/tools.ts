import { z } from "zod";
import { clip, firstLine, plural } from "../../core/text.ts";
import { COMMAND_TOOL, commandRunner, commandSchema } from "./commands.ts";
import type { Call, Conversation, Reply, ToolResult } from "./conversation.ts";
import { listFiles, listSchema, readFile, readSchema, searchFiles, searchSchema } from "./files.ts";
import { PAGES_PER_TURN, Refusal, type Review, sizesOf } from "./review.ts";
import { CUT_OFF, readVerdict, VERDICT_TOOL, verdictSchema } from "./verdict.ts";

const MAX_CALLS_PER_TURN = 32;
const MAX_REFUSAL_CHARS = 2000;
const TURN_IS_FULL = "This turn's results are full. Make this call again in your next turn.";

const pageSchema = z.object({ page: z.int().positive() });

export const TOOLS = {
  read_diff: {
    description: `Returns a page of the diff. Ask for at most ${PAGES_PER_TURN} pages in a turn.`,
    schema: pageSchema,
  },
  read_file: { description: "Returns the numbered lines of a committed file.", schema: readSchema },
  list_files: { description: "Lists a folder as it is after the change.", schema: listSchema },
  search_files: {
    description: "Finds literal text in the files as they are after the change.",
    schema: searchSchema,
  },
  [COMMAND_TOOL]: {
    description:
      "Runs a shell line in a scratch checkout of the change. The other tools never see what it writes, " +
      "and later turns may not either.",
    schema: commandSchema,
  },
  [VERDICT_TOOL]: {
    description: "Ends the review. It must be the only call of its turn.",
    schema: verdictSchema,
  },
};

/** Makes the function that answers a reply which did not end the review: one result for each call, in order. */
export function answerCalls(
  review: Review,
  conversation: Conversation,
): (reply: Reply) => Promise<ToolResult[]> {
  const runCommand = commandRunner(review);
  const { turnChars, resultChars } = sizesOf(review.check);

  async function perform(
    { name, input }: Call,
    objection: string,
  ): Promise<Pick<ToolResult, "text" | "page">> {
    switch (name) {
      case "read_diff": {
        const { page } = parse(pageSchema, input);
        const count = conversation.pages.length;
        if (page > count) throw new Refusal(`The diff has ${plural(count, "page")}.`);
        return { text: conversation.quotePage(page), page };
      }
      case "read_file":
        return { text: conversation.quote(await readFile(review, parse(readSchema, input))) };
      case "list_files":
        return { text: conversation.quote(await listFiles(review, parse(listSchema, input))) };
      case "search_files":
        return { text: conversation.quote(await searchFiles(review, parse(searchSchema, input))) };
      case COMMAND_TOOL: {
        const { heading, output } = await runCommand(parse(commandSchema, input).command);
        return { text: `${heading}\n${conversation.quote(output)}` };
      }
      case VERDICT_TOOL:
        throw new Refusal(objection);
      default:
        throw new Refusal(`There is no such tool. The tools are ${Object.keys(TOOLS).join(", ")}.`);
    }
  }

  function refuse(reason: string, call?: Call): ToolResult {
    const text = clip(review.mask(reason), MAX_REFUSAL_CHARS);
    review.log(`Told the model: ${text}`);
    return { call, text, isError: true };
  }

  return async (reply) => {
    const verdict = readVerdict(reply, conversation.unreadPages());
    const objection = typeof verdict === "string" ? verdict : "Submit the verdict again.";
    if (reply.calls.length === 0) return [refuse(objection)];

    const results: ToolResult[] = [];
    let room = turnChars;
    for (const call of reply.calls) {
      review.log(firstLine(review.mask(`${call.name} ${JSON.stringify(call.input)}`), 1200));
      // Room is checked first, so that a command never runs only to have its output thrown away.
      const needed = call.name === "read_diff" ? sizesOf(review.check).pageChars : resultChars;
      try {
        if (reply.cutOff) throw new Refusal(CUT_OFF);
        if (needed > room || results.length >= MAX_CALLS_PER_TURN) throw new Refusal(TURN_IS_FULL);
        const result = await perform(call, objection);
        room -= result.text.length;
        results.push({ call, isError: false, ...result });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        results.push(refuse(error.message, call));
      }
    }
    return results;
  };
}

function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new Refusal(`The input is not valid.\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
