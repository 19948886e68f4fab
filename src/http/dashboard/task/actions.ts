import { html } from "hono/html";
import { GATE_NAMES } from "../../../core/gates.ts";
import type { OpenActions } from "../../../core/machine/open-actions.ts";
import type { TaskView } from "../../../core/task-view.ts";
import { shortCommit } from "../../../core/text.ts";
import { type Html, taskApiPath } from "../parts.ts";

/** Each form names the commit and the round on the page, and the API refuses it once the task has moved on. */
export function taskActions(task: TaskView, allowed: OpenActions): Html {
  const { head, round, status, baseBranch, waived } = task;
  const commit = shortCommit(head);
  const gate = allowed.override;

  function action(name: keyof OpenActions, label: string, effect: string): Html | false {
    const needsReason = name === "reject" || name === "override";
    const fields = { head, round, ...(name === "override" && { gate }) };
    return (
      Boolean(allowed[name]) &&
      html`<details id="${name}" class="action" name="action">
        <summary>${label}</summary>
        <form
          class="card"
          data-post="${taskApiPath(task)}/${name}"
          data-about="${label}, for ${commit} in round ${round}${name === "override" && ` at ${gate}`}"
        >
          <p>${effect}</p>
          <p class="stale" role="alert">
            The task has moved on since you opened this. Close it, and look again.
          </p>
          ${Object.entries(fields).map(([field, value]) => html`<input type="hidden" name="${field}" value="${value}" />`)}
          <textarea
            name="reason"
            aria-label="Reason"
            placeholder="Reason${!needsReason && " (optional)"}"
            ${needsReason && "required"}
          ></textarea>
          <button class="primary">Confirm</button>
        </form>
      </details>`
    );
  }

  const withdrawal = waived.length > 0 ? " That withdraws the waiver." : "";
  const retry =
    status === "landing"
      ? "Have its landing queue try again now."
      : `Judge ${commit} again, against the base as it stands now.${status === "awaiting_user" ? withdrawal : ""}`;
  return html`<div id="actions">
    ${action("accept", "Accept", `Pass ${commit}, despite its concerns.`)}
    ${action("land", "Land", `Queue ${commit} to land on ${baseBranch}.`)}
    ${action("reject", "Reject", `Send ${commit} back to its agent, with your reason.`)}
    ${action("retry", "Retry", retry)}
    ${gate && action("override", "Override", `Waive ${GATE_NAMES[gate]} for ${commit} only. Later gates still run.`)}
    ${action("cancel", "Cancel task", `Stop the work on ${commit}.${withdrawal} A new commit or a retry opens the task again.`)}
  </div>`;
}
