import { html } from "hono/html";
import type { QueuedTask } from "../../core/fleet-types.ts";
import { keyOf } from "../../core/names.ts";
import { plural, shortCommit } from "../../core/text.ts";
import { listLanding } from "../../operations/landing.ts";
import { type Caller, may } from "../../operations/permissions.ts";
import type { GuardedRequest } from "../route.ts";
import { listPage } from "./list-page.ts";
import { ago, badge, type Html, section, table, taskApiPath, taskLink } from "./parts.ts";

const STATE_NAMES = { queued: "Queued", testing: "Under test", pushing: "Being pushed", paused: "Paused" };

export function queuePage(request: GuardedRequest): Promise<Html> {
  const { services, caller, projectId } = request;
  return listPage(request, "Landing queue", async ({ isStalled }) => {
    const queued = await listLanding(services, caller, { projectId });
    if (queued.length === 0)
      return html`<p class="card dim">
        Nothing is waiting to land. A passed task's page has the button Land.
      </p>`;
    const queues = Map.groupBy(queued, (task) => `${task.projectId}: ${task.base}`);
    return html`${[...queues].map(([name, tasks]) =>
      section(`queue-${name}`, name, [describeQueue(caller, tasks, isStalled), queueTable(tasks, isStalled)]),
    )}`;
  });
}

function describeQueue(caller: Caller, tasks: QueuedTask[], isStalled: boolean): Html | false {
  const paused = tasks.find(({ state }) => state === "paused");
  if (paused) {
    return html`<div class="card approval">
      <p class="waiting">The queue is paused.</p>
      <pre>${paused.reason}</pre>
      ${
        may(caller, "controlTask") &&
        html`<form data-post="${taskApiPath(paused)}/retry">
          <input type="hidden" name="head" value="${paused.head}" /><button>Try again now</button>
        </form>`
      }
    </div>`;
  }
  const batch = tasks.filter(({ state }) => state === "testing");
  return (
    !isStalled &&
    batch.length > 0 &&
    html`<p class="card">
      Testing a batch of ${plural(batch.length, "change")} on <code>${batch[0]?.workerId}</code>.
    </p>`
  );
}

function queueTable(tasks: QueuedTask[], isStalled: boolean): Html {
  const rows = tasks.map((task) => ({
    id: `queued-${keyOf(task)}`,
    cells: [
      html`<span class="dim">${task.position}.</span> ${taskLink(task)}`,
      isStalled ? badge("trouble", "No worker") : badge(task.state, STATE_NAMES[task.state]),
      html`<code>${shortCommit(task.head)}</code>`,
      task.queuedBy,
      ago(task.queuedAt),
    ],
  }));
  return table(["Task", "State", "Commit", "Queued by", "Since"], rows, "");
}
