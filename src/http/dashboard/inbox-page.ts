import { html } from "hono/html";
import type { Status } from "../../core/task.ts";
import type { TaskSummary } from "../../core/task-view.ts";
import { getInbox } from "../../operations/inbox.ts";
import type { GuardedRequest } from "../route.ts";
import { approvalCard } from "./approvals.ts";
import { firstTask, listPage } from "./list-page.ts";
import { type Html, link, section, STATUS_NAMES, tally } from "./parts.ts";
import { taskTable } from "./task-table.ts";

const MAX_APPROVALS_SHOWN = 10;

export function inboxPage(request: GuardedRequest): Promise<Html> {
  const { services, caller, projectId: project } = request;
  return listPage(request, "Inbox", async ({ someProject }) => {
    const { doubtful, approvals, blocked, passed, counts } = await getInbox(services, caller, {
      projectId: project,
    });
    if (counts.values().every((amount) => amount === 0)) return firstTask(someProject);
    const listed = [...doubtful, ...blocked, ...passed];
    if (listed.length + approvals.length === 0)
      return html`<p class="card dim">
        Nothing needs a person. <a href="${link("/tasks", { project })}">See all tasks</a>
      </p>`;

    async function group(id: string, title: string, tasks: TaskSummary[], status: Status) {
      const total = counts.get(status) ?? 0;
      const more =
        total > listed.filter((task) => task.status === status).length &&
        html`<p class="dim after">
          These are the latest.
          <a href="${link("/tasks", { project, status })}"
            >See all ${tally(total)} that are ${STATUS_NAMES[status].toLowerCase()}</a
          >
        </p>`;
      return tasks.length > 0 && section(id, title, [await taskTable(request, tasks, ""), more]);
    }
    const unshown = approvals.length - MAX_APPROVALS_SHOWN;
    const cards = [
      approvals.slice(0, MAX_APPROVALS_SHOWN).map((one) => approvalCard(caller, one)),
      unshown > 0 && html`<p class="dim after">${unshown} more are waiting.</p>`,
    ];
    return html`${await group("doubtful", "Concerns and waivers", doubtful, "held")}
    ${approvals.length > 0 && section("approvals", "Commands to approve", cards)}
    ${await group("blocked", "Blocked", blocked, "blocked")}
    ${await group("passed", "Passed", passed, "awaiting_user")}`;
  });
}
