import { and, desc, eq, gt, lte, ne, not, sql } from "drizzle-orm";
import {
  asked,
  askedKeys,
  inProject,
  isAnyOf,
  isTask,
  keyColumns,
  query,
  queryForKeys,
  textArray,
} from "../../db/query.ts";
import { checkRuns, events, gateStates, projects, submissions, tasks } from "../../db/schema.ts";
import type { Connection } from "../../db/statement.ts";
import { approvalsView } from "../../db/views.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Gate } from "../core/gates.ts";
import type { TaskKey } from "../core/names.ts";
import type { Status, Task } from "../core/task.ts";
import { summaryOfTask, type TaskSummary, type Verdict, verdictOf } from "../core/task-view.ts";
import { isListed } from "./listed.ts";
import { matchesSearch } from "./search-tasks.ts";
import { cycleRows, taskRows } from "./task-rows.ts";

/** A task, its verdicts, and its latest submission through SQL unless that was applied. */
export type TaskRecord = Awaited<ReturnType<typeof readRecords>>[number];

const selectRecords = queryForKeys((db) => {
  const { gate, round, head, data, seq } = events;
  const verdicts = db
    .select({
      all: sql`json_agg(json_build_array(${gate}, ${round}, ${head}, ${data}) order by ${seq}) filter (where ${events.type} = 'verdict')`,
    })
    .from(events)
    .where(isTask(events, asked));
  const latest = db
    .select({ id: submissions.id, state: submissions.state, reason: submissions.reason })
    .from(submissions)
    .where(isTask(submissions, asked))
    .orderBy(desc(submissions.id))
    .limit(1)
    .as("latest");
  // As a subquery, each task is looked up by its key. A join that was planned on a small table would scan it.
  const task = db.select({ row: taskRows.packed }).from(tasks).where(isTask(tasks, asked));
  const project = db.select({ id: projects.rulesId }).from(projects).where(eq(projects.id, asked.projectId));
  return db
    .select({
      task: sql`${task}`.mapWith((row: unknown[]): Task | null => taskRows.unpack(row)),
      latestRulesId: sql<string | null>`${project}`,
      verdicts: sql<[Gate, number, string, Verdict][] | null>`${verdicts}`,
      submission: { id: latest.id, state: latest.state, reason: latest.reason },
    })
    .from(askedKeys())
    .leftJoinLateral(latest, ne(latest.state, "applied"))
    .orderBy(asked.position);
});

/** One record for each key, in order, all from one snapshot. */
export async function readRecords(db: Connection, keys: TaskKey[]) {
  return (await selectRecords(db, keys)).map((row) => ({
    ...row,
    verdicts: (row.verdicts ?? []).map(([gate, round, head, data]) => verdictOf({ gate, round, head }, data)),
  }));
}

export interface TaskFilter {
  projectId: string | null;
  statuses: readonly Status[];
  search?: string | undefined;
  waived?: boolean | undefined;
  /** The last task of the page before. */
  after: Pick<TaskSummary, "updatedAt" | "projectId" | "taskId"> | null;
  limit: number;
}

/** Tasks, the latest to change first. The newest of each project and status come from the index, and are then merged. */
export const listTasks = query(async (db, filter: TaskFilter) => {
  const { projectId, statuses, search, waived, after, limit } = filter;
  const { status, updatedAt, taskId } = tasks;
  const isOlder = after && [
    lte(updatedAt, after.updatedAt),
    sql`(${updatedAt}, ${taskId}, ${tasks.projectId}) < (${after.updatedAt}, ${after.taskId}, ${after.projectId})`,
  ];
  // A partial index serves only a query that spells out its condition, so a single status is written as a literal.
  const hasStatus =
    waived && statuses.length === 1
      ? eq(status, statuses[0] as Status).inlineParams()
      : eq(status, sql`wanted`);
  const isWanted = and(
    hasStatus,
    eq(tasks.projectId, projects.id),
    waived ? sql`${tasks.state}->'waivers' is not null` : undefined,
    search ? matchesSearch(search) : undefined,
    ...(isOlder ?? []),
  );
  const newest = db
    .select({ ...keyColumns(tasks), updatedAt })
    .from(tasks)
    .where(isWanted)
    .orderBy(desc(updatedAt), desc(taskId))
    .limit(limit)
    .as("newest");
  // Postgres computes this after the limit, so only the page's own rows are read whole.
  const task = db.select({ row: taskRows.packed }).from(tasks).where(isTask(tasks, newest));
  const rows = await db
    .select({ task: sql`${task}`.mapWith(taskRows.unpack), rulesId: projects.rulesId })
    .from(projects)
    .crossJoin(sql`unnest(${textArray(statuses)}) wanted`)
    .crossJoinLateral(newest)
    .where(projectId === null ? eq(projects.registered, true) : eq(projects.id, projectId))
    .orderBy(desc(newest.updatedAt), desc(newest.taskId), desc(newest.projectId))
    .limit(limit);
  return rows.map((row) => summaryOfTask(row.task, row.rulesId));
});

/** What the state machine would be given for a task, without locking it. */
export const readState = query(async (db, key: TaskKey) => {
  const cycles = db
    .select({ all: sql`json_agg(${cycleRows.packed})` })
    .from(gateStates)
    .where(isTask(gateStates, key));
  const task = db.select({ row: taskRows.packed }).from(tasks).where(isTask(tasks, key));
  const [found] = await db
    .select({
      task: sql<unknown[] | null>`${task}`,
      cycles: sql<unknown[][] | null>`${cycles}`,
      latestRulesId: projects.rulesId,
      now: sql<string>`to_json(now())`,
    })
    .from(projects)
    .where(eq(projects.id, key.projectId));
  if (!found?.task) return undefined;
  return { ...found, task: taskRows.unpack(found.task), cycles: found.cycles?.map(cycleRows.unpack) ?? [] };
});

export const readEvents = query(async (db, key: TaskKey, after: number = 0) => {
  const isWanted = and(isTask(events, key), gt(events.seq, after));
  return (await db.select().from(events).where(isWanted).orderBy(events.seq)) as TaskEvent[];
});

/** `known` are the ids of runs to leave out. */
export const readLogs = query((db, key: TaskKey, ofRound?: number, known: string[] = []) => {
  const { id, round, gate, name, tree, outcome, output, at } = checkRuns;
  return db
    .select({ id, round, gate, name, tree, outcome, output, at })
    .from(checkRuns)
    .where(
      and(
        isTask(checkRuns, key),
        ne(output, ""),
        not(isAnyOf(id, known)),
        ofRound === undefined ? undefined : eq(round, ofRound),
      ),
    )
    .orderBy(at, checkRuns.id);
});

/** The commands that await an answer. */
export const readApprovals = query((db, projectId: string | null) =>
  db.select().from(approvalsView).where(isListed(approvalsView, projectId)).orderBy(approvalsView.deadline),
);

/** The one with this id, also if it is a `run`'s. */
export const readApproval = query((db, id: string, projectId: string | null) =>
  db
    .select()
    .from(approvalsView)
    .where(and(eq(approvalsView.id, id), inProject(approvalsView, projectId))),
);
