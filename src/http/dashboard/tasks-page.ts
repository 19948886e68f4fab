import { html } from "hono/html";
import { STATUSES } from "../../core/task.ts";
import { countTasks, RANGES } from "../../operations/overview.ts";
import { listTasks } from "../../operations/tasks.ts";
import type { GuardedRequest } from "../route.ts";
import { firstTask, listPage } from "./list-page.ts";
import { choice, fragment, type Html, link, STATUS_NAMES, tally } from "./parts.ts";
import { taskTable } from "./task-table.ts";

export function tasksPage(request: GuardedRequest): Promise<Html> {
  const { services, caller, projectId, query } = request;
  const { status, search, cursor } = query;
  const range = Object.keys(RANGES).find((name) => name === query.range) ?? "day";
  const here = (change: Record<string, string | null>) =>
    link("/tasks", { project: projectId, status, search, range: query.range, ...change });

  return listPage(request, "Tasks", async ({ someProject }) => {
    const [{ tasks, next }, counts] = await Promise.all([
      listTasks(services, caller, { projectId, status, search, cursor }),
      countTasks(services, caller, { projectId }),
    ]);
    if (counts.values().every((amount) => amount === 0)) return firstTask(someProject);
    // The counts are of all tasks, which would mislead beside the results of a search.
    const statuses = STATUSES.map((one) => {
      const text = html`${STATUS_NAMES[one]}
      ${!search && html`<b class="${one}">${tally(counts.get(one) ?? 0)}</b>`}`;
      return choice(text, here({ status: one }), one === status);
    });
    return html`<nav class="choices" aria-label="Statuses">
        ${choice("All", here({ status: null }), !status)}${statuses}
      </nav>
      <section id="tasks">
        ${await taskTable(request, tasks, search ? `No task matches “${search}”.` : "No tasks here.")}
        <nav class="choices after" aria-label="More tasks">
          ${cursor && choice("← Latest", here({}), false)}${next && choice("Older →", here({ cursor: next }), false)}
        </nav>
      </section>
      <section id="activity">
        <div class="heading">
          <h2>Activity</h2>
          <nav class="choices" aria-label="Time range">
            ${Object.keys(RANGES).map((name) => choice(`Past ${name}`, `${here({ range: name })}#activity`, name === range))}
          </nav>
        </div>
        ${fragment("charts", link("/activity", { project: projectId, range }), 15)}
      </section>`;
  });
}
