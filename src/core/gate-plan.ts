import type { CheckResult, Finding } from "./findings.ts";
import type { Gate } from "./gates.ts";
import { matchesAny } from "./globs.ts";
import type { Check, Policy } from "./policy/policy.ts";
import type { Task } from "./task.ts";

export const SETUP_FAILED = "setup-failed";

/** The name of the result that rejects a change before any check. */
export const CHANGE_CHECK = "change";
export const MERGE_CONFLICT = "merge-conflict";

export type RunnableCheck = Exclude<Check, { type: "external" }>;

export interface GateFacts {
  gate: Gate;
  policy: Policy;
  /** It holds what earlier attempts recorded, and what was posted from outside. */
  task: Pick<Task, "roundState" | "baseBranch">;
  /** The files that the change touches. Null if there is no repository, or they have not been read. */
  files: { path: string; oldPath?: string }[] | null;
  /** What rules the change out before any check: a conflict with the base's tip, or junk that it commits. */
  flaws?: Finding[];
  /** This attempt's results so far. */
  results: CheckResult[];
}

/** `unjudged`: no check failed, but this one is broken or has no result. */
export type GateVerdict = { type: "approved" | "rejected" } | { type: "unjudged"; check: string };

/** `results` are those that stand so far, in the policy's order. */
export type GateStep = { results: CheckResult[] } & (
  { type: "run"; check: RunnableCheck } | { type: "wait"; check: Check } | GateVerdict
);

/** What a gate does next: run a check, wait for an external one, or give its verdict. */
export function planGate(facts: GateFacts): GateStep {
  const { gate, policy, task, files, flaws = [] } = facts;
  const findings = gate === "qa" && files?.length === 0 ? [emptyChange(task)] : flaws;
  if (findings.length > 0)
    return {
      type: "rejected",
      results: [{ name: CHANGE_CHECK, outcome: "failed", durationMs: 0, findings }],
    };

  const results: CheckResult[] = [];
  for (const check of policy[gate]) {
    const result = earlierResult(check, facts) ?? skip(check, facts, results) ?? postedResult(check, facts);
    if (result) results.push(result);
    else if (check.type === "external") return { type: "wait", check, results };
    else return { type: "run", check, results };
  }
  return { ...judgeGate(policy[gate], results), results };
}

/** Any failed check rejects. To approve, every check must have passed or been skipped. */
export function judgeGate(checks: Check[], results: CheckResult[]): GateVerdict {
  if (results.some(({ outcome }) => outcome === "failed")) return { type: "rejected" };
  const accounted = new Set(results.filter(({ outcome }) => outcome !== "broken").map(({ name }) => name));
  const missing = checks.find(({ name }) => !accounted.has(name));
  return missing ? { type: "unjudged", check: missing.name } : { type: "approved" };
}

/** A pass or a failure stands for the rest of the round. A check that was broken or skipped gets another try. */
function earlierResult({ name }: Check, { results, task }: GateFacts): CheckResult | undefined {
  const recorded = task.roundState.results?.find((result) => result.name === name);
  const stands = recorded?.outcome === "passed" || recorded?.outcome === "failed";
  return stands ? recorded : results.find((result) => result.name === name);
}

function skip(check: Check, { files }: GateFacts, before: CheckResult[]): CheckResult | undefined {
  const reason = whySkipped(check, files, before);
  return reason ? { name: check.name, outcome: "skipped", durationMs: 0, findings: [], reason } : undefined;
}

function whySkipped(check: Check, files: GateFacts["files"], before: CheckResult[]): string | undefined {
  if (check.paths && files) {
    const matches = matchesAny(check.paths);
    const touched = files.some(({ path, oldPath }) => matches(path) || (oldPath && matches(oldPath)));
    if (!touched) return `The change touches none of: ${check.paths.join(", ")}`;
  }
  const failed = before.filter(({ outcome }) => outcome === "failed");
  if (failed[0] && check.type === "review") return `Check "${failed[0].name}" has already failed.`;
  const needsSetup = check.type === "command" || (check.type === "sarif" && check.setupFrom === "change");
  if (needsSetup && failed.some(({ findings }) => findings[0]?.rule === SETUP_FAILED)) return "setup failed.";
  return undefined;
}

function postedResult({ type, name }: Check, { task }: GateFacts): CheckResult | undefined {
  const posted = task.roundState.posted?.find((result) => result.name === name);
  return type === "external" && posted ? { ...posted, durationMs: 0 } : undefined;
}

function emptyChange({ baseBranch }: GateFacts["task"]): Finding {
  const message = `The change has no diff against its merge base with ${baseBranch}.`;
  return { rule: "empty-change", severity: "error", message };
}
