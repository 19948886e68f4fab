import { z } from "zod";
import { GatefleetError } from "../errors.ts";
import { firstLine } from "../text.ts";
import { type Policy, policySchema } from "./policy.ts";

const MAX_PROBLEMS_SHOWN = 10;

export interface Problem {
  path: PropertyKey[];
  message: string;
  /** The type that was wanted, if the value has another. */
  expected?: string;
}

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "a mapping of keys to values",
};

/** Checks a policy given as an object and fills in its defaults. This module does not load the YAML parser. */
export function parsePolicy(value: unknown): Policy {
  const result = validatePolicy(value);
  if (!Array.isArray(result)) return result;
  throw invalidPolicy(result.map((problem) => `Invalid policy: ${describeProblem(problem)}`));
}

export function invalidPolicy(lines: string[]): GatefleetError {
  const more = lines.length - MAX_PROBLEMS_SHOWN;
  const shown = [...lines.slice(0, MAX_PROBLEMS_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])];
  return new GatefleetError("invalid", shown.join("\n"));
}

export function describeProblem({ path, message }: Problem): string {
  const steps = path.map((step) =>
    typeof step === "number" ? `[${step}]` : `.${quote(String(step)).slice(1, -1)}`,
  );
  return `${steps.join("").slice(1) || "the policy"}: ${message}`;
}

/** The policy, or all that is wrong with it. */
export function validatePolicy(value: unknown): Policy | Problem[] {
  const parsed = policySchema.safeParse(value, { error: explain });
  if (parsed.success) return parsed.data;
  return parsed.error.issues.flatMap((issue): Problem[] => {
    const { path, message } = issue;
    if (issue.code === "invalid_type") return [{ path, message, expected: issue.expected }];
    if (issue.code !== "unrecognized_keys") return [{ path, message }];
    const allowed = message.split(", ");
    return issue.keys.slice(0, 100).map((key) => ({
      path: [...path, key],
      message: `unknown key; ${offer(key, allowed)}`,
    }));
  });
}

/** Words the issues for which the schema has no message of its own. Values are not repeated: one may be a credential. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  const { input, inst } = issue;
  switch (issue.code) {
    case "unrecognized_keys":
      // One issue covers several keys, so it only carries the allowed ones to validatePolicy.
      return inst instanceof z.ZodObject ? Object.keys(inst.shape).join(", ") : undefined;
    case "invalid_type": {
      const rule = `must be ${KINDS[issue.expected] ?? issue.expected}`;
      if (input === undefined) return `is missing; it ${rule}`;
      if (input === null) return `has no value; it ${rule}`;
      if (typeof input === "string") return `${rule}, not text`;
      return issue.expected === "string" ? `${rule}; put it in quotes` : rule;
    }
    case "invalid_value":
      return choose(input, issue.values);
    case "invalid_union": {
      if (!(inst instanceof z.ZodDiscriminatedUnion)) return undefined;
      const key = inst.def.discriminator;
      return choose((input as Record<string, unknown>)[key], [...(inst._zod.propValues[key] ?? [])]);
    }
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array")
        return issue.minimum === 1 ? "must not be empty" : undefined;
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      if (issue.origin === "string") return `must have at most ${issue.maximum} characters`;
      return issue.origin === "array"
        ? `must have at most ${issue.maximum} items`
        : `must be at most ${issue.maximum}`;
    default:
      return undefined;
  }
}

const quote = (text: string): string => JSON.stringify(firstLine(text, 40));

function choose(input: unknown, values: unknown[]): string {
  const allowed = values.map(String);
  if (typeof input === "string") return `unknown value ${quote(input)}; ${offer(input, allowed)}`;
  return `${input === undefined ? "is missing; it " : ""}must be one of: ${allowed.join(", ")}`;
}

function offer(typed: string, allowed: string[]): string {
  const plain = (word: string) => word.slice(0, 40).toLowerCase().replaceAll(/[-_ ]/g, "");
  const word = plain(typed);
  const [nearest] = allowed
    .map((name) => ({ name, edits: distance(word, plain(name)) }))
    .filter(
      ({ name, edits }) =>
        edits <= Math.ceil(word.length / 4) || (word.length > 2 && plain(name).startsWith(word)),
    )
    .sort((a, b) => a.edits - b.edits);
  return `${nearest ? `did you mean "${nearest.name}"? Allowed` : "allowed"}: ${allowed.join(", ")}`;
}

/** The edits between two words; swapping neighbours counts as one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number) => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = (rows[i] = [i]);
    for (let j = 1; j <= b.length; j++) {
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity;
      row[j] = Math.min(
        at(i - 1, j) + 1,
        at(i, j - 1) + 1,
        at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]),
        swap,
      );
    }
  }
  return at(a.length, b.length);
}
