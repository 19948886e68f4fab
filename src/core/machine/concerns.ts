import { describeConcern, REJECTED_BY_PERSON } from "../findings.ts";
import { firstLine } from "../text.ts";
import type { Draft } from "./draft.ts";
import type { InputOf } from "./inputs.ts";
import { correct } from "./verdicts.ts";

/** Passes a held commit. */
export function accept(draft: Draft, { head, by, reason }: InputOf<"accept">): void {
  const { task } = draft;
  draft.requireHead(head);
  if (task.status === "awaiting_user" && task.roundState.acceptedBy) return;
  if (task.status !== "held")
    throw draft.refusal(`is ${task.status}, not held, so there is nothing to accept.`);
  draft.record("accepted", { by, reason });
  draft.updateRound({ acceptedBy: by });
  draft.finishWith("awaiting_user");
}

/** Sends a held or passed commit back to its agent. A person cannot cause an endless loop, so no cap counts this. */
export function reject(draft: Draft, { head, by, reason }: InputOf<"reject">): void {
  const { task } = draft;
  draft.requireHead(head);
  if (task.status !== "held" && task.status !== "awaiting_user")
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
  draft.updateRound({ concerns: undefined, acceptedBy: undefined, warnings: undefined });
  task.state = { ...task.state, waivers: undefined };
  correct(draft, "qa", words, Math.max(draft.rules.policy.maxCorrections - task.qaCorrections, 0));
}
