import { entriesOf } from "./change-entries.ts";
import { readPatches } from "./change-patches.ts";
import type { Change, Repository } from "./types.ts";

/** The diff between two commits that the cache has. Nothing is read until it is asked for. */
export function readChange<Source extends Repository>(
  repository: Source,
  { base, head }: { base: string; head: string },
  signal: AbortSignal,
): Change<Source> {
  const change: Change<Source> = {
    repository,
    base,
    head,
    files: async () => (await entriesOf(change, signal)).map(({ file }) => file),
    patches: () => readPatches(change, { signal }),
  };
  return change;
}
