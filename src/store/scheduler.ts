import * as routes from "../core/routes.ts";
import { isBackground, projectOf, type Queue, QUEUES, type Route, routingKeyOf } from "../core/routes.ts";
import type { Quota } from "./queue.ts";
import type { RulesCache } from "./rules.ts";
import { Slots } from "./slots.ts";

/** Background jobs only wait, so a worker has room for many. One project gets few, and so cannot crowd out the rest. */
const BACKGROUND_SLOTS = 4096;
const BACKGROUND_JOBS_PER_PROJECT = {
  "gate-submit": 128,
  "gate-land": 32,
  "gate-notify": 32,
  "gate-rescue": 1,
  "gate-maintenance": 1,
};

/** Decides whose jobs fill one worker's free slots. The routes that have a due job take turns. */
export class Scheduler {
  readonly workerId: string;
  readonly abilities: Set<string>;
  /** For gates and corrections. */
  readonly slots: Slots;
  /** False while the worker is stopping, or has no connection to show that it lives. */
  open = false;
  /** The `concurrency` of projects that have one, and whether they were at it when a job was last tried. */
  readonly caps = new Map<string, { cap: number; full: boolean }>();
  readonly #backgroundSlots = new Slots(BACKGROUND_SLOTS);
  readonly #rules: RulesCache;
  /** For each queue, the routes that may have a due job, in the order of their turns. */
  readonly #due = new Map(QUEUES.map((queue) => [queue, new Map<string, Route>()]));
  /** The routes that may have stored jobs, which go before new ones. */
  readonly #backlogged = new Set<string>();
  /** How many jobs count against each limit. */
  readonly #counts = new Map<string, number>();

  constructor(workerId: string, abilities: string[], concurrency: number, rules: RulesCache) {
    this.workerId = workerId;
    this.abilities = new Set(abilities);
    this.slots = new Slots(concurrency);
    this.#rules = rules;
  }

  slotsOf(queue: Queue): Slots {
    return isBackground(queue) ? this.#backgroundSlots : this.slots;
  }

  /** Gives a route a turn, for a job that is not stored yet. False if this worker cannot run it. */
  offer(route: Route): boolean {
    const declinedRules = routes.declinedRulesOf(route);
    if (declinedRules && this.#rules.isUnreadable(declinedRules)) return false;
    if (!routes.needsOf(route).every((need) => this.abilities.has(need))) return false;
    this.#due.get(route.queue)?.set(routingKeyOf(route), route);
    return true;
  }

  /** Notes that a route has a due job in the database. */
  markDue(route: Route): void {
    if (this.offer(route)) this.#backlogged.add(routingKeyOf(route));
  }

  /** A claim has taken all of the route's stored jobs, unless we have heard of more since. */
  markDrained(route: Route): void {
    const key = routingKeyOf(route);
    if (!this.#due.get(route.queue)?.has(key)) this.#backlogged.delete(key);
  }

  hasBacklog(route: Route): boolean {
    return this.#backlogged.has(routingKeyOf(route));
  }

  /** After a failed claim, the poll says when to try again. That keeps a lasting fault from spinning. */
  forgetDue(): void {
    for (const due of this.#due.values()) due.clear();
  }

  get wantsWork(): boolean {
    for (const [queue, due] of this.#due) {
      if (!this.open || this.slotsOf(queue).available === 0) continue;
      for (const route of due.values()) if (this.#roomFor(route) > 0) return true;
    }
    return false;
  }

  /** Shares up to `most` free slots among a queue's routes, and takes them. A route that gets a share gives up its turn. */
  reserve(queue: Queue, most: number): Quota[] {
    const [due = new Map<string, Route>(), slots] = [this.#due.get(queue), this.slotsOf(queue)];
    const quotas: Quota[] = [];
    let routesLeft = due.size;
    for (const [key, route] of due) {
      const free = Math.min(slots.available, most);
      if (!this.open || free === 0) break;
      const count = Math.min(this.#roomFor(route), Math.ceil(free / routesLeft--));
      if (count <= 0) continue;
      most -= count;
      due.delete(key);
      void slots.acquire(count);
      this.#count(route, count);
      quotas.push({ route, count });
    }
    return quotas;
  }

  /** Gives back what `reserve` took for jobs that were not claimed after all. */
  unreserve({ route, count }: Quota): void {
    this.#count(route, -count);
    this.slotsOf(route.queue).release(count);
  }

  /** A job has ended. It gives back its slots by itself. */
  finish(route: Route): void {
    this.#count(route, -1);
    const capped = this.caps.get(projectOf(route));
    if (capped) capped.full = false;
  }

  #limitsOf(route: Route): [name: string, maxJobs: number][] {
    const { queue, needs } = route;
    if (isBackground(queue)) return [[`${queue} ${projectOf(route)}`, BACKGROUND_JOBS_PER_PROJECT[queue]]];
    // A job gives up its slot while it waits for a remote. This limit keeps such jobs from piling up.
    const ofProject: [string, number] = [`cycles ${projectOf(route)}`, this.slots.size];
    return needs.includes(routes.QUARANTINED) ? [ofProject, ["quarantined", 1]] : [ofProject];
  }

  #roomFor(route: Route): number {
    const isGate = route.queue === "gate-qa" || route.queue === "gate-secops";
    const { cap = Infinity, full = false } = (isGate && this.caps.get(projectOf(route))) || {};
    const rooms = this.#limitsOf(route).map(([name, maxJobs]) => maxJobs - (this.#counts.get(name) ?? 0));
    return full ? 0 : Math.min(cap, ...rooms);
  }

  #count(route: Route, jobs: number): void {
    for (const [name] of this.#limitsOf(route)) {
      const count = (this.#counts.get(name) ?? 0) + jobs;
      if (count > 0) this.#counts.set(name, count);
      else this.#counts.delete(name);
    }
  }
}
