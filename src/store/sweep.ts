import { type SQL, sql } from "drizzle-orm";
import { isUnavailable } from "../../db/errors.ts";
import { gateStates, sweeps, tasks, workers } from "../../db/schema.ts";
import { build, json, param, replacing, statement, toJson } from "../../db/statement.ts";
import { messageOf } from "../core/errors.ts";
import type { Sweep } from "../core/machine/inputs.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import type { Store } from "./store.ts";
import { sweepJobs } from "./sweep-jobs.ts";
import { DATABASE_START, pruneWorkers, RETURN_GRACE } from "./workers.ts";

const BATCH = 500;
const MAX_PROBLEMS = 100;

export interface SweepReport {
  rescued: (TaskKey & { reason: string; action: string })[];
  /** Submissions, notifications and ticks whose jobs were lost and are queued again. */
  requeued: number;
  /** What the sweep could not handle, or removed as nonsense. */
  problems: string[];
}

/** A task that may need rescue. The last of a batch is also the cursor for the next. */
type Suspect = TaskKey & { at: string; seen?: Sweep["seen"] | null };
type Finder = (db: Store["db"], params: Suspect & { staleSeconds: number }) => Promise<Suspect[]>;

const [afterProject, afterTask, afterTime] = [
  param("projectId"),
  param("taskId"),
  sql`${param("at")}::timestamptz`,
];
const finder = (query: () => SQL): Finder => statement(() => sql`${query()} limit ${sql.raw(String(BATCH))}`);
const key = sql`project_id as "projectId", task_id as "taskId"`;

// A living worker that keeps its row fresh is left alone even if its job is gone: it will finish the cycle.
const withoutLiveJob = finder(
  () => sql`
    select ${key}, '-infinity' as at,
      json_build_object('jobId', job_id, 'job', case when held then 'active' else 'gone' end) as seen
    from ${gateStates} g,
      lateral (select min(state) as state from engine_jobs.job
        where name in ('gate-qa', 'gate-secops', 'gate-correct') and id = g.job_id offset 0) job,
      lateral (select job.state = 'active'
        or (attempt is not null and worker_id in (select worker_id from engine.v_workers)) as held) holder
    where (project_id, task_id) > (${afterProject}, ${afterTask}) and case
      when parked is not null then not exists (
        select from ${tasks} t where (t.project_id, t.task_id) = (g.project_id, g.task_id) and deadline is not null)
      when job.state < 'active' then false
      when held then updated_at < now() - make_interval(secs => ${param("staleSeconds")})
        and not exists (select from ${workers} where id = worker_id
          and heartbeat_at < ${DATABASE_START} and now() < ${DATABASE_START} + ${RETURN_GRACE})
      else true end
    order by project_id, task_id`,
);

const withoutRow = (status: string) =>
  finder(
    () => sql`
      select ${key}, to_json(updated_at) as at from ${tasks} t
      where status = ${status} and (project_id, updated_at, task_id) > (${afterProject}, ${afterTime}, ${afterTask})
        and round_state->'delivered' is null
        and (select true from ${gateStates} g where (g.project_id, g.task_id) = (t.project_id, t.task_id) limit 1) is null
      order by project_id, updated_at, task_id`,
  );

const pastDeadline = finder(
  () => sql`
    select ${key}, to_json(deadline) as at from ${tasks}
    where deadline < now() and (deadline, project_id, task_id) > (${afterTime}, ${afterProject}, ${afterTask})
    order by deadline, project_id, task_id`,
);

const FINDERS = [
  withoutLiveJob,
  ...["awaiting_qa", "awaiting_secops", "awaiting_correction"].map(withoutRow),
  pastDeadline,
];

const dropOrphanRows = statement<TaskKey>(() =>
  build.delete(gateStates).where(sql`project_id = ${param("projectId")} and task_id = ${param("taskId")}
    and not exists (select from ${tasks} t where (t.project_id, t.task_id) = (${gateStates.projectId}, ${gateStates.taskId}))`),
);

const recordSweep = statement<{ rescued: number; problems: string }>(() =>
  build
    .insert(sweeps)
    .values({ rescued: param("rescued"), problems: json("problems") })
    .onConflictDoUpdate({ target: sweeps.id, set: replacing(sweeps, "id") }),
);

/** Finds what was lost and sends it on. Any number of sweeps may race: each decision is made under the task's lock. */
export async function sweep(store: Store): Promise<SweepReport> {
  const report = await rescueFrom(store, FINDERS);
  report.requeued = await sweepJobs(store);
  await pruneWorkers(store.db, {});
  await recordSweep(store.db, { rescued: report.rescued.length, problems: toJson(report.problems) });
  return report;
}

/** The part of the sweep that a worker runs as soon as a deadline has passed. */
export const sweepDeadlines = (store: Store): Promise<SweepReport> => rescueFrom(store, [pastDeadline]);

async function rescueFrom(store: Store, finders: Finder[]): Promise<SweepReport> {
  const report: SweepReport = { rescued: [], requeued: 0, problems: [] };
  for (const find of finders) {
    let after: Suspect | undefined = { projectId: "", taskId: "", at: "-infinity" };
    while (after) {
      const suspects = await find(store.db, { ...after, staleSeconds: store.limits.staleAfterSeconds });
      await Promise.all(suspects.map((suspect) => rescue(store, suspect, report)));
      after = suspects[BATCH - 1];
    }
  }
  return report;
}

async function rescue(
  store: Store,
  { projectId, taskId, seen }: Suspect,
  report: SweepReport,
): Promise<void> {
  const task = { projectId, taskId };
  try {
    const { events } = await store.committer.commit({
      key: task,
      input: { type: "sweep", seen: seen ?? undefined },
    });
    for (const event of events) if (event.type === "rescued") report.rescued.push({ ...task, ...event.data });
  } catch (error) {
    if (isUnavailable(error) && (error as Error).cause) throw error;
    await dropOrphanRows(store.db, task);
    const problem = `${keyOf(task)}: ${messageOf(error)}`;
    if (report.problems.length < MAX_PROBLEMS) report.problems.push(problem);
    store.logger?.error({ project: projectId, task: taskId }, `the sweep could not rescue ${problem}`);
  }
}
