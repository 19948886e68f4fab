import { setTimeout as sleep } from "node:timers/promises";
import { isUnavailable } from "../../../db/errors.ts";
import { Fault, faultOf, GatefleetError } from "../../../src/core/errors.ts";
import { batchSize, type Candidate, failuresToBlame, planLanding } from "../../../src/core/landing/plan.ts";
import {
  addTrial,
  NO_TRIALS,
  outcomeOf,
  type QueuedChange,
  remember,
} from "../../../src/core/landing/queue.ts";
import { addSuspect, type Suspect, withSuspicion } from "../../../src/core/landing/suspects.ts";
import type { LandingNews } from "../../../src/core/machine/inputs.ts";
import { DEFAULT_LAND } from "../../../src/core/policy/land.ts";
import type { Rules } from "../../../src/core/task.ts";
import { plural } from "../../../src/core/text.ts";
import { lookUp } from "../../../src/git/refs.ts";
import { readQueue } from "../../../src/store/landing.ts";
import { removeTwins } from "../../../src/store/queue.ts";
import type { CachedRepository } from "../../../src/workspace/types.ts";
import type { RunningJob } from "../../running-job.ts";
import { pushLayers, settlePushes } from "./pushes.ts";
import type { QueueWriter } from "./queue-writer.ts";
import { hasExternalChecks, type Layer, Stacker } from "./stack.ts";
import { type EndedTrial, Trials } from "./trials.ts";

/** During a trial, how often the queue is read for changes that left it, and the remote for a base that moved. */
const POLL_MS = { queue: 500, base: 5000 };

const MAX_PAUSE_SECONDS = 60;

/** What one step works with. */
interface QueueView {
  repository: CachedRepository;
  stacker: Stacker;
  trials: Trials;
  changes: QueuedChange[];
  tip: string;
  now: string;
}

/** `again`: something has changed, so the queue is read anew. `wait`: for a trial. */
type Next = "again" | "wait" | { paused: string };

/** Does what the landing plan says for one queue, step by step. All that it must remember is in the queue's row. */
export class Lander {
  readonly #job: RunningJob;
  readonly #rules: Rules;
  readonly #queue: QueueWriter;
  #tools: Pick<QueueView, "repository" | "stacker" | "trials"> | undefined;
  /** Stalls end only between jobs, so that a retry never cuts short a trial that began because of the stall. */
  #startedAt: string | undefined;
  #seen: { tip: string; atMs: number } | undefined;

  constructor(job: RunningJob, rules: Rules, queue: QueueWriter) {
    this.#job = job;
    this.#rules = rules;
    this.#queue = queue;
  }

  /** Returns the seconds after which the queue must be served again, unless it is empty. */
  async serve(): Promise<number | undefined> {
    const [job, queue, { id }] = [this.#job, this.#queue, this.#rules];
    const { store } = job.context.services;
    if (queue.state.rulesId !== id)
      await queue.write([], { rulesId: id, trials: {}, suspects: [], landed: undefined });
    try {
      for (;;) {
        job.signal.throwIfAborted();
        // A job that is added after this was added for a task that the next line may not see.
        await job.persist(() => removeTwins(store.db, job.claimed));
        const { changes, rulesId, now } = await job.persist(() => readQueue(store.db, queue.holder));
        if (rulesId !== id || (job.context.draining && !this.#tools?.trials.running.length)) return 0;
        if (changes.length === 0 && !queue.state.pushes) return undefined;

        const next = await this.#step(changes, now).catch((error: unknown) => {
          const isTrouble = error instanceof Fault || error instanceof GatefleetError;
          if (!isTrouble || isUnavailable(error) || job.interruption) throw error;
          return { paused: faultOf(error).reason };
        });
        if (next === "again") continue;
        if (changes.length === 0) return undefined;
        if (next === "wait") await this.#untilNews();
        else return await this.#pause(changes, next.paused, now);
      }
    } finally {
      await this.#tools?.trials.stop();
    }
  }

  async #step(changes: QueuedChange[], now: string): Promise<Next> {
    const [{ context, signal }, queue] = [this.#job, this.#queue];
    const tools = (this.#tools ??= await this.#openTools());
    const ended = tools.trials.takeEnded();
    for (const trial of ended) await this.#record(trial, changes, now);
    const tip = await this.#readTip(tools.repository, ended.length > 0 || tools.trials.running.length === 0);
    const view = { ...tools, changes, tip, now };
    if (await settlePushes(queue, { ...view, signal }, now)) return "again";

    const [first] = changes;
    const { maxAttempts } = context.services.config;
    if (!first) return "wait";
    if (queue.row.losses >= 2 * maxAttempts) {
      const reason = `Its trials lost their worker ${plural(maxAttempts, "time")}. The change may be killing it.`;
      await queue.write([queue.tell(first, { type: "unjudged", reason })], {}, { losses: 0 });
      return "again";
    }

    const { policy } = this.#rules;
    const goesAlone = hasExternalChecks(policy) || queue.row.losses >= maxAttempts;
    const size = goesAlone ? 1 : batchSize(queue.state.recent, (policy.land ?? DEFAULT_LAND).batch);
    const kept: Layer[] = [];
    let next: Next = "wait";
    // When a whole batch is as red as the base, a change further back may be the one that mends it.
    for (let waiting = changes; waiting[0];) {
      // A fork's code is given no variables, and the others must not be tested without theirs.
      const isFork = waiting[0].source === "fork";
      const batch = waiting.filter(({ source }) => (source === "fork") === isFork).slice(0, size);
      const outcome = await this.#advance(view, batch, kept);
      if (outcome === "again" || outcome === "wait") return outcome;
      next = outcome;
      if (!outcome.isRed) break;
      waiting = waiting.filter((change) => !batch.includes(change));
    }
    return next;
  }

  /** `kept` gathers the commits whose trials are still of use. */
  async #advance(view: QueueView, batch: QueuedChange[], kept: Layer[]) {
    const { stacker, trials, tip, now } = view;
    const queue = this.#queue;
    const layers = await stacker.stack(tip, batch);
    if (!Array.isArray(layers)) {
      await queue.write([queue.tell(layers.change, layers.news)]);
      return "again";
    }
    kept.push(...layers);
    const step = this.#plan(view, layers, queue.state.suspects);
    if (step.type === "test") {
      const wanted = step.indexes.map((index) => layers.slice(0, index + 1));
      // While a suspect's failure is repeated, the rest need not wait.
      const rest =
        step.suspect === 0 &&
        (await stacker.stack(
          tip,
          batch.filter((one) => one !== layers[0]?.change),
        ));
      if (Array.isArray(rest) && rest.length > 0) {
        // The suspect explains the failures above it, so none of them counts against the rest.
        const ahead = this.#plan(view, rest);
        if (ahead.type === "test") wanted.push(...ahead.indexes.map((index) => rest.slice(0, index + 1)));
        kept.push(...rest);
      }
      trials.runOnly(wanted, tip, now);
      await this.#showTrials(view, kept);
      return "wait";
    }

    const { change, commit } = layers[step.index] as Layer;
    const { stall, blame } = queue.state.trials[commit] ?? NO_TRIALS;
    if (step.type === "pause") return { paused: stall?.reason ?? "", isRed: stall?.isRed };
    if (step.type === "push") {
      this.#seen = undefined;
      await pushLayers(queue, layers.slice(0, step.index + 1), { ...view, signal: this.#job.signal });
    } else if (blame) {
      const news: LandingNews =
        "reason" in blame ? { type: "unjudged", ...blame } : await stacker.clash(change, tip, blame);
      const recent = remember(queue.state.recent, "sent_back");
      await queue.write([queue.tell(change, news)], { recent, suspects: [] });
    }
    return "again";
  }

  #plan({ trials, changes, tip, now }: QueueView, layers: Layer[], suspects: Suspect[] = []) {
    const { state } = this.#queue;
    const delays = this.#job.context.services.config.retryDelaysSeconds;
    const askedAt = changes.reduce((a, b) => (Date.parse(a.askedAt) > Date.parse(b.askedAt) ? a : b)).askedAt;
    const stack = layers.map(({ change, commit }, index): Candidate => {
      const record = state.trials[commit] ?? NO_TRIALS;
      // The gates judged this very tree.
      const hasPassed =
        index === 0 && change.baseTip === tip && change.rulesId === state.rulesId && !change.isWaived;
      const candidate: Candidate = {
        outcome: hasPassed
          ? "passed"
          : outcomeOf(record, { now: (this.#startedAt ??= now), askedAt, delays }),
        failures: record.failures,
        isRunning: trials.running.some((trial) => trial.commit === commit),
      };
      return record.stall ? candidate : withSuspicion(candidate, change, suspects);
    });
    return planLanding(stack, failuresToBlame(state.recent));
  }

  async #record(
    { layers, commit, number, result }: EndedTrial,
    changes: QueuedChange[],
    now: string,
  ): Promise<void> {
    const queue = this.#queue;
    const delays = this.#job.context.services.config.retryDelaysSeconds;
    const before = queue.state.trials[commit] ?? NO_TRIALS;
    const trial = {
      commit,
      changes: layers.length,
      outcome: result.type,
      logs: layers.at(-1)?.change.taskId ?? "",
    };
    // A red base may be tried again for days.
    const isNews = !(before.stall && result.type === "unjudged");
    const news = isNews ? layers.map(({ change }) => queue.tell(change, { type: "tested", trial })) : [];
    const after = addTrial(before, number, result, { now, delays });
    const { trials, suspects: known = [] } = queue.state;
    const tested = layers.map(({ change }) => change);
    const suspects = after.failures > before.failures ? addSuspect(known, tested, changes) : known;
    await queue.write(news, { trials: { ...trials, [commit]: after }, suspects }, { losses: 0 });
  }

  /** Stores which tasks are being tested, and forgets the trials of commits that are in no stack. */
  async #showTrials({ trials: { running }, changes }: QueueView, kept: Layer[]): Promise<void> {
    const queue = this.#queue;
    const testing = [...new Set(running.flatMap(({ layers }) => layers.map(({ change }) => change.taskId)))];
    const isRetry = running.every(({ commit }) => queue.state.trials[commit]?.stall);
    const resumed = changes.filter(({ paused }) => paused && !isRetry);
    if (resumed.length === 0 && String(testing) === String(queue.row.testing)) return;
    const known = Object.entries(queue.state.trials);
    const trials = Object.fromEntries(
      known.filter(([commit]) => kept.some((layer) => layer.commit === commit)),
    );
    const news = resumed.map((change) => queue.tell(change, { type: "paused", reason: null }));
    await queue.write(news, { trials }, { testing });
  }

  /** Tells the tasks why, and returns the seconds until the next try. They grow as the pause goes on. */
  async #pause(changes: QueuedChange[], reason: string, now: string): Promise<number> {
    const queue = this.#queue;
    const pausedAt = (changes.some(({ paused }) => paused) && queue.state.pausedAt) || now;
    const untold = changes.filter(({ paused }) => paused !== reason);
    if (untold.length > 0)
      await queue.write(
        untold.map((one) => queue.tell(one, { type: "paused", reason })),
        { pausedAt },
      );
    const [leastSeconds = 0] = this.#job.context.services.config.retryDelaysSeconds;
    return Math.max(
      leastSeconds,
      Math.min((Date.parse(now) - Date.parse(pausedAt)) / 4000, MAX_PAUSE_SECONDS),
    );
  }

  async #openTools() {
    const [job, rules, queue] = [this.#job, this.#rules, this.#queue];
    if (rules.repo === null) throw new Fault("The project no longer has a repository.");
    const repository = await job.context.services.repository(rules.repo, rules.policy);
    const stacker = new Stacker(job, repository, rules.policy, queue.holder);
    return { repository, stacker, trials: new Trials(job, rules, repository, queue) };
  }

  async #readTip(repository: CachedRepository, mustAsk: boolean): Promise<string> {
    if (this.#seen && !mustAsk && performance.now() - this.#seen.atMs < POLL_MS.base) return this.#seen.tip;
    const [{ base }, { signal }] = [this.#queue.holder, this.#job];
    const found = (await lookUp(repository.remote, [base], signal)).find(base);
    if (found?.branch !== base) throw new Fault(`The repository has no branch "${base}".`);
    await repository.ensure([found.commit], signal);
    this.#seen = { tip: found.commit, atMs: performance.now() };
    return found.commit;
  }

  async #untilNews(): Promise<void> {
    const trials = this.#tools?.trials;
    if (!trials || trials.hasEnded) return;
    const ended = new AbortController();
    trials.onEnd = () => ended.abort();
    const signal = AbortSignal.any([ended.signal, this.#job.signal]);
    await sleep(POLL_MS.queue, undefined, { signal }).catch(() => {});
  }
}
