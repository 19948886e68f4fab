import { type SQL, sql } from "drizzle-orm";
import { checkLogs, events, projects, submissions, tasks } from "../../db/schema.ts";
import {
  asJson,
  type Executor,
  json,
  packKeys,
  param,
  statement,
  taskKeys,
  toJson,
} from "../../db/statement.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Gate } from "../core/gates.ts";
import type { TaskKey } from "../core/names.ts";
import type { Status, Task } from "../core/task.ts";
import { type TaskSummary, type Verdict, verdictOf } from "../core/task-view.ts";
import { sameTask, taskRows } from "./rows.ts";
import type { CheckLog } from "./unit.ts";

export interface TaskRecord {
  task: Task | null;
  verdicts: Verdict[] | null;
  /** The task's latest submission through SQL, unless it was applied. */
  submission: { id: number; state: "pending" | "refused"; reason: string | null } | null;
}

const theTask = sql`project_id = ${param("projectId")} and task_id = ${param("taskId")}`;

type Packed = [
  task: unknown[] | null,
  verdicts: [Gate, number, string, Verdict][] | null,
  TaskRecord["submission"],
];

const selectRecords = (skipped: SQL) =>
  statement<{ keys: string }, { records: (Packed | null)[] }>(
    () => sql`
      select json_agg(case when ${skipped} then null else json_build_array(
        (select ${taskRows.packed} from ${tasks} where ${sameTask}),
        (select json_agg(json_build_array(gate, round, head, data))
          from (select * from ${events} where ${sameTask} and type || '' = 'verdict' order by seq) verdicts),
        (select json_build_object('id', id, 'state', state, 'reason', reason)
          from (select * from ${submissions} where ${sameTask} order by id desc limit 1) latest
          where state <> 'applied')) end) as records
      from ${taskKeys("keys")}`,
  );
const selectAll = selectRecords(sql`false`);
const selectUnlessAtGate = selectRecords(
  sql`(select status in ('awaiting_qa', 'awaiting_secops') from ${tasks} where ${sameTask})`,
);

function unpackRecord([task, verdicts, submission]: Packed): TaskRecord {
  return {
    task: task && taskRows.unpack(task),
    verdicts: verdicts && verdicts.map(([gate, round, head, data]) => verdictOf({ gate, round, head }, data)),
    submission,
  };
}

/** One record for each key, in order, all from one snapshot. */
export async function readRecords(db: Executor, keys: TaskKey[]): Promise<TaskRecord[]> {
  const [found] = await selectAll(db, { keys: packKeys(keys) });
  return ((found?.records ?? []) as Packed[]).map(unpackRecord);
}

/** The same, but null for a task that a gate owns. That is all that one who waits needs to know of it. */
export async function readUnlessAtGate(db: Executor, keys: TaskKey[]): Promise<(TaskRecord | null)[]> {
  const [found] = await selectUnlessAtGate(db, { keys: packKeys(keys) });
  return found?.records.map((record) => record && unpackRecord(record)) ?? [];
}

export interface TaskFilter {
  projectId: string | null;
  statuses: readonly Status[];
  /** The last task of the page before. */
  after: Pick<TaskSummary, "updatedAt" | "projectId" | "taskId"> | null;
  limit: number;
}

// The newest of each project and status come straight from the index, however long the history is.
const selectPage = statement<Record<string, unknown>, { task: TaskSummary }>(() => {
  const [at, limit] = [sql`${param("updatedAt")}::timestamptz`, sql`${param("limit")}::int`];
  return sql`
    select json_build_object('projectId', project_id, 'taskId', task_id, 'status', status, 'head', head,
      'round', round, 'waitingOn', waiting_on, 'updatedAt', updated_at) as task
    from (
      select newest.* from ${projects} p, jsonb_array_elements_text(${json("statuses")}) s(status), lateral (
        select project_id, task_id, status, head, round, waiting_on, updated_at from ${tasks}
        where status = s.status and project_id = p.id and updated_at <= ${at}
          and (updated_at, task_id, project_id) < (${at}, ${param("taskId")}, ${param("projectId")})
        order by updated_at desc, task_id desc limit ${limit}) newest
      where p.id = coalesce(${param("project")}, p.id)
      order by newest.updated_at desc, task_id desc, project_id desc limit ${limit}) page`;
});

/** Tasks, the latest to change first. */
export async function listTasks(
  db: Executor,
  { projectId, statuses, after, limit }: TaskFilter,
): Promise<TaskSummary[]> {
  const from = after ?? { updatedAt: "infinity", projectId: "", taskId: "" };
  const rows = await selectPage(db, { ...from, project: projectId, statuses: toJson(statuses), limit });
  return rows.map(({ task }) => task);
}

const selectEvents = statement<TaskKey & { after: number }, { event: TaskEvent }>(
  () =>
    sql`select ${asJson(events)} as event from ${events} where ${theTask} and seq > ${param("after")} order by seq`,
);

export async function readEvents(db: Executor, key: TaskKey, after = 0): Promise<TaskEvent[]> {
  return (await selectEvents(db, { ...key, after })).map(({ event }) => event);
}

export const readLogs = statement<TaskKey & { round: number | null }, CheckLog & { at: string }>(
  () => sql`
    select round, gate, name, output, to_json(at) as at from ${checkLogs}
    where ${theTask} and round = coalesce(${param("round")}, round) order by id`,
);

export interface Approval extends TaskKey {
  id: string;
  round: number;
  head: string;
  check: string;
  command: string;
  deadline: string;
}

/** All commands that await an answer, or the one with this id. */
export const readApprovals = statement<{ id: string | null }, Approval>(
  () => sql`
    select id, project_id as "projectId", task_id as "taskId", round, head, check_name as "check", command,
      to_json(deadline) as deadline
    from engine.v_approvals a where id = coalesce(${param("id")}, id) order by a.deadline`,
);
