import { html } from "hono/html";
import { keyOf, type TaskKey } from "../../core/names.ts";
import { type Caller, may } from "../../operations/permissions.ts";
import { type Html, taskLink } from "./parts.ts";

export function approvalCard(
  caller: Caller,
  approval: TaskKey & { id: string; check: string; command: string },
): Html {
  const path = `/v1/approvals/${approval.id}`;
  // The disabled button is the form's default, so that Enter in the reason does not approve.
  const form = html`<form
    data-post="${path}/deny"
    data-about="The command that ${keyOf(approval)} asked to run"
  >
    <button disabled hidden></button>
    <input name="reason" aria-label="Reason" placeholder="Reason (optional)" />
    <button class="primary" data-post="${path}/approve">Approve</button>
    <button>Deny</button>
  </form>`;
  return html`<div id="approval-${approval.id}" class="card approval">
    <p>${taskLink(approval)}: the reviewer “${approval.check}” asks to run</p>
    <pre>${approval.command}</pre>
    ${may(caller, "answerApproval") && form}
  </div>`;
}
