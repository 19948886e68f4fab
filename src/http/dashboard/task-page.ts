import { stripVTControlCharacters } from "node:util";
import { html } from "hono/html";
import { describeEvent } from "../../core/describe-event.ts";
import type { TaskEvent } from "../../core/events.ts";
import { type CheckResult, type Finding, placeOf, type TaskConcern } from "../../core/findings.ts";
import { GATE_NAMES, type Gate } from "../../core/gates.ts";
import { keyOf } from "../../core/names.ts";
import { gateOf, tipOf } from "../../core/task.ts";
import type { TaskView } from "../../core/task-view.ts";
import { plural, shortCommit } from "../../core/text.ts";
import { may } from "../../operations/permissions.ts";
import { getEvents, getLogs, showTask } from "../../operations/tasks.ts";
import { type GuardedRequest, taskOf } from "../route.ts";
import { approvalCard, taskActions } from "./actions.ts";
import { page } from "./layout.ts";
import {
  ago,
  badge,
  clock,
  count,
  duration,
  fragment,
  type Html,
  remarkBadges,
  section,
  statusBadge,
  taskPath,
} from "./parts.ts";

const TROUBLE = new Set<TaskEvent["type"]>(["deferred", "taken_over", "rescued", "parked", "paused"]);

const finding = (one: Finding): Html =>
  html`<li class="${one.severity}">
    <p><strong>${one.severity}</strong> <code>${placeOf(one)}</code> <span class="dim">${one.rule}</span></p>
    <pre>${one.message}</pre>
  </li>`;

const concern = ({ test, check: name, expected, happened }: TaskConcern): Html =>
  html`<li class="warning">
    <p><strong>${test}</strong> <span class="dim">${name}</span></p>
    <pre>${expected} ${happened}</pre>
  </li>`;

function check(id: string, result: CheckResult): Html {
  const { name, outcome, durationMs, findings, reason, advice, reproduce, reusedFrom } = result;
  const notes = [
    reusedFrom && `reused from ${shortCommit(reusedFrom)}`,
    outcome !== "skipped" && duration(durationMs / 1000),
    findings.length > 0 && plural(findings.length, "finding"),
  ];
  const line = html`${badge(outcome, outcome)} <strong>${name}</strong>
    <span class="dim">${notes.filter(Boolean).join(" · ")}</span>`;
  if (findings.length === 0 && !reason) return html`<p class="check">${line}</p>`;
  return html`<details id="${id}" class="check" ${outcome !== "skipped" && "open"}>
    <summary>${line}</summary>
    ${reason && html`<pre>${reason}</pre>`}
    <ul class="findings">
      ${findings.map(finding)}
    </ul>
    ${
      advice &&
      html`<p><strong>For the operator</strong></p>
        <pre>${advice}</pre>`
    }
    ${reproduce && outcome === "failed" && html`<p class="dim">Reproduce with <code>${reproduce}</code></p>`}
  </details>`;
}

function step(event: TaskEvent): Html {
  const checks = event.type === "verdict" ? event.data.checks : [];
  const kind =
    event.type === "verdict"
      ? event.data.verdict
      : event.type === "blocked"
        ? "blocked"
        : TROUBLE.has(event.type)
          ? "trouble"
          : "";
  return html`<li id="event-${event.seq}" class="${kind}">
    ${clock(event.at)}
    <div>
      <p>${describeEvent(event)}</p>
      ${checks.map((one, index) => check(`check-${event.seq}-${index}`, one))}
    </div>
  </li>`;
}

/** How an earlier round ended. */
function endingOf(events: TaskEvent[]): Html {
  const status = events.at(-1)?.status ?? "cancelled";
  if (status === "awaiting_correction") return badge("failed", "Rejected");
  return gateOf({ status }) ? badge("skipped", "Superseded") : statusBadge(status);
}

function round(task: TaskView, number: number, events: TaskEvent[]): Html {
  const current = number === task.round;
  const [first] = events;
  return html`<details id="round-${number}" class="card round" ${current && "open"}>
    <summary>
      <strong>Round ${number}</strong>
      <code>${shortCommit(first?.head ?? task.head)}</code>
      ${current ? statusBadge(task.status) : endingOf(events)}
      <span class="dim">${first && ago(first.at)}</span>
    </summary>
    <ol class="timeline">
      ${events.map(step)}
    </ol>
    ${
      current &&
      task.checks.length > 0 &&
      html`<div id="so-far">
        <h3>Results so far</h3>
        ${task.checks.map((one) => check(`so-far-${one.name}`, one))}
      </div>`
    }
    <details id="logs-${number}" class="logs">
      <summary>Logs</summary>
      ${fragment(`output-${number}`, `${taskPath(task)}/logs?round=${number}`, current ? 4 : 60)}
    </details>
  </details>`;
}

/** The gate that an override would waive. */
function holdingGate(task: TaskView, events: TaskEvent[]): Gate | null {
  if (task.status === "awaiting_correction") return task.correction?.gate ?? null;
  if (task.status !== "blocked") return gateOf(task);
  const last = events.findLast(({ type }) => type === "blocked" || type === "recorded");
  return last?.head === task.head ? (events.findLast(({ type }) => type === "blocked")?.gate ?? null) : null;
}

function facts(task: TaskView): Html[] {
  const base = tipOf(task);
  const { head, baseBranch, branch, corrections, tokensUsed } = task;
  const commit = (id: string, name: string | null) =>
    html`<code title="${id}">${shortCommit(id)}</code> ${name}`;
  const shown = {
    Commit: commit(head, branch),
    Base: base && commit(base, baseBranch === base ? null : baseBranch),
    Corrections: `${corrections.qa} QA, ${corrections.secops} SecOps`,
    Agent: task.agent,
    "Model tokens": tokensUsed > 0 && count(tokensUsed),
    Opened: ago(task.createdAt),
  };
  return Object.entries(shown).flatMap(([name, value]) =>
    value
      ? html`<div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>`
      : [],
  );
}

export async function taskPage(request: GuardedRequest): Promise<Html> {
  const { services, caller, token } = request;
  const [task, events] = await Promise.all([
    showTask(services, caller, taskOf(request)),
    getEvents(services, caller, taskOf(request)),
  ]);
  const rounds = Map.groupBy(events, (event) => event.round);
  return page(
    { title: keyOf(task), token },
    html`<div id="summary" class="heading">
        <h1>
          <span class="dim">${task.projectId}/</span>${task.taskId}
          ${statusBadge(task.status)}${remarkBadges(task)}
        </h1>
        ${may(caller, "controlTask") && taskActions(task, holdingGate(task, events))}
      </div>
      <div id="facts" class="card">
        ${
          task.blocked
            ? html`<p class="waiting">
                  Blocked (${task.blocked.origin}).
                  ${task.blocked.origin === "base" ? "It is judged again once the base has moved." : "It waits on an operator, to retry, override or cancel."}
                </p>
                <pre>${task.blocked.reason}</pre>`
            : task.waitingOn && html`<p class="waiting">Waiting on ${task.waitingOn}</p>`
        }
        ${task.submissionPending && html`<p>A newer submission is queued.</p>`}
        ${task.description && html`<pre id="description" class="prose" tabindex="0">${task.description}</pre>`}
        <dl>${facts(task)}</dl>
      </div>
      ${
        task.concerns.length > 0 &&
        section(
          "concerns",
          "Concerns",
          html`<ul class="card findings">
            ${task.concerns.map(concern)}
          </ul>`,
        )
      }
      ${task.approval && approvalCard(caller, { ...taskOf(request), ...task.approval })}
      ${section(
        "rounds",
        "Timeline",
        [...rounds].reverse().map(([number, own]) => round(task, number, own)),
      )}`,
  );
}

export async function taskLogs(request: GuardedRequest): Promise<Html> {
  const logs = await getLogs(request.services, request.caller, {
    round: request.query.round,
    ...taskOf(request),
  });
  if (logs.length === 0) return html`<p class="dim">Nothing was printed, or the logs have expired.</p>`;
  return html`${logs.map(
    ({ gate, name, tree, output, at }) =>
      html`<h3>
          ${GATE_NAMES[gate]}: ${name}
          <span class="dim">${tree === "landing" && "while landing, "}${clock(at)}</span>
        </h3>
        <pre tabindex="0">${stripVTControlCharacters(output)}</pre>`,
  )}`;
}
