// The top of a task's page: what a person must know before deciding.
import { html } from "hono/html";
import type { TaskConcern } from "../../../core/findings.ts";
import { GATE_NAMES } from "../../../core/gates.ts";
import { checksOfRound } from "../../../core/rounds.ts";
import { tipOf } from "../../../core/task.ts";
import type { TaskView } from "../../../core/task-view.ts";
import { shortCommit } from "../../../core/text.ts";
import { describeWaivedChecks, type WaiverView } from "../../../core/waivers.ts";
import { ago, count, type Html, section } from "../parts.ts";
import { waitingOn } from "../task-table.ts";
import { checkResult, foldedList } from "./findings.ts";

interface Surroundings {
  pullRequest: { number: number; url: string } | undefined;
  isStalled: boolean;
}

export function overview(task: TaskView, { pullRequest, isStalled }: Surroundings): Html {
  const { status, blocked, description, head, base } = task;
  const waiting = waitingOn(task, isStalled);
  return html`<div id="facts" class="card">
    ${
      blocked
        ? html`<p class="waiting">
              Blocked (${blocked.origin}).
              ${blocked.origin === "base" ? "It is judged again once the base has moved." : "It waits on a person."}
            </p>
            <pre>${blocked.reason}</pre>`
        : waiting && html`<p class="waiting">Waiting on ${waiting}</p>`
    }
    ${task.submissionPending && html`<p>A newer submission is queued.</p>`}
    ${description && html`<pre id="description" class="prose" tabindex="0">${description}</pre>`}
    <dl>${facts(task, pullRequest)}</dl>
    ${
      status === "awaiting_user" &&
      base &&
      html`<p class="dim take">
        To take it by hand: <code>git fetch origin ${head} && git merge FETCH_HEAD</code>
      </p>`
    }
  </div>`;
}

function facts(task: TaskView, pullRequest: Surroundings["pullRequest"]): Html[] {
  const tip = tipOf(task);
  const { head, baseBranch, corrections, tokensUsed, landedAs } = task;
  const branch = task.fixBranch ?? task.branch;
  const commit = (id: string) => html`<code title="${id}">${shortCommit(id)}</code>`;
  const shown = {
    "Pull request": pullRequest && html`<a href="${pullRequest.url}">#${pullRequest.number}</a>`,
    Branch: branch && html`<code>${branch}</code>`,
    Commit: commit(head),
    Base: tip && html`${commit(tip)} ${baseBranch !== tip && baseBranch}`,
    "Landed as": landedAs && commit(landedAs),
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

const waiver = (one: WaiverView): Html =>
  html`<li class="warning">
    <p><strong>${GATE_NAMES[one.gate]} was waived</strong> <span class="dim">by ${one.by}</span></p>
    <pre>${one.reason}</pre>
    <p><b>${describeWaivedChecks(one).join(" ")}</b></p>
  </li>`;

const concern = ({ test, check, expected, happened }: TaskConcern): Html =>
  html`<li class="warning">
    <p><strong>${test}</strong> <span class="dim">${check}</span></p>
    <pre>${expected} ${happened}</pre>
  </li>`;

/** Waivers, concerns, and then each check of the round. Those with findings are open. */
export function results(task: TaskView): Html {
  const { waivers, concerns, acceptedBy, round } = task;
  const card = (content: Html | Html[]) => html`<div class="card">${content}</div>`;
  const checks = checksOfRound(task).map((check, index) =>
    checkResult(`result-${round}-${index}-${check.name}`, check, check.outcome !== "skipped"),
  );
  const concernsTitle = acceptedBy ? `Concerns, accepted by ${acceptedBy}` : "Concerns";
  return html`${waivers.length > 0 && section("waivers", "Waivers", card(foldedList(waivers.map(waiver))))}
  ${concerns.length > 0 && section("concerns", concernsTitle, card(foldedList(concerns.map(concern))))}
  ${checks.length > 0 && section("results", "Checks", card(checks))}`;
}
