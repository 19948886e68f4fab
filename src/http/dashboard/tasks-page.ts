import { html } from "hono/html";
import { keyOf } from "../../core/names.ts";
import { STATUSES } from "../../core/task.ts";
import { shortCommit } from "../../core/text.ts";
import { listApprovals } from "../../operations/actions.ts";
import { COUNT_CAP, countTasks, RANGES } from "../../operations/overview.ts";
import { showProjects } from "../../operations/projects.ts";
import { listTasks } from "../../operations/tasks.ts";
import type { GuardedRequest } from "../route.ts";
import { approvalCard } from "./actions.ts";
import { page } from "./layout.ts";
import {
  ago,
  count,
  fragment,
  type Html,
  link,
  remarkBadges,
  section,
  STATUS_NAMES,
  statusBadge,
  table,
  taskLink,
} from "./parts.ts";

const MAX_APPROVALS_SHOWN = 10;

export async function tasksPage(request: GuardedRequest): Promise<Html> {
  const { services, caller, token, projectId } = request;
  const { status, cursor } = request.query;
  const range = Object.keys(RANGES).find((name) => name === request.query.range) ?? "day";
  const [{ tasks, next }, counts, approvals, projects] = await Promise.all([
    listTasks(services, caller, { projectId, status, cursor }),
    countTasks(services, caller, { projectId }),
    listApprovals(services, caller, { projectId }),
    showProjects(services, caller),
  ]);
  const here = (change: Record<string, string | null>) =>
    link("/", { project: projectId, status, range: request.query.range, ...change });
  const choice = (text: Html | string, href: string, current: boolean, kind = "") =>
    html`<a class="${kind}" href="${href}" aria-current="${String(current)}">${text}</a>`;

  const tiles = STATUSES.map((one) => {
    const amount = counts.get(one) ?? 0;
    const text = html`<strong>${count(amount)}${amount >= COUNT_CAP && "+"}</strong
      ><span>${STATUS_NAMES[one]}</span>`;
    return choice(text, here({ status: one === status ? null : one }), one === status, `card ${one}`);
  });
  const rows = tasks.map((task) => ({
    id: `task-${keyOf(task)}`,
    cells: [
      taskLink(task),
      html`<span>${statusBadge(task.status)}${remarkBadges(task)}</span>`,
      task.waitingOn,
      html`<code>${shortCommit(task.head)}</code>`,
      task.round,
      ago(task.updatedAt),
    ],
  }));
  const empty =
    projects.length === 0 ? "No projects yet. Register one with: gatefleet project set" : "No tasks here.";
  const moreApprovals =
    approvals.length > MAX_APPROVALS_SHOWN &&
    html`<p class="dim">${approvals.length - MAX_APPROVALS_SHOWN} more are waiting.</p>`;

  return page(
    { title: "Tasks", token, projectId },
    html`<div class="heading">
        <h1>Tasks</h1>
        ${
          projects.length > 1 &&
          html`<nav class="choices" aria-label="Projects">
            ${choice("All projects", here({ project: null }), !projectId)}
            ${projects.map(({ id }) => choice(id, here({ project: id }), id === projectId))}
          </nav>`
        }
      </div>
      <nav class="tiles" aria-label="Statuses">${tiles}</nav>
      <section id="activity">
        <div class="heading">
          <h2>Activity</h2>
          <nav class="choices" aria-label="Time range">
            ${Object.keys(RANGES).map((name) => choice(`Past ${name}`, here({ range: name }), name === range))}
          </nav>
        </div>
        ${fragment("charts", link("/activity", { project: projectId, range }), 15)}
      </section>
      ${approvals.length > 0 && section("approvals", "Waiting for an answer", [approvals.slice(0, MAX_APPROVALS_SHOWN).map((one) => approvalCard(caller, one)), moreApprovals])}
      ${section("tasks", STATUS_NAMES[status as keyof typeof STATUS_NAMES] ?? "Latest changes", [
        table(["Task", "Status", "Waiting on", "Commit", "Round", "Changed"], rows, empty),
        html`<nav class="choices" aria-label="More tasks">
          ${cursor && choice("← Latest", here({}), false)}${next && choice("Older →", here({ cursor: next }), false)}
        </nav>`,
      ])}`,
  );
}
