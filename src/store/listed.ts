import { type Column, desc, eq, not, notInArray, type SQL } from "drizzle-orm";
import { query } from "../../db/query.ts";
import { projects } from "../../db/schema.ts";
import { build } from "../../db/statement.ts";
import { approvalsView } from "../../db/views.ts";

/** Rows of the named project, or else of all but the repositories that were only ever given to `run`. */
export function isListed(table: { projectId: Column }, projectId: string | null): SQL {
  if (projectId !== null) return eq(table.projectId, projectId);
  const unregistered = build.select({ id: projects.id }).from(projects).where(eq(projects.registered, false));
  return notInArray(table.projectId, unregistered);
}

/** The five such repositories that were last given to `run`. */
export const readLatestUnlisted = query((db) =>
  db
    .select({ id: projects.id })
    .from(projects)
    .where(eq(projects.registered, false))
    .orderBy(desc(projects.updatedAt))
    .limit(5),
);

/** Those in which a reviewer awaits an answer. */
export const readUnlistedAskers = query((db) =>
  db
    .selectDistinct({ projectId: approvalsView.projectId })
    .from(approvalsView)
    .where(not(isListed(approvalsView, null))),
);
