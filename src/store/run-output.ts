import { isNull } from "drizzle-orm";
import { NOW, query } from "../../db/query.ts";
import { checkRuns } from "../../db/schema.ts";
import type { CheckRun } from "./task-rows.ts";

/** Stores what a run has printed, but no outcome: only a report can. One that has a duration has ended, and is left alone. */
export const saveOutput = query((db, run: Omit<CheckRun, "at">) => {
  const { output, durationMs } = run;
  return db
    .insert(checkRuns)
    .values({ ...run, outcome: null, at: NOW })
    .onConflictDoUpdate({
      target: [checkRuns.projectId, checkRuns.taskId, checkRuns.id],
      set: { output, durationMs },
      setWhere: isNull(checkRuns.durationMs),
    });
});
