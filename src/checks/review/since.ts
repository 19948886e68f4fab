import { plural } from "../../core/text.ts";
import { readPatches } from "../../git/change-patches.ts";
import { readChange } from "../../git/change.ts";
import { maskFound } from "../secrets/mask-found.ts";
import { type Review, sizesOf } from "./review.ts";

/**
 * What changed in these files since an earlier head, masked; null if the two cannot be compared. Other files are
 * left out, because after a rebase they are the base's changes. It is an aid, so it is cut to size.
 */
export async function readChangesSince(
  review: Review,
  earlier: string,
  paths: Set<string>,
): Promise<string | null> {
  const { check, context, mask, signal } = review;
  const { repository, head } = context.change;
  let text = "";
  try {
    await repository.ensure([earlier], signal);
    const change = readChange(repository, { base: earlier, head }, signal);
    for await (const patch of readPatches(change, { signal, wanted: ({ path }) => paths.has(path) })) {
      if (text.length > sizesOf(check).pageChars) return `${text}[More files have changed.]`;
      text += await maskFound(hideRemovedLines(patch.text), mask, signal);
    }
    return text;
  } catch {
    // A force-push can take the commit out of the remote's reach.
    signal.throwIfAborted();
    return null;
  }
}

/**
 * The mask knows the secrets of this round's change, and not one that the author has since rewritten out of
 * history. So nothing that only the earlier head has is shown: no removed line, and no hunk's heading.
 */
function hideRemovedLines(patch: string): string {
  const start = patch.indexOf("\n@@ ");
  if (start < 0) return patch;
  // Not the `m` flag, which would also take a carriage return for the end of a line.
  const hunks = patch
    .slice(start)
    .replace(/(\n@@ [^@]* @@)[^\n]*/g, "$1")
    .replace(/(?:\n-[^\n]*)+/g, (lines) => `\n-[${plural(lines.split("\n").length - 1, "line")} removed]`);
  return patch.slice(0, start) + hunks;
}
