// The task batch's statements. Each handles all of a batch's rows, which travel as one JSON parameter.
import { sql } from "drizzle-orm";
import { packKeys } from "../../db/query.ts";
import * as tables from "../../db/schema.ts";
import { gateStates, projects, submissions, taskLocks, tasks } from "../../db/schema.ts";
import { build, type Executor, json, packing, replacing, statement, toJson } from "../../db/statement.ts";
import type { Pipeline } from "../../db/transaction.ts";
import type { Cycle } from "../core/cycle.ts";
import type { TaskEvent } from "../core/events.ts";
import type { State } from "../core/machine/draft.ts";
import type { TaskKey } from "../core/names.ts";
import type { Task } from "../core/task.ts";
import type { Delivery } from "./deliveries.ts";
import { notifyEach, payloadsOf, type Signal } from "./signals.ts";

export type CheckRun = typeof tables.checkRuns.$inferSelect;

export interface StoredTask {
  key: TaskKey;
  task: Task | null;
  cycles: Cycle[];
  projectRulesId: string | null;
  /** The database's time when the task was locked. */
  now: string;
}

/** What a batch adds besides its tasks and their cycles. */
export interface NewRows {
  events: TaskEvent[];
  runs: CheckRun[];
  deliveries: Delivery[];
  submissions: { id: number; applied: boolean }[];
}

export const taskRows = packing<Task>(tasks);
export const cycleRows = packing<Cycle>(gateStates);
const eventRows = packing<TaskEvent>(tables.events);
const runRows = packing<CheckRun>(tables.checkRuns);
const deliveryRows = packing<Delivery>(tables.deliveries);

type Found = [
  exists: boolean | null,
  task: unknown[] | null,
  cycles: unknown[][] | null,
  rulesId: string | null,
];

const isAsked = sql`project_id = asked->>0 and task_id = asked->>1`;
const isBeingCreated = sql`(select (select true from ${taskLocks} where ${isAsked} for update skip locked) is null
  from ${taskLocks} where ${isAsked})`;
// A task that does not exist yet has no lock to keep its project from being removed, so it shares the project's.
const itsRulesId = sql`select rules_id from ${projects} where id = asked->>0`;

// The lock is taken only on the version of the task that this statement's snapshot sees. Every transition
// writes the task, so if that version is still the latest, the cycle from the same snapshot is too.
const selectTasks = (wait: boolean) =>
  statement<{ keys: string }, { now: string; found: Found[] }>(
    () => sql`
      select to_json(clock_timestamp()) as now, json_agg(json_build_array(
        coalesce(seen.found, ${wait ? sql`false` : isBeingCreated}),
        (select ${taskRows.packed} from ${tasks} where ctid = seen.place and xmin = seen.version
          for update ${sql.raw(wait ? "" : "skip locked")}),
        (select json_agg(${cycleRows.packed}) from ${gateStates} where seen.found and ${isAsked}),
        case when seen.found then (${itsRulesId}) else (${itsRulesId} for key share) end)) as found
      from jsonb_array_elements(${json("keys")}) asked left join lateral (
        select true as found, ctid as place, xmin as version from ${tasks} where ${isAsked} limit 1) seen on true`,
  );
const [selectSkipping, selectWaiting] = [selectTasks(false), selectTasks(true)];

/** Locks and reads tasks. One that another transaction holds, or has only just changed, is left out. */
export async function loadTasks(tx: Executor, keys: TaskKey[], wait: boolean): Promise<StoredTask[]> {
  const [{ now, found } = { now: "", found: [] }] = await (wait ? selectWaiting : selectSkipping)(tx, {
    keys: packKeys(keys),
  });
  return found.flatMap(([exists, row, cycleList, projectRulesId], index) => {
    const { projectId, taskId } = keys[index] as TaskKey;
    const [task, cycles] = [row && taskRows.unpack(row), cycleList?.map(cycleRows.unpack) ?? []];
    return exists && !task ? [] : { key: { projectId, taskId }, task, cycles, projectRulesId, now };
  });
}

type Lists = "created" | "updated" | "dropped" | "cycles" | "events" | "runs" | "payloads";

const writeRows = statement<Record<Lists, string>>(() => {
  const [taskKey, cycleKey] = [
    [tasks.projectId, tasks.taskId],
    [gateStates.projectId, gateStates.taskId, gateStates.gate],
  ];
  const writes = [
    // It has no conflict clause: if another transaction has created the task meanwhile, this one must start again.
    build.insert(tasks).select(taskRows.rowsOf("created")),
    build
      .insert(tasks)
      .select(taskRows.rowsOf("updated"))
      .onConflictDoUpdate({ target: taskKey, set: replacing(tasks, "projectId", "taskId") }),
    build.delete(gateStates).where(sql`(project_id, task_id, gate) in (
      select d->>0, d->>1, d->>2 from jsonb_array_elements(${json("dropped")}) d)`),
    build
      .insert(gateStates)
      .select(cycleRows.rowsOf("cycles"))
      .onConflictDoUpdate({ target: cycleKey, set: replacing(gateStates, "projectId", "taskId", "gate") }),
    build.insert(tables.events).select(eventRows.rowsOf("events")),
    build
      .insert(tables.checkRuns)
      .select(runRows.rowsOf("runs"))
      .onConflictDoUpdate({
        target: [tables.checkRuns.projectId, tables.checkRuns.taskId, tables.checkRuns.id],
        set: replacing(tables.checkRuns, "projectId", "taskId", "id"),
      }),
  ].map((write, index) => sql`${sql.raw(`write_${index}`)} as (${write.getSQL()})`);
  return sql`with ${sql.join(writes, sql`, `)} ${notifyEach}`;
});

const insertDeliveries = statement<{ rows: string }>(() =>
  build.insert(tables.deliveries).select(deliveryRows.rowsOf("rows")),
);

const settleSubmissions = statement<{ rows: string }>(
  () => sql`
    update ${submissions} s set state = case when applied then 'applied' else 'refused' end,
      reason = case when not applied then 'A later submission of this task was applied first.' end
    from jsonb_to_recordset(${json("rows")}) as r(id bigint, applied boolean)
    where s.id = r.id and s.state = 'pending'`,
);

export async function writeTasks(
  tx: Pipeline,
  changed: (State & { stored: StoredTask })[],
  { events, runs, deliveries, submissions: settled }: NewRows,
  { origin, signals }: { origin: string; signals: Set<Signal> },
): Promise<void> {
  const dropped = changed.flatMap(({ stored, cycle }) =>
    stored.cycles.filter(({ gate }) => gate !== cycle?.gate),
  );
  const lists = {
    created: taskRows.pack(changed.flatMap(({ stored, task }) => (stored.task ? [] : task))),
    updated: taskRows.pack(changed.flatMap(({ stored, task }) => (stored.task ? task : []))),
    dropped: toJson(dropped.map(({ projectId, taskId, gate }) => [projectId, taskId, gate])),
    cycles: cycleRows.pack(changed.flatMap(({ cycle }) => cycle ?? [])),
    events: eventRows.pack(events),
    runs: runRows.pack(runs),
    payloads: payloadsOf(origin, signals),
  };
  await tx.sendAhead(() => writeRows(tx, lists));
  if (deliveries.length > 0)
    await tx.sendAhead(() => insertDeliveries(tx, { rows: deliveryRows.pack(deliveries) }));
  if (settled.length > 0) await tx.sendAhead(() => settleSubmissions(tx, { rows: toJson(settled) }));
}

const insertUnlessPresent = statement<{ rows: string }, unknown>(
  () => sql`
    with announced as (select from ${taskLocks}, jsonb_array_elements(${json("rows")}) asked where ${isAsked} for share)
    ${build.insert(tasks).select(taskRows.rowsOf("rows")).onConflictDoNothing().getSQL()}
    returning (select count(*) from announced)`,
);

/** Creates a task under its row in `task_locks`. False, and the transaction stays usable, if someone else was first. */
export async function createTask(tx: Executor, task: Task): Promise<boolean> {
  return (await insertUnlessPresent(tx, { rows: taskRows.pack([task]) })).length > 0;
}
