import { html } from "hono/html";
import { keyOf } from "../../core/names.ts";
import type { TaskSummary } from "../../core/task-view.ts";
import { shortCommit } from "../../core/text.ts";
import { ago, type Html, needsWorker, remarkBadges, table, taskBadge, taskLink, withLocalTimes } from "./parts.ts";

/** With no worker alive, what the task last recorded would name a dead one. */
export function waitingOn(task: TaskSummary, isStalled: boolean): Html | string | null {
  if (isStalled && needsWorker(task)) return "a worker, and none is running";
  return task.waitingOn && withLocalTimes(task.waitingOn);
}

export function taskTable(tasks: TaskSummary[], isStalled: boolean, empty: string): Html {
  const rows = tasks.map((task) => ({
    id: `task-${keyOf(task)}`,
    cells: [
      html`${taskLink(task)}${task.title && html`<p class="title">${task.title}</p>`}`,
      html`<span class="badges">${taskBadge(task, isStalled)}${remarkBadges(task)}</span>`,
      waitingOn(task, isStalled),
      html`<code>${shortCommit(task.head)}</code>`,
      ago(task.updatedAt),
    ],
  }));
  return table(["Task", "Status", "Waiting on", "Commit", "Changed"], rows, empty);
}
