import { randomUUID } from "node:crypto";
import { sql } from "drizzle-orm";
import { deliveries } from "../../db/schema.ts";
import { asJson, build, type Executor, packing, param, statement } from "../../db/statement.ts";
import type { Transition } from "../core/machine/machine.ts";
import type { TaskKey } from "../core/names.ts";
import { notificationOf } from "../core/notifications.ts";
import type { Policy } from "../core/policy/policy.ts";
import type { Task } from "../core/task.ts";

export type Delivery = typeof deliveries.$inferSelect;

/** One task's deliveries to one target. They are sent in order, by one worker at a time. */
export type Stream = TaskKey & { target: string };

export const FORGE_TARGET = "forge";

export const streamOf = ({ projectId, taskId, target }: Stream): Stream => ({ projectId, taskId, target });

/** `policy` is the project's current one: a receiver that has moved must not be called at its old address. */
export function deliveriesOf(before: Task | undefined, after: Transition, policy: Policy): Delivery[] {
  const { projectId, taskId, seq, source } = after.task;
  const onForge = policy.forge && (source === "forge" || source === "fork");
  const payload = policy.notify.length > 0 || onForge ? notificationOf(before, after) : null;
  if (!payload) return [];
  const targets = [...policy.notify, ...(onForge ? [{ url: FORGE_TARGET, secretEnv: null }] : [])];
  const times = { queuedAt: payload.timestamp, dueAt: payload.timestamp };
  return targets.map(({ url: target, secretEnv }) => {
    const fresh = { state: "pending" as const, attempts: 0, lastError: null, ...times };
    return { id: randomUUID(), projectId, taskId, seq, target, secretEnv, payload, ...fresh };
  });
}

const deliveryRows = packing<Delivery>(deliveries);
const insertRows = statement<{ rows: string }>(() =>
  build.insert(deliveries).select(deliveryRows.rowsOf("rows")),
);

export const insertDeliveries = (db: Executor, rows: Delivery[]) =>
  insertRows(db, { rows: deliveryRows.pack(rows) });

/** The oldest delivery of a stream that has not ended. */
export const readNextDelivery = statement<
  Stream,
  { delivery: Delivery; waitSeconds: number; ageSeconds: number }
>(
  () => sql`
    select ${asJson(deliveries)} as delivery, extract(epoch from due_at - now())::float8 as "waitSeconds",
      extract(epoch from now() - queued_at)::float8 as "ageSeconds"
    from ${deliveries}
    where project_id = ${param("projectId")} and task_id = ${param("taskId")} and target = ${param("target")}
      and state || '' = 'pending'
    order by seq limit 1`,
);

export const recordAttempt = statement<
  Pick<Delivery, "id" | "state" | "lastError"> & { retrySeconds: number }
>(
  () => sql`
    update ${deliveries} set state = ${param("state")}, attempts = attempts + 1, last_error = ${param("lastError")},
      due_at = now() + make_interval(secs => ${param("retrySeconds")})
    where id = ${param("id")} and state = 'pending'`,
);

export type DeliverySummary = Omit<Delivery, "payload" | "secretEnv"> & { type: string };

/** Deliveries that gave up, then those that are still being tried; the newest of each first. */
export const listUndelivered = statement<
  { projectId: string | null; limit: number },
  { delivery: DeliverySummary }
>(
  () => sql`
    select (${asJson(deliveries)}::jsonb - 'payload' - 'secretEnv') || jsonb_build_object('type', payload->'type') as delivery
    from ${deliveries} where state <> 'delivered' and project_id = coalesce(${param("projectId")}, project_id)
    order by state, queued_at desc limit ${param("limit")}`,
);

/** Makes a delivery due now, under the same id. */
export const reopenDelivery = statement<{ id: string; projectId: string | null }, Stream>(
  () => sql`
    update ${deliveries} set state = 'pending', attempts = 0, queued_at = now(), due_at = now()
    where id = ${param("id")} and project_id = coalesce(${param("projectId")}, project_id)
    returning project_id as "projectId", task_id as "taskId", target`,
);
