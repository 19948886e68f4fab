import { finishJudgement, finishReason } from "../../src/checks/results.ts";
import { runCheck } from "../../src/checks/run.ts";
import { type FaultDetails, faultOf } from "../../src/core/errors.ts";
import type { CheckResult } from "../../src/core/findings.ts";
import type { RunnableCheck } from "../../src/core/gate-plan.ts";
import type { Parking } from "../../src/core/machine/inputs.ts";
import { keyOf } from "../../src/core/names.ts";
import type { Attempt } from "../attempt.ts";
import { FleetModelShare } from "./model-share.ts";
import { reviewContextOf } from "./review-context.ts";

/** A result, or a reviewer that waits for an approval or for its model. */
type Ending = CheckResult | { name: string; parked: Parking };

/** The checks of one attempt at a gate, each on a slot of its own. */
export class RunningChecks {
  /** Why the broken ones could not judge. */
  readonly faults: FaultDetails[] = [];
  readonly #attempt: Attempt;
  readonly #running = new Map<string, Promise<Ending>>();
  readonly #tokens: { used: number };
  /** The job's own slot, and those that were taken for further checks. */
  #slots = 1;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
    this.#tokens = { used: attempt.shared.task.tokensUsed };
  }

  /** In the order in which they started. */
  get names(): string[] {
    return [...this.#running.keys()];
  }

  /** Whether there is a slot for one more check. */
  makeRoom(): boolean {
    if (this.#running.size === this.#slots && this.#attempt.job.takeSpareSlot()) this.#slots++;
    return this.#running.size < this.#slots;
  }

  start(check: RunnableCheck): void {
    this.#running.set(check.name, this.#judge(check));
  }

  async nextEnding(): Promise<Ending> {
    this.#releaseIdleSlots();
    const ending = await Promise.race(this.#running.values());
    this.#running.delete(ending.name);
    return ending;
  }

  /** Ends those that are still running. */
  async stop(): Promise<void> {
    if (this.#running.size === 0) return;
    this.#attempt.job.scopes.stop(new Error("The check's result is no longer needed."));
    this.#releaseIdleSlots();
    await Promise.all(this.#running.values());
  }

  #releaseIdleSlots(): void {
    if (this.#slots > this.#running.size) this.#attempt.job.releaseSlots(this.#slots - this.#running.size);
    this.#slots = this.#running.size;
  }

  /** Never rejects. */
  async #judge(check: RunnableCheck): Promise<Ending> {
    const { shared } = this.#attempt;
    const { name } = check;
    const startedMs = performance.now();
    const ending = await this.#perform(check).catch((error: unknown) => {
      const fault = faultOf(error);
      const advice = fault.advice && finishReason(fault.advice, shared.mask);
      const reason = `Check "${name}" could not judge: ${finishReason(fault.reason, shared.mask)}`;
      this.faults.push({ ...fault, reason: advice ? `${reason}\n${advice}` : reason });
      return { outcome: "broken" as const, reason: fault.reason, advice };
    });
    if (ending.outcome === "parked") {
      const { outcome: _, memory, ...wait } = ending;
      return { name, parked: { check: name, hasConversation: memory !== undefined, ...wait } };
    }
    const result =
      "reason" in ending
        ? { ...ending, findings: [], reason: finishReason(ending.reason, shared.mask) }
        : finishJudgement(ending, shared.mask);
    return { name, durationMs: Math.round(performance.now() - startedMs), ...result };
  }

  async #perform(check: RunnableCheck) {
    const attempt = this.#attempt;
    if (check.type === "command") return (await import("./command-runs.ts")).judgeByCommand(attempt, check);
    const { checks, conversations } = attempt.job.context;
    const { task, gate } = attempt.shared;
    // A conversation is resumed once, and only by the reviewer that parked it.
    const [owner, parked] = [`${task.round} ${gate} ${check.name}`, conversations.get(keyOf(task))];
    if (parked?.owner === owner) conversations.delete(keyOf(task));
    const memory = parked?.owner === owner ? parked.memory : undefined;
    const share = check.type === "review" ? new FleetModelShare(attempt, check.model) : undefined;
    const review = share && reviewContextOf(attempt, check.name, this.#tokens, { memory, share });

    const run = attempt.openRun(check.name).stream();
    let ending: Awaited<ReturnType<typeof runCheck>> | undefined;
    try {
      ending = await runCheck(check, run.scope, { checks, review });
      if (ending.outcome === "parked" && ending.memory !== undefined)
        conversations.set(keyOf(task), { owner, memory: ending.memory });
      return ending;
    } finally {
      attempt.endRun(run, ending?.outcome ?? "broken");
      await share?.release();
    }
  }
}
