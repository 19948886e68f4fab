import { html } from "hono/html";
import { keyOf } from "../../core/names.ts";
import type { TaskSummary } from "../../core/task-view.ts";
import { shortCommit } from "../../core/text.ts";
import { findStalled } from "../../operations/overview.ts";
import type { GuardedRequest } from "../route.ts";
import { ago, type Html, remarkBadges, table, taskBadge, taskLink, withLocalTimes } from "./parts.ts";

/** With no worker alive, what the task last recorded would name a dead one. */
export function waitingOn(task: TaskSummary, isStalled: boolean): Html | string | null {
  if (isStalled) return "a worker, and none is running";
  return task.waitingOn && withLocalTimes(task.waitingOn);
}

export async function taskTable(
  { services, caller }: GuardedRequest,
  tasks: TaskSummary[],
  empty: string,
): Promise<Html> {
  const stalled = await findStalled(services, caller, tasks);
  const rows = tasks.map((task) => ({
    id: `task-${keyOf(task)}`,
    cells: [
      html`${taskLink(task)}${task.title && html`<p class="title">${task.title}</p>`}`,
      html`<span class="badges">${taskBadge(task, stalled.has(keyOf(task)))}${remarkBadges(task)}</span>`,
      waitingOn(task, stalled.has(keyOf(task))),
      html`<code>${shortCommit(task.head)}</code>`,
      ago(task.updatedAt),
    ],
  }));
  return table(["Task", "Status", "Waiting on", "Commit", "Changed"], rows, empty);
}
