import { and, eq, exists, gte, isNotNull, isNull, notExists, or, sql } from "drizzle-orm";
import { isTask, NOW, query } from "../../db/query.ts";
import { gateStates, runReports } from "../../db/schema.ts";
import { build, toJson } from "../../db/statement.ts";
import type { RunReport } from "../core/test-runs/report.ts";

/** A run, and the attempt that would make it. */
export type RunClaim = Pick<typeof runReports.$inferSelect, "projectId" | "key" | "taskId" | "attempt">;

const isRun = ({ projectId, key }: RunClaim) =>
  and(eq(runReports.projectId, projectId), eq(runReports.key, key));
const target = [runReports.projectId, runReports.key];

/** The run's report, unless it was made before `since`, and whether it was made since `lately`. */
export const readReport = query(async (db, run: RunClaim, since: string, lately: string) => {
  const [found] = await db
    .select({ report: runReports.report, isNew: sql<boolean>`${gte(runReports.at, lately)}` })
    .from(runReports)
    .where(and(isRun(run), isNotNull(runReports.report), gte(runReports.at, since)));
  return found as { report: RunReport; isNew: boolean } | undefined;
});

/** An attempt lives while its cycle names it, so a takeover frees the run with no further write. */
const livingHolder = build
  .select({ attempt: gateStates.attempt })
  .from(gateStates)
  .where(and(isTask(gateStates, runReports), eq(gateStates.attempt, runReports.attempt)));

export const isBeingMade = query(async (db, run: RunClaim) => {
  const isClaimed = and(isRun(run), isNull(runReports.report), exists(livingHolder));
  return (await db.select({ key: runReports.key }).from(runReports).where(isClaimed)).length > 0;
});

/** Takes the right to make a run, unless it has a report from `since` or later, or another attempt is making it. */
export const claimRun = query(async (db, run: RunClaim, since: string) => {
  const isFree = sql`case when ${runReports.report} is null then ${or(eq(runReports.attempt, run.attempt), notExists(livingHolder))}
    else ${runReports.at} < ${since} end`;
  const claimed = await db
    .insert(runReports)
    .values(run)
    .onConflictDoUpdate({ target, set: { ...run, report: null, at: NOW }, setWhere: isFree })
    .returning({ key: runReports.key });
  return claimed.length > 0;
});

/** A report holds whoever made it, even an attempt that has since been displaced. */
export const saveReport = query((db, run: RunClaim, report: RunReport) => {
  const set = { ...run, report: sql`${toJson(report)}`, at: NOW };
  return db.insert(runReports).values(set).onConflictDoUpdate({ target, set });
});

/** Gives up a claim that came to no report. */
export const releaseRun = query((db, run: RunClaim) =>
  db
    .delete(runReports)
    .where(and(isRun(run), eq(runReports.attempt, run.attempt), isNull(runReports.report))),
);
