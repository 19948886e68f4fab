import { isScalar } from "yaml";
import type { Policy } from "./policy.ts";
import { describeProblem, invalidPolicy, type Problem, validatePolicy } from "./validate.ts";
import { readYaml, type YamlFile } from "./yaml.ts";

export { parsePolicy } from "./validate.ts";

/** Finding a problem's line takes a walk through the file, so only this many are looked up. */
const MAX_PROBLEMS = 1000;

/** Reads a policy written in YAML or JSON. Each line of an error starts with `name:line:`. */
export function parsePolicyText(text: string, name: string): Policy {
  const file = readYaml(text, name);
  if (file.value === null) {
    throw invalidPolicy([
      `${name}:1: the policy is empty; it needs "qa" and "secops". "gatefleet init" writes one`,
    ]);
  }
  const value = withoutExtensions(file.value);
  let result = validatePolicy(value);
  if (Array.isArray(result)) {
    for (const problem of result.slice(0, MAX_PROBLEMS)) readAsMeant(value, problem, file);
    result = validatePolicy(value);
  }
  if (!Array.isArray(result)) return result;
  const placed = result
    .slice(0, MAX_PROBLEMS)
    .map((problem) => ({ problem, line: file.find(problem.path).line }));
  placed.sort((a, b) => a.line - b.line);
  throw invalidPolicy(placed.map(({ problem, line }) => `${name}:${line}: ${describeProblem(problem)}`));
}

/** As in Compose files, a top-level key that starts with `x-` is a place to define anchors. */
function withoutExtensions(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith("x-")));
}

/** YAML guesses a bare word's type, but the schema knows it: `run: true` is a command, and `network: yes` is true. */
function readAsMeant(value: unknown, { path, expected }: Problem, file: YamlFile): void {
  const { node } = file.find(path);
  const key = path.at(-1);
  if (key === undefined || !isScalar(node) || node.value === null) return;
  const typed = node.source ?? "";
  let holder = value as Record<PropertyKey, unknown>;
  for (const step of path.slice(0, -1)) holder = holder[step] as typeof holder;
  if (expected === "string") holder[key] = typed;
  else if (expected === "number" && /^\d+(\.\d+)?$/.test(typed)) holder[key] = Number(typed);
  else if (expected === "boolean" && /^(true|false|yes|no|on|off)$/i.test(typed))
    holder[key] = /^(true|yes|on)$/i.test(typed);
}
