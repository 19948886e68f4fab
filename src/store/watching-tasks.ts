import { and, eq, gt, min, sql } from "drizzle-orm";
import { query } from "../../db/query.ts";
import { IS_WATCHING_BASE, tasks } from "../../db/schema.ts";
import { workersView } from "../../db/views.ts";

export const WATCH_PAGE_SIZE = 5000;

export type WatchingTask = Awaited<ReturnType<typeof readWatching>>[number];

/** One page of a project's tasks that a move of their base may change. */
export const readWatching = query((db, projectId: string, afterTaskId: string, onlyBlocked: boolean) => {
  const { taskId, status, round, head, base, baseTip, baseBranch } = tasks;
  return db
    .select({ taskId, status, round, head, base, baseTip, baseBranch })
    .from(tasks)
    .where(
      and(
        eq(tasks.projectId, projectId),
        gt(taskId, afterTaskId),
        onlyBlocked ? eq(status, "blocked") : undefined,
        IS_WATCHING_BASE,
      ),
    )
    .orderBy(taskId)
    .limit(WATCH_PAGE_SIZE);
});

/** The projects with tasks that wait for a red base. Only the first of the living workers gets any, so that one asks the remotes. */
export const readRedProjects = query((db, workerId: string) => {
  const first = db.select({ id: min(workersView.id) }).from(workersView);
  return db
    .selectDistinct({ id: tasks.projectId })
    .from(tasks)
    .where(and(eq(tasks.status, "blocked"), IS_WATCHING_BASE, sql`${workerId} = ${first}`));
});
