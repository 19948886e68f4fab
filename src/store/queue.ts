// All that gatefleet knows of pg-boss's tables is here, and in the migrations: `engine.submit`,
// `engine.count_jobs` and the index `job_by_route`. A test holds them against the pinned version.
import { and, eq, inArray, isNull, not, or, type SQL, sql, type SQLWrapper } from "drizzle-orm";
import { jsonb, pgSchema, text, uuid } from "drizzle-orm/pg-core";
import type { PgBoss } from "pg-boss";
import type { Database } from "../../db/connect.ts";
import { JOBS_SCHEMA, time } from "../../db/engine.ts";
import { POLICIES, startBoss } from "../../db/jobs.ts";
import { query, secondsFromNow } from "../../db/query.ts";
import { gateStates, tasks } from "../../db/schema.ts";
import { build, type Executor, json, statement, toJson } from "../../db/statement.ts";
import type { Pipeline } from "../../db/transaction.ts";
import * as routes from "../core/routes.ts";
import type { BackgroundQueue, Queue, Route } from "../core/routes.ts";
import { batched } from "./batched.ts";
import { dueSignal, publish } from "./signals.ts";

export const jobs = pgSchema(JOBS_SCHEMA).table("job_common", {
  id: uuid("id").notNull(),
  queue: text("name").$type<Queue>().notNull(),
  data: jsonb("data").$type<object | null>(),
  state: text("state").notNull(),
  needs: text("group_tier"),
  group: text("group_id"),
  policy: text("policy"),
  singletonKey: text("singleton_key"),
  startAfter: time("start_after").notNull(),
  startedOn: time("started_on"),
  /** While the job is active, this is the id of its worker. */
  output: jsonb("output").$type<string>(),
});

const isQueued = sql`${jobs.state} < 'active'`;
const isActive = sql`${jobs.state} = 'active'`;
const isDue = sql`${jobs.startAfter} <= statement_timestamp()`;
const inBackground = inArray(jobs.queue, routes.BACKGROUND_QUEUES).inlineParams();
const inCycleQueue = inArray(jobs.queue, routes.CYCLE_QUEUES).inlineParams();
/** As `job_by_route` has it. In this collation, all that starts with one prefix stands together. */
const needs = sql`${jobs.needs} collate "C"`;

export interface Job {
  id: string;
  queue: Queue;
  data: object | null;
  /** Where its row is, if this transaction has locked it. */
  ctid?: string;
}
const jobFields = { id: jobs.id, queue: jobs.queue, data: jobs.data };

export interface NewJob {
  id?: string;
  route: Route;
  data: object;
  /** A time, or seconds from now. */
  startAfter: string | number;
}

export type StartedJob = Job & { route: Route; worker: string };

export interface JobWrites {
  completed: Job[];
  removed: Job[];
  added: NewJob[];
  started: StartedJob[];
}

/** Up to `count` jobs of a route. */
export interface Quota {
  route: Route;
  count: number;
}

export function backgroundJob(queue: BackgroundQueue, data: object, afterSeconds = 0): NewJob {
  const { projectId, functions } = data as { projectId?: unknown; functions?: unknown };
  const route = routes.backgroundRoute(
    queue,
    projectId,
    Array.isArray(functions) ? functions.map(String) : [],
  );
  return { route, data, startAfter: afterSeconds };
}

/** Adds, completes and removes jobs through pg-boss. */
export class JobQueue {
  readonly #db: Database;
  readonly #onError: (error: unknown) => void;
  #boss: Promise<PgBoss> | undefined;

  constructor(db: Database, onError: (error: unknown) => void) {
    this.#db = db;
    this.#onError = onError;
  }

  /** Started on first use: reading needs no pg-boss, and loading it takes longer than a read. */
  boss(): Promise<PgBoss> {
    return (this.#boss ??= startBoss(this.#db, this.#onError).catch((error: unknown) => {
      this.#boss = undefined;
      throw error;
    }));
  }

  async stop(): Promise<void> {
    await this.#boss?.then((boss) => boss.stop({ graceful: false })).catch(() => {});
  }

  /** Resolves once the statements are on their way. */
  async send(tx: Pipeline, writes: Partial<JobWrites>): Promise<void> {
    const { completed = [], removed = [], added = [], started = [] } = writes;
    const [boss, options] = [await this.boss(), { db: tx }];
    for (const queue of routes.QUEUES) {
      const [done, gone] = [completed, removed].map((list) => list.filter((job) => job.queue === queue));
      const inserts = added.filter(({ route }) => route.queue === queue).map(toInsert);
      if (done?.length) await tx.sendAhead(() => boss.complete(queue, done.map(idOf), undefined, options));
      // This one makes two statements. Sent ahead, its second would come after the commit.
      if (gone?.length) await boss.deleteJob(queue, gone.map(idOf), options);
      if (inserts.length > 0) await tx.sendAhead(() => boss.insert(queue, inserts, options));
    }
    const rows = started.map(({ ctid, worker, id, data, route }) => ({
      row: ctid,
      worker,
      id,
      data,
      ...route,
    }));
    if (rows.length > 0) await tx.sendAhead(() => startJobs(tx, { rows: toJson(rows) }));
  }

  /** Adds jobs, and tells the workers of them when the transaction commits. */
  async enqueue(tx: Pipeline, added: NewJob[]): Promise<void> {
    await this.send(tx, { added });
    await publish(tx, new Set(added.map(({ route }) => dueSignal(route))));
  }

  readonly complete = batched(async (completed: Job[]) => {
    await this.#db.transaction((tx) => this.send(tx, { completed }));
    return [];
  });

  /** Completes a background job and adds its successor. False if someone else has ended the job already. */
  async requeue({ id, queue, data }: Job, afterSeconds: number): Promise<boolean> {
    const boss = await this.boss();
    return this.#db.transaction(async (tx) => {
      const { affected } = await boss.complete(queue, id, undefined, { db: tx });
      const successor = backgroundJob(queue as BackgroundQueue, Object(data) as object, afterSeconds);
      if (affected > 0) await this.enqueue(tx, [successor]);
      return affected > 0;
    });
  }
}

const idOf = ({ id }: Job): string => id;

/** Equal data means the same job, which is what a queue's policy goes by. */
const singletonKeyOf = (data: object): string => JSON.stringify(data, Object.keys(data).toSorted());

function toInsert({ id, route, data, startAfter }: NewJob) {
  const singletonKey = POLICIES[route.queue] === "standard" ? undefined : singletonKeyOf(data);
  return { id, data, startAfter, singletonKey, group: { id: route.group, tier: route.needs } };
}

// pg-boss's own fetch reads past every job that a worker cannot run. The next three statements go by route instead.

/** The routing keys with a due job that a worker can run. It reads nothing of any other route. */
export function dueRoutes(abilities: SQLWrapper): SQL {
  const first = (column: SQLWrapper, where: SQL) =>
    sql`(select ${column} from ${jobs} where name = walk.queue and ${isQueued} and ${where} order by 1 limit 1)`;
  // `runnable` extends a list of needs by one ability at a time, for as long as some job's needs start with it.
  return sql`array(
    with recursive runnable(queue, needs) as (
      select queue, '' collate "C" from unnest(array[${sql.join(routes.QUEUES, sql`, `).inlineParams()}]) queue
      union all
      select walk.queue, prefix from runnable walk, jsonb_array_elements_text(${abilities}) with ordinality a(ability, position),
        concat(walk.needs, ability) prefix
      where (walk.needs = '') = (position = 1) and starts_with(${first(needs, sql`${needs} >= prefix`)}, prefix)
    ), route(queue, needs, "group") as (
      select queue, needs, '' from runnable where needs <> ''
      union all
      select queue, needs, ${first(jobs.group, sql`${needs} = walk.needs and group_id > walk.group`)}
      from route walk where walk.group is not null
    )
    select concat_ws(' ', queue, needs, "group") from route walk
    where ${first(jobs.startAfter, sql`${needs} = walk.needs and group_id = walk.group`)} <= now())`;
}

const ofItsTask = sql`from ${tasks} where project_id = ${jobs.data}->>'projectId' and task_id = ${jobs.data}->>'taskId'`;
/** Locks a job's task, and is false if another transaction holds it. */
const holdsItsTask = sql`coalesce((select true ${ofItsTask} for update skip locked), (select false ${ofItsTask}), true)`;
/** Among jobs with one singleton key, only the first in line may start, and only while none is active. */
const isNextOfItsKey = sql`coalesce(
  (select false from ${jobs} o where o.name = ${jobs.queue} and o.state = 'active' and o.policy = 'singleton'
    and coalesce(o.singleton_key, '') = ${jobs.singletonKey}),
  (select false from ${jobs} o where o.name = ${jobs.queue} and o.state < 'active' and o.singleton_key = ${jobs.singletonKey}
    and (o.start_after, o.id) < (${jobs.startAfter}, ${jobs.id}) limit 1), true)`;

const selectDue = (queue: Queue) =>
  statement<{ quotas: string }, Job & { quota: number }>(() => {
    const mayStart = !routes.isBackground(queue)
      ? holdsItsTask
      : POLICIES[queue] === "singleton"
        ? isNextOfItsKey
        : true;
    return sql`
      select job.*, quota::int - 1 as quota from jsonb_array_elements(${json("quotas")}) with ordinality q(asked, quota), lateral (
        select id, name as queue, data, ctid from ${jobs}
        where name = ${queue} and ${isQueued} and ${needs} = asked->>0 and group_id = asked->>1 and ${isDue} and ${mayStart}
        order by start_after limit (asked->>2)::int for update skip locked) job`;
  });
const SELECT_DUE = new Map(routes.QUEUES.map((queue) => [queue, selectDue(queue)]));

/** Locks the oldest due jobs of each quota, and their tasks. The jobs stay queued until they are started. */
export async function lockDueJobs(tx: Executor, queue: Queue, quotas: Quota[]): Promise<Map<Route, Job[]>> {
  if (quotas.length === 0) return new Map();
  const asked = toJson(quotas.map(({ route, count }) => [route.needs, route.group, count]));
  const found = (await SELECT_DUE.get(queue)?.(tx, { quotas: asked })) ?? [];
  return new Map(quotas.map(({ route }, index) => [route, found.filter(({ quota }) => quota === index)]));
}

/** Makes jobs active. One that has no row yet is inserted so, with its queue's settings. */
const startJobs = statement<{ rows: string }>(
  () => sql`
    with started as (select * from jsonb_to_recordset(${json("rows")})
      as s("row" tid, worker jsonb, id uuid, data jsonb, queue text, needs text, "group" text)),
    stored as (update ${jobs} j set state = 'active', started_on = statement_timestamp(), output = s.worker
      from started s where j.ctid = s.row)
    insert into ${jobs} (id, name, data, group_tier, group_id, state, started_on, output,
      policy, retry_limit, expire_seconds, deletion_seconds, keep_until)
    select s.id, q.name, s.data, s.needs, s.group, 'active', statement_timestamp(), s.worker,
      q.policy, q.retry_limit, q.expire_seconds, q.deletion_seconds, now() + make_interval(secs => q.retention_seconds)
    from started s join ${sql.identifier(JOBS_SCHEMA)}.queue q on q.name = s.queue where s.row is null`,
);

const workerOfJob = sql<string>`${jobs.output} #>> '{}'`;

/** The workers that have an active background job. */
export const backgroundWorkers = build.select({ workerOfJob }).from(jobs).where(and(inBackground, isActive));

/** Active background jobs: those of one worker, or those whose worker is not among the `living`. */
export const readBackgroundJobs = query((db, of: { worker: string } | { living: SQLWrapper }) => {
  const whose =
    "worker" in of ? eq(workerOfJob, of.worker) : sql`(${workerOfJob} in ${of.living}) is not true`;
  return db
    .select(jobFields)
    .from(jobs)
    .where(and(inBackground, isActive, whose));
});

/** The state of a cycle's job: `created`, `retry` or `active` while it lives. */
export const stateOfCycleJob = sql<string | null>`(${build
  .select({ state: sql`min(${jobs.state})::text` })
  .from(jobs)
  .where(and(inCycleQueue, eq(jobs.id, gateStates.jobId)))})`;

/** The data of a queue's queued and active jobs. */
export const liveJobData = (queue: BackgroundQueue) =>
  build
    .select({ data: sql<object>`${jobs.data}`.as("data") })
    .from(jobs)
    .where(and(eq(jobs.queue, queue), or(isQueued, isActive)));

/** Removes queued jobs that have no route, which no worker would find, and active ones that no cycle names. */
export const removeStrayJobs = query(async (db) => {
  const isNamed = sql`exists (select from ${gateStates} where ${gateStates.jobId} = ${jobs.id}
    and ${gateStates.projectId} = ${jobs.data}->>'projectId' and ${gateStates.taskId} = ${jobs.data}->>'taskId')`;
  await db.delete(jobs).where(and(inArray(jobs.queue, routes.QUEUES), isQueued, isNull(needs)));
  await db.delete(jobs).where(and(inCycleQueue, isActive, not(isNamed)));
});

/** Removes a project's queued and active jobs. Those of `gate-submit` stay, to refuse what is submitted meanwhile. */
export const removeProjectJobs = query((db, projectId: string) => {
  const queues = routes.QUEUES.filter((queue) => queue !== "gate-submit");
  return db
    .delete(jobs)
    .where(
      and(
        inArray(jobs.queue, queues),
        or(isQueued, isActive),
        sql`${jobs.data}->>'projectId' = ${projectId}`,
      ),
    )
    .returning({ id: jobs.id, wasActive: sql<boolean>`${isActive}` });
});

/** Removes the queued jobs that would do the same as this one. */
export const removeTwins = query((db, { queue, data }: Job) =>
  db
    .delete(jobs)
    .where(and(eq(jobs.queue, queue), isQueued, eq(jobs.singletonKey, singletonKeyOf(data ?? {})))),
);

/** Removes a queue's jobs that are due later than `seconds` from now. */
export const removeLateJobs = query((db, queue: BackgroundQueue, seconds: number) =>
  db
    .delete(jobs)
    .where(and(eq(jobs.queue, queue), isQueued, sql`${jobs.startAfter} > ${secondsFromNow(seconds)}`)),
);
