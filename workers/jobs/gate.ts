import { finishJudgement, finishReason } from "../../src/checks/results.ts";
import { type CheckHost, runCheck } from "../../src/checks/run.ts";
import type { ReviewContext } from "../../src/checks/types.ts";
import { type FaultDetails, faultOf, worstFault } from "../../src/core/errors.ts";
import { type CheckResult, type Finding, judge } from "../../src/core/findings.ts";
import { planGate, type RunnableCheck } from "../../src/core/gate-plan.ts";
import type { Report } from "../../src/core/machine/inputs.ts";
import { keyOf } from "../../src/core/names.ts";
import { needsTree } from "../../src/core/policy/policy.ts";
import type { Attempt } from "../attempt.ts";

/** Does what the gate's plan says, step by step, and returns the attempt's last report. */
export async function runGate(attempt: Attempt): Promise<Report> {
  const { job, shared } = attempt;
  const { task, gate, rules } = shared;
  const { checks, conversations } = job.context;
  await attempt.openChange();
  const files = (await shared.change?.files()) ?? null;
  const flaws = await openMerge(attempt);
  const tokens = { used: task.tokensUsed };
  const faults: FaultDetails[] = [];

  for (let results: CheckResult[] = []; ;) {
    const step = planGate({ gate, policy: rules.policy, task, files, flaws, results });
    results = step.results;
    if (step.type === "wait")
      return { type: "park", results, check: step.check.name, timeoutSeconds: step.check.timeoutSeconds };
    if (step.type !== "run") return { type: "judge", results, fault: worstFault(faults) };
    if (job.context.draining) return { type: "hand_over", results };

    const { name } = step.check;
    // What has finished is durable before anything else starts, so no takeover runs it again.
    if (attempt.announced !== name)
      await attempt.report({ type: "progress", results: [...results], subagent: name });
    attempt.announced = name;

    // A conversation is resumed once, and only by the reviewer that parked it.
    const [owner, parked] = [`${task.round} ${gate} ${name}`, conversations.get(keyOf(task))];
    if (parked?.owner === owner) conversations.delete(keyOf(task));
    const review = reviewContextOf(
      attempt,
      name,
      tokens,
      parked?.owner === owner ? parked.memory : undefined,
    );
    const startedMs = performance.now();
    const ending = await perform(attempt, step.check, { checks, review }).catch((error: unknown) => {
      const fault = faultOf(error);
      faults.push({
        ...fault,
        reason: `Check "${name}" could not judge: ${finishReason(fault.reason, shared.mask)}`,
      });
      return { outcome: "broken" as const, reason: fault.reason };
    });

    if (ending.outcome === "broken" && job.interruption) return { type: "hand_over", results };
    if (ending.outcome === "parked") {
      conversations.set(keyOf(task), { owner, memory: ending.memory });
      return {
        type: "park",
        results,
        check: name,
        timeoutSeconds: ending.timeoutSeconds,
        command: ending.command,
      };
    }
    const result =
      "reason" in ending
        ? { outcome: ending.outcome, findings: [], reason: finishReason(ending.reason, shared.mask) }
        : finishJudgement(ending, shared.mask);
    results.push({ name, durationMs: Math.round(performance.now() - startedMs), ...result });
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
  const junk = gate === "qa" ? await findJunk(change, job.signal) : [];
  const merged = junk.length > 0 ? junk : await mergeChange(change, task, job.signal);
  if (Array.isArray(merged)) return finishJudgement(judge(merged), shared.mask).findings;
  shared.merged = merged;
  if (rules.policy[gate].some(needsTree)) await attempt.openTrees(merged);
  return [];
}

async function perform(attempt: Attempt, check: RunnableCheck, host: CheckHost) {
  if (check.type === "command") return (await import("./command-runs.ts")).judgeByCommand(attempt, check);
  const scope = attempt.openScope();
  let ending: Awaited<ReturnType<typeof runCheck>> | undefined;
  try {
    return (ending = await runCheck(check, scope, host));
  } finally {
    attempt.recordRun(check.name, scope, ending?.outcome ?? "broken");
  }
}

function reviewContextOf(
  attempt: Attempt,
  name: string,
  tokens: { used: number },
  memory: unknown,
): ReviewContext {
  const { store, config } = attempt.job.context.services;
  const { task, gate } = attempt.shared;
  const spentOfBudget = () => tokens.used - (task.state.budgetFrom ?? 0);
  return {
    maxIterations: config.maxToolIterations,
    tokensUsed: spentOfBudget(),
    answers: task.roundState.answers?.filter((answer) => answer.gate === gate && answer.check === name) ?? [],
    memory,
    async spend(count) {
      tokens.used += Math.ceil(count);
      await attempt.report({ type: "spend", tokensUsed: tokens.used });
      store.signals.emit("spent", task.projectId, Math.ceil(count));
      return spentOfBudget();
    },
    async earlier() {
      const { verdicts } = await attempt.job.persist(() => store.readRecord(task));
      for (const { round, head, checks } of verdicts.filter((verdict) => verdict.gate === gate).reverse()) {
        const result = checks.find((check) => check.name === name);
        if (result?.outcome === "passed" || result?.outcome === "failed")
          return { round, head, findings: result.findings };
      }
      return null;
    },
  };
}
