import { type Concern, describeConcern, type Finding, isError, judge, type Judgement } from "../findings.ts";
import type { FaultDetails } from "../errors.ts";
import type { CommandCheck } from "../policy/command.ts";
import type { Policy } from "../policy/policy.ts";
import { firstLine, plural } from "../text.ts";
import { failsAlike, hasNamedFailures, setOldFailuresApart } from "./base-failures.ts";
import { listNames } from "./names.ts";
import type { RunReport, Tree } from "./report.ts";
import { countPassed, findLosses, findSilenced, type TestEdits } from "./weakening.ts";

const MAX_CONCERNS = 20;

export interface CommandFacts {
  check: CommandCheck;
  policy: Pick<Policy, "baseFailures" | "weakenedTests">;
  /** Null unless the check runs tests. */
  tests: {
    edits: TestEdits | null;
    /** What the diff shows, and no run could. */
    tampering: Concern[];
  } | null;
  runs: Partial<Record<Tree, RunReport>>;
}

export type CommandStep =
  /** `later` will probably be needed too, and may run beside this one. */
  | { type: "run"; tree: Tree; later: Tree[] }
  | { type: "judged"; judgement: Judgement }
  | { type: "unjudged"; fault: FaultDetails };

/** What a command check does next: run on one more tree, or give its result. */
export function planCommand(facts: CommandFacts): CommandStep {
  const { check, policy, tests, runs } = facts;
  const { change, base } = runs;
  const judged = (findings: Finding[], concerns?: Concern[]): CommandStep => ({
    type: "judged",
    judgement: {
      ...judge(findings),
      ...(concerns && { concerns }),
      ...(change?.advice && { advice: change.advice }),
      reproduce: check.run,
      ...(change?.reusedFrom && { reusedFrom: change.reusedFrom }),
    },
  });
  if (!change)
    return {
      type: "run",
      tree: "change",
      later: tests ? ["base", ...(tests.edits ? ["base-tests" as const] : [])] : [],
    };
  // `setup` has already been compared with the base.
  if (change.trouble?.kind === "no-tree") return judged(change.findings);
  if (change.passed ? !tests : policy.baseFailures === "reject" && !change.trouble)
    return judged(change.findings);
  if (!base) return { type: "run", tree: "base", later: change.passed && tests?.edits ? ["base-tests"] : [] };

  let { findings } = change;
  if (!change.passed) {
    if (change.trouble && change.trouble.kind === base.trouble?.kind)
      return {
        type: "unjudged",
        fault: { transient: false, origin: "infra", reason: change.trouble.reason },
      };
    if (policy.baseFailures === "reject") return judged(findings);
    const isExcused = policy.baseFailures === "allow" && hasNamedFailures(change);
    if (failsAlike(change, base) && !isExcused) return { type: "unjudged", fault: redBase(change) };
    findings = setOldFailuresApart(change, base);
    if (!tests || findings.some(isError)) return judged(findings);
  }

  const restored = runs["base-tests"];
  if (tests?.edits && !restored) return { type: "run", tree: "base-tests", later: [] };
  const all = {
    change,
    base,
    restored: restored && tests?.edits ? { ...restored, ...tests.edits } : undefined,
  };
  // Where the task is to turn red tests green, editing them is the cheat. Elsewhere it is one way to mend the base.
  const silenced = findSilenced(all);
  const [suspect, noted] = policy.baseFailures === "reject" ? [silenced, []] : [[], silenced];
  const concerns = bounded([...findLosses(all), ...suspect, ...(tests?.tampering ?? [])]);
  findings = [...findings, ...bounded(noted).map((one) => asFinding(one, "warning"))];
  if (concerns.length === 0) return judged(findings);
  if (policy.weakenedTests === "hold") return judged(findings, concerns);
  const severity = policy.weakenedTests === "reject" ? "error" : "warning";
  return judged([...concerns.map((one) => asFinding(one, severity)), ...findings]);
}

/**
 * Whether a run of the base from before this attempt may stand. One with the network may have met a different world,
 * and one that failed before any test passed would leave a passing change without a census.
 */
export function isStillGood(base: RunReport, { check, runs: { change } }: CommandFacts): boolean {
  // A command may choose its tests by the history after all, so only the base's own run can hold a change.
  if (base.reusedFrom && change?.passed) return findLosses({ change, base }).length === 0;
  if (!change || base.passed === change.passed) return true;
  return !check.network && (base.passed || countPassed(base.census) > 0);
}

function redBase(run: RunReport): FaultDetails {
  const what = hasNamedFailures(run)
    ? listNames(run.census?.failed ?? [])
    : run.findings.find(isError)?.message;
  const reason = `It fails in the same way on the base too, so the change is not at fault: ${what}`;
  return { transient: false, origin: "base", reason, advice: run.advice };
}

function bounded(concerns: Concern[]): Concern[] {
  const more = concerns.slice(MAX_CONCERNS - 1);
  if (more.length <= 1) return concerns;
  const happened = `They include ${firstLine(listNames(more.map(({ test }) => test)), 1000)}`;
  return [
    ...concerns.slice(0, MAX_CONCERNS - 1),
    { test: plural(more.length, "more test"), expected: "The same holds for them.", happened },
  ];
}

function asFinding(concern: Concern, severity: Finding["severity"]): Finding {
  const advice =
    severity === "error" ? "\nPut the tests back as the base has them, and make the code pass them." : "";
  return { rule: "weakened-test", severity, message: describeConcern(concern) + advice, test: concern.test };
}
