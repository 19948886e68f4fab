import { plural } from "../../core/text.ts";
import { estimateTokens, modelFault, PAGES_PER_TURN, type Review, sizesOf } from "./review.ts";

/** The whole masked diff, in pages. One that could never be read to its end is refused before anything is paid. */
export async function readPages({ check, context, mask, signal }: Review): Promise<string[]> {
  const { pageChars } = sizesOf(check);
  const { maxIterations, tokensUsed } = context.review;
  const maxPages = 1 + (maxIterations - 1) * PAGES_PER_TURN;
  const tokensLeft = check.maxTokensPerTask - tokensUsed;
  const pages: string[] = [];
  let rest = "";
  let chars = 0;

  for await (const { text } of context.change.patches()) {
    signal.throwIfAborted();
    const patch = mask(text.endsWith("\n") ? text : `${text}\n`);
    chars += patch.length;
    rest += patch;
    while (rest.length > pageChars) {
      const end = findCut(rest.slice(0, pageChars));
      pages.push(rest.slice(0, end));
      rest = rest.slice(end);
    }
    if (pages.length >= maxPages) {
      throw modelFault(
        `The diff has more than ${plural(maxPages, "page")}, too many to read in ${plural(maxIterations, "turn")}. ` +
          "Split the change, or raise TOOL_LOOP_MAX_ITERATIONS_GATE.",
      );
    }
    // Every turn sends the first page again beside its new ones.
    if (pages.length > 0 && estimateTokens(chars + chars / PAGES_PER_TURN) > tokensLeft) {
      throw modelFault(
        `The diff alone needs more than the ${plural(tokensLeft, "token")} left of this task's budget. ` +
          "Split the change, or raise maxTokensPerTask.",
      );
    }
  }
  return [...pages, rest];
}

/** Where to end a page: before a file, else before a hunk or a line, as long as that leaves it mostly full. */
function findCut(page: string): number {
  for (const boundary of ["\ndiff --git ", "\n@@ ", "\n"]) {
    const index = page.lastIndexOf(boundary);
    if (index > page.length * 0.75) return index + 1;
  }
  return /[\ud800-\udbff]$/.test(page) ? page.length - 1 : page.length;
}
