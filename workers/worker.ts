import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { WORK_QUEUES } from "../db/jobs.ts";
import { toJson } from "../db/statement.ts";
import type { CustomCheck } from "../src/checks/custom.ts";
import { WORKS } from "../src/core/cycle.ts";
import type { TaskKey } from "../src/core/names.ts";
import type { Services } from "../src/operations/services.ts";
import { seedTick } from "../src/store/errands.ts";
import { sweep, sweepDeadlines } from "../src/store/sweep.ts";
import { patrol } from "../src/store/workers.ts";
import { applySubmissions } from "./apply-submissions.ts";
import type { Crew, CustomAgent } from "./crew.ts";
import { deliverNotifications } from "./deliver-notification.ts";
import { Errands } from "./errands.ts";
import { Presence } from "./presence.ts";
import { repeat, type Repeating } from "./repeat.ts";
import { rescueTick } from "./rescue-tick.ts";
import { Slots } from "./slots.ts";
import { AFTER_PROBLEM_MS, Takeover } from "./takeover.ts";

const PATROL_MS = 200;
const PRUNE_MS = 60_000;
/** Soon enough that a `run` of real tests prunes too. */
const FIRST_PRUNE_MS = 3000;
/** The part of the shutdown grace that is kept for stopping children and handing over. */
const HAND_OVER_MS = 2000;
/** However short the grace, stopping children and handing over may take this long. */
const MIN_STOP_MS = 5000;

export interface WorkerOptions {
  /** Gates and agent runs at once. Default: `GATEFLEET_CONCURRENCY`. */
  concurrency?: number;
  /** Functions for the policies' `custom` checks, by the check's name. */
  checks?: Record<string, CustomCheck>;
  /** Functions for `custom` agents, by the agent's name. */
  agents?: Record<string, CustomAgent>;
}

/** One member of the fleet. */
export class Worker {
  readonly id = `${hostname()}-${process.pid}-${randomBytes(3).toString("hex")}`;
  readonly #crew: Crew;
  readonly #slots: Slots;
  readonly #presence: Presence;
  readonly #takeover: Takeover;
  readonly #errands: Errands[];
  readonly #chores: Repeating[] = [];
  #deadlinesFromMs = 0;
  #stopped: Promise<void> | undefined;

  /** With `only`, it executes that task and nothing else. */
  constructor(services: Services, options: WorkerOptions, only?: TaskKey) {
    const { concurrency = services.config.concurrency, checks = {}, agents = {} } = options;
    const functions = { checks: new Map(Object.entries(checks)), agents: new Map(Object.entries(agents)) };
    this.#crew = { services, ...functions, conversations: new Map(), draining: false };
    this.#slots = new Slots(this.#crew, this.id, concurrency, only);
    this.#takeover = new Takeover(services.store);
    this.#errands = only
      ? []
      : [
          new Errands(services, this.id, "gate-submit", applySubmissions, 128),
          new Errands(services, this.id, "gate-notify", deliverNotifications, 64),
          new Errands(services, this.id, "gate-rescue", rescueTick, 1),
        ];
    this.#presence = new Presence(
      services,
      { id: this.id, concurrency },
      {
        changed: (connected) => {
          this.#slots.claimant.open = connected && !this.#crew.draining;
          if (connected) this.#chores[0]?.now();
        },
        cutOff: () => this.#slots.interruptAll("The database has been out of reach for a whole heartbeat."),
      },
    );
  }

  /** Whether it is claiming jobs. False while the database is away, and once it is stopping. */
  get ready(): boolean {
    return this.#slots.claimant.open;
  }

  /** Gates and agent runs in progress. */
  get running(): number {
    return this.#slots.running;
  }

  /** @internal */
  async start(): Promise<void> {
    const { store, config, cache } = this.#crew.services;
    await store.boss();
    await this.#presence.start();
    store.signals.on("q", this.#onDue).on("s", this.#onStop).listen();
    store.committer.claimants.add(this.#slots.claimant);
    store.committer.wake();

    const refreshMs = (Math.min(config.heartbeatSeconds, config.staleAfterSeconds) * 1000) / 3;
    const refresh = async () => {
      await this.#slots.refresh();
      // Without signals, this is also how a superseded check learns that it must stop.
      return store.signals.listening ? refreshMs : Math.min(refreshMs, 1000);
    };
    this.#every(refreshMs, "refresh", refresh).now();
    const deadlines = this.#every(2 ** 30, "deadline sweep", async () => {
      const { problems } = await sweepDeadlines(store);
      // A row that cannot be handled stays overdue, and must not fill the log.
      this.#deadlinesFromMs = problems.length > 0 ? performance.now() + AFTER_PROBLEM_MS : 0;
    });
    this.#every(PATROL_MS, "patrol", () => this.#patrol(deadlines)).now();
    this.#every(FIRST_PRUNE_MS, "cache pruning", async () => {
      await (await cache()).prune().catch((error: unknown) => store.logFault(error, "cache pruning failed"));
      return PRUNE_MS;
    });
    if (this.#errands.length > 0) {
      const seconds = config.rescueIntervalSeconds;
      this.#every(seconds * 400, "seeding the tick", () => seedTick(store, seconds)).now();
    }
    await sweep(store).catch((error: unknown) => store.logFault(error, "sweep failed"));
  }

  /** Stops claiming, lets what is running finish within the grace, and hands over the rest. */
  stop({ graceSeconds = this.#crew.services.config.shutdownGraceSeconds } = {}): Promise<void> {
    const graceMs = graceSeconds * 1000;
    const handOverMs = Math.min(HAND_OVER_MS, graceMs / 4);
    const timers = [
      setTimeout(() => this.#handOver(), graceMs - handOverMs),
      setTimeout(() => this.#slots.abandon(), graceMs - handOverMs / 4),
    ];
    // A database that does not answer must not keep the process. Its peers will find what it held.
    const overdue = new Promise<void>((resolve) =>
      timers.push(setTimeout(resolve, Math.max(graceMs, MIN_STOP_MS))),
    );
    // A second call with a shorter grace hurries the first.
    this.#stopped = Promise.race([this.#stopped ?? this.#windDown(), overdue]);
    return this.#stopped.finally(() => timers.forEach(clearTimeout));
  }

  #handOver(): void {
    this.#slots.interruptAll("The worker is stopping.");
    for (const errands of this.#errands) errands.abort();
  }

  async #windDown(): Promise<void> {
    const { store } = this.#crew.services;
    this.#crew.draining = true;
    this.#slots.claimant.open = false;
    store.committer.claimants.delete(this.#slots.claimant);
    await store.committer.settled();
    await Promise.all([this.#slots.idle(), ...this.#errands.map((errands) => errands.drain())]);
    store.signals.off("q", this.#onDue).off("s", this.#onStop);
    await Promise.all(this.#chores.map((chore) => chore.stop()));
    await this.#takeover.settled();
    await this.#presence.stop();
  }

  readonly #onStop = (attempt: string): void => this.#slots.interrupt(attempt, "The cycle has moved on.");

  readonly #onDue = (queue: string): void => {
    const work = WORKS.find((candidate) => WORK_QUEUES[candidate] === queue);
    if (work) this.#slots.claimant.due.add(work);
    if (work) this.#crew.services.store.committer.wake();
    else if (this.ready) this.#errands.find((errands) => errands.queue === queue)?.wake();
  };

  /** Notices dead peers, passed deadlines, and due jobs of which no signal told. */
  async #patrol(deadlines: Repeating): Promise<void> {
    const { session, returnedAt } = this.#presence;
    if (!session) return this.#takeover.observe(null);
    const { claimant } = this.#slots;
    const queues = [
      ...(claimant.free > 0 ? Object.values(WORK_QUEUES) : []),
      ...this.#errands.flatMap(({ queue, hasRoom }) => (hasRoom ? queue : [])),
    ];
    const ignored = toJson(claimant.ignoredLanes());
    const [seen] = await patrol(session, {
      worker: this.id,
      connectedAt: returnedAt,
      queues: toJson(queues),
      ignored,
    });
    this.#takeover.observe(seen?.absent ?? null);
    seen?.due.forEach(this.#onDue);
    if (seen?.overdue && performance.now() >= this.#deadlinesFromMs) deadlines.now();
  }

  #every(intervalMs: number, name: string, work: () => Promise<number | void>): Repeating {
    const { store } = this.#crew.services;
    const chore = repeat(Math.min(intervalMs, 2 ** 30), () =>
      work().catch((error: unknown) => store.logFault(error, `${name} failed`)),
    );
    this.#chores.push(chore);
    return chore;
  }
}
