import { and, eq, gt, inArray, ne, or, sql } from "drizzle-orm";
import { events, tasks } from "../../db/schema.ts";
import { build, param, statement } from "../../db/statement.ts";

export interface RejectedTask {
  taskId: string;
  branch: string | null;
  /** Its present head, and each one that a gate rejected. */
  heads: string[];
}

/**
 * A project's unfinished tasks that have spent corrections, or that the cap has blocked.
 * Pull requests from forks are left out, since a stranger can open one at anybody's commit.
 */
export const readRejectedTasks = statement<{ projectId: string }, RejectedTask>(() =>
  build
    .select({
      taskId: sql`${tasks.taskId}`.as("taskId"),
      branch: tasks.branch,
      heads: sql`${tasks.head} || array_remove(array_agg(${events.head}), null)`.as("heads"),
    })
    .from(tasks)
    .leftJoin(
      events,
      and(
        eq(events.projectId, tasks.projectId),
        eq(events.taskId, tasks.taskId),
        eq(events.type, "verdict"),
        eq(sql`${events.data}->>'verdict'`, "changes_requested"),
      ),
    )
    .where(
      and(
        eq(tasks.projectId, param("projectId")),
        inArray(tasks.status, ["awaiting_qa", "awaiting_secops", "awaiting_correction", "blocked"]),
        or(gt(tasks.qaCorrections, 0), gt(tasks.secopsCorrections, 0), eq(tasks.blockedOrigin, "policy")),
        ne(tasks.source, "fork"),
      ),
    )
    .groupBy(tasks.projectId, tasks.taskId)
    .orderBy(tasks.createdAt),
);
