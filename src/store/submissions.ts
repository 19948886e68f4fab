import { and, eq, sql } from "drizzle-orm";
import {
  asked,
  askedKeys,
  isTask,
  query,
  queryForKeys,
  secondsFromNow,
  secondsUntil,
} from "../../db/query.ts";
import { projects, submissions } from "../../db/schema.ts";
import type { Connection } from "../../db/statement.ts";
import type { TaskKey } from "../core/names.ts";

/** For each task, its project's present rules and the next number in the sequence of all submissions. */
export const drawTickets = queryForKeys((db) =>
  db
    .select({ rulesId: projects.rulesId, ticket: sql`nextval('engine.tickets')`.mapWith(Number) })
    .from(askedKeys())
    .leftJoin(projects, eq(projects.id, asked.projectId))
    .orderBy(asked.position),
);

type Pending = Pick<
  typeof submissions.$inferSelect,
  "id" | "head" | "description" | "metadata" | "faults"
> & {
  waitSeconds: number;
};

const selectPending = queryForKeys((db) => {
  const { id, head, description, metadata, faults, dueAt } = submissions;
  const fields = sql`json_build_object('id', ${id}, 'head', ${head}, 'description', ${description}, 'faults', ${faults},
    'metadata', ${metadata}, 'waitSeconds', ${secondsUntil(dueAt)})`;
  const pending = db
    .select({
      all: sql`json_agg(${fields} order by ${id}) filter (where ${eq(submissions.state, "pending")})`,
    })
    .from(submissions)
    .where(isTask(submissions, asked));
  return db
    .select({ pending: sql<Pending[] | null>`${pending}` })
    .from(askedKeys())
    .orderBy(asked.position);
});

/** Each task's pending submissions, oldest first. */
export async function readPending(db: Connection, keys: TaskKey[]): Promise<Pending[][]> {
  return (await selectPending(db, keys)).map(({ pending }) => pending ?? []);
}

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
