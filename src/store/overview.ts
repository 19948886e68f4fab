import {
  and,
  avg,
  count,
  desc,
  eq,
  exists,
  getViewSelectedFields,
  gt,
  isNotNull,
  ne,
  or,
  sql,
} from "drizzle-orm";
import { asked, askedKeys, isTask, keyColumns, query, secondsFromNow, textArray } from "../../db/query.ts";
import { deliveries, gateStates, sweeps, tasks } from "../../db/schema.ts";
import { approvalsView, queuesView, rescuesView, verdictsView, workersView } from "../../db/views.ts";
import type { TaskKey } from "../core/names.ts";
import type { Status } from "../core/task.ts";
import { isListed } from "./listed.ts";

export type RescueRow = typeof rescuesView.$inferSelect;
export type Bucket = Awaited<ReturnType<typeof readActivity>>[number];

/** Counting stops at `cap`, so that its cost does not grow with the history. */
export const countTasks = query((db, projectId: string | null, statuses: readonly Status[], cap: number) => {
  const counted = db
    .select({ status: tasks.status })
    .from(tasks)
    .where(and(eq(tasks.status, sql`wanted`), isListed(tasks, projectId)))
    .orderBy(tasks.projectId)
    .limit(cap)
    .as("counted");
  return db
    .select({ status: sql<Status>`wanted`, tasks: db.$count(counted) })
    .from(sql`unnest(${textArray(statuses)}) wanted`);
});

export const readFleet = query(async (db) => {
  const [workers, queues, [sweep]] = await Promise.all([
    db.select().from(workersView).orderBy(workersView.startedAt),
    db.select().from(queuesView).orderBy(queuesView.queue),
    db.select({ at: sweeps.at, rescued: sweeps.rescued, problems: sweeps.problems }).from(sweeps),
  ]);
  return { workers, queues, sweep };
});

export const countUnsettled = query(async (db) => {
  const [[waiting], states] = await Promise.all([
    db.select({ count: count() }).from(approvalsView).where(isListed(approvalsView, null)),
    db
      .select({ state: deliveries.state, count: count() })
      .from(deliveries)
      .where(ne(deliveries.state, "delivered"))
      .groupBy(deliveries.state),
  ]);
  const countOf = (wanted: string) => states.find(({ state }) => state === wanted)?.count ?? 0;
  return {
    approvals: waiting?.count ?? 0,
    failedDeliveries: countOf("failed"),
    pendingDeliveries: countOf("pending"),
  };
});

/** The latest 20 of the past week, and how many there were. */
export const readRescues = query(async (db, projectId: string | null) => {
  const rows = await db
    .select({ rescue: getViewSelectedFields(rescuesView), total: sql`count(*) over ()`.mapWith(Number) })
    .from(rescuesView)
    .where(and(isListed(rescuesView, projectId), gt(rescuesView.at, secondsFromNow(-7 * 24 * 3600))))
    .orderBy(desc(rescuesView.at))
    .limit(20);
  return { rescues: rows.map(({ rescue }): RescueRow => rescue), total: rows[0]?.total ?? 0 };
});

export const hasWorkers = query(
  async (db) => (await db.select({ id: workersView.id }).from(workersView).limit(1)).length > 0,
);

/** Those of the tasks that have a job, or are in a landing queue. */
export const readNeedingWorker = query((db, keys: TaskKey[]) => {
  const jobs = db
    .select({ id: gateStates.jobId })
    .from(gateStates)
    .where(and(isTask(gateStates, tasks), isNotNull(gateStates.jobId)));
  return db
    .select({ ...keyColumns(tasks), source: tasks.source })
    .from(askedKeys(keys))
    .innerJoin(tasks, isTask(tasks, asked))
    .where(or(eq(tasks.status, "landing"), exists(jobs)));
});

/**
 * The last `buckets` spans of `seconds` each, oldest first. `waitSeconds` is the mean time in the queue of a span's
 * latest 25 verdicts. A median would show only SecOps, which seldom waits.
 */
export const readActivity = query(
  (db, projectId: string | null, range: { buckets: number; seconds: number }) => {
    const { at, waitSeconds } = verdictsView;
    const span = sql`make_interval(secs => ${range.seconds})`;
    const inSpan = and(sql`${at} >= start and ${at} < start + ${span}`, isListed(verdictsView, projectId));
    const latest = db
      .select({ waitSeconds })
      .from(verdictsView)
      .where(inSpan)
      .orderBy(desc(at))
      .limit(25)
      .as("latest");
    return db
      .select({
        start: sql<string>`start`,
        verdicts: db.$count(verdictsView, inSpan),
        waitSeconds: sql<number | null>`${db.select({ mean: avg(latest.waitSeconds) }).from(latest)}`,
      })
      .from(
        sql`date_bin(${span}, now(), 'epoch') last, generate_series(last - ${range.buckets - 1}::int * ${span}, last, ${span}) start`,
      );
  },
);
