import { keyOf, parseInput } from "../core/names.ts";
import type { Status } from "../core/task.ts";
import { listApprovals } from "./actions.ts";
import { countTasks } from "./overview.ts";
import { type Caller, projectFilterSchema } from "./permissions.ts";
import type { Services } from "./services.ts";
import { listTasks } from "./tasks.ts";

/** What needs a person: the latest of each kind, and how many tasks have each status. */
export async function getInbox(services: Services, caller: Caller, input: unknown) {
  const filter = parseInput(projectFilterSchema, input);
  const latest = async (status: Status, more?: object) =>
    (await listTasks(services, caller, { ...filter, status, ...more })).tasks;
  const [held, waived, passed, blocked, approvals, counts] = await Promise.all([
    latest("held"),
    // These are asked for apart, so that newer passes do not push them off the page.
    latest("awaiting_user", { waived: true }),
    latest("awaiting_user"),
    latest("blocked"),
    listApprovals(services, caller, filter),
    countTasks(services, caller, filter),
  ]);
  const accepted = passed.filter((task) => task.concerns.length > 0 && task.waived.length === 0);
  const doubtful = [...held, ...waived, ...accepted];
  const shown = new Set(doubtful.map(keyOf));
  return { doubtful, approvals, blocked, passed: passed.filter((task) => !shown.has(keyOf(task))), counts };
}
