import { and, eq, notInArray, sql } from "drizzle-orm";
import { query } from "../../db/query.ts";
import * as tables from "../../db/schema.ts";
import { deliveries, landingQueues, projects, submissions, tasks } from "../../db/schema.ts";
import type { Connection } from "../../db/statement.ts";
import { idSchema, keyOf } from "../core/names.ts";
import { removeProjectJobs } from "./queue.ts";
import { FINISHED_STATUSES } from "./retention.ts";
import { deleteLooseRows, unknownProject } from "./rules.ts";
import { publish, type Signal } from "./signals.ts";
import type { Store } from "./store.ts";

/** A task that is not finished, or that has a pending submission. */
export interface OpenTask {
  taskId: string;
  /** Its push to the base is recorded, and may have arrived. */
  isPushing: boolean;
}

const isPushing = sql<boolean>`${tasks.roundState}->'landing'->>'pushing' is not null`;
const isPendingIn = (projectId: string) =>
  and(eq(submissions.projectId, projectId), eq(submissions.state, "pending"));

/** One entry for each task: the first. */
const distinct = (found: OpenTask[]): OpenTask[] =>
  [...Map.groupBy(found, ({ taskId }) => taskId).values()].flatMap((same) => same.slice(0, 1));

export const readOpenTasks = query(async (db, projectId: string) => {
  const unfinished = await db
    .select({ taskId: tasks.taskId, isPushing })
    .from(tasks)
    .where(and(eq(tasks.projectId, projectId), notInArray(tasks.status, FINISHED_STATUSES)))
    .orderBy(tasks.taskId);
  const pending = await db
    .select({ taskId: submissions.taskId, isPushing: sql<boolean>`false` })
    .from(submissions)
    .where(isPendingIn(projectId));
  return distinct([...unfinished, ...pending]);
});

/** Whether a notification of the project is still to be tried for the first time. */
export const hasUntriedDelivery = query(async (db, projectId: string) => {
  const { state, attempts } = deliveries;
  const isUntried = and(eq(deliveries.projectId, projectId), eq(state, "pending"), eq(attempts, 0));
  return (await db.select({ attempts }).from(deliveries).where(isUntried).limit(1)).length > 0;
});

/** Deletes a project's tasks, and refuses its pending submissions. Returns those that were open. */
const deleteTasks = query(async (db, projectId: string) => {
  // A landing job locks its queue before its tasks, so this does too.
  await db.delete(landingQueues).where(eq(landingQueues.projectId, projectId));
  const deleted = db.$with("deleted").as(
    db
      .delete(tasks)
      .where(eq(tasks.projectId, projectId))
      .returning({ taskId: tasks.taskId, status: tasks.status, isPushing: isPushing.as("is_pushing") }),
  );
  const unfinished = await db
    .with(deleted)
    .select({ taskId: deleted.taskId, isPushing: deleted.isPushing })
    .from(deleted)
    .where(notInArray(deleted.status, FINISHED_STATUSES));
  for (const table of [tables.gateStates, tables.modelQueue, tables.events, deliveries])
    await db.delete(table).where(eq(table.projectId, projectId));
  // A refused row stays until its retention ends, so that whoever submitted through SQL can learn why.
  const pending = await db
    .update(submissions)
    .set({ state: "refused", reason: "The project was removed.", dueAt: null })
    .where(isPendingIn(projectId))
    .returning({ taskId: submissions.taskId, isPushing: sql<boolean>`false` });
  await db
    .delete(submissions)
    .where(and(eq(submissions.projectId, projectId), eq(submissions.state, "applied")));
  return [...unfinished, ...pending];
});

const deleteProjectRow = query((db, id: string) =>
  db.delete(projects).where(eq(projects.id, id)).returning({ id: projects.id }),
);

async function deleteHistory(tx: Connection, projectId: string): Promise<OpenTask[]> {
  const open = await deleteTasks(tx, projectId);
  await deleteLooseRows(tx, projectId);
  return open;
}

/**
 * Deletes a project and all that belongs to it in one transaction, and stops its jobs. `check` is given the tasks that
 * were open, and may throw to undo it all.
 *
 * A batch that creates a task shares the lock on the project's row. So deleting that row waits for such batches, and
 * later ones find no project. They wait for us meanwhile, with other projects' tasks in them. That is why a long
 * history is deleted first, and only what has arrived since is deleted under the lock.
 */
export function deleteProject(
  { db }: Store,
  projectId: string,
  check: (open: OpenTask[]) => void,
): Promise<OpenTask[]> {
  return db.transaction(async (tx) => {
    const earlier = await deleteHistory(tx, projectId);
    if ((await deleteProjectRow(tx, projectId)).length === 0) throw unknownProject(projectId);
    const open = distinct([...earlier, ...(await deleteHistory(tx, projectId))]);
    check(open);
    const stopped = (await removeProjectJobs(tx, projectId)).filter(({ wasActive }) => wasActive);
    await publish(tx, [
      ...stopped.map(({ id }): Signal => `s ${id}`),
      // A submission through SQL may name a task by any text, but only one with a valid id can be waited for.
      ...open
        .filter(({ taskId }) => idSchema.safeParse(taskId).success)
        .map(({ taskId }): Signal => `t ${keyOf({ projectId, taskId })}`),
    ]);
    return open;
  });
}
