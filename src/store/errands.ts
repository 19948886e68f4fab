import { sql } from "drizzle-orm";
import type { PgBoss } from "pg-boss";
import type { ErrandQueue } from "../../db/jobs.ts";
import { leases, workers } from "../../db/schema.ts";
import { type Executor, json, param, statement, toJson } from "../../db/statement.ts";
import type { Backend } from "./backend.ts";
import { CHANNEL } from "./signals.ts";

/** An active job that is not a cycle's. A lease says which worker has it. */
export interface Errand {
  id: string;
  data: object;
}

/** Equal data means the same errand, which is what a queue's policy goes by. */
const singletonKeyOf = (data: object): string => JSON.stringify(data, Object.keys(data).toSorted());

export async function addErrands(
  tx: Executor,
  boss: PgBoss,
  queue: ErrandQueue,
  list: object[],
  seconds = 0,
) {
  const jobs = list.map((data) => ({ data, singletonKey: singletonKeyOf(data), startAfter: seconds }));
  if (jobs.length > 0) await boss.insert(queue, jobs, { db: tx });
}

/** Tells every worker, this one included, once the transaction commits. */
export const announce = statement<{ queue: ErrandQueue }>(
  () => sql`select pg_notify(${CHANNEL}, chr(10) || 'q ' || ${param("queue")})`,
);

const ids = (name: string) => sql`array(select jsonb_array_elements_text(${json(name)})::uuid)`;

const insertLeases = statement<{ ids: string; worker: string }>(
  () => sql`
    insert into ${leases} select unnest(${ids("ids")}), ${param("worker")}
    on conflict (job_id) do update set worker_id = excluded.worker_id`,
);

export async function claimErrands(backend: Backend, queue: ErrandQueue, worker: string, batchSize: number) {
  const boss = await backend.boss();
  return backend.db.transaction<Errand[]>(async (tx) => {
    const jobs = await boss.fetch<object | null>(queue, { batchSize, db: tx });
    if (jobs.length > 0) await insertLeases(tx, { ids: toJson(jobs.map(({ id }) => id)), worker });
    return jobs.map(({ id, data }) => ({ id, data: data ?? {} }));
  });
}

const endLeases = statement<{ ids: string; worker: string }, { id: string }>(
  () =>
    sql`delete from ${leases} where job_id = any(${ids("ids")}) and worker_id = ${param("worker")} returning job_id as id`,
);

/** Completes the jobs whose leases the worker still has, and adds the successors that they ask for. */
export async function finishErrands(
  backend: Backend,
  queue: ErrandQueue,
  worker: string,
  finished: (Errand & { againSeconds: number | undefined })[],
): Promise<void> {
  const boss = await backend.boss();
  await backend.db.transaction(async (tx) => {
    const ended = await endLeases(tx, { ids: toJson(finished.map(({ id }) => id)), worker });
    const held = new Set(ended.map(({ id }) => id));
    if (held.size > 0) await boss.complete(queue, [...held], undefined, { db: tx });
    for (const { id, data, againSeconds } of finished) {
      if (held.has(id) && againSeconds !== undefined) await addErrands(tx, boss, queue, [data], againSeconds);
    }
  });
}

type Scope = Record<"worker" | "queue", string | null> & { kept: string };

const selectAbandoned = statement<Scope, Errand & { name: ErrandQueue }>(
  () => sql`
    select j.id, j.name, coalesce(j.data, '{}') as data from engine_jobs.job j
    where j.name in ('gate-submit', 'gate-notify', 'gate-rescue') and j.state = 'active'
      and j.name = coalesce(${param("queue")}, j.name) and j.id <> all(${ids("kept")})
      and not exists (select from ${leases} l join ${workers} w on w.id = l.worker_id
        where l.job_id = j.id and w.id is distinct from ${param("worker")})
    for update of j skip locked`,
);

const dropSpentLeases = statement(
  () => sql`
    delete from ${leases} where job_id = any(array(select job_id from ${leases} l where not exists (
      select from engine_jobs.job where name in ('gate-submit', 'gate-notify', 'gate-rescue') and id = l.job_id and state = 'active')
    for update skip locked))`,
);

/** Queues again the active errands that no worker has, and those that `worker` has, except the `kept` ones. */
export async function reclaimErrands(
  backend: Backend,
  { worker, queue, kept = [] }: { worker?: string; queue?: ErrandQueue; kept?: string[] } = {},
): Promise<number> {
  const boss = await backend.boss();
  return backend.db.transaction(async (tx) => {
    const abandoned = await selectAbandoned(tx, {
      worker: worker ?? null,
      queue: queue ?? null,
      kept: toJson(kept),
    });
    for (const { id, name, data } of abandoned) {
      await boss.deleteJob(name, id, { db: tx });
      await addErrands(tx, boss, name, [data]);
      await announce(tx, { queue: name });
    }
    await dropSpentLeases(tx, {});
    return abandoned.length;
  });
}

const selectLateTicks = statement<{ seconds: number }, { id: string }>(
  () => sql`
    select id from engine_jobs.job where name = 'gate-rescue' and state < 'active'
      and start_after > clock_timestamp() + make_interval(secs => ${param("seconds")})`,
);

/** Makes sure that a tick is on its way. The queue's policy drops the new job if one is. */
export async function seedTick(backend: Backend, intervalSeconds: number): Promise<void> {
  const boss = await backend.boss();
  await reclaimErrands(backend);
  // One that was scheduled under a longer interval would keep the present one from taking effect.
  for (const { id } of await selectLateTicks(backend.db, { seconds: intervalSeconds })) {
    await boss.deleteJob("gate-rescue", id);
  }
  await addErrands(backend.db, boss, "gate-rescue", [{}], intervalSeconds / 2);
}
