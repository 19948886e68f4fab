import { readFileSync } from "node:fs";
import { join } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { parseInput, refSchema } from "../core/names.ts";
import { shortCommit } from "../core/text.ts";
import { ProgramError } from "../process/program.ts";
import { fetchCommits } from "./fetch.ts";
import { git } from "./git.ts";
import { type BareRepository, findCommit, isPinned, isShallow, markPinned } from "./bare-repository.ts";
import { isCommitId, lookUp } from "./refs.ts";
import { isLocal, listRemote, withoutCredentials } from "./remote.ts";
import type { Pinned } from "./types.ts";

export async function pin(
  bare: BareRepository,
  refs: { head: string; base?: string },
  signal?: AbortSignal,
): Promise<Pinned> {
  const given = [refs.head, refs.base].flatMap((ref) =>
    ref === undefined ? [] : parseInput(refSchema, ref),
  );
  const names = await lookUp(bare.remote, given, signal);
  const baseBranch = refs.base ?? names.defaultBranch();
  const locate = async (name: string) =>
    names.find(name) ?? { commit: await findUnlisted(bare, name, signal), branch: null };
  const head = await locate(refs.head);
  const baseTip = await locate(baseBranch);

  const wanted = [...new Set([head.commit, baseTip.commit])].filter(
    (commit) => !isPinned(bare, commit) || (isShallow(bare) && names.find(refs.head)),
  );
  if (wanted.length > 0 && !(await fetchCommits(bare, wanted, signal))) {
    throw new GatefleetError(
      "unavailable",
      `"${refs.head}" or "${baseBranch}" moved while it was fetched. Try again.`,
    );
  }
  const [base] = await Promise.all([
    mergeBase(bare, head.commit, baseTip.commit, signal),
    ...wanted.map((commit) => markPinned(bare, commit)),
  ]);
  if (!base) {
    throw new GatefleetError(
      "invalid",
      isShallow(bare)
        ? `The repository is shallow, and lacks the history between "${refs.head}" and "${baseBranch}". Run \`git fetch --unshallow\` in it.`
        : `"${refs.head}" has no history in common with "${baseBranch}". Start the change from that branch.`,
    );
  }
  if (!isPinned(bare, base)) await markPinned(bare, base);
  return { head: head.commit, branch: head.branch, baseBranch, baseTip: baseTip.commit, base };
}

/** Fetches the commits that are not pinned here, as on a host that did not take the submission. */
export async function ensure(bare: BareRepository, commits: string[], signal: AbortSignal): Promise<void> {
  for (const commit of commits) if (!isPinned(bare, commit)) await findUnlisted(bare, commit, signal);
}

/** Finds and pins a commit, given by its full or short id, that need not be the tip of any ref. */
async function findUnlisted(bare: BareRepository, name: string, signal?: AbortSignal): Promise<string> {
  const id = name.toLowerCase();
  if (isCommitId(id) && isPinned(bare, id)) return id;
  const commit = /^[0-9a-f]{4,40}$/.test(id) ? await fetchById(bare, id, signal) : null;
  if (!commit) {
    throw new GatefleetError(
      "invalid",
      `The repository ${withoutCredentials(bare.remote.url)} has no branch, tag or commit "${shortCommit(name)}". Check the name, and push it first.`,
    );
  }
  await markPinned(bare, commit);
  return commit;
}

async function fetchById(bare: BareRepository, id: string, signal?: AbortSignal): Promise<string | null> {
  const { remote, gitDir } = bare;
  if (isLocal(remote)) {
    const commit = (await lookUp(remote, [id], signal)).find(id)?.commit;
    return commit && (await fetchCommits(bare, [commit], signal)) ? commit : null;
  }
  // Git does not ask the remote for what is already here, which may be an agent's fix that was never pushed.
  if (isCommitId(id) && !(await findCommit(bare, id, signal)) && (await fetchCommits(bare, [id], signal))) {
    return findCommit(bare, id, signal);
  }
  const { refs } = await listRemote(remote, [], signal);
  const tips = new Set<string>();
  for (const [ref, tip] of refs) if (/^refs\/(heads|tags)\//.test(ref) || tip.startsWith(id)) tips.add(tip);
  if (tips.size === 0 || !(await fetchCommits(bare, [...tips], signal))) return null;
  const commit = await findCommit(bare, id, signal);
  if (!commit || isPinned(bare, commit)) return commit;
  const stdin = [commit, ...[...tips].map((tip) => `^${tip}`), ""].join("\n");
  const outside = await git(["rev-list", "--max-count=1", "--stdin"], { cwd: gitDir, stdin, signal });
  return outside.length === 0 ? commit : null;
}

/** Null if there is none, or if a shallow history may hide the true one. */
export async function mergeBase(
  bare: BareRepository,
  head: string,
  baseTip: string,
  signal?: AbortSignal,
): Promise<string | null> {
  const call = { cwd: bare.gitDir, signal };
  let base: string;
  try {
    base = (await git(["merge-base", head, baseTip], call)).toString().trim();
  } catch (error) {
    if (error instanceof ProgramError && error.exitCode === 1) return null;
    throw error;
  }
  if (!isShallow(bare)) return base;
  const cutOff = new Set(readFileSync(join(bare.gitDir, "shallow"), "utf8").trim().split("\n"));
  const between = (await git(["rev-list", head, baseTip, `^${base}`], call)).toString().split("\n");
  return between.some((commit) => cutOff.has(commit)) ? null : base;
}
