import type { Finding } from "../core/findings.ts";
import { MERGE_CONFLICT } from "../core/gate-plan.ts";
import type { Revision } from "../core/task.ts";
import { readChange } from "../git/change.ts";
import { mergeInto } from "../git/trees.ts";
import type { Change, Repository } from "../git/types.ts";

/** The change as it would land: from the base's tip to its merge with the head. Or else what conflicts. */
export async function mergeChange<Source extends Repository>(
  change: Change<Source>,
  { baseTip, baseBranch }: Revision,
  signal: AbortSignal,
): Promise<Change<Source> | Finding[]> {
  const { repository, base, head } = change;
  if (baseTip === null || baseTip === base || head === base) return change;
  const merge = await mergeInto(repository, { baseTip, head }, signal);
  if ("commit" in merge) return readChange(repository, { base: baseTip, head: merge.commit }, signal);
  return conflictFindings(merge.conflicts, baseBranch ?? "", baseTip);
}

export function conflictFindings(paths: string[], baseBranch: string, baseTip: string): Finding[] {
  const message = `The change conflicts with ${baseBranch} here. Run \`git merge ${baseTip}\` or rebase onto that commit, and keep what both sides meant.`;
  const finding: Finding = { rule: MERGE_CONFLICT, severity: "error", message };
  // A folder that was renamed in two ways is a conflict with no path.
  return paths.length > 0 ? paths.map((path) => ({ ...finding, path })) : [finding];
}
