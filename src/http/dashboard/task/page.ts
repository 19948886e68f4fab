import { html } from "hono/html";
import { keyOf } from "../../../core/names.ts";
import { lastRejection } from "../../../core/rounds.ts";
import { gateOf } from "../../../core/task.ts";
import { listActions } from "../../../operations/actions.ts";
import { findStalled, hasWorkers } from "../../../operations/overview.ts";
import { may } from "../../../operations/permissions.ts";
import { findPullRequest } from "../../../operations/pull-request-link.ts";
import { getEvents, showTask } from "../../../operations/tasks.ts";
import { type GuardedRequest, taskOf } from "../../route.ts";
import { approvalCard } from "../approvals.ts";
import { page } from "../layout.ts";
import { type Html, remarkBadges, section, taskBadge } from "../parts.ts";
import { taskActions } from "./actions.ts";
import { changesSection } from "./diff.ts";
import { logsFold } from "./logs.ts";
import { overview, results } from "./summary.ts";
import { timeline } from "./timeline.ts";

export async function taskPage(request: GuardedRequest): Promise<Html> {
  const { services, caller, token } = request;
  const key = taskOf(request);
  const [task, events, allowed, pullRequest, isStaffed, stalled] = await Promise.all([
    showTask(services, caller, key),
    getEvents(services, caller, key),
    listActions(services, caller, key),
    findPullRequest(services, caller, key),
    hasWorkers(services, caller),
    findStalled(services, caller, [key]),
  ]);
  const isRunning = gateOf(task) !== null || task.status === "landing";
  const logs = html`<section id="logs" class="card">${logsFold(task, task.round, isRunning)}</section>`;
  const showsCode = task.base !== null && may(caller, "readCode");
  return page(
    { title: keyOf(task), token, isStalled: !isStaffed },
    html`<div id="summary" class="heading">
        <h1>
          <span class="dim">${task.projectId}/</span>${task.taskId}
          ${taskBadge(task, stalled.size > 0)}${remarkBadges(task)}
        </h1>
        ${taskActions(task, allowed)}
      </div>
      ${overview(task, { pullRequest, isStalled: stalled.size > 0 })}
      ${task.approval && approvalCard(caller, { ...key, ...task.approval })} ${results(task)} ${logs}
      ${showsCode && changesSection(request, task, lastRejection(events, task.head)?.head)}
      ${section("rounds", "Timeline", timeline(task, events))}`,
  );
}
