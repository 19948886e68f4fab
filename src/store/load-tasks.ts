import { sql } from "drizzle-orm";
import { gateStates, projects, tasks } from "../../db/schema.ts";
import { type Executor, packKeys, statement, taskKeys } from "../../db/statement.ts";
import type { Cycle } from "../core/cycle.ts";
import type { TaskKey } from "../core/names.ts";
import type { Task } from "../core/task.ts";
import { cycleRows, sameTask, taskRows } from "./rows.ts";

export interface Loaded {
  key: TaskKey;
  task: Task | null;
  rows: Cycle[];
  projectRulesId: string | null;
  now: string;
}

type Found = [exists: true | null, task: unknown[] | null, rows: unknown[][] | null, rulesId: string | null];

// The lock takes only the version of the task that this statement's snapshot sees. Every transition writes
// the task, so then the gate state from that snapshot is current too.
const load = (mode: string) =>
  statement<{ keys: string }, { now: string; found: Found[] }>(
    () => sql`
      select to_json(clock_timestamp()) as now, json_agg(json_build_array(
        seen.found,
        (select ${taskRows.packed} from ${tasks} where ctid = seen.place and xmin = seen.version for update ${sql.raw(mode)}),
        (select json_agg(${cycleRows.packed}) from ${gateStates} where seen.found and ${sameTask}),
        (select rules_id from ${projects} where id = k."projectId"))) as found
      from ${taskKeys("keys")} left join lateral (
        select true as found, ctid as place, xmin as version from ${tasks} where ${sameTask} limit 1) seen on true`,
  );
const [loadFree, loadWaiting] = [load("skip locked"), load("")];

/** Locks and reads tasks. One that another transaction holds, or has only just changed, is left out. */
export async function loadTasks(tx: Executor, keys: TaskKey[], wait: boolean): Promise<Loaded[]> {
  const [{ now, found } = { now: "", found: [] }] = await (wait ? loadWaiting : loadFree)(tx, {
    keys: packKeys(keys),
  });
  const loaded: Loaded[] = [];
  for (const [index, [exists, task, rows, projectRulesId]] of found.entries()) {
    if (exists && !task) continue;
    const key = keys[index] as TaskKey;
    loaded.push({
      key,
      task: task && taskRows.unpack(task),
      rows: rows?.map(cycleRows.unpack) ?? [],
      projectRulesId,
      now,
    });
  }
  return loaded;
}
