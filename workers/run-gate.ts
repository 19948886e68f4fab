import { finishJudgement, finishReason } from "../src/checks/results.ts";
import { type FaultDetails, faultOf } from "../src/core/errors.ts";
import type { CheckResult } from "../src/core/findings.ts";
import { matchesAny } from "../src/core/globs.ts";
import type { Report } from "../src/core/machine/inputs.ts";
import { keyOf } from "../src/core/names.ts";
import type { Check } from "../src/core/policy/policy.ts";
import { isReusable } from "../src/core/task.ts";
import type { Change } from "../src/git/types.ts";
import { type Attempt, Interrupted } from "./attempt.ts";
import type { Crew } from "./crew.ts";
import { type GateRun, runCheck, SETUP_FAILED } from "./run-check.ts";
import type { Workbench } from "./workbench.ts";

/** Runs a gate's checks in order, and returns the attempt's last report. */
export async function runGate(crew: Crew, attempt: Attempt, bench: Workbench): Promise<Report> {
  const { task, cycle, rules } = attempt.claim;
  const run: GateRun = { crew, attempt, bench, tokensUsed: task.tokensUsed };
  const reusable = task.roundState.results?.filter(isReusable) ?? [];
  const results: CheckResult[] = [];
  const faults: FaultDetails[] = [];
  let announced = cycle.subagent;

  // A command starts by asking for the head's tree. `setup` would run the change's code, so that must wait for the mask.
  const first = rules.policy[cycle.gate].find(({ name }) => name === announced);
  await bench.prepare(crew.services, first?.type === "command" && !first.paths && !rules.policy.setup);
  const { change, mask } = bench.scene;
  if (change && cycle.gate === "qa" && (await change.files()).length === 0) {
    return { type: "judge", results: [emptyChange(task.baseBranch)] };
  }

  for (const check of rules.policy[cycle.gate]) {
    const { name, timeoutSeconds } = check;
    const known =
      reusable.find((result) => result.name === name) ??
      (await skipped(check, change, results)) ??
      postedResult(attempt, check);
    if (known) {
      results.push(known);
      continue;
    }
    if (check.type === "external") return { type: "park", results, check: name, timeoutSeconds };
    if (crew.draining) return { type: "hand_over", results };
    if (bench.spent) break;
    // What has finished is durable before anything else starts, so no takeover runs it again.
    if (announced !== name) await attempt.report({ type: "progress", results: [...results], subagent: name });
    announced = null;

    const started = performance.now();
    const timed = () => ({ name, durationMs: Math.round(performance.now() - started) });
    try {
      const ending = await runCheck(run, check);
      if (ending.outcome === "parked") {
        const command = ending.on === "approval" ? ending.command : undefined;
        const memory = ending.on === "approval" ? ending.memory : undefined;
        crew.conversations.set(keyOf(task), { round: task.round, check: name, memory });
        return { type: "park", results, check: name, timeoutSeconds: ending.timeoutSeconds, command };
      }
      if (ending.outcome !== "skipped") results.push({ ...timed(), ...finishJudgement(ending, mask) });
      else
        results.push({
          ...timed(),
          outcome: "skipped",
          findings: [],
          reason: finishReason(ending.reason, mask),
        });
    } catch (error) {
      if (error instanceof Interrupted || attempt.interruption) return { type: "hand_over", results };
      const fault = faultOf(error);
      const reason = finishReason(fault.reason, mask);
      results.push({ ...timed(), outcome: "broken", findings: [], reason });
      faults.push({ ...fault, reason: `Check "${name}" could not judge: ${reason}` });
    } finally {
      await bench.clear(name);
    }
  }
  return { type: "judge", results, fault: worstOf(faults) };
}

/** A lasting fault, if there is one; otherwise the one that asks for the longest wait. */
function worstOf(faults: FaultDetails[]): FaultDetails | undefined {
  const weight = ({ transient, retryAfterSeconds = 0 }: FaultDetails) =>
    transient ? retryAfterSeconds : Number.MAX_VALUE;
  return faults.toSorted((a, b) => weight(b) - weight(a))[0];
}

async function skipped(
  check: Check,
  change: Change | null,
  before: CheckResult[],
): Promise<CheckResult | undefined> {
  const skip = (reason: string): CheckResult => ({
    name: check.name,
    outcome: "skipped",
    durationMs: 0,
    findings: [],
    reason,
  });
  if (check.paths && change) {
    const matches = matchesAny(check.paths);
    const touched = (await change.files()).some(
      ({ path, oldPath }) => matches(path) || (oldPath && matches(oldPath)),
    );
    if (!touched) return skip(`The change touches none of: ${check.paths.join(", ")}`);
  }
  const failed = before.filter(({ outcome }) => outcome === "failed");
  if (failed[0] && check.type === "review") return skip(`Check "${failed[0].name}" has already failed.`);
  const needsSetup = check.type === "command" || (check.type === "sarif" && check.setupFrom === "change");
  if (needsSetup && failed.some(({ findings }) => findings[0]?.rule === SETUP_FAILED))
    return skip("setup failed.");
  return undefined;
}

function postedResult({ claim }: Attempt, { type, name }: Check): CheckResult | undefined {
  const posted =
    type === "external" ? claim.task.roundState.posted?.find((result) => result.name === name) : undefined;
  return posted && { ...posted, durationMs: 0 };
}

function emptyChange(baseBranch: string | null): CheckResult {
  const message = `The change has no diff against its merge base with ${baseBranch}.`;
  return {
    name: "change",
    outcome: "failed",
    durationMs: 0,
    findings: [{ rule: "empty-change", severity: "error", message }],
  };
}
