import { canRunTogether } from "../../../src/core/gate-plan.ts";
import { NO_TRIALS, trialPolicyOf, type TrialResult } from "../../../src/core/landing/queue.ts";
import type { Rules } from "../../../src/core/task.ts";
import type { CachedRepository } from "../../../src/workspace/types.ts";
import { RunningJob } from "../../running-job.ts";
import type { QueueWriter } from "./queue-writer.ts";
import type { Layer } from "./stack.ts";
import { runTrial } from "./trial.ts";

/** How long the base is taken to be as green as the queue left it. */
const GREEN_MS = 3600_000;

export interface Trial {
  /** The changes in it. It runs on the commit of the last. */
  layers: Layer[];
  commit: string;
  number: number;
}

export type EndedTrial = Trial & { result: TrialResult };

interface LiveTrial extends Trial {
  stop: AbortController;
  done: Promise<unknown>;
}

/** The trials of one queue that are going on, each on one of the worker's slots. */
export class Trials {
  /** Called when a trial has ended. */
  onEnd = () => {};
  readonly #job: RunningJob;
  readonly #rules: Rules;
  readonly #repository: CachedRepository;
  readonly #queue: QueueWriter;
  readonly #canOverlap: boolean;
  readonly #live = new Set<LiveTrial>();
  readonly #ended: EndedTrial[] = [];
  #failure: unknown;

  constructor(job: RunningJob, rules: Rules, repository: CachedRepository, queue: QueueWriter) {
    this.#job = job;
    this.#rules = rules;
    this.#repository = repository;
    this.#queue = queue;
    const policy = trialPolicyOf(rules.policy);
    const facts = { policy, isSandboxed: job.context.services.config.sandbox === "bwrap" };
    this.#canOverlap = [...policy.qa, ...policy.secops].every((check) => canRunTogether(check, check, facts));
  }

  /** One that has ended counts until its result has been taken. */
  get running(): Trial[] {
    return [...[...this.#live].filter(({ stop }) => !stop.signal.aborted), ...this.#ended];
  }

  get hasEnded(): boolean {
    return this.#ended.length > 0;
  }

  takeEnded(): EndedTrial[] {
    if (this.#failure) throw this.#failure;
    return this.#ended.splice(0);
  }

  /** Stops the trials that are not wanted, and starts as many of the missing ones as there is room for. */
  runOnly(wanted: Layer[][], tip: string, now: string): void {
    const commits = wanted.map((layers) => layers.at(-1)?.commit);
    for (const { commit, stop } of this.#live) if (!commits.includes(commit)) stop.abort();
    const { slots, draining } = this.#job.context;
    for (const [index, layers] of wanted.entries()) {
      const commit = commits[index] as string;
      const own = this.running.filter((trial) => trial.commit === commit);
      if (own.length >= commits.slice(0, index + 1).filter((one) => one === commit).length) continue;
      if (draining || (this.#live.size > 0 && !(this.#canOverlap && slots.available > 0))) return;
      const taken = [
        ...(this.#queue.state.trials[commit] ?? NO_TRIALS).ended,
        ...own.map(({ number }) => number),
      ];
      let number = 1;
      while (taken.includes(number)) number++;
      this.#start({ layers, commit, number }, tip, now);
    }
  }

  async stop(): Promise<void> {
    for (const { stop } of this.#live) stop.abort();
    await Promise.all([...this.#live].map(({ done }) => done));
  }

  #start(trial: Trial, tip: string, now: string): void {
    const stop = new AbortController();
    const done = this.#run(trial, tip, now, stop.signal)
      .then((result) => result && this.#ended.push({ ...trial, result }))
      .catch((error: unknown) => (this.#failure ??= error))
      .finally(() => {
        this.#live.delete(live);
        this.onEnd();
      });
    const live = { ...trial, stop, done };
    this.#live.add(live);
  }

  async #run({ layers, commit, number }: Trial, tip: string, now: string, stopped: AbortSignal) {
    const { context, claimed } = this.#job;
    const queue = this.#queue;
    const { change } = layers.at(-1) as Layer;
    await context.slots.acquire(1);
    const job = new RunningJob(context, claimed, context.slots);
    stopped.addEventListener("abort", () => job.interrupt("The trial is no longer needed."));
    try {
      const key = { projectId: queue.holder.projectId, taskId: change.taskId };
      const { task } = await job.persist(() => context.services.store.readRecord(key));
      if (stopped.aborted || task?.round !== change.round) return undefined;
      const { landed, trials } = queue.state;
      const result = await runTrial(job, {
        rules: this.#rules,
        repository: this.#repository,
        task,
        tip,
        commit,
        number,
        now,
        isRetry: trials[commit]?.stall !== undefined,
        isBaseGreen: landed?.commit === tip && Date.parse(now) - Date.parse(landed.at) < GREEN_MS,
        saveRuns: (runs) => queue.write([{ ...queue.tell(change, { type: "tested" }), runs }]),
      });
      return stopped.aborted ? undefined : result;
    } finally {
      job.releaseSlots();
    }
  }
}
