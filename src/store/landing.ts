import { and, eq, sql, type SQLWrapper } from "drizzle-orm";
import { inProject, NOW, query } from "../../db/query.ts";
import { landingQueues, projects, tasks } from "../../db/schema.ts";
import { toJson } from "../../db/statement.ts";
import { landingView } from "../../db/views.ts";
import type { QueuedChange, QueueKey, QueueState } from "../core/landing/queue.ts";
import type { Policy } from "../core/policy/policy.ts";
import { landingFunctionsOf } from "../core/routes.ts";
import { backgroundJob, liveJobData, type NewJob } from "./queue.ts";

/** A queue looks no further than this. The rest wait their turn. */
const MAX_CHANGES_READ = 1024;

export type LandingRow = typeof landingView.$inferSelect;

/** A queue, and the job that serves it. Only that job may write to it. */
export type QueueHolder = QueueKey & { jobId: string };

/** Another job serves the queue now. */
export class Displaced extends Error {}

export const landJobOf = ({ projectId, base }: QueueKey, policy: Policy): NewJob =>
  backgroundJob("gate-land", { projectId, base, functions: landingFunctionsOf(policy) });

const landing = (field: string) => sql<string>`${tasks.roundState}->'landing'->>${sql.raw(`'${field}'`)}`;
const isQueue = ({ projectId, base }: QueueKey) =>
  and(eq(landingQueues.projectId, projectId), eq(landingQueues.base, base));
const isHeldBy = (holder: QueueHolder) => and(isQueue(holder), eq(landingQueues.jobId, holder.jobId));

/** Takes a queue from whichever job had it. One that never let go of it during a trial counts as a lost worker. */
export const claimQueue = query(async (db, holder: QueueHolder, workerId: string) => {
  const { jobId, losses, testing, state } = landingQueues;
  const wasLost = sql`(${jobId} is not null and ${testing} <> '[]')::int`;
  const [row] = await db
    .insert(landingQueues)
    .values({ ...holder, workerId })
    .onConflictDoUpdate({
      target: [landingQueues.projectId, landingQueues.base],
      set: {
        jobId: holder.jobId,
        workerId,
        losses: sql`${losses} + ${wasLost}`,
        testing: sql`'[]'`,
        updatedAt: NOW,
      },
    })
    .returning({ state, losses });
  return row as NonNullable<typeof row>;
});

export const releaseQueue = query((db, holder: QueueHolder) =>
  db
    .update(landingQueues)
    .set({ jobId: null, workerId: null, testing: sql`'[]'`, updatedAt: NOW })
    .where(isHeldBy(holder)),
);

/** The queue's changes in order, with the project's present rules and the database's time. */
export const readQueue = query(async (db, { projectId, base }: QueueKey) => {
  const { taskId, round, head, baseTip, rulesId, source, updatedAt } = tasks;
  const [changes, [project]] = await Promise.all([
    db
      .select({
        taskId,
        round,
        head,
        base: tasks.base,
        baseTip,
        rulesId,
        source,
        queuedAt: updatedAt,
        askedAt: landing("askedAt"),
        isWaived: sql<boolean>`${tasks.state}->'waivers' is not null`,
        paused: landing("paused"),
      })
      .from(tasks)
      .where(and(eq(tasks.status, "landing"), eq(tasks.projectId, projectId), eq(landing("base"), base)))
      .orderBy(updatedAt, taskId)
      .limit(MAX_CHANGES_READ),
    db
      .select({ rulesId: projects.rulesId, now: sql<string>`now()` })
      .from(projects)
      .where(eq(projects.id, projectId)),
  ]);
  return { changes: changes as QueuedChange[], ...(project as NonNullable<typeof project>) };
});

export interface QueueRow {
  state: QueueState;
  losses: number;
  /** The tasks in the trials that are running. */
  testing: string[];
}

export const saveQueue = query(async (db, holder: QueueHolder, { state, losses, testing }: QueueRow) => {
  const set = { state: sql`${toJson(state)}`, losses, testing: sql`${toJson(testing)}`, updatedAt: NOW };
  const saved = await db
    .update(landingQueues)
    .set(set)
    .where(isHeldBy(holder))
    .returning({ base: landingQueues.base });
  if (saved.length === 0) throw new Displaced("Another job serves this landing queue now.");
});

/** The queues that have no job, but have tasks, or a push of which nobody knows whether it arrived. */
export const findJoblessQueues = query((db) => {
  const live = liveJobData("gate-land").as("live");
  const dataOf = (projectId: SQLWrapper, base: SQLWrapper) =>
    sql<object>`jsonb_build_object('projectId', ${projectId}, 'base', ${base})`;
  return db
    .select({ data: dataOf(tasks.projectId, landing("base")) })
    .from(tasks)
    .where(eq(tasks.status, "landing"))
    .union(
      db
        .select({ data: dataOf(landingQueues.projectId, landingQueues.base) })
        .from(landingQueues)
        .where(sql`${landingQueues.state}->'pushes' is not null`),
    )
    .except(db.select({ data: sql<object>`${live.data} - 'functions'` }).from(live));
});

export const readLanding = query((db, projectId: string | null) =>
  db
    .select()
    .from(landingView)
    .where(inProject(landingView, projectId))
    .orderBy(landingView.projectId, landingView.base, landingView.position),
);
