import { stripVTControlCharacters } from "node:util";
import { html } from "hono/html";
import { GATE_NAMES } from "../../../core/gates.ts";
import type { TaskView } from "../../../core/task-view.ts";
import { getLogs } from "../../../operations/tasks.ts";
import { type GuardedRequest, taskOf } from "../../route.ts";
import { clock, fragment, type Html, taskPath } from "../parts.ts";

export function logsFold(task: TaskView, round: number, isOpen: boolean): Html {
  const everySeconds = round === task.round ? 1 : undefined;
  return html`<details id="logs-${round}" class="logs" ${isOpen && "open"}>
    <summary>Logs of round ${round}</summary>
    ${fragment(`output-${round}`, `${taskPath(task)}/logs?round=${round}`, everySeconds)}
  </details>`;
}

export async function taskLogs(request: GuardedRequest): Promise<Html> {
  const { services, caller, query } = request;
  const logs = await getLogs(services, caller, { round: query.round, ...taskOf(request) });
  if (logs.length === 0) return html`<p class="dim">Nothing was printed, or the logs have expired.</p>`;
  return html`${logs.map(
    ({ id, gate, name, tree, output, at }) =>
      html`<div id="log-${id}">
        <h3>
          ${GATE_NAMES[gate]}: ${name}
          <span class="dim">${tree === "landing" && "while landing, "}${clock(at)}</span>
        </h3>
        <div class="tail" tabindex="0"><pre>${stripVTControlCharacters(output)}</pre></div>
      </div>`,
  )}`;
}
