import editDistance from "damerau-levenshtein";
import { z } from "zod";
import { GatefleetError } from "../errors.ts";
import { firstLine } from "../text.ts";
import { type Policy, policySchema } from "./policy.ts";

const MAX_MISTAKES_SHOWN = 10;

export interface PolicyMistake {
  path: PropertyKey[];
  message: string;
  /** The type that was wanted, if the value has another. */
  expected?: string;
}

const TYPE_NAMES: Record<string, string> = {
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
  throw invalidPolicy(result.map((mistake) => `Invalid policy: ${describeMistake(mistake)}`));
}

export function invalidPolicy(lines: string[]): GatefleetError {
  const more = lines.length - MAX_MISTAKES_SHOWN;
  const shown = [...lines.slice(0, MAX_MISTAKES_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])];
  return new GatefleetError("invalid", shown.join("\n"));
}

export function describeMistake({ path, message }: PolicyMistake): string {
  const steps = path.map((step) =>
    typeof step === "number" ? `[${step}]` : `.${quote(String(step)).slice(1, -1)}`,
  );
  return `${steps.join("").slice(1) || "the policy"}: ${message}`;
}

/** The policy, or all that is wrong with it. */
export function validatePolicy(value: unknown): Policy | PolicyMistake[] {
  const parsed = policySchema.safeParse(value, { error: messageFor });
  if (parsed.success) return parsed.data;
  return parsed.error.issues.flatMap((issue): PolicyMistake[] => {
    const { path, message } = issue;
    if (issue.code === "invalid_type") return [{ path, message, expected: issue.expected }];
    if (issue.code !== "unrecognized_keys") return [{ path, message }];
    const allowed = message.split(", ");
    return issue.keys.slice(0, 100).map((key) => ({
      path: [...path, key],
      message: `unknown key; ${suggest(key, allowed)}`,
    }));
  });
}

/** The message for an issue that has none in the schema. It quotes no free-form value, which might be a credential. */
function messageFor(issue: z.core.$ZodRawIssue): string | undefined {
  const { input, inst } = issue;
  switch (issue.code) {
    case "unrecognized_keys":
      // Zod reports all unknown keys as one issue. Its message passes the allowed keys to validatePolicy,
      // which writes one message for each unknown key.
      return inst instanceof z.ZodObject ? Object.keys(inst.shape).join(", ") : undefined;
    case "invalid_type": {
      const rule = `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
      if (input === undefined) return `is missing; it ${rule}`;
      if (input === null) return `has no value; it ${rule}`;
      if (typeof input === "string") return `${rule}, not text`;
      return issue.expected === "string" ? `${rule}; put it in quotes` : rule;
    }
    case "invalid_value":
      return describeChoice(input, issue.values);
    case "invalid_union": {
      if (issue.inclusive === false || !issue.discriminator || !issue.options) return undefined;
      return describeChoice((input as Record<string, unknown>)[issue.discriminator], issue.options);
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

function describeChoice(input: unknown, values: unknown[]): string {
  const allowed = values.map(String);
  if (typeof input === "string") return `unknown value ${quote(input)}; ${suggest(input, allowed)}`;
  return `${input === undefined ? "is missing; it " : ""}must be one of: ${allowed.join(", ")}`;
}

/** Lists the allowed words, and points out the one that `typed` misspells or abbreviates. */
function suggest(typed: string, allowed: string[]): string {
  const plain = (word: string) => word.slice(0, 40).toLowerCase().replaceAll(/[-_ ]/g, "");
  const word = plain(typed);
  const [nearest] = allowed
    .map((name) => ({ name, edits: editDistance(word, plain(name)).steps }))
    .filter(
      ({ name, edits }) =>
        edits <= Math.ceil(word.length / 4) || (word.length > 2 && plain(name).startsWith(word)),
    )
    .sort((a, b) => a.edits - b.edits);
  return `${nearest ? `did you mean "${nearest.name}"? Allowed` : "allowed"}: ${allowed.join(", ")}`;
}
