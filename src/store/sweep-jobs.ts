import { sql } from "drizzle-orm";
import type { ErrandQueue } from "../../db/jobs.ts";
import { deliveries, gateStates, submissions } from "../../db/schema.ts";
import { statement } from "../../db/statement.ts";
import type { Backend } from "./backend.ts";
import { addErrands, announce, reclaimErrands } from "./errands.ts";

const BATCH = sql.raw("500");

const liveData = (queue: ErrandQueue) =>
  sql`select data from engine_jobs.job where name = ${queue} and state in ('created', 'retry', 'active')`;

const findJobless = {
  "gate-submit": statement<object, { data: object }>(
    () => sql`
      select jsonb_build_object('projectId', project_id, 'taskId', task_id) as data
      from ${submissions} where state = 'pending' except ${liveData("gate-submit")} limit ${BATCH}`,
  ),
  "gate-notify": statement<object, { data: object }>(
    () => sql`
      select jsonb_build_object('projectId', project_id, 'taskId', task_id, 'target', target) as data
      from ${deliveries} where state = 'pending' except ${liveData("gate-notify")} limit ${BATCH}`,
  ),
};

const findUnnamed = statement<object, { name: string; id: string }>(
  () => sql`
    select name, id from engine_jobs.job j
    where name in ('gate-qa', 'gate-secops', 'gate-correct') and state = 'active' and not exists (
      select from ${gateStates} where project_id = j.data->>'projectId' and task_id = j.data->>'taskId' and job_id = j.id)
    limit ${BATCH}`,
);

/** Gives pending submissions and notifications their jobs back, and returns how many needed it. */
export async function sweepJobs(backend: Backend): Promise<number> {
  const { db } = backend;
  const boss = await backend.boss();
  let requeued = await reclaimErrands(backend);
  for (const queue of ["gate-submit", "gate-notify"] as const) {
    for (
      let lost = await findJobless[queue](db, {});
      lost.length > 0;
      lost = await findJobless[queue](db, {})
    ) {
      const list = lost.map(({ data }) => data);
      await addErrands(db, boss, queue, list);
      await announce(db, { queue });
      requeued += lost.length;
    }
  }
  // An active job that no row names would count as running for ever.
  for (const { name, id } of await findUnnamed(db, {})) await boss.deleteJob(name, id);
  return requeued;
}
