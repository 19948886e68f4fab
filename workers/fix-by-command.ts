import { pushFix, runCommandAgent } from "../src/agents/command.ts";
import { createMask } from "../src/checks/mask.ts";
import type { Correction } from "../src/core/correction.ts";
import type { Report } from "../src/core/machine/inputs.ts";
import { fixBranchOf } from "../src/core/names.ts";
import type { Agent } from "../src/core/policy/policy.ts";
import { branchNameOf } from "../src/forge/next-step.ts";
import { readChange } from "../src/git/change.ts";
import type { Services } from "../src/operations/services.ts";
import { pinRevision } from "../src/operations/submit.ts";
import type { Attempt } from "./attempt.ts";
import type { Workbench } from "./workbench.ts";

interface Fixing {
  services: Services;
  attempt: Attempt;
  bench: Workbench;
  agent: Extract<Agent, { type: "command" }>;
  correction: Correction;
}

/** Has a command agent fix the change, and lands the fix at most once: it is recorded before it is pushed. */
export async function fixByCommand(
  { services, attempt, bench, agent, correction }: Fixing,
  signal: AbortSignal,
): Promise<Report> {
  const { task, rules } = attempt.claim;
  const { repository, base } = bench.change;
  // The base itself can be submitted, and is rejected as empty. Nothing unjudged may land on it.
  const movable = task.branch && task.branch !== branchNameOf(task.baseBranch ?? "") ? task.branch : null;
  const target = movable
    ? { branch: movable, expected: task.head }
    : { branch: fixBranchOf(task.taskId), expected: null };
  const push = (commit: string) => pushFix({ repository, commit, ...target, signal });

  // An earlier attempt may have made the fix already, and even pushed it.
  let commit = task.roundState.fix;
  let pushed = commit ? await push(commit) : "missing";
  if (!commit || pushed === "missing") {
    const workspaces = bench.workspaces(signal);
    commit = await runCommandAgent({
      repository,
      workspaces,
      agent,
      correction,
      base,
      signal,
      log: bench.log,
    });
    // The agent may have printed a secret that is only in what it wrote.
    const { mask } = bench.scene;
    const maskFix = await createMask(readChange(repository, { base, head: commit }, signal), [], signal);
    bench.scene.mask = (text) => maskFix(mask(text));
    await bench.clear("agent");
    await attempt.report({ type: "fix", commit });
    pushed = await push(commit);
  }

  // When someone else has moved the branch, their commit is the change now.
  const head = pushed === "pushed" ? commit : `refs/heads/${target.branch}`;
  const next = await pinRevision(services, rules, { head, base: task.baseBranch ?? undefined }, signal);
  return { type: "deliver", next: { ...next, branch: task.branch } };
}
