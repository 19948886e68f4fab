import { fetchChange, maskChange, NO_CHANGE } from "../src/checks/masked-change.ts";
import { finishReason } from "../src/checks/results.ts";
import { CheckScope, type SharedScope } from "../src/checks/scope.ts";
import type { Cycle } from "../src/core/cycle.ts";
import { Fault, faultOf, GatefleetError } from "../src/core/errors.ts";
import type { Report } from "../src/core/machine/inputs.ts";
import { tipOf } from "../src/core/task.ts";
import type { Change } from "../src/git/types.ts";
import type { Claim } from "../src/store/claim-jobs.ts";
import { saveOutput } from "../src/store/run-output.ts";
import type { CheckRun } from "../src/store/task-rows.ts";
import type { CachedRepository } from "../src/workspace/types.ts";
import { type EndedRun, RunLog } from "./run-log.ts";
import { Interrupted, type JobHandler, type RunningJob } from "./running-job.ts";

/** A longer wait gives up its slot, so that a slow remote or a slow base delays no other project. */
const LONG_WAIT_MS = 250;
const SCAN_SECONDS = 1800;

/** The handler for gates and corrections. `work` returns the attempt's last report. */
export function cycleJob(work: (attempt: Attempt) => Promise<Report>): JobHandler {
  return async (job) => {
    const claim = job.claimed.claim as Claim;
    const { committer } = job.context.services.store;
    const attempt = new Attempt(job, claim, (report, runs) =>
      job.persist(() =>
        committer.commit({ key: claim.task, input: { ...report, attempt: claim.attempt }, runs }),
      ),
    );
    const last = await attempt.run(work);
    return () => attempt.end(last);
  };
}

/** What an attempt needs of its claim. A landing's trial has no cycle, and gives the same. */
export interface AttemptClaim extends Pick<Claim, "task" | "rules" | "attempt"> {
  cycle: Pick<Cycle, "gate" | "subagent" | "workerId" | "updatedAt">;
}

/** Makes a report durable, or throws a conflict if the attempt no longer counts. */
type Recorder = (report: Report, runs: EndedRun[]) => Promise<unknown>;

/** One claim of a cycle, or one trial of a landing queue. */
export class Attempt {
  readonly job: RunningJob;
  readonly claim: AttemptClaim;
  readonly shared: SharedScope;
  /** The check that the task's status names. */
  announced: string | null;
  /** Finished runs, which go out with the next report. */
  readonly #runs: EndedRun[] = [];
  readonly #record: Recorder;

  constructor(job: RunningJob, claim: AttemptClaim, record: Recorder) {
    this.#record = record;
    this.job = job;
    this.claim = claim;
    this.shared = { task: claim.task, rules: claim.rules, gate: claim.cycle.gate, ...NO_CHANGE };
    this.announced = claim.cycle.subagent;
  }

  async run(work: (attempt: Attempt) => Promise<Report>): Promise<Report> {
    try {
      if (this.job.context.draining) return { type: "hand_over", results: [] };
      if (this.#runsAlone) await this.#resume("all");
      return await work(this);
    } catch (error) {
      if (this.job.interruption) return { type: "hand_over", results: [] };
      const fault = faultOf(error);
      return { type: "fault", fault: { ...fault, reason: finishReason(fault.reason, this.shared.mask) } };
    }
  }

  /** Fetches the round's change and scans it for the mask. Nothing of it may run before that. */
  async openChange(): Promise<void> {
    const { job, claim } = this;
    if (claim.rules.repo === null) return;
    await this.mask(await this.waitFor("fetch", fetchChange(job.context.services, claim, job.signal)));
  }

  async mask(change: SharedScope["change"]): Promise<void> {
    const [job, { rules }] = [this.job, this.claim];
    const timedOut = () =>
      new Fault(`The change could not be read within ${SCAN_SECONDS} s.`, { transient: true });
    const limit = { seconds: SCAN_SECONDS, timedOut, windDownMs: 0 };
    Object.assign(
      this.shared,
      await this.openScope().run(limit, () => maskChange(change, rules.policy, job.signal)),
    );
  }

  /** Lets checks or an agent ask for trees of this commit. */
  async openTrees({ repository, base, head }: Change<CachedRepository>): Promise<void> {
    const { job, claim } = this;
    const { task, rules } = claim;
    const tip = tipOf(task) ?? base;
    const { readCloneRefs } = await import("../src/git/clone-refs.ts");
    this.shared.workspaces = repository.workspaces({
      scope: task.projectId,
      base: tip,
      // A `run` is one person's, whichever base they name.
      lineage: task.source === "run" ? "" : (task.baseBranch ?? ""),
      head,
      refs: await this.waitFor("fetch", readCloneRefs(repository, task.baseBranch ?? "", tip, job.signal)),
      setup: rules.policy.setup,
      passVariables: task.source !== "fork",
      signal: job.signal,
      log: () => {},
    });
  }

  /** A scope for the next run, which stops when the job is interrupted. */
  openScope(): CheckScope {
    const scope = new CheckScope(this.shared);
    this.job.scopes.add(scope);
    return scope;
  }

  /** A scope whose log will be stored. `on` is the tree that it runs on, unless that is the round's own. */
  openRun(name: string, on?: Pick<CheckRun, "tree" | "head">): RunLog {
    const { task, cycle } = this.claim;
    const { projectId, taskId, round, head } = task;
    const { gate, trial } = this.shared;
    const tree = on && on.tree !== "change" ? on.tree : trial ? "landing" : "change";
    const where = {
      projectId,
      taskId,
      round,
      gate,
      name,
      tree,
      head: on?.head ?? head,
      workerId: cycle.workerId,
    } as const;
    return new RunLog(this.job.context.services.store, this.openScope(), where);
  }

  /** The run goes out with the next report. */
  endRun(run: RunLog, outcome: CheckRun["outcome"]): void {
    const ended = run.end(outcome);
    if (outcome || ended.output) this.#runs.push(ended);
  }

  /** Makes a report durable. Throws Interrupted if the attempt no longer holds its cycle. */
  async report(report: Report): Promise<void> {
    const { db } = this.job.context.services.store;
    const runs = this.#runs.splice(0);
    try {
      await this.#record(report, runs);
    } catch (error) {
      // A task is not found once its project has been removed.
      if (!(error instanceof GatefleetError && ["conflict", "not_found"].includes(error.code))) throw error;
      const interruption = this.job.interrupt(error.message);
      // The runs no longer count, but what they printed is kept.
      await Promise.allSettled(runs.flatMap((run) => (run.output ? saveOutput(db, run) : [])));
      throw interruption;
    }
  }

  /** Records the last report, or else why that cannot be done, and then lets go of the change and the trees. */
  async end(last: Report): Promise<void> {
    try {
      await this.report(last);
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      await this.report({ type: "fault", fault: { ...faultOf(error), transient: false } });
    } finally {
      const { store } = this.job.context.services;
      if (this.claim.rules.repo !== null) this.job.interrupt("The attempt has ended.");
      await this.shared.workspaces
        ?.close()
        .catch((error: unknown) => store.logFault(error, "could not remove a checkout"));
    }
  }

  get #runsAlone(): boolean {
    return this.claim.task.roundState.stalledOn === "other_jobs";
  }

  /** Gives up the slot, and says so, if what it waits for takes long. */
  async waitFor<Result>(on: "fetch" | "base_run", awaited: Promise<Result>): Promise<Result> {
    if (this.#runsAlone) return awaited;
    let stalled: Promise<unknown> | undefined;
    const timer = setTimeout(() => {
      this.job.releaseSlots(1);
      stalled = this.report({ type: "stall", on }).catch(() => {});
    }, LONG_WAIT_MS);
    const result = await awaited.finally(() => clearTimeout(timer));
    if (stalled) await stalled.then(() => this.#resume("one"));
    return result;
  }

  async #resume(slots: "one" | "all"): Promise<void> {
    await (slots === "all" ? this.job.acquireSlots("all") : this.job.addSlot());
    await this.report({ type: "stall", on: undefined });
    this.announced = null;
  }
}
