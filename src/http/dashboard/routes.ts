import type { GuardedRequest, GuardedRoute } from "../route.ts";
import { activityCharts } from "./chart.ts";
import { fleetPage } from "./fleet-page.ts";
import { inboxPage } from "./inbox-page.ts";
import { htmlResponse } from "./layout.ts";
import type { Html } from "./parts.ts";
import { queuePage } from "./queue-page.ts";
import { changedFiles, fileLines } from "./task/diff.ts";
import { taskLogs } from "./task/logs.ts";
import { taskPage } from "./task/page.ts";
import { tasksPage } from "./tasks-page.ts";

const view = (
  path: string,
  summary: string,
  render: (request: GuardedRequest) => Promise<Html>,
  permission: GuardedRoute["permission"] = "read",
): GuardedRoute => ({
  method: "GET",
  path,
  name: render.name,
  summary,
  permission,
  hidden: true,
  response: "text/html",
  handle: async (request) => htmlResponse(await render(request)),
});

export const DASHBOARD_ROUTES: GuardedRoute[] = [
  view("/", "What needs a person.", inboxPage),
  view("/tasks", "Tasks by status, and the search.", tasksPage),
  view("/queue", "The landing queues.", queuePage),
  view("/activity", "The charts.", activityCharts),
  view("/fleet", "Workers, queues, deliveries and rescues.", fleetPage),
  view("/tasks/:project/:task", "A task, to decide on.", taskPage),
  view("/tasks/:project/:task/files", "A page of a task's changed files.", changedFiles, "readCode"),
  view("/tasks/:project/:task/lines", "One file's diff.", fileLines, "readCode"),
  view("/tasks/:project/:task/logs", "A task's logs.", taskLogs),
];
