import { randomUUID } from "node:crypto";
import { judgeGate } from "../../../src/core/gate-plan.ts";
import { GATES } from "../../../src/core/gates.ts";
import { trialPolicyOf, type TrialResult } from "../../../src/core/landing/queue.ts";
import type { Report } from "../../../src/core/machine/inputs.ts";
import type { Rules, Task } from "../../../src/core/task.ts";
import { readChange } from "../../../src/git/change.ts";
import type { CachedRepository } from "../../../src/workspace/types.ts";
import { Attempt } from "../../attempt.ts";
import type { EndedRun } from "../../run-log.ts";
import type { RunningJob } from "../../running-job.ts";
import { runChecks } from "../gate.ts";

export interface TrialRequest {
  rules: Rules;
  repository: CachedRepository;
  /** The topmost change's task, which keeps the logs. */
  task: Task;
  tip: string;
  commit: string;
  /** Tells this trial from others of the same commit. A takeover gives it the same, and so finds its finished runs. */
  number: number;
  now: string;
  /** No stored run counts, not even the base's. */
  isRetry: boolean;
  isBaseGreen: boolean;
  saveRuns: (runs: EndedRun[]) => Promise<void>;
}

/** Runs both gates' checks that need a tree on a commit of the stack. Undefined if it was stopped first. */
export async function runTrial(job: RunningJob, request: TrialRequest): Promise<TrialResult | undefined> {
  const { repository, tip, commit, number, now, isRetry, isBaseGreen, saveRuns } = request;
  const rules = { ...request.rules, policy: trialPolicyOf(request.rules.policy) };
  const state = { ...request.task.state, retriedAt: isRetry ? now : undefined };
  const task = { ...request.task, head: commit, base: tip, baseTip: tip, state, roundState: {} };
  const cycle = { gate: "qa" as const, subagent: null, workerId: job.context.workerId, updatedAt: now };
  const attempt = new Attempt(job, { task, cycle, rules, attempt: randomUUID() }, async (_, runs) => {
    if (runs.length > 0) await saveRuns(runs);
  });
  attempt.shared.trial = { number, isBaseGreen };

  const last = await attempt.run(async () => {
    const change = readChange(repository, { base: tip, head: commit }, job.signal);
    await attempt.mask(change);
    await attempt.openTrees(change);
    const files = await change.files();
    let report: Report | undefined;
    for (const gate of GATES) {
      attempt.shared.gate = gate;
      // Changes may cancel each other out. The tip's tree must still pass, since it becomes ours.
      report = await runChecks(attempt, { files: files.length > 0 ? files : null });
      if (report.type !== "judge" || judgeGate(rules.policy[gate], report.results).type !== "approved") break;
    }
    return report as Report;
  });
  await attempt.end(last);

  if (last.type === "fault") return { type: "unjudged", fault: last.fault };
  if (last.type !== "judge") return undefined;
  const { gate } = attempt.shared;
  const verdict = judgeGate(rules.policy[gate], last.results);
  if (verdict.type === "approved") return { type: "passed" };
  if (verdict.type === "rejected") return { type: "failed", gate, checks: last.results };
  return { type: "unjudged", fault: last.fault ?? NO_RESULT };
}

const NO_RESULT = { transient: false, origin: "infra", reason: "A check has no result." } as const;
