import { z } from "zod";
import { type CheckResult, findingSchema, isError, placeOf } from "./findings.ts";
import { GATE_NAMES, type Gate, gateSchema } from "./gates.ts";
import { shownMetadataSchema } from "./metadata.ts";
import { promptFor } from "./prompt.ts";
import type { Task } from "./task.ts";
import { FAILS_ON_BASE } from "./test-runs/base-failures.ts";
import { clip, firstLine, plural } from "./text.ts";

const MAX_DIAGNOSIS_CHARS = 24_000;

/** What an agent is told about a rejection. */
export const correctionSchema = z.object({
  /** The same however often the correction is delivered. */
  id: z.string(),
  projectId: z.string(),
  taskId: z.string(),
  /** The rejected commit. */
  head: z.string(),
  /** Its merge base. Null when the project has no repository. */
  base: z.string().nullable(),
  /** The base's tip, if the change was judged on its merge with a tip past the merge base. */
  baseTip: z.string().optional(),
  /** What the change is meant to do, as it was submitted. */
  description: z.string().nullable(),
  gate: gateSchema,
  reason: z.string(),
  diagnosis: z.string(),
  findings: z.array(findingSchema),
  /** A shell line that shows the findings again, if the failed checks have one. */
  reproduce: z.string().nullable(),
  /** How many more corrections this gate may send. */
  remaining: z.number(),
  /** The task, the diagnosis, the earlier rejections and the rules, as one text for a model. */
  prompt: z.string(),
  /** The task's metadata as it stands now. */
  metadata: shownMetadataSchema,
});
export type Correction = z.infer<typeof correctionSchema>;

/** What a task keeps of its correction. The rest follows from the task. */
export type StoredCorrection = Omit<Correction, "prompt" | "metadata">;

/** The correction of the task's round, as it is shown and delivered. */
export function correctionOf({ state, roundState }: Pick<Task, "state" | "roundState">): Correction | null {
  const { correction } = roundState;
  if (!correction) return null;
  const { id, description, diagnosis, remaining } = correction;
  const earlier = state.rejections?.filter((rejection) => rejection.id !== id) ?? [];
  const prompt = promptFor({ description, diagnosis, earlier, remaining });
  return { ...correction, prompt, metadata: state.metadata ?? null };
}

export type Diagnosis = Pick<Correction, "reason" | "diagnosis" | "findings" | "reproduce" | "baseTip">;

/** Puts a gate's rejection into words. `baseTip` is given if a check failed on the merge with it. */
export function diagnose(gate: Gate, checks: CheckResult[], baseTip?: string): Diagnosis {
  const failed = checks.filter((check) => check.outcome === "failed");
  const findings = checks.flatMap((check) => check.findings);
  const errors = findings.filter(isError);
  const names = failed.map((check) => check.name).join(", ");
  const more = errors.length > 1 ? ` (and ${plural(errors.length - 1, "more finding")})` : "";
  const sections = failed.map((check) => clip(describeFailure(check), MAX_DIAGNOSIS_CHARS / failed.length));
  const merge = baseTip === undefined ? [] : [`git merge --no-edit ${baseTip}`];
  const opening = merge.map(
    (line) => `The base has moved on, so your commit was judged merged with it. To get that tree: ${line}`,
  );
  return {
    baseTip,
    reason: `${GATE_NAMES[gate]} rejected the change (${names}): ${firstLine(errors[0]?.message ?? "", 160)}${more}`,
    diagnosis: [...opening, ...sections].join("\n\n"),
    findings,
    reproduce: [...merge, ...failed.flatMap((check) => check.reproduce ?? [])].join("\n") || null,
  };
}

function describeFailure(check: CheckResult): string {
  const lines = [`Check "${check.name}" failed.`];
  if (check.reproduce) lines.push(`Reproduce with: ${check.reproduce}`);
  for (const finding of check.findings.filter(isError)) {
    const place = placeOf(finding);
    lines.push(`- ${place && `${place} `}[${finding.rule}] ${finding.message.replaceAll("\n", "\n  ")}`);
  }
  const old = check.findings.filter(({ rule }) => rule === FAILS_ON_BASE);
  return [...lines, ...old.map(({ message }) => message)].join("\n");
}
