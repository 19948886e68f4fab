import { toJson } from "../db/statement.ts";
import { finishReason } from "../src/checks/results.ts";
import { faultOf } from "../src/core/errors.ts";
import { functionName, type Lane } from "../src/core/lanes.ts";
import type { Report } from "../src/core/machine/inputs.ts";
import { keyOf, type TaskKey } from "../src/core/names.ts";
import { type Claim, Claimant } from "../src/store/claimant.ts";
import { refreshHeld } from "../src/store/workers.ts";
import { Attempt, Interrupted } from "./attempt.ts";
import type { Crew } from "./crew.ts";
import { dispatchCorrection } from "./dispatch-correction.ts";
import { runGate } from "./run-gate.ts";
import { releaseHeld } from "./takeover.ts";
import { Workbench } from "./workbench.ts";

/** Runs the gates and corrections that a worker claims, each on its own. */
export class Slots {
  readonly claimant: Claimant;
  readonly #crew: Crew;
  /** From the claim until the last report is durable. */
  readonly #attempts = new Map<string, Attempt>();
  readonly #runs = new Set<Promise<void>>();
  readonly #abandon = new AbortController();

  /** With `only`, the worker is that task's `run`. */
  constructor(crew: Crew, id: string, concurrency: number, only: TaskKey | undefined) {
    this.#crew = crew;
    const functions = new Set([
      ...[...crew.checks.keys()].map((name) => functionName("check", name)),
      ...[...crew.agents.keys()].map((name) => functionName("agent", name)),
    ]);
    const accepts = ({ project, run, worker = id, needs = [] }: Lane) =>
      run === only?.taskId &&
      (!only || project === only.projectId) &&
      worker === id &&
      needs.every((need) => functions.has(need));
    const start = (claim: Claim) => {
      const run = this.#run(claim).then(() => void this.#runs.delete(run));
      this.#runs.add(run);
    };
    this.claimant = new Claimant({ id, free: concurrency, accepts, start });
  }

  get running(): number {
    return this.#attempts.size;
  }

  interrupt(attempt: string, why: string): void {
    this.#attempts.get(attempt)?.interrupt(why);
  }

  interruptAll(why: string): void {
    for (const attempt of this.#attempts.values()) attempt.interrupt(why);
  }

  /** Stops waiting for a database that is away. Peers will find what was not reported. */
  abandon(): void {
    this.#abandon.abort();
  }

  async idle(): Promise<void> {
    await Promise.all(this.#runs);
  }

  /** Marks the running cycles fresh, and settles any difference between them and what the database says we hold. */
  async refresh(): Promise<void> {
    const { services, conversations } = this.#crew;
    const { store } = services;
    const [before, parked] = [[...this.#attempts.keys()], new Map(conversations)];
    const held = await refreshHeld(store.db, { worker: this.claimant.id, running: toJson(before) });

    const [attempts, tasks] = [new Set(held.map(({ attempt }) => attempt)), new Set(held.map(keyOf))];
    for (const attempt of before)
      if (!attempts.has(attempt)) this.interrupt(attempt, "The cycle has moved on.");
    for (const [key, kept] of parked)
      if (!tasks.has(key) && conversations.get(key) === kept) conversations.delete(key);

    // These are claims whose commit we never heard of, unless we are about to.
    const unknown = () =>
      held.filter(({ attempt }) => attempt && !before.includes(attempt) && !this.#attempts.has(attempt));
    if (unknown().length === 0) return;
    await store.committer.settled();
    await releaseHeld(store, this.claimant.id, unknown(), "hand_over");
  }

  async #run(claim: Claim): Promise<void> {
    const { store } = this.#crew.services;
    const attempt = new Attempt(claim, store, this.#abandon.signal);
    const bench = new Workbench(attempt);
    this.#attempts.set(claim.attempt, attempt);
    const last = await this.#work(attempt, bench);
    // The slot is free first, so that the transaction which records the result can fill it again.
    this.claimant.freeSlot(claim);
    try {
      await attempt.report(last).catch((error: unknown) => {
        if (error instanceof Interrupted) throw error;
        return attempt.report({ type: "fault", fault: { ...faultOf(error), transient: false } });
      });
    } catch (error) {
      const { projectId: project, taskId: task, round } = claim.task;
      const fields = { project, task, gate: claim.cycle.gate, round };
      if (error instanceof Interrupted) store.logger?.info(fields, `result not recorded: ${error.message}`);
      else store.logger?.error({ ...fields, err: error }, "result not recorded");
    }
    this.#attempts.delete(claim.attempt);
    await bench.close().catch((error: unknown) => store.logFault(error, "could not remove a checkout"));
  }

  async #work(attempt: Attempt, bench: Workbench): Promise<Report> {
    if (this.#crew.draining) return { type: "hand_over", results: [] };
    try {
      return await (attempt.claim.work === "correct" ? dispatchCorrection : runGate)(
        this.#crew,
        attempt,
        bench,
      );
    } catch (error) {
      if (error instanceof Interrupted || attempt.interruption) return { type: "hand_over", results: [] };
      const fault = faultOf(error);
      return { type: "fault", fault: { ...fault, reason: finishReason(fault.reason, bench.scene.mask) } };
    }
  }
}
