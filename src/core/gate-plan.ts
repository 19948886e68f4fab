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
  task: Pick<Task, "state" | "roundState" | "baseBranch">;
  /** The files that the change touches. Null if there is no repository, or they have not been read. */
  files: { path: string; oldPath?: string }[] | null;
  /** What rules the change out before any check: a conflict with the base's tip, or junk that it commits. */
  flaws?: Finding[];
  /** This attempt's results so far. */
  results: CheckResult[];
  /** The checks that have started and have no result yet. */
  running?: string[];
  /** Whether each command has a network and files of its own. */
  isSandboxed?: boolean;
}

/** `unjudged`: no check failed, but this one is broken or has no result. */
export type GateVerdict = { type: "approved" | "rejected" } | { type: "unjudged"; check: string };

/** `results` are those that stand so far, in the policy's order. */
export type GateStep = { results: CheckResult[] } & (
  | { type: "run"; check: RunnableCheck }
  /** For an external check's result. */
  | { type: "wait"; check: Check }
  /** Nothing can start until a running check has ended. */
  | { type: "busy" }
  | GateVerdict
);

/** What a gate does next: start a check, wait for one, or give its verdict. A verdict makes checks that still run needless. */
export function planGate(facts: GateFacts): GateStep {
  const { gate, policy, task, files, flaws = [] } = facts;
  const findings = gate === "qa" && files?.length === 0 ? [emptyChange(task)] : flaws;
  if (findings.length > 0)
    return {
      type: "rejected",
      results: [{ name: CHANGE_CHECK, outcome: "failed", durationMs: 0, findings }],
    };

  const checks = policy[gate];
  const { running = [] } = facts;
  const stopper = checks.find(
    (check) =>
      check.failFast && (earlierResult(check, facts) ?? postedResult(check, facts))?.outcome === "failed",
  );
  const results: CheckResult[] = [];
  const unfinished = new Set(checks.filter(({ name }) => running.includes(name)));
  let next: Check | undefined;
  for (const check of checks) {
    const earlier = earlierResult(check, facts);
    const result = earlier
      ? withoutRepeatedSetup(check, earlier, results)
      : (skip(check, facts, results) ?? postedResult(check, facts) ?? (stopper && cutShort(check, stopper)));
    if (result) {
      // The gate has not yet come to a later check, so it is too early to call that skipped.
      if (earlier || stopper || unfinished.size === 0) results.push(result);
    } else if (!unfinished.has(check)) {
      if ([...unfinished].every((other) => canRunTogether(check, other, facts))) next ??= check;
      unfinished.add(check);
    }
  }
  if (next)
    return next.type === "external"
      ? { type: "wait", check: next, results }
      : { type: "run", check: next, results };
  return unfinished.size > 0 && !stopper
    ? { type: "busy", results }
    : { ...judgeGate(checks, results), results };
}

/** A review is paid for, and a function or an outside system may count on what came before it. Those run alone, in their place. */
export function canRunTogether(
  one: Check,
  other: Check,
  { policy, isSandboxed }: Pick<GateFacts, "policy" | "isSandboxed">,
): boolean {
  const both = [one, other];
  if (policy.concurrency || both.some(({ type }) => ["review", "custom", "external"].includes(type)))
    return false;
  if (!("run" in one && "run" in other)) return true;
  const mounts = [...one.mounts, ...other.mounts];
  const sharesFiles =
    one.mounts.length > 0 && other.mounts.length > 0 && mounts.some((mount) => mount.endsWith(":rw"));
  return Boolean(isSandboxed) && !(one.network && other.network) && !sharesFiles;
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

const skipped = ({ name }: Check, reason: string): CheckResult => ({
  name,
  outcome: "skipped",
  durationMs: 0,
  findings: [],
  reason,
});

const cutShort = (check: Check, stopper: Check) =>
  skipped(check, `Check "${stopper.name}" has failed, and has failFast.`);
const isSetupFailure = ({ findings }: CheckResult) => findings[0]?.rule === SETUP_FAILED;

/** Checks that started together all meet the same failure of `setup`. The agent is told once. */
function withoutRepeatedSetup(check: Check, result: CheckResult, before: CheckResult[]): CheckResult {
  return isSetupFailure(result) && before.some(isSetupFailure) ? skipped(check, "setup failed.") : result;
}

function skip(check: Check, { files, task }: GateFacts, before: CheckResult[]): CheckResult | undefined {
  // These judge a change's own commits, and a person may have waived what they found.
  if (task.state.mergeGroup && ["review", "secrets", "guard"].includes(check.type))
    return skipped(check, "It has judged each pull request of the merge group.");
  const reason = whySkipped(check, files, before);
  return reason ? skipped(check, reason) : undefined;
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
  if (needsSetup && failed.some(isSetupFailure)) return "setup failed.";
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
