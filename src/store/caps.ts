import { sql } from "drizzle-orm";
import { gateStates } from "../../db/schema.ts";
import { param, statement } from "../../db/statement.ts";
import type { Cycle } from "../core/cycle.ts";
import type { Unit } from "./unit.ts";

const tryLock = statement<{ project: string }, { locked: boolean }>(
  () =>
    sql`select pg_try_advisory_xact_lock(hashtextextended('gatefleet cap ' || ${param("project")}, 0)) as locked`,
);

// `|| ''` keeps the planner on the index of held rows, and off the project's whole backlog.
const countRunning = statement<{ project: string }, { running: number }>(
  () => sql`
    select count(*)::int as running from ${gateStates}
    where worker_id is not null and attempt is not null and step = 'in_progress'
      and project_id || '' = ${param("project")}`,
);

const isRunning = (cycle: Cycle | null | undefined) =>
  Boolean(cycle?.attempt) && cycle?.step === "in_progress";

/** Holds projects to their `concurrency` across the fleet, for the length of one transaction. */
export class Caps {
  readonly #unit: Unit;
  readonly #stored = new Map<string, number>();

  constructor(unit: Unit) {
    this.#unit = unit;
  }

  /** How many more gates the project may start. None while another transaction is starting some. */
  async room(project: string, cap: number): Promise<number> {
    const { tx, entries } = this.#unit;
    let running = this.#stored.get(project);
    if (running === undefined) {
      const [[lock], [count]] = await Promise.all([tryLock(tx, { project }), countRunning(tx, { project })]);
      running = lock?.locked ? (count?.running ?? 0) : Infinity;
      this.#stored.set(project, running);
    }
    for (const { loaded, state, changed } of entries.values()) {
      if (!changed || loaded.key.projectId !== project) continue;
      running += Number(isRunning(state?.cycle)) - loaded.rows.filter(isRunning).length;
    }
    return running === Infinity ? 0 : cap - running;
  }
}
