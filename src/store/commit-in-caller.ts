import { sql } from "drizzle-orm";
import { query } from "../../db/query.ts";
import { taskLocks } from "../../db/schema.ts";
import type { Executor } from "../../db/statement.ts";
import { GatefleetError, messageOf } from "../core/errors.ts";
import type { CallerTransaction } from "../core/fleet-types.ts";
import type { Transition } from "../core/machine/machine.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import type { Store } from "./store.ts";
import { TaskBatch, type TaskCommand } from "./task-batch.ts";
import { createTask } from "./task-rows.ts";

async function executorOf(tx: CallerTransaction): Promise<Executor> {
  // A Drizzle transaction has a `query` too, but it is not a function.
  if (!("execute" in tx)) return { executeSql: (text, values) => tx.query(text, values) };
  const { fromDrizzle } = await import("pg-boss");
  return fromDrizzle(tx as Parameters<typeof fromDrizzle>[0], sql);
}

const addTaskLock = query((db, key: TaskKey) => db.insert(taskLocks).values(key).onConflictDoNothing());

/** A batch of one command, inside the caller's transaction. A refusal writes nothing, and leaves that usable. */
export async function commitInCaller(
  store: Store,
  caller: CallerTransaction,
  command: TaskCommand,
): Promise<Transition> {
  const executor = await executorOf(caller);
  const tx = {
    executeSql: executor.executeSql.bind(executor),
    sendAhead: async (call: () => Promise<unknown>) => {
      await call();
    },
  };
  // The lock conflicts with no other writer. It is taken because Postgres refuses it outside a transaction.
  await tx.executeSql("lock table engine.tasks in row exclusive mode").catch((error: unknown) => {
    const why = messageOf((error as Error).cause ?? error);
    throw new GatefleetError("invalid", `tx must be an open transaction on gatefleet's database: ${why}`);
  });
  for (;;) {
    const batch = new TaskBatch(store, tx);
    await batch.lock([command.key], { wait: true });
    const stored = batch.tasks.get(keyOf(command.key))?.stored;
    if (!stored) continue;
    const applied = batch.apply(command);
    if (!stored.task) {
      await addTaskLock(store.db, stored.key);
      if (!(await createTask(tx, applied.task))) continue;
      stored.task = applied.task;
    }
    await batch.write("");
    return applied;
  }
}
