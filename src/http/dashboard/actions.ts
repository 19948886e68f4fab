import { html } from "hono/html";
import { GATE_NAMES, type Gate } from "../../core/gates.ts";
import type { TaskKey } from "../../core/names.ts";
import { gateOf } from "../../core/task.ts";
import type { TaskView } from "../../core/task-view.ts";
import { shortCommit } from "../../core/text.ts";
import { type Caller, may } from "../../operations/permissions.ts";
import { type Html, taskLink } from "./parts.ts";

export function approvalCard(
  caller: Caller,
  approval: TaskKey & { id: string; check: string; command: string },
): Html {
  const path = `/v1/approvals/${approval.id}`;
  // The disabled button is the form's default, so that Enter in the reason does not approve.
  const form = html`<form data-post="${path}/deny">
    <button disabled hidden></button>
    <input name="reason" aria-label="Reason" placeholder="Reason (optional)" maxlength="2000" />
    <button class="primary" data-post="${path}/approve">Approve</button>
    <button>Deny</button>
  </form>`;
  return html`<div id="approval-${approval.id}" class="card approval">
    <p>${taskLink(approval)}: the reviewer “${approval.check}” asks to run</p>
    <pre>${approval.command}</pre>
    ${may(caller, "answerApproval") && form}
  </div>`;
}

/** The buttons that fit the task's status. The API has the last word, and says why if it refuses. */
export function taskActions(task: TaskView, heldBy: Gate | null): Html {
  const { projectId, taskId, status, head } = task;
  const path = `/v1/projects/${encodeURIComponent(projectId)}/tasks/${encodeURIComponent(taskId)}`;
  const action = (name: string, label: string, effect: string, fields?: Html) => {
    const needsReason = name === "reject" || name === "override";
    return html`<details id="${name}" class="action" name="action">
      <summary>${label}</summary>
      <form class="card" data-post="${path}/${name}">
        <p>${effect}</p>
        ${fields}
        <input
          name="reason"
          aria-label="Reason"
          maxlength="2000"
          placeholder="Reason${needsReason ? "" : " (optional)"}"
          ${needsReason && "required"}
        />
        <button class="primary">Confirm</button>
      </form>
    </details>`;
  };

  const retryable =
    status !== "merged" &&
    status !== "landing" &&
    (!gateOf(task) || /^(a retry at|the rate limit)/.test(task.waitingOn ?? ""));
  const thisHead = html`<input type="hidden" name="head" value="${head}" />`;
  return html`<div id="actions">
    ${status === "held" && action("accept", "Accept", `Pass ${shortCommit(head)}, despite its concerns.`, thisHead)}
    ${status === "awaiting_user" && task.baseBranch && action("land", "Land", `Queue ${shortCommit(head)} to land on ${task.baseBranch}.`, thisHead)}
    ${["held", "awaiting_user", "landing"].includes(status) && action("reject", "Reject", `Send ${shortCommit(head)} back to its agent, with your reason.`, thisHead)}
    ${retryable && action("retry", "Retry", `Judge ${shortCommit(head)} again, against the base as it stands now.`)}
    ${
      heldBy &&
      action(
        "override",
        "Override",
        `Waive ${GATE_NAMES[heldBy]} for ${shortCommit(head)} only. Later gates still run.`,
        html`${thisHead}<input type="hidden" name="gate" value="${heldBy}" />`,
      )
    }
    ${status !== "cancelled" && status !== "merged" && action("cancel", "Cancel task", "Stop its checks. A new commit or a retry opens it again.")}
  </div>`;
}
