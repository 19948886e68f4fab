import { z } from "zod";
import { type Finding, findingSchema } from "../../core/findings.ts";

export const MAX_STDOUT_BYTES = 16 * 2 ** 20;

const { rule, severity, message, path, line } = findingSchema.shape;
const printedSchema = z.object({
  rule: rule.nullish(),
  severity: severity.nullish(),
  message,
  path: path.nullish(),
  line: line.nullish(),
});
const outputSchema = z.object({ findings: z.array(z.unknown()) });

/** The findings that a command printed, or what is wrong with its output. No part of the output is quoted. */
export function parseFindings(stdout: string | null | undefined, defaultRule: string): Finding[] | string {
  if (typeof stdout !== "string") return `stdout is over the limit of ${MAX_STDOUT_BYTES} bytes`;
  let json: unknown;
  try {
    json = JSON.parse(stdout.trim());
  } catch {
    return stdout.trim()
      ? "stdout is not one JSON value; send other output to stderr"
      : "stdout is empty; print [] for no findings";
  }
  const items: unknown[] | undefined = Array.isArray(json)
    ? json
    : outputSchema.safeParse(json).data?.findings;
  if (!items) return 'stdout is neither a list nor an object with a list named "findings"';

  const findings: Finding[] = [];
  for (const item of items) {
    const { data, error } = printedSchema.safeParse(item);
    if (!data) {
      const [issue] = error.issues;
      return `${[`findings[${findings.length}]`, ...(issue?.path ?? [])].join(".")}: ${issue?.message}`;
    }
    findings.push({
      rule: data.rule ?? defaultRule,
      severity: data.severity ?? "error",
      message: data.message,
      ...(data.path ? { path: data.path } : {}),
      ...(data.line ? { line: data.line } : {}),
    });
  }
  return findings;
}
