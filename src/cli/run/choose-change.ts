import { GatefleetError } from "../../core/errors.ts";
import { shortCommit } from "../../core/text.ts";
import { wasRenamedToMain } from "../../git/refs.ts";
import type { LocalRepository } from "../local-repository.ts";

export interface Head {
  commit: string;
  /** The branch that names it, if one does. */
  branch: string | null;
  /** Set if the commit stands for the working tree. */
  worktree?: {
    checkedOut: string;
    /** The commit at which the work began. It is the base of a branch that has no other. */
    since: string;
  };
}

export interface Base {
  name: string;
  /** Where the policy is read. */
  tip: string;
  mergeBase: string;
}

export class NothingToJudge extends GatefleetError {}

const invalid = (message: string) => new GatefleetError("invalid", message);

export async function chooseHead(repository: LocalRepository, ref: string): Promise<Head> {
  const [commit, name] = await Promise.all([
    repository.commitOf(ref),
    repository.ask("rev-parse", "--symbolic-full-name", "--verify", "--quiet", "--end-of-options", ref),
  ]);
  if (!commit) {
    throw invalid(
      ref === "HEAD"
        ? `${repository.path} has no commit yet.`
        : `${repository.path} has no branch, tag or commit "${ref}".`,
    );
  }
  return { commit, branch: /^refs\/(?:heads|remotes)\/(.+)/.exec(name ?? "")?.[1] ?? null };
}

export async function defaultBranch(repository: LocalRepository, head: Head): Promise<string> {
  const [remote, branches, configured] = await Promise.all([
    repository.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"),
    repository.ask("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin"),
    repository.ask("config", "init.defaultBranch"),
  ]);
  const refs = branches?.split("\n") ?? [];
  const originHead =
    remote && refs.includes(remote) ? remote.slice("refs/remotes/origin/".length) : undefined;
  if (originHead) return wasRenamedToMain(originHead, (ref) => refs.includes(ref)) ? "main" : originHead;
  const names = new Set(refs.map((ref) => ref.replace(/^refs\/(heads|remotes\/origin)\//, "")));
  const others = [...names].filter((name) => name && name !== head.branch);
  const found = ["main", "master", configured, "trunk", "develop"].find((name) => name && names.has(name));
  const only = others.length <= 1 ? (others[0] ?? head.branch) : null;
  if (found ?? only) return (found ?? only) as string;
  throw invalid(`Cannot tell which is the default branch of ${repository.path}. Name it with --base.`);
}

/** Compares with exactly what was asked for. */
export async function exactBase(repository: LocalRepository, head: Head, name: string): Promise<Base> {
  const tip = await repository.commitOf(name);
  if (!tip) throw invalid(`${repository.path} has no branch, tag or commit "${name}" to compare with.`);
  const mergeBase = await repository.ask("merge-base", tip, head.commit);
  if (mergeBase) return { name, tip, mergeBase };
  throw invalid(
    `${shortCommit(head.commit)} shares no history with ${name}. In a shallow clone, run \`git fetch --unshallow\`.`,
  );
}

/** Compares with a branch or with its upstream, whichever leaves out more of other people's commits. */
export async function branchBase(repository: LocalRepository, head: Head, branch: string): Promise<Base> {
  const [local, tracked, onOrigin] = await Promise.all([
    repository.commitOf(branch),
    repository.ask("rev-parse", "--abbrev-ref", "--verify", "--quiet", `${branch}@{upstream}`),
    repository.commitOf(`origin/${branch}`),
  ]);
  const upstream = tracked || (onOrigin && `origin/${branch}`);
  if (!upstream) {
    if (head.branch !== branch) return exactBase(repository, head, branch);
    if (head.worktree) {
      const start = await repository.ask("merge-base", head.worktree.since, head.commit);
      const tip = start ?? head.worktree.checkedOut;
      return { name: branch, tip, mergeBase: tip };
    }
    throw invalid(
      `${branch} has no upstream to compare with. To judge its last commit, run \`gatefleet run --base HEAD~1\`.`,
    );
  }
  const theirs = await exactBase(repository, head, upstream);
  if (!local || head.branch === branch) return theirs;
  const ours = await exactBase(repository, head, branch);
  // With one merge base, the later tip is the one that the change will meet.
  const [mine, other] =
    ours.mergeBase === theirs.mergeBase ? [ours.tip, theirs.tip] : [ours.mergeBase, theirs.mergeBase];
  const behind =
    mine !== other && (await repository.ask("merge-base", "--is-ancestor", mine, other)) !== null;
  return behind ? theirs : ours;
}

export async function requireDiff(
  repository: LocalRepository,
  head: Head,
  base: Base,
  dirty: boolean,
): Promise<void> {
  const trees = await repository.ask("rev-parse", `${base.mergeBase}^{tree}`, `${head.commit}^{tree}`);
  if (new Set(trees?.split("\n")).size > 1) return;
  const name = head.branch ?? shortCommit(head.commit);
  const advice = dirty
    ? " To judge your edits, commit them or run `gatefleet run --worktree`."
    : ` To judge its last commit, run \`gatefleet run --base ${name}~1 --head ${name}\`.`;
  const [what, next] = head.worktree ? ["the working tree", ""] : [name, advice];
  throw new NothingToJudge(
    "invalid",
    `There is nothing to judge: ${what} has no diff against ${base.name}.${next}`,
  );
}
