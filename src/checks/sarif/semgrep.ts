// By default semgrep leaves files out, and its report does not say so.
import type { SarifCheck } from "../../core/policy/scanners.ts";
import { askCache } from "../../git/trees.ts";
import { isSource } from "../guard/paths.ts";
import type { CheckContext } from "../types.ts";
import type { Notice } from "./notices.ts";

const DEFAULT_MAX_BYTES = 1_000_000;

/** Without a `.semgrepignore`, it skips folders such as `tests`, `vendor` and `build`. */
export function withoutDefaultExclusions(check: SarifCheck): SarifCheck {
  return /\bsemgrep\b/.test(check.run) ? { ...check, run: `touch .semgrepignore; ${check.run}` } : check;
}

/** The changed source files that are over its default limit, unless the command sets one of its own. */
export async function findOversized(
  { run }: SarifCheck,
  { change, signal }: CheckContext,
  commit: string,
  changed: string[],
): Promise<Notice[]> {
  if (run.includes("--max-target-bytes")) return [];
  const listing = await askCache(change.repository, ["ls-tree", "-r", "-z", "--long", commit], signal);
  const sources = new Set(changed.filter(isSource));
  const message = "It is over semgrep's limit of 1 MB. Add `--max-target-bytes 0` to the command.";
  return [...listing.matchAll(/ (\d+)\t([^\0]*)/g)].flatMap(([, bytes, path = ""]) =>
    Number(bytes) > DEFAULT_MAX_BYTES && sources.has(path) ? { paths: [path], message } : [],
  );
}
