import { html } from "hono/html";
import { describeEvent } from "../../../core/describe-event.ts";
import type { TaskEvent } from "../../../core/events.ts";
import { isRejection } from "../../../core/rounds.ts";
import { gateOf } from "../../../core/task.ts";
import type { TaskView } from "../../../core/task-view.ts";
import { shortCommit } from "../../../core/text.ts";
import { ago, badge, clock, type Html, statusBadge, taskBadge } from "../parts.ts";
import { checkResult } from "./findings.ts";
import { logsFold } from "./logs.ts";

const TROUBLE = new Set<TaskEvent["type"]>(["deferred", "taken_over", "rescued", "parked", "paused"]);

function toneOf(event: TaskEvent): string {
  if (event.type === "verdict") return event.data.verdict;
  if (event.type === "blocked") return "blocked";
  return TROUBLE.has(event.type) ? "trouble" : "";
}

const step = (event: TaskEvent): Html =>
  html`<li id="event-${event.seq}" class="${toneOf(event)}">
    ${clock(event.at)}
    <div>
      <p>${describeEvent(event)}</p>
      ${event.type === "verdict" && event.data.checks.map((one, index) => checkResult(`check-${event.seq}-${index}`, one, false))}
    </div>
  </li>`;

/** How an earlier round ended. An event that also opened the next round has that round's status, so it says nothing. */
function endingOf(events: TaskEvent[]): Html {
  const verdicts = events.filter((event) => event.type === "verdict" || event.type === "rejected");
  const last = verdicts.at(-1);
  if (last && isRejection(last)) return badge("failed", "Rejected");
  const status = events.findLast(({ type }) => type !== "retried")?.status ?? "cancelled";
  if (gateOf({ status })) return badge("skipped", "Superseded");
  const isWaived = verdicts.some(({ data }) => "verdict" in data && data.verdict === "overridden");
  return statusBadge(status, isWaived);
}

function round(task: TaskView, number: number, events: TaskEvent[]): Html {
  const isCurrent = number === task.round;
  const [first] = events;
  return html`<details id="round-${number}" class="card round" ${isCurrent && "open"}>
    <summary>
      <strong>Round ${number}</strong>
      <code>${shortCommit(first?.head ?? task.head)}</code>
      ${isCurrent ? taskBadge(task) : endingOf(events)}
      <span class="dim">${first && ago(first.at)}</span>
    </summary>
    <ol class="timeline">
      ${events.map(step)}
    </ol>
    ${!isCurrent && logsFold(task, number, false)}
  </details>`;
}

/** Every round, the latest first. */
export function timeline(task: TaskView, events: TaskEvent[]): Html[] {
  const rounds = Map.groupBy(events, (event) => event.round);
  return [...rounds].reverse().map(([number, own]) => round(task, number, own));
}
