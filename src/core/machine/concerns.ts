import { describeConcern, REJECTED_BY_PERSON } from "../findings.ts";
import { hasPassed } from "../task.ts";
import { firstLine } from "../text.ts";
import type { Draft } from "./draft.ts";
import type { InputOf } from "./inputs.ts";
import { pass, refuseWhilePushing } from "./landing.ts";
import { correct, forgetPass } from "./verdicts.ts";

/** Passes a held commit. */
export function accept(draft: Draft, { by, reason }: InputOf<"accept">): void {
  const { task } = draft;
  if (hasPassed(task) && task.roundState.acceptedBy) return;
  if (task.status !== "held")
    throw draft.refusal(`is ${task.status}, not held, so there is nothing to accept.`);
  draft.record("accepted", { by, reason });
  draft.updateRound({ acceptedBy: by });
  pass(draft);
}

/** Sends a held or passed commit back to its agent. A person cannot cause an endless loop, so no cap counts this. */
export function reject(draft: Draft, { by, reason }: InputOf<"reject">): void {
  const { task } = draft;
  refuseWhilePushing(draft);
  if (task.state.mergeGroup)
    throw draft.refusal("is a merge group, which has no agent. Reject one of its pull requests.");
  if (!["held", "awaiting_user", "landing"].includes(task.status))
    throw draft.refusal(`is ${task.status}. Only a held or passed task can be rejected.`);

  const concerns = task.roundState.concerns ?? [];
  const words = {
    reason: `${by} rejected the change: ${firstLine(reason, 160)}`,
    diagnosis: [
      `${by} rejected the change: ${reason}`,
      ...concerns.map((one) => `- ${describeConcern(one)}`),
    ].join("\n"),
    findings: [{ rule: REJECTED_BY_PERSON, severity: "error" as const, message: reason }],
    reproduce: null,
  };
  draft.record("rejected", { by, reason });
  forgetPass(draft);
  correct(draft, "qa", words, Math.max(draft.rules.policy.maxCorrections - task.qaCorrections, 0));
}
