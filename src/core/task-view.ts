import { z } from "zod";
import { correctionOf, correctionSchema } from "./correction.ts";
import { type TaskEvent, verdictFields } from "./events.ts";
import { checkResultSchema, taskConcernSchema } from "./findings.ts";
import { GATE_NAMES, gateSchema } from "./gates.ts";
import { shownMetadataSchema } from "./metadata.ts";
import type { Policy } from "./policy/policy.ts";
import { agentOf, gateOf, ORIGINS, STATUSES, type Task } from "./task.ts";
import { firstLine, plural } from "./text.ts";
import { type WaiverView, waiverViewSchema } from "./waivers.ts";

const verdictSchema = z.object({ gate: gateSchema, round: z.number(), head: z.string(), ...verdictFields });
export type Verdict = z.infer<typeof verdictSchema>;

/** A verdict event as users see it. */
export function verdictOf(
  { gate, round, head }: Pick<Verdict, "gate" | "round" | "head">,
  { verdict, checks, note }: Omit<Verdict, "gate" | "round" | "head">,
): Verdict {
  return note === undefined
    ? { gate, round, head, verdict, checks }
    : { gate, round, head, verdict, checks, note };
}

export function verdictsIn(events: TaskEvent[]): Verdict[] {
  return events.flatMap(({ gate, round, head, ...event }) =>
    event.type === "verdict" && gate ? verdictOf({ gate, round, head }, event.data) : [],
  );
}

/** A task as a line of a list. */
export const taskSummarySchema = z.object({
  projectId: z.string(),
  taskId: z.string(),
  status: z.enum(STATUSES),
  head: z.string(),
  round: z.number(),
  branch: z.string().nullable(),
  /** The first line of the description. */
  title: z.string().nullable(),
  waitingOn: z.string().nullable(),
  updatedAt: z.string(),
  concerns: z.array(taskConcernSchema),
  /** Who accepted the concerns. */
  acceptedBy: z.string().nullable(),
  /** How many warnings the gates that approved this round gave. */
  warnings: z.number(),
  waived: z.array(gateSchema),
  /** It went through the gates under a policy that the project has since replaced. */
  olderPolicy: z.boolean(),
  /** From the latest submission that gave any. */
  metadata: shownMetadataSchema,
});
export type TaskSummary = z.infer<typeof taskSummarySchema>;

const MAX_TITLE_CHARS = 200;

export function titleOf(description: string | null): string | null {
  // The cut may fall within a surrogate pair.
  return (description && firstLine(description, MAX_TITLE_CHARS).trimEnd().toWellFormed()) || null;
}

/** `latestRulesId` names the project's present rules. */
export function summaryOfTask(task: Task, latestRulesId: string | null): TaskSummary {
  const { projectId, taskId, status, head, round, waitingOn, updatedAt } = task;
  const { concerns = [], acceptedBy = null, warnings = 0 } = task.roundState;
  const waived = task.state.waivers?.map(({ gate }) => gate) ?? [];
  const isThrough = (status === "awaiting_user" || status === "held") && task.source !== "run";
  const olderPolicy = isThrough && task.rulesId !== latestRulesId;
  return {
    projectId,
    taskId,
    status,
    head,
    round,
    branch: task.branch,
    title: titleOf(task.description),
    waitingOn,
    updatedAt,
    concerns,
    acceptedBy,
    warnings,
    waived,
    olderPolicy,
    metadata: task.state.metadata ?? null,
  };
}

/** What sets a task apart from a clean pass, in a few words each. */
export function remarksOn({ concerns, acceptedBy, warnings, waived, olderPolicy }: TaskSummary): string[] {
  return [
    concerns.length > 0 &&
      `${plural(concerns.length, "concern")}${acceptedBy ? ` accepted by ${acceptedBy}` : ""}`,
    ...waived.map((gate) => `${GATE_NAMES[gate]} waived`),
    warnings > 0 && plural(warnings, "warning"),
    olderPolicy && "older policy",
  ].filter((remark) => remark !== false);
}

/** A task as the CLI, the library and the HTTP API show it. */
export const taskViewSchema = taskSummarySchema.extend({
  base: z.string().nullable(),
  /** Where the base branch stood. The checks ran on its merge with the head. */
  baseTip: z.string().nullable(),
  baseBranch: z.string().nullable(),
  /** The branch that has the head, if a `command` agent made it. */
  fixBranch: z.string().nullable(),
  description: z.string().nullable(),
  agent: z.enum(["external", "command", "webhook", "custom"]),
  corrections: z.object({ qa: z.number(), secops: z.number() }),
  blocked: z.object({ origin: z.enum(ORIGINS), reason: z.string() }).nullable(),
  correction: correctionSchema.nullable(),
  approval: z.object({ id: z.string(), check: z.string(), command: z.string() }).nullable(),
  /** Results so far of a gate that has no verdict yet. */
  checks: z.array(checkResultSchema),
  verdicts: z.array(verdictSchema),
  waivers: z.array(waiverViewSchema),
  /** The commit by which the landing queue put the change on its base. */
  landedAs: z.string().nullable(),
  /** Corrections sent for merge conflicts and failed landings. */
  conflicts: z.number(),
  tokensUsed: z.number(),
  /** A submission through SQL is queued, so all of this is about to change. */
  submissionPending: z.boolean(),
  createdAt: z.string(),
});
export type TaskView = z.infer<typeof taskViewSchema>;

/** What a view shows besides the task's own row. */
export interface Surroundings {
  policy: Policy;
  verdicts: Verdict[];
  waivers: WaiverView[];
  submissionPending: boolean;
  latestRulesId: string | null;
}

export function viewOf(
  task: Task,
  { policy, verdicts, waivers, submissionPending, latestRulesId }: Surroundings,
): TaskView {
  const { approval, results } = task.roundState;
  // A spread with this many fields after it was the costliest line of a busy fleet.
  return Object.assign(summaryOfTask(task, latestRulesId), {
    base: task.base,
    baseTip: task.baseTip,
    baseBranch: task.baseBranch,
    fixBranch: task.state.fixBranch ?? null,
    description: task.description,
    agent: agentOf(task, policy).type,
    corrections: { qa: task.qaCorrections, secops: task.secopsCorrections },
    landedAs: task.roundState.landedAs ?? null,
    conflicts: task.state.conflicts ?? 0,
    blocked: task.blockedOrigin && { origin: task.blockedOrigin, reason: task.blockedReason ?? "" },
    correction: task.status === "cancelled" ? null : correctionOf(task),
    approval: approval ?? null,
    checks: results ?? [],
    verdicts,
    waivers,
    tokensUsed: task.tokensUsed,
    submissionPending,
    createdAt: task.createdAt,
  });
}

/** Whether the fleet has done all it can, so that the next move is the caller's. */
export function needsCaller({ status, agent, submissionPending }: TaskView): boolean {
  if (submissionPending || gateOf({ status }) || status === "landing") return false;
  return status !== "awaiting_correction" || agent === "external";
}

/** Whether `given` is `head`, or an abbreviation of it as git prints them. */
export function namesHead(given: string, head: string): boolean {
  if (!/^[0-9a-f]{40,64}$/.test(head)) return given === head;
  return given.length >= 7 && head.startsWith(given.toLowerCase());
}
