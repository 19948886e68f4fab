import { readFileSync } from "node:fs";
import { join } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { parseInput, refSchema } from "../core/names.ts";
import { shortCommit } from "../core/text.ts";
import { ProgramError } from "../process/program.ts";
import { git } from "./git.ts";
import { type Store, fetchCommits, findCommit, isPinned, isShallow, markPinned } from "./objects.ts";
import { isCommitId, lookUp } from "./refs.ts";
import { isLocal, listRemote, withoutCredentials } from "./remote.ts";
import type { Pinned } from "./types.ts";

export async function pin(
  store: Store,
  refs: { head: string; base?: string },
  signal?: AbortSignal,
): Promise<Pinned> {
  const given = [refs.head, refs.base].flatMap((ref) =>
    ref === undefined ? [] : parseInput(refSchema, ref),
  );
  const names = await lookUp(store.remote, given, signal);
  const baseBranch = refs.base ?? names.defaultBranch();
  const locate = async (name: string) =>
    names.find(name) ?? { commit: await findUnlisted(store, name, signal), branch: null };
  const head = await locate(refs.head);
  const baseTip = await locate(baseBranch);

  const wanted = [...new Set([head.commit, baseTip.commit])].filter(
    (commit) => !isPinned(store, commit) || (isShallow(store) && names.find(refs.head)),
  );
  if (wanted.length > 0 && !(await fetchCommits(store, wanted, signal))) {
    throw new GatefleetError(
      "unavailable",
      `"${refs.head}" or "${baseBranch}" moved while it was fetched. Try again.`,
    );
  }
  const [base] = await Promise.all([
    mergeBase(store, head.commit, baseTip.commit, signal),
    ...wanted.map((commit) => markPinned(store, commit)),
  ]);
  if (!base) {
    throw new GatefleetError(
      "invalid",
      isShallow(store)
        ? `The repository is shallow, and lacks the history between "${refs.head}" and "${baseBranch}". Run \`git fetch --unshallow\` in it.`
        : `"${refs.head}" has no history in common with "${baseBranch}". Start the change from that branch.`,
    );
  }
  if (!isPinned(store, base)) await markPinned(store, base);
  return { head: head.commit, branch: head.branch, baseBranch, base };
}

/** Fetches the commits that are not pinned here, as on a host that did not take the submission. */
export async function ensure(store: Store, commits: string[], signal: AbortSignal): Promise<void> {
  for (const commit of commits) if (!isPinned(store, commit)) await findUnlisted(store, commit, signal);
}

/** Finds and pins a commit, given by its full or short id, that need not be the tip of any ref. */
async function findUnlisted(store: Store, name: string, signal?: AbortSignal): Promise<string> {
  const id = name.toLowerCase();
  if (isCommitId(id) && isPinned(store, id)) return id;
  const commit = /^[0-9a-f]{4,40}$/.test(id) ? await fetchById(store, id, signal) : null;
  if (!commit) {
    throw new GatefleetError(
      "invalid",
      `The repository ${withoutCredentials(store.remote.url)} has no branch, tag or commit "${shortCommit(name)}". Check the name, and push it first.`,
    );
  }
  await markPinned(store, commit);
  return commit;
}

async function fetchById(store: Store, id: string, signal?: AbortSignal): Promise<string | null> {
  const { remote, gitDir } = store;
  if (isLocal(remote)) {
    const commit = (await lookUp(remote, [id], signal)).find(id)?.commit;
    return commit && (await fetchCommits(store, [commit], signal)) ? commit : null;
  }
  // Git does not ask the remote for what is already here, which may be an agent's fix that was never pushed.
  if (isCommitId(id) && !(await findCommit(store, id, signal)) && (await fetchCommits(store, [id], signal))) {
    return findCommit(store, id, signal);
  }
  const { refs } = await listRemote(remote, [], signal);
  const tips = new Set<string>();
  for (const [ref, tip] of refs) if (/^refs\/(heads|tags)\//.test(ref) || tip.startsWith(id)) tips.add(tip);
  if (tips.size === 0 || !(await fetchCommits(store, [...tips], signal))) return null;
  const commit = await findCommit(store, id, signal);
  if (!commit || isPinned(store, commit)) return commit;
  const stdin = [commit, ...[...tips].map((tip) => `^${tip}`), ""].join("\n");
  const outside = await git(["rev-list", "--max-count=1", "--stdin"], { cwd: gitDir, stdin, signal });
  return outside.length === 0 ? commit : null;
}

/** Null if there is none, or if a shallow history may hide the true one. */
export async function mergeBase(
  store: Store,
  head: string,
  baseTip: string,
  signal?: AbortSignal,
): Promise<string | null> {
  const call = { cwd: store.gitDir, signal };
  let base: string;
  try {
    base = (await git(["merge-base", head, baseTip], call)).toString().trim();
  } catch (error) {
    if (error instanceof ProgramError && error.exitCode === 1) return null;
    throw error;
  }
  if (!isShallow(store)) return base;
  const cutOff = new Set(readFileSync(join(store.gitDir, "shallow"), "utf8").trim().split("\n"));
  const between = (await git(["rev-list", head, baseTip, `^${base}`], call)).toString().split("\n");
  return between.some((commit) => cutOff.has(commit)) ? null : base;
}
