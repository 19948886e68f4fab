import { and, eq, inArray, isNotNull, lt, notExists, sql } from "drizzle-orm";
import { isTask, keyColumns, NOW, query, secondsFromNow } from "../../db/query.ts";
import { deliveries, gateStates, submissions, sweeps, tasks, workers } from "../../db/schema.ts";
import { build, type Connection, toJson } from "../../db/statement.ts";
import { workersView } from "../../db/views.ts";
import type { Sweep } from "../core/machine/inputs.ts";
import type { TaskKey } from "../core/names.ts";
import { liveJobData, stateOfCycleJob } from "./queue.ts";
import { mayStillReturn } from "./workers.ts";

export const PAGE_SIZE = 500;

/** A task that may need rescue. */
export type Candidate = TaskKey & Pick<Sweep, "seen">;
/** Returns one page of candidates, in the order of their keys. */
export type Finder = (db: Connection, after: TaskKey, staleSeconds: number) => Promise<Candidate[]>;

const isAfter = (table: typeof tasks | typeof gateStates, key: TaskKey) =>
  sql`(${table.projectId}, ${table.taskId}) > (${key.projectId}, ${key.taskId})`;

export const knownWorkers = build.select({ id: workers.id }).from(workers);
const livingWorkers = build.select({ id: workersView.id }).from(workersView);
const itsTask = build.select({ deadline: tasks.deadline }).from(tasks).where(isTask(tasks, gateStates));

/** A living worker that keeps its row fresh is left alone even if its job is gone: it will finish the cycle. */
export const withoutLiveJob: Finder = query((db, after: TaskKey, staleSeconds: number) => {
  const { workerId, attempt, parked, updatedAt, jobId } = gateStates;
  const isHeld = sql`(${stateOfCycleJob} = 'active' or ${and(isNotNull(attempt), inArray(workerId, livingWorkers))})`;
  const isExcused = db
    .select({ id: workers.id })
    .from(workers)
    .where(and(eq(workers.id, workerId), mayStillReturn()));
  const isLost = sql`case when ${isNotNull(parked)} then ${itsTask} is null
    when ${stateOfCycleJob} in ('created', 'retry') then false
    when ${isHeld} then ${and(lt(updatedAt, secondsFromNow(-staleSeconds)), notExists(isExcused))}
    else true end`;
  const seen = sql<
    Sweep["seen"]
  >`json_build_object('jobId', ${jobId}, 'job', case when ${isHeld} then 'active' else 'gone' end)`;
  return db
    .select({ ...keyColumns(gateStates), seen })
    .from(gateStates)
    .where(and(isAfter(gateStates, after), isLost))
    .orderBy(gateStates.projectId, gateStates.taskId)
    .limit(PAGE_SIZE);
});

// The next two order by text that no index has, so that the planner reads open tasks and not the whole history.
const byKey = [sql`${tasks.projectId} || ''`, tasks.taskId];

export const withoutCycle: Finder = query((db, after: TaskKey) => {
  const isOpen = inArray(tasks.status, ["awaiting_qa", "awaiting_secops", "awaiting_correction"]);
  const itsCycle = db.select({ gate: gateStates.gate }).from(gateStates).where(isTask(gateStates, tasks));
  return db
    .select(keyColumns(tasks))
    .from(tasks)
    .where(
      and(isOpen, isAfter(tasks, after), sql`${tasks.roundState}->'delivered' is null`, notExists(itsCycle)),
    )
    .orderBy(...byKey)
    .limit(PAGE_SIZE);
});

/** A task that someone's transaction holds is left for later, so that it delays no other. */
export const pastDeadline: Finder = query((db, after: TaskKey) =>
  db
    .select(keyColumns(tasks))
    .from(tasks)
    .where(and(lt(tasks.deadline, NOW), isAfter(tasks, after)))
    .orderBy(...byKey)
    .limit(PAGE_SIZE)
    .for("update", { skipLocked: true }),
);

/** The data of the jobs that pending submissions or deliveries should have, and do not. */
export const findJobless = query((db, queue: "gate-submit" | "gate-notify") => {
  const table = queue === "gate-submit" ? submissions : deliveries;
  const target = queue === "gate-submit" ? sql`` : sql`, 'target', ${deliveries.target}`;
  const data = sql<object>`jsonb_build_object('projectId', ${table.projectId}, 'taskId', ${table.taskId} ${target})`;
  return db.select({ data }).from(table).where(eq(table.state, "pending")).except(liveJobData(queue));
});

export const removeOrphanCycles = query((db, key: TaskKey) =>
  db.delete(gateStates).where(and(isTask(gateStates, key), notExists(itsTask))),
);

export const recordSweep = query((db, rescued: number, problems: string[]) => {
  const set = { at: NOW, rescued, problems: sql`${toJson(problems)}` };
  return db.insert(sweeps).values(set).onConflictDoUpdate({ target: sweeps.id, set });
});
