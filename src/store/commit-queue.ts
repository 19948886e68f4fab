import { keyOf } from "../core/names.ts";
import { type QueueHolder, type QueueRow, saveQueue } from "./landing.ts";
import type { Store } from "./store.ts";
import { TaskBatch, type TaskCommand } from "./task-batch.ts";

/** Writes a landing queue and its tasks in one transaction. If the machine refuses any command, nothing is written. */
export async function commitQueue(store: Store, holder: QueueHolder, row: QueueRow, commands: TaskCommand[]) {
  const { db, signals } = store;
  const keys = commands.map(({ key }) => key);
  const batch = await db.transaction(async (tx) => {
    await saveQueue(tx, holder, row);
    const batch = new TaskBatch(store, tx);
    while (!keys.every((key) => batch.tasks.has(keyOf(key)))) await batch.lock(keys, { wait: true });
    for (const command of commands) if (batch.tasks.get(keyOf(command.key))?.state) batch.apply(command);
    await batch.write(signals.origin);
    return batch;
  });
  signals.deliver(batch.signals);
  signals.emit("events", batch.rows.events);
}
