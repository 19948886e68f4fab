import type { Finding } from "../../core/findings.ts";
import { matchesAny } from "../../core/globs.ts";
import type { SarifCheck } from "../../core/policy/scanners.ts";
import { readPatches } from "../../git/change-patches.ts";
import { changedLines, createMoveTracker } from "../guard/markers.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { fingerprintOf } from "../waivers.ts";
import type { Habits } from "./habits.ts";

const ONLY_A_COMMENT = /^(?:#|\/\/|\/\*)/;

/** The comments that the change adds and that make this scanner leave findings out, so that no report shows them. */
export async function findHidingComments(
  check: SarifCheck,
  { name, hidingComments }: Habits,
  { change, signal }: CheckContext,
): Promise<Finding[]> {
  if (!hidingComments || hidingComments.unlessRunWith?.test(check.run)) return [];
  const isObeyed = matchesAny(hidingComments.files);
  const pause = createPause(signal);
  const added: { path: string; text: string; line: number }[] = [];
  const removed: string[] = [];
  for await (const { file, text: patch } of readPatches(change, {
    signal,
    wanted: ({ path }) => isObeyed(path),
  })) {
    for await (const { isAdded, text, line } of changedLines(patch, pause)) {
      if (!hidingComments.pattern.test(text)) continue;
      // The line is copied, because a slice of the diff would keep the whole diff in memory.
      if (isAdded) added.push({ path: file.path, text: structuredClone(text), line });
      // A comment on a line of its own covers other code once it has moved.
      else if (!ONLY_A_COMMENT.test(text)) removed.push(structuredClone(text));
    }
  }
  const wasMoved = createMoveTracker(removed);
  return added
    .filter(({ text }) => !wasMoved(text))
    .map(({ path, text, line }) => ({
      rule: "suppression-added",
      severity: check.suppressions === "reject" ? "error" : "warning",
      message: `This comment hides findings from ${name}. Remove it and fix what it hides.`,
      path,
      line,
      fingerprint: fingerprintOf(["suppression-added", path, text].join("\0")),
    }));
}
