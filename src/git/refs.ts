import { existsSync } from "node:fs";
import { join } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { callLocal, explain, isLocal, listRemote, withoutCredentials } from "./remote.ts";
import type { Remote } from "./types.ts";

/** What a remote's names mean at one moment. */
export interface Names {
  /** The commit that a name stands for, and the branch if it is one. */
  find(name: string): { commit: string; branch: string | null } | undefined;
  defaultBranch(): string;
}

const USUAL_DEFAULTS = ["main", "master"];

/** A branch comes before a tag of the same name, so that pushing a tag cannot replace a base branch. */
const spellingsOf = (name: string) =>
  name.includes("@{") ? [name] : [`refs/heads/${name}`, `refs/tags/${name}`, `refs/${name}`, name];

export const isCommitId = (name: string) => /^[0-9a-f]{40}$/i.test(name);

/** No fetch moves origin/HEAD. So a clone that has followed a rename of master to main still has it at a frozen origin/master. */
export const wasRenamedToMain = (originHead: string | undefined, has: (ref: string) => boolean): boolean =>
  originHead === "master" &&
  !has("refs/heads/master") &&
  has("refs/heads/main") &&
  has("refs/remotes/origin/main");

/** Asks the remote about some names, and about its default branch. */
export async function lookUp(remote: Remote, names: string[], signal?: AbortSignal): Promise<Names> {
  const { refs, headBranch, defaults } = await (isLocal(remote) ? readLocal : readNetwork)(
    remote,
    names,
    signal,
  );
  return {
    find(name) {
      // Otherwise a branch named like a commit could stand in for it.
      const spellings = isCommitId(name) || name === "HEAD" ? [name] : spellingsOf(name);
      const ref = spellings.find((spelling) => refs.has(spelling));
      const commit = ref && refs.get(ref);
      if (!commit) return undefined;
      const branch = ref === "HEAD" ? headBranch : /^refs\/heads\/([^~^]+)$/.exec(ref)?.[1];
      return { commit, branch: branch ?? null };
    },
    defaultBranch() {
      const branch = defaults.find((name) => name && (refs.has(`refs/heads/${name}`) || refs.has(name)));
      if (branch) return branch;
      throw new GatefleetError(
        "invalid",
        `The repository ${withoutCredentials(remote.url)} has no default branch. Push a first commit, or set \`base\` in the policy.`,
      );
    },
  };
}

async function readNetwork(remote: Remote, names: string[], signal?: AbortSignal) {
  const patterns = [...names.filter((name) => !isCommitId(name)), ...USUAL_DEFAULTS];
  const { refs: listed, headBranch } = await listRemote(
    remote,
    ["HEAD", ...patterns.flatMap((name) => [name, `${name}^{}`])],
    signal,
  );
  const refs = new Map(listed);
  const head = refs.get("HEAD");
  if (headBranch && head) refs.set(`refs/heads/${headBranch}`, head);
  return { refs, headBranch, defaults: [headBranch, ...USUAL_DEFAULTS] };
}

/** A local repository is asked directly, so every revision that git understands works. */
async function readLocal(remote: Remote, names: string[], signal?: AbortSignal) {
  const asked = [...new Set([...names, ...USUAL_DEFAULTS].flatMap(spellingsOf))];
  const format = "--format=%(HEAD)%(refname) %(objectname) %(symref)";
  const [answers, branches] = await Promise.all([
    callLocal(remote, ["cat-file", "--batch-check=%(objectname)"], {
      stdin: asked.map((name) => `${name}^{commit}\n`).join(""),
      signal,
    }),
    callLocal(
      remote,
      ["for-each-ref", format, "refs/heads", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"],
      { signal },
    ),
  ]).catch((error: unknown) => {
    throw explain(remote, error);
  });

  const refs = new Map<string, string>();
  for (const [index, answer] of answers.split("\n").entries()) {
    if (/^[0-9a-f]{64}$/.test(answer)) {
      throw new GatefleetError(
        "invalid",
        `${remote.url} is a SHA-256 repository. Only SHA-1 repositories are supported.`,
      );
    }
    if (isCommitId(answer)) refs.set(asked[index] ?? "", answer);
  }
  let headBranch: string | undefined;
  let originBranch: string | undefined;
  for (const [, mark, ref = "", commit = "", target = ""] of branches.matchAll(
    /^([* ])(\S+) (\S+) (\S*)$/gm,
  )) {
    refs.set(ref, commit);
    if (mark === "*") headBranch = ref.slice("refs/heads/".length);
    if (ref !== "refs/remotes/origin/HEAD") continue;
    originBranch = target.slice("refs/remotes/origin/".length);
    refs.set(`origin/${originBranch}`, commit);
  }
  if (wasRenamedToMain(originBranch, (ref) => refs.has(ref))) originBranch = "main";
  // In a working tree, HEAD is whatever someone is working on, so it comes last.
  const defaults = existsSync(join(remote.url, ".git"))
    ? [originBranch, originBranch && `origin/${originBranch}`, ...USUAL_DEFAULTS, headBranch]
    : [headBranch, ...USUAL_DEFAULTS];
  return { refs, headBranch, defaults };
}

/** Checks that a repository can be read. Throws a GatefleetError. */
export async function checkRemote(remote: Remote, signal?: AbortSignal): Promise<{ defaultBranch: string }> {
  return { defaultBranch: (await lookUp(remote, [], signal)).defaultBranch() };
}
