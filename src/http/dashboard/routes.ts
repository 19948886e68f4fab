import type { GuardedRequest, GuardedRoute } from "../route.ts";
import { activityCharts } from "./chart.ts";
import { fleetPage } from "./fleet-page.ts";
import { htmlResponse } from "./layout.ts";
import type { Html } from "./parts.ts";
import { taskLogs, taskPage } from "./task-page.ts";
import { tasksPage } from "./tasks-page.ts";

const view = (
  path: string,
  summary: string,
  render: (request: GuardedRequest) => Promise<Html>,
): GuardedRoute => ({
  method: "GET",
  path,
  name: render.name,
  summary,
  permission: "read",
  hidden: true,
  response: "text/html",
  handle: async (request) => htmlResponse(await render(request)),
});

export const DASHBOARD_ROUTES: GuardedRoute[] = [
  view("/", "Tasks by status.", tasksPage),
  view("/activity", "The charts.", activityCharts),
  view("/fleet", "Workers, queues, deliveries and rescues.", fleetPage),
  view("/tasks/:project/:task", "A task's timeline.", taskPage),
  view("/tasks/:project/:task/logs", "A task's logs.", taskLogs),
];
