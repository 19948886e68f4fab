import { setTimeout as sleep } from "node:timers/promises";
import { type CommandPolicy, runCommandCheck, type TreeRunner } from "../../src/checks/command/index.ts";
import { runOnTree, type Target } from "../../src/checks/command/run-on-tree.ts";
import { checkContextOf, type CheckScope } from "../../src/checks/scope.ts";
import { timeLimitOf } from "../../src/checks/time-limit.ts";
import type { Judgement } from "../../src/core/findings.ts";
import { canRunTogether } from "../../src/core/gate-plan.ts";
import type { CommandCheck } from "../../src/core/policy/command.ts";
import type { RunReport, Tree } from "../../src/core/test-runs/report.ts";
import { isReusable, runsTests } from "../../src/core/test-runs/runners.ts";
import {
  claimRun,
  isBeingMade,
  readReport,
  releaseRun,
  type RunClaim,
  saveReport,
} from "../../src/store/run-reports.ts";
import type { Attempt } from "../attempt.ts";
import { ScopeGroup } from "../scope-group.ts";
import { EarlierPasses, runClaimOf } from "./earlier-passes.ts";

const POLL_MS = 200;
const EVER = new Date(0).toISOString();

export async function judgeByCommand(attempt: Attempt, check: CommandCheck): Promise<Judgement> {
  const scope = attempt.openScope();
  const runs = new CommandRuns(attempt, check, scope);
  try {
    return await runCommandCheck(check, policyFor(attempt, check), checkContextOf(scope, scope.merged), runs);
  } finally {
    await runs.close();
  }
}

function policyFor({ shared: { task, rules, trial } }: Attempt, check: CommandCheck): CommandPolicy {
  const { policy } = rules;
  if (task.state.mergeGroup) {
    // The forge's queue needs an answer, and cannot wait for a red base to be mended.
    const baseFailures = policy.baseFailures === "block" ? "reject" : policy.baseFailures;
    return { ...policy, baseFailures, isTrial: true };
  }
  if (!trial) return policy;
  // The check has just passed on this tip, unless it was skipped or met a different world. So the base needs no run.
  const isGreen = trial.isBaseGreen && !check.paths && !check.network && policy.baseFailures === "block";
  return { ...policy, baseFailures: isGreen ? "reject" : policy.baseFailures, isTrial: true };
}

/** The runs of one command check. Each is stored as it ends, and the base's is shared with every other task. */
class CommandRuns implements TreeRunner {
  readonly #attempt: Attempt;
  readonly #check: CommandCheck;
  readonly #ahead = new Map<Tree, Promise<RunReport | undefined>>();
  readonly #scopes = new ScopeGroup();
  readonly #passes: EarlierPasses | undefined;
  readonly #signal: AbortSignal;

  constructor(attempt: Attempt, check: CommandCheck, scope: CheckScope) {
    this.#signal = scope.signal;
    this.#passes = isReusable(check)
      ? new EarlierPasses(attempt, inputsOf(attempt, check), scope)
      : undefined;
    this.#attempt = attempt;
    this.#check = check;
  }

  async run(target: Target, isGood: (report: RunReport) => boolean): Promise<RunReport> {
    const { job, claim } = this.#attempt;
    const early = await this.#ahead.get(target.tree);
    if (early) return early;

    const { db } = job.context.services.store;
    const run = this.#claimOf(target);
    let since = claim.task.state.retriedAt ?? EVER;
    for (;;) {
      const stored = await job.persist(() => readReport(db, run, since, claim.cycle.updatedAt));
      if (stored && (stored.isNew || isGood(stored.report))) return stored.report;
      if (stored) since = claim.cycle.updatedAt;
      const passed = await this.#passes?.find(target.commit);
      if (passed && isGood(passed)) return passed;
      // Only the base's run can be another task's too.
      if (target.tree !== "base" || (await job.persist(() => claimRun(db, run, since))))
        return this.#make(target, run);
      await this.#attempt.waitFor("base_run", this.#untilSettled(run));
    }
  }

  runAhead(target: Target): void {
    const { job, claim } = this.#attempt;
    const { store, config } = job.context.services;
    const facts = { policy: claim.rules.policy, isSandboxed: config.sandbox === "bwrap" };
    if (this.#ahead.has(target.tree) || !canRunTogether(this.#check, this.#check, facts)) return;
    const run = this.#claimOf(target);
    const started = job.onSpareSlot(async () => {
      if (await this.#passes?.find(target.commit)) return undefined;
      const isOurs = await job.persist(() => claimRun(store.db, run, claim.task.state.retriedAt ?? EVER));
      return isOurs ? this.#make(target, run) : undefined;
    });
    // A failure matters only if the run is asked for.
    started?.catch(() => {});
    if (started) this.#ahead.set(target.tree, started);
  }

  /** Stops what was started ahead and is not needed after all. */
  async close(): Promise<void> {
    this.#scopes.stop(new Error("The run is no longer needed."));
    await Promise.allSettled(this.#ahead.values());
  }

  async #make(target: Target, run: RunClaim): Promise<RunReport> {
    const [attempt, check] = [this.#attempt, this.#check];
    const { job, shared } = attempt;
    const { db } = job.context.services.store;
    const log = attempt.openRun(check.name, { tree: target.tree, head: target.commit }).stream();
    const { scope } = log;
    this.#scopes.add(scope);
    let report: RunReport | undefined;
    try {
      const limit = timeLimitOf(check, shared.rules.policy.setup?.timeoutSeconds);
      report = await scope.run(limit, () => runOnTree(check, checkContextOf(scope, scope.merged), target));
      return report;
    } finally {
      const outcome = report ? (report.passed ? "passed" : "failed") : "broken";
      if (report || !this.#scopes.stoppedBy) attempt.endRun(log, outcome);
      else log.end(null);
      // What a worker lacks says nothing about the tree. And a pass that ends the check is stored as its result.
      const kept = report?.trouble?.kind === "no-program" ? undefined : report;
      const isStored = target.tree !== "change" || !kept?.passed || runsTests(check) || shared.trial;
      const subagent = attempt.announced ?? check.name;
      await Promise.all([
        target.tree === "change" && report?.passed && this.#passes?.save(target.commit, report),
        isStored && job.persist<unknown>(() => (kept ? saveReport(db, run, kept) : releaseRun(db, run))),
        isStored && report && attempt.report({ type: "progress", results: [], subagent }),
      ]);
    }
  }

  /** Resolves once no other attempt is making the run. */
  async #untilSettled(run: RunClaim): Promise<void> {
    const { job } = this.#attempt;
    do await sleep(POLL_MS, undefined, { signal: this.#signal });
    while (await job.persist(() => isBeingMade(job.context.services.store.db, run)));
  }

  #claimOf({ tree, commit }: Target): RunClaim {
    const { task } = this.#attempt.claim;
    const { gate, trial } = this.#attempt.shared;
    const occasion = trial ? [trial.number] : [task.taskId, task.createdAt, task.round];
    const owner = tree === "base" ? [task.baseBranch] : [...occasion, gate, this.#check.name];
    return runClaimOf(this.#attempt, [tree, owner, [commit, ...inputsOf(this.#attempt, this.#check)]]);
  }
}

/** What a run depends on, besides its tree. */
function inputsOf({ claim }: Attempt, check: CommandCheck): unknown[] {
  const command = { ...check, name: undefined, paths: undefined, failFast: undefined, reuse: undefined };
  return [command, claim.rules.policy.setup, claim.task.source === "fork"];
}
