import { sql } from "drizzle-orm";
import { WORK_QUEUES } from "../../db/jobs.ts";
import { tasks } from "../../db/schema.ts";
import { build, type Executor, statement } from "../../db/statement.ts";
import { GatefleetError, messageOf } from "../core/errors.ts";
import type { Transition } from "../core/machine/machine.ts";
import { keyOf } from "../core/names.ts";
import type { Backend } from "./backend.ts";
import { taskRows } from "./rows.ts";
import { syncJobs } from "./sync-jobs.ts";
import { type Request, Unit } from "./unit.ts";
import { writeUnit } from "./write-unit.ts";

/** A node-postgres client after BEGIN, or the `tx` of a Drizzle transaction. */
export type CallerTransaction =
  | { query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> }
  | { execute(query: never): PromiseLike<unknown> };

export async function executorOf(tx: CallerTransaction): Promise<Executor> {
  // A Drizzle transaction has a `query` too, but it is not a function.
  if ("execute" in tx) {
    const { fromDrizzle } = await import("pg-boss");
    return fromDrizzle(tx as Parameters<typeof fromDrizzle>[0], sql);
  }
  return { executeSql: (text, values) => tx.query(text, values) };
}

const createTask = statement<{ rows: string }, unknown>(() =>
  build.insert(tasks).select(taskRows.rowsOf("rows")).onConflictDoNothing().returning({ id: tasks.taskId }),
);

/** Applies a request inside the caller's transaction. A refusal writes nothing, and leaves it usable. */
export async function commitInCaller(backend: Backend, tx: Executor, request: Request): Promise<Transition> {
  const boss = await backend.boss();
  // The lock conflicts with no other writer. It is taken because Postgres refuses it outside a transaction.
  await tx.executeSql("lock table engine.tasks in row exclusive mode").catch((error: unknown) => {
    const why = messageOf((error as Error).cause ?? error);
    throw new GatefleetError("invalid", `tx must be an open transaction on gatefleet's database: ${why}`);
  });
  for (;;) {
    const unit = new Unit(tx, backend.rules, backend.limits);
    await unit.prepare([request], true);
    const entry = unit.entries.get(keyOf(request.key));
    if (!entry) continue;
    const applied = unit.apply(entry, request);
    // Losing the race to create the task must not abort the caller's transaction.
    if (!entry.loaded.task && (await createTask(tx, { rows: taskRows.pack([applied.task]) })).length === 0)
      continue;
    entry.loaded.task ??= applied.task;

    const { calls, added } = syncJobs(unit, boss);
    for (const { work } of added) unit.signals.add(`q ${WORK_QUEUES[work]}`);
    for (const call of [...calls, ...writeUnit(unit, boss, "")]) await call();
    return applied;
  }
}
