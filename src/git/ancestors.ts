import { askCache } from "./trees.ts";
import type { Repository } from "./types.ts";

async function askEach(repository: Repository, args: string[], lines: string[], signal: AbortSignal) {
  return (await askCache(repository, args, signal, `${lines.join("\n")}\n`)).split("\n");
}

/** The type of each of these objects that the cache has. */
export async function findObjects(
  repository: Repository,
  ids: string[],
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const lines =
    ids.length > 0 ? await askEach(repository, ["cat-file", "--batch-check=%(objecttype)"], ids, signal) : [];
  return new Map(
    ids.flatMap((id, index) => (lines[index]?.endsWith("missing") ? [] : [[id, lines[index] ?? ""]])),
  );
}

/** Those of the commits that a tip contains. Whatever it contains was fetched with it. */
export async function findAncestors(
  repository: Repository,
  tip: string,
  commits: string[],
  signal: AbortSignal,
): Promise<Set<string>> {
  const here = [...(await findObjects(repository, commits, signal))].flatMap(([id, type]) =>
    type === "commit" ? id : [],
  );
  if (here.length === 0) return new Set();
  const outside = new Set(await askEach(repository, ["rev-list", "--stdin"], [...here, `^${tip}`], signal));
  return new Set(here.filter((commit) => !outside.has(commit)));
}
