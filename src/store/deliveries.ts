import { randomUUID } from "node:crypto";
import { and, desc, eq, getTableColumns, ne, sql } from "drizzle-orm";
import { inProject, isTask, keyColumns, NOW, query, secondsFromNow, secondsUntil } from "../../db/query.ts";
import { deliveries } from "../../db/schema.ts";
import type { Transition } from "../core/machine/machine.ts";
import type { TaskKey } from "../core/names.ts";
import { changesLanding, notificationOf, notificationTypeOf } from "../core/notifications.ts";
import type { Rules, Task } from "../core/task.ts";
import { backgroundJob, type NewJob } from "./queue.ts";

export type Delivery = typeof deliveries.$inferSelect;

/** One task's deliveries to one target. They are sent in order, by one worker at a time. */
export type Stream = TaskKey & { target: string };

export const FORGE_TARGET = "forge";

export const notifyJobOf = ({ projectId, taskId, target }: Stream): NewJob =>
  backgroundJob("gate-notify", { projectId, taskId, target });

/** The rules are the project's current ones: a receiver that has moved must not be called at its old address. */
export function deliveriesOf(before: Task | undefined, after: Transition, { id, policy }: Rules): Delivery[] {
  const { projectId, taskId, seq, source } = after.task;
  const onForge = policy.forge && (source === "forge" || source === "fork");
  if (policy.notify.length === 0 && !onForge) return [];
  const type = notificationTypeOf(before, after);
  const tellsForge = onForge && (type || changesLanding(before, after.task));
  const targets = [
    ...(type ? policy.notify : []),
    ...(tellsForge ? [{ url: FORGE_TARGET, secretEnv: null }] : []),
  ];
  if (targets.length === 0) return [];
  const payload = notificationOf(type ?? `task.${after.task.status}`, after, id);
  const times = { queuedAt: payload.timestamp, dueAt: payload.timestamp };
  return targets.map(({ url: target, secretEnv }) => {
    const fresh = { state: "pending" as const, attempts: 0, lastError: null, ...times };
    return { id: randomUUID(), projectId, taskId, seq, target, secretEnv, payload, ...fresh };
  });
}

/** The oldest delivery of a stream that has not ended. */
export const readNextDelivery = query((db, stream: Stream) =>
  db
    .select({
      delivery: deliveries,
      waitSeconds: secondsUntil(deliveries.dueAt),
      ageSeconds: sql<number>`-${secondsUntil(deliveries.queuedAt)}`,
    })
    .from(deliveries)
    .where(
      and(isTask(deliveries, stream), eq(deliveries.target, stream.target), eq(deliveries.state, "pending")),
    )
    .orderBy(deliveries.seq)
    .limit(1),
);

export const recordAttempt = query(
  (db, { id, ...outcome }: Pick<Delivery, "id" | "state" | "lastError">, retrySeconds: number = 0) =>
    db
      .update(deliveries)
      .set({ ...outcome, attempts: sql`${deliveries.attempts} + 1`, dueAt: secondsFromNow(retrySeconds) })
      .where(and(eq(deliveries.id, id), eq(deliveries.state, "pending"))),
);

/** Deliveries that gave up, then those that are still being tried; the newest of each first. */
export const listUndelivered = query((db, projectId: string | null, limit: number) => {
  const { payload, secretEnv: _, ...shown } = getTableColumns(deliveries);
  return db
    .select({ ...shown, type: sql<string>`${payload}->>'type'` })
    .from(deliveries)
    .where(and(ne(deliveries.state, "delivered"), inProject(deliveries, projectId)))
    .orderBy(deliveries.state, desc(deliveries.queuedAt))
    .limit(limit);
});

/** Makes a delivery due now, under the same id. */
export const reopenDelivery = query((db, id: string, projectId: string | null) =>
  db
    .update(deliveries)
    .set({ state: "pending", attempts: 0, queuedAt: NOW, dueAt: NOW })
    .where(and(eq(deliveries.id, id), inProject(deliveries, projectId)))
    .returning({ ...keyColumns(deliveries), target: deliveries.target }),
);
