import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { TaskKey } from "../src/core/names.ts";
import { abilitiesOf, functionName, parseRoutingKey } from "../src/core/routes.ts";
import { followRedBases, RED_BASE_MS } from "../src/operations/follow-bases.ts";
import type { Services } from "../src/operations/services.ts";
import { Scheduler } from "../src/store/scheduler.ts";
import { sweep, sweepDeadlines } from "../src/store/sweep.ts";
import { poll } from "../src/store/workers.ts";
import type { WorkerContext } from "./context.ts";
import { Heartbeat } from "./heartbeat.ts";
import { JobRunner } from "./job-runner.ts";
import { seedTicks } from "./jobs/rescue.ts";
import type { WorkerOptions } from "./options.ts";
import { repeat, type Repeating } from "../src/store/repeat.ts";
import { ReviewCaller } from "./review-caller.ts";
import { AFTER_PROBLEM_MS, Takeover } from "./takeover.ts";

const POLL_MS = 200;
/** A worker with no free slot asks for due routes only on every so many polls. */
const POLLS_PER_LOOK_WHEN_FULL = 5;
const PRUNE_MS = 60_000;
/** Soon enough that a `run` of real tests prunes too. */
const FIRST_PRUNE_MS = 3000;
/** The part of the shutdown grace that is kept for stopping children and handing over. */
const HAND_OVER_MS = 2000;
/** However short the grace, stopping children and handing over may take this long. */
const MIN_STOP_MS = 5000;

/** One member of the fleet. */
export class Worker {
  readonly id = `${hostname()}-${process.pid}-${randomBytes(3).toString("hex")}`;
  readonly #context: WorkerContext;
  readonly #scheduler: Scheduler;
  readonly #runner: JobRunner;
  readonly #heartbeat: Heartbeat;
  readonly #takeover: Takeover;
  readonly #isFleetMember: boolean;
  readonly #timers = new Map<string, Repeating>();
  readonly #stop = new AbortController();
  #polls = 0;
  #deadlineSweep: Promise<unknown> | undefined;
  #stopping: Promise<void> | undefined;

  /** With `only`, it executes that task and nothing else. */
  constructor(services: Services, options: WorkerOptions, only?: TaskKey) {
    const { concurrency = services.config.concurrency } = options;
    const checks = new Map(Object.entries(options.checks ?? {}));
    const agents = new Map(Object.entries(options.agents ?? {}));
    const functions = [
      ...[...checks.keys()].map((name) => functionName("check", name)),
      ...[...agents.keys()].map((name) => functionName("agent", name)),
    ];
    const state = {
      conversations: new Map(),
      reviewCaller: new ReviewCaller(services.store),
      draining: false,
      stopped: this.#stop.signal,
    };
    this.#scheduler = new Scheduler(
      this.id,
      abilitiesOf(this.id, functions, only),
      concurrency,
      services.store.rules,
    );
    this.#context = { workerId: this.id, services, slots: this.#scheduler.slots, checks, agents, ...state };
    this.#runner = new JobRunner(this.#context, this.#scheduler);
    this.#takeover = new Takeover(services.store);
    this.#isFleetMember = !only;
    const changed = (connected: boolean) => {
      this.#scheduler.open = connected && !this.#context.draining;
      if (connected) this.#timers.get("reconciling")?.now();
    };
    const cutOff = () => this.#runner.interrupt("The database has been out of reach for a whole heartbeat.");
    this.#heartbeat = new Heartbeat(services, { id: this.id, concurrency }, { changed, cutOff });
  }

  /** Whether it is claiming jobs. False while the database is away, and once it is stopping. */
  get ready(): boolean {
    return this.#scheduler.open;
  }

  /** Gates and agent runs in progress. */
  get running(): number {
    return this.#runner.runningCycles;
  }

  /** @internal */
  async start(): Promise<void> {
    const { services } = this.#context;
    const { store, config, cache } = services;
    await store.queue.boss();
    await this.#heartbeat.start();
    store.signals.on("q", this.#onDue).on("s", this.#onStop).listen();
    store.committer.workers.set(this.#scheduler, (job) => this.#runner.start(job));

    this.#every(POLL_MS, "polling", () => this.#poll()).now();
    const reconcileMs = (Math.min(config.heartbeatSeconds, config.staleAfterSeconds) * 1000) / 3;
    this.#every(reconcileMs, "reconciling", async () => {
      await this.#runner.reconcile();
      // Without signals, this is also how a superseded check learns that it must stop.
      return store.signals.listening ? reconcileMs : Math.min(reconcileMs, 1000);
    }).now();
    this.#every(FIRST_PRUNE_MS, "cache pruning", async () => {
      await (await cache()).prune().catch((error: unknown) => store.logFault(error, "cache pruning failed"));
      return PRUNE_MS;
    });
    const seedMs = 0.4 * config.rescueIntervalSeconds * 1000;
    if (this.#isFleetMember) {
      this.#every(seedMs, "seeding the ticks", () => seedTicks(services)).now();
      this.#every(RED_BASE_MS, "following red bases", () =>
        followRedBases(services, this.id, this.#stop.signal),
      );
    }
    await sweep(store).catch((error: unknown) => store.logFault(error, "sweep failed"));
  }

  /** Stops claiming, lets what is running finish within the grace, and hands over the rest. */
  stop({ graceSeconds = this.#context.services.config.shutdownGraceSeconds } = {}): Promise<void> {
    const graceMs = graceSeconds * 1000;
    const handOverMs = Math.min(HAND_OVER_MS, graceMs / 4);
    const timers = [
      setTimeout(() => this.#runner.interrupt("The worker is stopping."), graceMs - handOverMs),
      setTimeout(() => this.#stop.abort(), graceMs - handOverMs / 4),
    ];
    // A database that does not answer must not keep the process. Its peers will find what it held.
    const overdue = new Promise<void>((resolve) =>
      timers.push(setTimeout(resolve, Math.max(graceMs, MIN_STOP_MS))),
    );
    // A second call with a shorter grace hurries the first.
    this.#stopping = Promise.race([this.#stopping ?? this.#drain(), overdue]);
    return this.#stopping.finally(() => timers.forEach(clearTimeout));
  }

  async #drain(): Promise<void> {
    const { committer, signals } = this.#context.services.store;
    this.#context.draining = true;
    this.#scheduler.open = false;
    await committer.settled();
    committer.workers.delete(this.#scheduler);
    await this.#runner.idle();
    this.#stop.abort();
    signals.off("q", this.#onDue).off("s", this.#onStop);
    await Promise.all([...this.#timers.values()].map((timer) => timer.stop()));
    await Promise.all([this.#takeover.settled(), this.#deadlineSweep, this.#context.reviewCaller.settled()]);
    await this.#heartbeat.stop();
  }

  readonly #onStop = (jobId: string): void => this.#runner.interrupt("The cycle has moved on.", [jobId]);

  readonly #onDue = (routingKey: string): void => {
    const route = parseRoutingKey(routingKey);
    if (route) this.#scheduler.markDue(route);
    this.#context.services.store.committer.wake();
  };

  /** Notices dead peers, passed deadlines, reviews that wait for a model, and due jobs of which no signal told. */
  async #poll(): Promise<void> {
    const { session, returnedAt } = this.#heartbeat;
    if (!session) return this.#takeover.observe([]);
    const { slots, abilities, caps } = this.#scheduler;
    const looks = slots.available > 0 || ++this.#polls % POLLS_PER_LOOK_WHEN_FULL === 0;
    const asked = {
      worker: this.id,
      connectedAt: returnedAt,
      abilities: JSON.stringify(looks ? [...abilities] : []),
    };
    // Postgres overestimates this statement and would compile it. Behind a pooler, JIT is off only in a transaction.
    const { db } = this.#context.services.store;
    const [seen] = await (session.direct ? poll(session, asked) : db.transaction((tx) => poll(tx, asked)));
    this.#takeover.observe(seen?.absent ?? []);
    // A gate may have ended on another worker.
    for (const capped of caps.values()) capped.full = false;
    seen?.due.forEach(this.#onDue);
    if (seen?.overdue)
      this.#deadlineSweep ??= this.#enforceDeadlines().finally(() => (this.#deadlineSweep = undefined));
    for (const keyName of seen?.models ?? []) this.#context.reviewCaller.call(keyName);
  }

  async #enforceDeadlines(): Promise<void> {
    const { store } = this.#context.services;
    const report = await sweepDeadlines(store).catch((error: unknown) =>
      store.logFault(error, "deadline sweep failed"),
    );
    // A row that cannot be handled stays overdue, and must not fill the log.
    if (report?.problems.length)
      await sleep(AFTER_PROBLEM_MS, null, { signal: this.#stop.signal }).catch(() => {});
  }

  #every(intervalMs: number, name: string, work: () => Promise<number | void>): Repeating {
    const { store } = this.#context.services;
    const timer = repeat(intervalMs, () =>
      work().catch((error: unknown) => store.logFault(error, `${name} failed`)),
    );
    this.#timers.set(name, timer);
    return timer;
  }
}
