import { firstLine, shortCommit } from "../core/text.ts";
import { listLanding } from "../operations/landing.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";

export async function queue(projectId: string | undefined, options: Options): Promise<void> {
  const queued = await withApp((app) => listLanding(app, operator(), { projectId }));
  const heading = ["PROJECT", "BASE", "POSITION", "TASK", "HEAD", "STATE"];
  const rows = queued.map(({ projectId: project, base, position, taskId, head, state, reason }) => [
    project,
    base,
    position,
    taskId,
    shortCommit(head),
    reason ? `${state}: ${firstLine(reason, 300)}` : state,
  ]);
  print(options, queued, () => (rows.length > 0 ? table(heading, rows) : "Nothing is waiting to land."));
}
