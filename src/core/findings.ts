import { z } from "zod";

/** What every tool's output becomes. An `error` rejects; a `warning` is shown to the person. */
export const findingSchema = z.object({
  rule: z.string().min(1),
  severity: z.enum(["error", "warning"]),
  message: z.string().min(1),
  /** Relative to the repository's root, with forward slashes. */
  path: z.string().optional(),
  line: z.int().positive().optional(),
  /** Names the finding in a policy's waivers. */
  fingerprint: z.string().optional(),
  /** The test that it is about. */
  test: z.string().optional(),
});
export type Finding = z.infer<typeof findingSchema>;

/** The rule of the finding that holds a person's reason for sending a change back. */
export const REJECTED_BY_PERSON = "rejected";

/** A sign that the change passed by weakening its tests. Only a person can tell that from an intended change. */
export const concernSchema = z.object({
  /** A test's name, or the files of the harness. */
  test: z.string(),
  /** What the base expected. */
  expected: z.string(),
  happened: z.string(),
});
export type Concern = z.infer<typeof concernSchema>;

export const taskConcernSchema = concernSchema.extend({ check: z.string() });
export type TaskConcern = z.infer<typeof taskConcernSchema>;

export const describeConcern = ({ test, expected, happened }: Concern): string =>
  `${test}: ${expected} ${happened}`;

export const checkResultSchema = z.object({
  name: z.string(),
  outcome: z.enum(["passed", "failed", "broken", "skipped"]),
  durationMs: z.number(),
  findings: z.array(findingSchema),
  concerns: z.array(concernSchema).optional(),
  /** Why the check is broken or skipped. */
  reason: z.string().optional(),
  /** For the operator: what the policy could change, if the failure looks like the environment's. No correction carries it. */
  advice: z.string().optional(),
  /** A shell line that shows the findings again. */
  reproduce: z.string().optional(),
  /** The check did not run: it has passed on this commit, which has the same files. */
  reusedFrom: z.string().optional(),
  /** Model tokens that the check used. */
  tokens: z.number().optional(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

/** A check's judgement of a change. */
export type Judgement = Pick<
  CheckResult,
  "findings" | "concerns" | "advice" | "reproduce" | "reusedFrom" | "tokens"
> & {
  outcome: "passed" | "failed";
};

export const isError = (finding: Finding): boolean => finding.severity === "error";

/** The judgement that a list of findings amounts to. */
export function judge(findings: Finding[]): Judgement {
  return { outcome: findings.some(isError) ? "failed" : "passed", findings };
}

/** `path:line`, or as much of it as the finding has. */
export function placeOf({ path, line }: Finding): string {
  if (path === undefined) return "";
  return line === undefined ? path : `${path}:${line}`;
}
