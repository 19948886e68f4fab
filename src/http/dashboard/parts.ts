import { html } from "hono/html";
import type { TaskKey } from "../../core/names.ts";
import { type Status } from "../../core/task.ts";
import { remarksOn, type TaskSummary } from "../../core/task-view.ts";
import { COUNT_CAP } from "../../operations/overview.ts";

/** Markup. `html` escapes every value that is not itself markup, so a change's text stays text. */
export type Html = ReturnType<typeof html>;
type Content = Html | string | number | null | undefined | false | Content[];

export const STATUS_NAMES: Record<Status, string> = {
  awaiting_qa: "In QA",
  awaiting_secops: "In SecOps",
  awaiting_correction: "With the agent",
  held: "Held",
  awaiting_user: "Passed",
  landing: "Landing",
  merged: "Merged",
  blocked: "Blocked",
  cancelled: "Cancelled",
};

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

export function duration(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ["ms", 0.001];
  const amount = seconds / size;
  return `${Number(amount.toFixed(amount < 10 && unit !== "ms" ? 1 : 0))} ${unit}`;
}

export function ago(at: string): Html {
  const seconds = (Date.now() - Date.parse(at)) / 1000;
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? [];
  return html`<time datetime="${at}">${size ? `${Math.floor(seconds / size)} ${unit} ago` : "now"}</time>`;
}

/** The browser rewrites it in its own time zone. */
export const clock = (at: string, format: "second" | "minute" | "day" = "second"): Html =>
  html`<time datetime="${at}" data-format="${format}">${at}</time>`;

/** Text in which each time is shown in the browser's zone. */
export function withLocalTimes(text: string): Html {
  const parts = text.split(/(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))/);
  return html`${parts.map((part, index) => (index % 2 === 1 ? clock(part) : part))}`;
}

/** Code with each character that could hide or reorder others spelt out. */
export function visible(code: string): Html {
  const spell = (character: string) =>
    `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const parts = code.split(/([^\P{Cc}\t]|[\p{Cf}\p{Zl}\p{Zp}])/u);
  return html`${parts.map((part, index) => (index % 2 === 1 ? html`<mark>${spell(part)}</mark>` : part))}`;
}

export const count = (amount: number): string => amount.toLocaleString("en-US");
export const tally = (tasks: number): string => `${count(tasks)}${tasks >= COUNT_CAP ? "+" : ""}`;

export const badge = (kind: string, text: string): Html => html`<span class="badge ${kind}">${text}</span>`;

export const statusBadge = (status: Status, isWaived: boolean): Html =>
  status === "awaiting_user" && isWaived
    ? badge("overridden", "Passed by waiver")
    : badge(status, STATUS_NAMES[status]);

/** `isStalled` says that it needs a worker, and none is alive. */
export const taskBadge = (task: TaskSummary, isStalled = false): Html =>
  isStalled
    ? badge("trouble", `${STATUS_NAMES[task.status]}, stalled`)
    : statusBadge(task.status, task.waived.length > 0);

export const remarkBadges = (task: TaskSummary): Html[] =>
  remarksOn(task).map((remark) => html` ${badge("warning", remark)}`);

/** A path with those of the query's values that are set. */
export function link(path: string, query: Record<string, string | null | undefined>): string {
  const search = new URLSearchParams(
    Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
  return search.size > 0 ? `${path}?${search.toString()}` : path;
}

export const taskPath = ({ projectId, taskId }: TaskKey): string =>
  `/tasks/${encodeURIComponent(projectId)}/${encodeURIComponent(taskId)}`;

export const taskApiPath = ({ projectId, taskId }: TaskKey): string =>
  `/v1/projects/${encodeURIComponent(projectId)}/tasks/${encodeURIComponent(taskId)}`;

export const choice = (text: Content, href: string, isCurrent: boolean): Html =>
  html`<a href="${href}" aria-current="${String(isCurrent)}">${text}</a>`;

export const taskLink = (key: TaskKey): Html =>
  html`<a class="task" href="${taskPath(key)}"><span class="dim">${key.projectId}/</span>${key.taskId}</a>`;

export const section = (id: string, title: Content, content: Content): Html =>
  html`<section id="${id}">
    <h2>${title}</h2>
    ${content}
  </section>`;

/** At phone width each row becomes a card, whose cells are named by `data-label`. */
export function table(headings: string[], rows: { id: string; cells: Content[] }[], empty: string): Html {
  if (rows.length === 0) return html`<p class="card dim">${empty}</p>`;
  return html`<table class="card">
    <thead>
      <tr>
        ${headings.map((heading) => html`<th scope="col">${heading}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        ({ id, cells }) =>
          html`<tr id="${id}">
            ${cells.map((cell, column) => html`<td data-label="${headings[column]}">${cell}</td>`)}
          </tr>`,
      )}
    </tbody>
  </table>`;
}

/** A part that the browser fetches once it can be seen, and again every so many seconds if that is given. */
export const fragment = (id: string, source: string, everySeconds?: number): Html =>
  html`<div id="${id}" data-src="${source}" ${everySeconds && html`data-every="${everySeconds}"`}>
    <p class="dim">Loading…</p>
  </div>`;
