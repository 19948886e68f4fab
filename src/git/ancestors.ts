import type { Repository } from "./types.ts";

async function ask(
  repository: Repository,
  args: string[],
  lines: string[],
  signal: AbortSignal,
): Promise<string[]> {
  return (await repository.git(args, { stdin: `${lines.join("\n")}\n`, signal })).toString().split("\n");
}

/** The type of each of these objects that the cache has. */
export async function findObjects(
  repository: Repository,
  ids: string[],
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const lines =
    ids.length > 0 ? await ask(repository, ["cat-file", "--batch-check=%(objecttype)"], ids, signal) : [];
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
  const outside = new Set(await ask(repository, ["rev-list", "--stdin"], [...here, `^${tip}`], signal));
  return new Set(here.filter((commit) => !outside.has(commit)));
}
