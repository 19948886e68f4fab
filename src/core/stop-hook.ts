import { z } from "zod";
import { reportOnWorkingTree } from "./agent-report.ts";
import { MERGE_CONFLICT } from "./gate-plan.ts";
import type { TaskView } from "./task-view.ts";
import { plural } from "./text.ts";

/** What the hook remembers of one agent's session in one working tree. */
export const sessionSchema = z.object({
  /** The commit that was checked out when the session began. */
  since: z.string(),
  /** The working tree at that moment, if the agent reported it. */
  found: z.string().optional(),
  /** Corrections sent since the last pass: for each gate, and for conflicts. */
  sent: z.partialRecord(z.enum(["qa", "secops", "conflicts"]), z.number()),
  /** The working tree on which the corrections ran out. */
  cappedAt: z.string().optional(),
  /** The tests whose concerns the agent has been told of. */
  explained: z.array(z.string()),
});
export type Session = z.infer<typeof sessionSchema>;

/** A Stop hook's output. `reason` goes to the agent, which goes on; `systemMessage` goes to its user. */
export type StopAnswer = { decision: "block"; reason: string } | { systemMessage: string } | null;

export interface Stop {
  task: TaskView;
  maxCorrections: number;
  /** The agent is stopping for the first time since its user's latest message. */
  isNewTurn: boolean;
}

const SEE = "See `gatefleet run --worktree`.";

/** Whether an agent may stop. Each refusal counts, even if the agent changed nothing since the last, so the refusals end. */
export function answerStop(before: Session, stop: Stop): { session: Session; answer: StopAnswer } {
  const { task, maxCorrections, isNewTurn } = stop;
  // A person who asks for another try after the cap does what `retry` does in a fleet.
  const isRetried = isNewTurn && before.cappedAt !== undefined && before.cappedAt !== task.head;
  const cleared: Session = { ...before, sent: {}, cappedAt: undefined };
  const session = isRetried ? cleared : before;
  const { status, blocked, correction, concerns } = task;

  if (status === "awaiting_user" || status === "merged") return { session: cleared, answer: null };
  if (status === "held") {
    const untold = concerns.map(({ test }) => test).filter((test) => !session.explained.includes(test));
    const sent = session.sent.qa ?? 0;
    if (untold.length === 0 || sent > maxCorrections) {
      const why = `gatefleet: the checks pass, but the change may weaken the tests (${plural(concerns.length, "concern")}).`;
      return { session: cleared, answer: { systemMessage: `${why} ${SEE}` } };
    }
    return {
      session: {
        ...session,
        sent: { ...session.sent, qa: sent + 1 },
        explained: [...session.explained, ...untold],
      },
      answer: { decision: "block", reason: reportOnWorkingTree(task) },
    };
  }
  if (status !== "awaiting_correction" || !correction) {
    const what = blocked?.origin === "policy" ? "the change did not pass" : "the change could not be judged";
    return {
      session,
      answer: { systemMessage: `gatefleet: ${what}. ${blocked?.reason ?? "It was cancelled."}` },
    };
  }

  const count = correction.findings[0]?.rule === MERGE_CONFLICT ? "conflicts" : correction.gate;
  const sent = session.sent[count] ?? 0;
  if (sent >= maxCorrections) {
    const why = `gatefleet: the change still does not pass, and the cap of ${plural(maxCorrections, "correction")} is reached.`;
    return {
      session: { ...session, cappedAt: task.head },
      answer: { systemMessage: `${why} ${correction.reason}\n${SEE}` },
    };
  }
  return {
    session: { ...session, sent: { ...session.sent, [count]: sent + 1 } },
    answer: { decision: "block", reason: reportOnWorkingTree(task, maxCorrections - sent - 1) },
  };
}
