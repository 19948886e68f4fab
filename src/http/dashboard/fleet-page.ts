import { html } from "hono/html";
import { GATE_NAMES } from "../../core/gates.ts";
import { keyOf } from "../../core/names.ts";
import { plural } from "../../core/text.ts";
import { listDeliveries } from "../../operations/deliveries.ts";
import { getFleet, hasWorkers, listRescues } from "../../operations/overview.ts";
import { may } from "../../operations/permissions.ts";
import { showProjects } from "../../operations/projects.ts";
import type { GuardedRequest } from "../route.ts";
import { page } from "./layout.ts";
import { ago, badge, count, duration, type Html, link, section, table, taskLink } from "./parts.ts";

async function workersAndQueues({ services, caller }: GuardedRequest): Promise<Html> {
  if (!may(caller, "readFleet"))
    return html`<p class="card dim">
      All projects share the workers and queues, so only a token for all projects shows them.
    </p>`;
  const { workers, queues, sweep } = await getFleet(services, caller);
  const workerRows = workers.map(({ id, running, concurrency, startedAt }) => ({
    id: `worker-${id}`,
    cells: [
      html`<code>${id}</code>`,
      html`<progress max="${concurrency}" value="${running}" aria-hidden="true"></progress> ${running} of
        ${concurrency}`,
      ago(startedAt),
    ],
  }));
  const queueRows = queues.map(({ queue, queued, deferred, active, oldestWaitSeconds }) => ({
    id: queue,
    cells: [
      html`<code>${queue}</code>`,
      count(queued),
      count(deferred),
      count(active),
      queued > 0 ? duration(oldestWaitSeconds) : "–",
    ],
  }));
  return html` ${section("workers", "Workers", table(["Worker", "Slots in use", "Started"], workerRows, "None."))}
  ${section("queues", "Queues", table(["Queue", "Due", "Later", "Active", "Oldest wait"], queueRows, "No queues."))}
  ${section(
    "sweep",
    "Last sweep",
    html`<div class="card">
      <p>
        ${sweep ? html`It ran ${ago(sweep.at)} and rescued ${plural(sweep.rescued, "cycle")}.` : "None has run yet."}
      </p>
      ${sweep?.problems.map((problem) => html`<pre>${problem}</pre>`)}
    </div>`,
  )}`;
}

async function undelivered({ services, caller }: GuardedRequest): Promise<Html | undefined> {
  if (!may(caller, "manageDeliveries")) return undefined;
  const rows = (await listDeliveries(services, caller, {})).map((one) => ({
    id: `delivery-${one.id}`,
    cells: [
      taskLink(one),
      badge(one.state, one.state),
      // The path of a receiver's URL may be a secret, and dashboards end up on shared screens.
      `${one.type} to ${URL.canParse(one.target) ? new URL(one.target).host : one.target}`,
      one.attempts > 0 && `${one.lastError} (${plural(one.attempts, "attempt")})`,
      html`<form data-post="/v1/deliveries/${one.id}/redeliver"><button>Send again</button></form>`,
    ],
  }));
  return section(
    "deliveries",
    "Undelivered notifications",
    table(
      ["Task", "State", "Notification", "Last error", "Action"],
      rows,
      caller.projectId
        ? `Every notification of ${caller.projectId} has been delivered.`
        : "Every notification has been delivered.",
    ),
  );
}

async function rescues({ services, caller }: GuardedRequest): Promise<Html> {
  const { rescues: latest, total } = await listRescues(services, caller, {});
  const rows = latest.map((one) => ({
    id: `rescue-${keyOf(one)}-${one.at}`,
    cells: [
      taskLink(one),
      one.gate && GATE_NAMES[one.gate],
      one.kind,
      one.workerId && html`<code>${one.workerId}</code>`,
      one.reason.replaceAll("_", " "),
      ago(one.at),
    ],
  }));
  return section("rescues", "Takeovers and rescues", [
    table(["Task", "Gate", "By", "Lost worker", "Why", "When"], rows, "None in the past week."),
    total > rows.length &&
      html`<p class="dim after">
        These are the latest ${rows.length} of ${count(total)} in the past week.
        <code>engine.v_rescues</code> has them all.
      </p>`,
  ]);
}

async function projects({ services, caller }: GuardedRequest): Promise<Html> {
  const rows = (await showProjects(services, caller)).map(({ id, repo }) => ({
    id: `project-${id}`,
    cells: [
      html`<a class="task" href="${link("/tasks", { project: id })}">${id}</a>`,
      repo && html`<code>${repo}</code>`,
    ],
  }));
  return section("projects", "Projects", table(["Project", "Repository"], rows, "None."));
}

/** It shows all that the token may see, whichever project the lists are narrowed to. */
export async function fleetPage(request: GuardedRequest): Promise<Html> {
  const [isStaffed, ...panels] = await Promise.all([
    hasWorkers(request.services, request.caller),
    ...[workersAndQueues, undelivered, rescues, projects].map((panel) => panel(request)),
  ]);
  return page(
    { title: "Fleet", token: request.token, isStalled: !isStaffed },
    html`<div class="heading"><h1>Fleet</h1></div>
      ${panels}`,
  );
}
