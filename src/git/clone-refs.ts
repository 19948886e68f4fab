import { findAncestors, findObjects } from "./ancestors.ts";
import { fetchCommits } from "./fetch.ts";
import { isCommitId } from "./refs.ts";
import { listRemote } from "./remote.ts";
import type { Repository } from "./types.ts";

/** Object ids by full ref name. */
export type CloneRefs = ReadonlyMap<string, string>;

/** How long the tags of one tip are taken to stay the same. */
const TAGS_KEPT_MS = 60_000;
const knownTags = new Map<string, Promise<CloneRefs>>();

/** The refs that a fresh clone of the base would have: its branch, and the tags that it can reach. */
export async function readCloneRefs(
  repository: Repository,
  baseBranch: string,
  tip: string,
  signal: AbortSignal,
): Promise<CloneRefs> {
  const tags = await tagsOf(repository, tip, signal);
  const name = baseBranch.replace(/^(?:refs\/heads|(?:refs\/remotes\/)?origin)\//, "");
  // A base may also be given as a commit, a tag or a revision such as HEAD~1.
  const isBranch =
    !/^HEAD$|^refs\/|[~^:@]|\.\./.test(name) && !isCommitId(name) && !tags.has(`refs/tags/${name}`);
  const branches = isBranch
    ? [`refs/heads/${name}`, `refs/remotes/origin/${name}`, "refs/remotes/origin/HEAD"]
    : [];
  return new Map([...branches.map((ref) => [ref, tip] as const), ...tags]);
}

/** Attempts that start together share one look-up. If that fails, perhaps because its own attempt ended, each tries for itself. */
function tagsOf(repository: Repository, tip: string, signal: AbortSignal): Promise<CloneRefs> {
  const key = `${repository.gitDir} ${tip}`;
  const known = knownTags.get(key);
  if (known) return known.catch(() => tagsOf(repository, tip, signal));
  const tags = fetchTags(repository, tip, signal);
  knownTags.set(key, tags);
  const forget = () => knownTags.delete(key);
  tags.then(() => setTimeout(forget, TAGS_KEPT_MS).unref(), forget);
  return tags;
}

async function fetchTags(repository: Repository, tip: string, signal: AbortSignal): Promise<CloneRefs> {
  const { refs, objects } = await listRemote(repository.remote, ["refs/tags/*"], signal);
  const tags = [...refs].filter(([name]) => name.startsWith("refs/tags/"));
  const reached = await findAncestors(
    repository,
    tip,
    tags.map(([, commit]) => commit),
    signal,
  );
  const wanted = tags
    .filter(([, commit]) => reached.has(commit))
    .map(([name, commit]) => [name, objects.get(name) ?? commit] as const);

  // An annotated tag is an object of its own, which `git describe` reads.
  const ids = wanted.map(([, id]) => id);
  const here = await findObjects(repository, ids, signal);
  const missing = ids.filter((id) => !here.has(id));
  const isWhole = missing.length === 0 || (await fetchCommits(repository, missing, signal));
  // A tag that was deleted meanwhile fails the fetch.
  return new Map(isWhole ? wanted : wanted.filter(([, id]) => here.has(id)));
}
