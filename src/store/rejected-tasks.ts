import { and, eq, gt, inArray, ne, or, sql } from "drizzle-orm";
import { isTask, query } from "../../db/query.ts";
import { events, tasks } from "../../db/schema.ts";

/**
 * A project's unfinished tasks that have spent corrections or are blocked by the cap, with their present and rejected
 * heads. Pull requests from forks are left out, since a stranger can open one at anybody's commit.
 */
export const readRejectedTasks = query((db, projectId: string) => {
  const isRejection = and(
    eq(events.type, "verdict"),
    eq(sql`${events.data}->>'verdict'`, "changes_requested"),
  );
  const rejected = db
    .select({ head: events.head })
    .from(events)
    .where(and(isTask(events, tasks), isRejection));
  const isOpen = inArray(tasks.status, [
    "awaiting_qa",
    "awaiting_secops",
    "awaiting_correction",
    "held",
    "blocked",
  ]);
  const wasRejected = or(
    gt(tasks.qaCorrections, 0),
    gt(tasks.secopsCorrections, 0),
    eq(tasks.blockedOrigin, "policy"),
  );
  return db
    .select({
      taskId: tasks.taskId,
      branch: tasks.branch,
      heads: sql<string[]>`${tasks.head} || array${rejected}`,
    })
    .from(tasks)
    .where(and(eq(tasks.projectId, projectId), isOpen, wasRejected, ne(tasks.source, "fork")))
    .orderBy(tasks.createdAt);
});
