import { sql } from "drizzle-orm";
import { gateStates, projects, tasks } from "../../db/schema.ts";
import { asJson, type Executor, statement, taskKeys, toJson } from "../../db/statement.ts";
import type { Cycle } from "../core/cycle.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import type { Task } from "../core/task.ts";

export interface Loaded {
  key: TaskKey;
  task: Task | null;
  rows: Cycle[];
  projectRulesId: string | null;
  now: string;
}

const sameTask = sql`project_id = k."projectId" and task_id = k."taskId"`;

const lock = (mode: string) =>
  statement<{ keys: string }, { task: Task }>(
    () => sql`
      select locked.task from ${taskKeys("keys")},
        lateral (select ${asJson(tasks)} as task from ${tasks} where ${sameTask} for update ${sql.raw(mode)}) locked`,
  );
const lockFree = lock("skip locked");
const lockWaiting = lock("");

// A statement of its own, so that its snapshot is taken after the locks.
const selectRest = statement<
  { keys: string },
  { now: string; rest: [exists: boolean, rulesId: string | null, rows: Cycle[] | null][] }
>(
  () => sql`
    select to_json(clock_timestamp()) as now, json_agg(json_build_array(
      (select true from ${tasks} where ${sameTask}),
      (select rules_id from ${projects} where id = k."projectId"),
      (select json_agg(${asJson(gateStates)}) from ${gateStates} where ${sameTask}))) as rest
    from ${taskKeys("keys")}`,
);

/** Locks and reads tasks. One that another transaction holds is left out, unless `wait` is set. */
export async function loadTasks(tx: Executor, keys: TaskKey[], wait: boolean): Promise<Loaded[]> {
  const params = { keys: toJson(keys.map(({ projectId, taskId }) => ({ projectId, taskId }))) };
  // A caller's connection may not take a second statement before the first has answered.
  const [locked, [found]] = wait
    ? [await lockWaiting(tx, params), await selectRest(tx, params)]
    : await Promise.all([lockFree(tx, params), selectRest(tx, params)]);
  const byKey = new Map(locked.map(({ task }) => [keyOf(task), task]));
  return (found?.rest ?? []).flatMap(([exists, projectRulesId, rows], index) => {
    const key = keys[index] as TaskKey;
    const task = byKey.get(keyOf(key)) ?? null;
    return exists && !task ? [] : { key, task, rows: rows ?? [], projectRulesId, now: found?.now ?? "" };
  });
}
