import { z } from "zod";

const MAX_BYTES = 16 * 1024;
const MAX_DEPTH = 32;
const TOO_LARGE = `must be at most ${MAX_BYTES} bytes as JSON. Keep large data elsewhere, and give its id`;

/** The submitter's own data about a task. gatefleet stores it and hands it back, and never reads it. */
export type Metadata = Record<string, unknown>;

const objectSchema = z.record(z.string(), z.unknown());

/** How metadata appears in what gatefleet answers. */
export const shownMetadataSchema = objectSchema.nullable();

/** A submission's metadata. What would not come back as it was given is refused, since it may be someone's key. */
export const metadataSchema = z
  .preprocess((value, context) => {
    const problem = isPlainObject(value) ? findProblem(value) : "must be a JSON object";
    // It is copied, so that the caller may change its object while the submission is on its way.
    if (!problem) return JSON.parse(JSON.stringify(value)) as unknown;
    context.addIssue(problem);
    return z.NEVER;
  }, objectSchema)
  .describe(`Your own data, which comes back with the task. At most ${MAX_BYTES} bytes as JSON.`);

function isPlainObject(value: unknown): value is Metadata {
  if (typeof value !== "object" || value === null) return false;
  // Test runners load code in a realm with its own Object.prototype, so that is not compared.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function findProblem(metadata: Metadata): string | undefined {
  const unseen: [value: unknown, depth: number][] = [[metadata, 1]];
  // Each value takes at least a byte, so the walk can stop early in a huge object.
  let count = 0;
  for (let next = unseen.pop(); next; next = unseen.pop()) {
    const [value, depth] = next;
    if (!Array.isArray(value) && !isPlainObject(value)) {
      const problem = findProblemInScalar(value);
      if (problem) return problem;
      continue;
    }
    if (depth > MAX_DEPTH) return `must be nested at most ${MAX_DEPTH} deep, and must not contain itself`;
    if (Object.hasOwn(value, "__proto__")) return 'must not have a key "__proto__"';
    // As in JSON, a property that is undefined is left out.
    const inner: unknown[] = Array.isArray(value)
      ? value
      : Object.entries(value).flatMap((entry) => (entry[1] === undefined ? [] : entry));
    count += inner.length;
    if (count > MAX_BYTES) return TOO_LARGE;
    for (const one of inner) unseen.push([one, depth + 1]);
  }
  return new TextEncoder().encode(JSON.stringify(metadata)).length > MAX_BYTES ? TOO_LARGE : undefined;
}

function findProblemInScalar(value: unknown): string | undefined {
  if (typeof value === "string") {
    const isStorable = !value.includes("\0") && !/\p{Cs}/u.test(value);
    return isStorable ? undefined : "must hold no NUL and no lone surrogate, which Postgres cannot store";
  }
  if (typeof value === "number") {
    const isExact = Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    return isExact ? undefined : "must hold only numbers between -2^53 and 2^53. Give a long id as a string";
  }
  const isJson = value === null || typeof value === "boolean";
  return isJson ? undefined : "must hold only strings, numbers, booleans, null, arrays and plain objects";
}
