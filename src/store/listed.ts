import { type Column, eq, notInArray, type SQL } from "drizzle-orm";
import { projects } from "../../db/schema.ts";
import { build } from "../../db/statement.ts";

/** Rows of the named project, or else of all but the repositories that were only ever given to `run`. */
export function isListed(table: { projectId: Column }, projectId: string | null): SQL {
  if (projectId !== null) return eq(table.projectId, projectId);
  const unregistered = build.select({ id: projects.id }).from(projects).where(eq(projects.registered, false));
  return notInArray(table.projectId, unregistered);
}
