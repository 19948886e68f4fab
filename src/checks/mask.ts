import type { Change } from "../git/types.ts";
import { scanChange } from "./secrets/scan-change.ts";

const MASK = "[masked]";
/** Hiding a shorter value would garble ordinary words, and show what it is. */
const MIN_CHARS = 8;

/**
 * Hides the secrets in a change's commits and files, and `values`. Throws a Fault when the change is too large to scan.
 * The scan is kept for the secrets check.
 */
export async function createMask(
  change: Change | null,
  values: Iterable<string>,
  signal?: AbortSignal,
): Promise<(text: string) => string> {
  const { parts } = change ? await scanChange(change, signal) : { parts: [] };
  const passed = [...values].filter((value) => value.length >= MIN_CHARS);
  return maskOf([...parts.flatMap(escapedForms), ...passed.flatMap(printedForms)]);
}

/** A value as it stands in JSON and in a URL. */
function escapedForms(value: string): string[] {
  if (/^[\w.-]+$/.test(value)) return [value];
  return [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(Buffer.from(value).toString())];
}

/** A passed value may also be printed line by line, or in base64, as in an Authorization header. */
function printedForms(value: string): string[] {
  const lines = value.split(/[\r\n]+/).map((line) => line.trim());
  const bytes = Buffer.from(value);
  // What comes before it decides where base64's groups of three bytes fall.
  const encoded = [0, 1, 2].map((skip) =>
    bytes.toString("base64", skip, bytes.length - ((bytes.length - skip) % 3)),
  );
  return [...escapedForms(value), ...lines, bytes.toString("base64"), ...encoded];
}

/** Hides exactly these strings, also where they overlap. The time does not grow with their number. */
export function maskOf(strings: string[]): (text: string) => string {
  const hidden = new Set(strings.filter(({ length }) => length >= MIN_CHARS));
  if (hidden.size === 0) return (text) => text;
  const lengthsByStart = new Map<number, Set<number>>();
  for (const string of hidden) {
    const start = hashStart(string, 0);
    lengthsByStart.getOrInsert(start, new Set()).add(string.length);
  }

  return (text) => {
    let masked = "";
    let copied = 0;
    for (let at = 0; at + MIN_CHARS <= text.length; at++) {
      const lengths = lengthsByStart.get(hashStart(text, at));
      if (!lengths) continue;
      for (const length of lengths) {
        if (at + length <= copied || at + length > text.length || !hidden.has(text.slice(at, at + length)))
          continue;
        if (at >= copied) masked += text.slice(copied, at) + MASK;
        copied = at + length;
      }
    }
    return masked + text.slice(copied);
  };
}

function hashStart(text: string, start: number): number {
  let hash = 0;
  for (let at = start; at < start + MIN_CHARS; at++) hash = (hash * 31 + text.charCodeAt(at)) & 0x3fffffff;
  return hash;
}
