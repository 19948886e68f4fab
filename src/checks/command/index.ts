import { Fault } from "../../core/errors.ts";
import type { Judgement } from "../../core/findings.ts";
import type { CommandCheck } from "../../core/policy/command.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { type CommandFacts, isStillGood, planCommand } from "../../core/test-runs/plan.ts";
import type { RunReport, Tree } from "../../core/test-runs/report.ts";
import { runsTests } from "../../core/test-runs/runners.ts";
import type { CheckContext } from "../types.ts";
import { composeBaseTests } from "./base-tests/index.ts";
import type { Target } from "./run-on-tree.ts";
import { findTampering } from "./tampering.ts";

/** Makes a command's runs, or finds them already made. */
export interface TreeRunner {
  /** `isGood` says whether a report from before this attempt may stand. */
  run(target: Target, isGood: (report: RunReport) => boolean): Promise<RunReport>;
  /** Starts a run that will probably be asked for, if there is room for it. */
  runAhead(target: Target): void;
}

export interface CommandPolicy extends Pick<Policy, "baseFailures" | "weakenedTests" | "setup"> {
  /** In a landing's trial or a merge group, each change has been searched for weakened tests already. */
  isTrial?: boolean;
}

/** Judges a change by a command, on as many trees as its plan asks for. `context.change` is the merge with the base's tip. */
export async function runCommandCheck(
  check: CommandCheck,
  policy: CommandPolicy,
  context: Pick<CheckContext, "change" | "signal" | "mask">,
  runner: TreeRunner,
): Promise<Judgement> {
  const { change, signal } = context;
  const [edits, tampering] =
    runsTests(check) && !policy.isTrial
      ? await Promise.all([
          composeBaseTests(check, change, signal),
          findTampering(check.tests || [], context),
        ])
      : [];
  const facts: CommandFacts = {
    check,
    policy,
    tests: tampering ? { edits: edits ?? null, tampering } : null,
    runs: {},
  };
  const commits = { change: change.head, base: change.base, "base-tests": edits?.commit ?? change.head };
  const targetOf = (tree: Tree) => ({ tree, commit: commits[tree] });

  for (;;) {
    const step = planCommand(facts);
    if (step.type === "unjudged") throw new Fault(step.fault.reason, step.fault);
    if (step.type === "judged") {
      const lacksSetup = facts.runs.change?.trouble?.kind === "no-tree";
      return lacksSetup ? { ...step.judgement, reproduce: policy.setup?.run } : step.judgement;
    }
    const running = runner.run(
      targetOf(step.tree),
      (report) => step.tree !== "base" || isStillGood(report, facts),
    );
    for (const tree of step.later) runner.runAhead(targetOf(tree));
    facts.runs[step.tree] = await running;
  }
}
