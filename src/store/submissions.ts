import { and, eq, sql } from "drizzle-orm";
import { asked, askedKeys, isTask, query, secondsFromNow, secondsUntil } from "../../db/query.ts";
import { projects, submissions } from "../../db/schema.ts";
import type { TaskKey } from "../core/names.ts";

/** For each task, its project's present rules and the next number in the sequence of all submissions. */
export const drawTickets = query((db, keys: TaskKey[]) =>
  db
    .select({ rulesId: projects.rulesId, ticket: sql`nextval('engine.tickets')`.mapWith(Number) })
    .from(askedKeys(keys))
    .leftJoin(projects, eq(projects.id, asked.projectId))
    .orderBy(asked.position),
);

/** Each task's pending submissions, oldest first. */
export const readPending = query(async (db, keys: TaskKey[]) => {
  const { id, head, description, faults, dueAt } = submissions;
  const rows = await db
    .select({ id, head, description, faults, waitSeconds: secondsUntil(dueAt), position: asked.position })
    .from(askedKeys(keys))
    .innerJoin(submissions, and(isTask(submissions, asked), eq(submissions.state, "pending")))
    .orderBy(id);
  const pending = keys.map((): typeof rows => []);
  for (const row of rows) pending[Number(row.position) - 1]?.push(row);
  return pending;
});

/**
 * Records why a submission was not applied. With `retrySeconds` it stays pending, and otherwise it is refused.
 * Jobs that tried it at the same time have seen the same `faults`, and count as one try.
 */
export const recordUnapplied = query(
  (db, { id, faults }: { id: number; faults: number }, reason: string, retrySeconds: number | null) =>
    db
      .update(submissions)
      .set({
        state: retrySeconds === null ? "refused" : "pending",
        reason: reason.replaceAll("\0", ""),
        faults: faults + 1,
        dueAt: secondsFromNow(retrySeconds),
      })
      .where(and(eq(submissions.id, id), eq(submissions.state, "pending"), eq(submissions.faults, faults))),
);
