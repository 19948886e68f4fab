import { isScalar } from "yaml";
import type { Policy } from "./policy.ts";
import { describeMistake, invalidPolicy, type PolicyMistake, validatePolicy } from "./validate.ts";
import { readYaml, type YamlFile } from "./yaml.ts";

export { parsePolicy } from "./validate.ts";

/** Finding a mistake's line takes a walk through the file, so only this many are looked up. */
const MAX_MISTAKES = 1000;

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
    for (const mistake of result.slice(0, MAX_MISTAKES)) coerceScalar(value, mistake, file);
    result = validatePolicy(value);
  }
  if (!Array.isArray(result)) return result;
  const located = result
    .slice(0, MAX_MISTAKES)
    .map((mistake) => ({ mistake, line: file.find(mistake.path).line }));
  located.sort((a, b) => a.line - b.line);
  throw invalidPolicy(located.map(({ mistake, line }) => `${name}:${line}: ${describeMistake(mistake)}`));
}

/** As in Compose files, a top-level key that starts with `x-` is a place to define anchors. */
function withoutExtensions(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith("x-")));
}

/**
 * Converts a scalar to the type that the schema expects, where YAML guessed another.
 * So `run: true` is the command "true", and `network: yes` is the boolean true.
 */
function coerceScalar(value: unknown, { path, expected }: PolicyMistake, file: YamlFile): void {
  const { node } = file.find(path);
  const key = path.at(-1);
  if (key === undefined || !isScalar(node) || node.value === null) return;
  const typed = node.source ?? "";
  let parent = value as Record<PropertyKey, unknown>;
  for (const step of path.slice(0, -1)) parent = parent[step] as typeof parent;
  if (expected === "string") parent[key] = typed;
  else if (expected === "number" && /^\d+(\.\d+)?$/.test(typed)) parent[key] = Number(typed);
  else if (expected === "boolean" && /^(true|false|yes|no|on|off)$/i.test(typed))
    parent[key] = /^(true|yes|on)$/i.test(typed);
}
