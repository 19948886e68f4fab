import { finishJudgement } from "../../src/checks/results.ts";
import { worstFault } from "../../src/core/errors.ts";
import { type CheckResult, type Finding, judge } from "../../src/core/findings.ts";
import { type GateFacts, planGate } from "../../src/core/gate-plan.ts";
import type { Report } from "../../src/core/machine/inputs.ts";
import { needsTree } from "../../src/core/policy/policy.ts";
import type { Attempt } from "../attempt.ts";
import { RunningChecks } from "./running-checks.ts";

export async function runGate(attempt: Attempt): Promise<Report> {
  await attempt.openChange();
  const files = (await attempt.shared.change?.files()) ?? null;
  return runChecks(attempt, { files, flaws: await openMerge(attempt) });
}

/** Does what the gate's plan says, step by step, and returns the attempt's last report. */
export async function runChecks(
  attempt: Attempt,
  { files, flaws }: Pick<GateFacts, "files" | "flaws">,
): Promise<Report> {
  const { job, shared } = attempt;
  const { task, gate, rules } = shared;
  const isSandboxed = job.context.services.config.sandbox === "bwrap";
  const facts = { gate, policy: rules.policy, task, files, flaws, isSandboxed };
  const checks = new RunningChecks(attempt);
  let [results, isDurable, isCutOff]: [CheckResult[], boolean, boolean] = [[], true, false];

  /** What has finished is durable before anything else starts, so no takeover runs it again. */
  async function reportProgress(subagent: string): Promise<void> {
    if (!isDurable || attempt.announced !== subagent)
      await attempt.report({ type: "progress", results: [...results], subagent });
    [attempt.announced, isDurable] = [subagent, true];
  }

  try {
    for (;;) {
      const running = checks.names;
      const step = planGate({ ...facts, results, running });
      results = step.results;
      if (step.type === "wait")
        return { type: "park", results, check: step.check.name, timeoutSeconds: step.check.timeoutSeconds };
      if (step.type !== "run" && step.type !== "busy")
        return { type: "judge", results, fault: worstFault(checks.faults) };
      if (step.type === "run" && !job.context.draining && !isCutOff && checks.makeRoom()) {
        await reportProgress(running[0] ?? step.check.name);
        checks.start(step.check);
        continue;
      }
      if (running[0] === undefined) return { type: "hand_over", results };

      // An attempt that is cut off has only its last report left to make.
      if (!job.interruption) await reportProgress(running[0]);
      const ended = await checks.nextEnding();
      if ("parked" in ended) return { type: "park", results, ...ended.parked };
      if (ended.outcome === "broken" && job.interruption) isCutOff = true;
      else [results, isDurable] = [[...results, ended], false];
    }
  } finally {
    await checks.stop();
  }
}

/** Merges the change with the base's tip, for the checks that need a tree. Returns what rules the change out. */
async function openMerge(attempt: Attempt): Promise<Finding[]> {
  const { shared, job } = attempt;
  const { change, task, gate, rules } = shared;
  if (!change || (gate === "secops" && !rules.policy.secops.some(needsTree))) return [];
  const [{ findJunk }, { mergeChange }] = await Promise.all([
    import("../../src/checks/junk.ts"),
    import("../../src/checks/merge.ts"),
  ]);
  const junk = gate === "qa" && !task.state.mergeGroup ? await findJunk(change, job.signal) : [];
  const merged = junk.length > 0 ? junk : await mergeChange(change, task, job.signal);
  if (Array.isArray(merged)) return finishJudgement(judge(merged), shared.mask).findings;
  shared.merged = merged;
  if (rules.policy[gate].some(needsTree)) await attempt.openTrees(merged);
  return [];
}
