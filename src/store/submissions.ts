import { sql } from "drizzle-orm";
import { submissions } from "../../db/schema.ts";
import { type Executor, packKeys, param, statement, taskKeys } from "../../db/statement.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import { sameTask } from "./rows.ts";
import { CHANNEL } from "./signals.ts";

export type PendingSubmission = Pick<
  typeof submissions.$inferSelect,
  "id" | "head" | "description" | "faults"
>;

const selectPending = statement<{ keys: string }, { pending: PendingSubmission[] | null }>(
  () => sql`
    select (select json_agg(json_build_object('id', id, 'head', head, 'description', description, 'faults', faults) order by id)
      from ${submissions} where ${sameTask} and state || '' = 'pending') as pending
    from ${taskKeys("keys")}`,
);

/** Each task's pending submissions, oldest first. */
export async function readPending(db: Executor, keys: TaskKey[]): Promise<PendingSubmission[][]> {
  return (await selectPending(db, { keys: packKeys(keys) })).map(({ pending }) => pending ?? []);
}

const updateUnapplied = statement<{ id: number; state: string; reason: string; payload: string }>(
  () => sql`
    update ${submissions} set state = ${param("state")}, reason = ${param("reason")}, faults = faults + 1
    where id = ${param("id")} and state = 'pending'
    returning pg_notify(${CHANNEL}, left(${param("payload")}, 1000))`,
);

/** Records why a submission was not applied, and wakes those who wait for it. A `pending` one will be tried again. */
export async function recordUnapplied(
  db: Executor,
  key: TaskKey,
  id: number,
  state: "pending" | "refused",
  reason: string,
) {
  await updateUnapplied(db, { id, state, reason: reason.replaceAll("\0", ""), payload: `\nt ${keyOf(key)}` });
}
