import { hash } from "node:crypto";
import { basename } from "node:path";
import { z } from "zod";
import { parseInput, refSchema, type TaskKey } from "../../core/names.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { shortCommit } from "../../core/text.ts";
import type { LocalRepository } from "../local-repository.ts";
import { POLICY_FILE, readPolicyFile } from "../policy-file.ts";
import { branchBase, chooseHead, defaultBranch, exactBase, type Head, requireDiff } from "./choose-change.ts";
import { type Chosen, choosePolicy } from "./choose-policy.ts";
import { snapshotWorkingTree } from "./snapshot.ts";

/** What one `run` asks for. Its verdict must be for exactly this head, base and policy. */
export interface RunRequest {
  /** The task that it would like to use. */
  key: TaskKey;
  repo: string;
  policy: Policy;
  head: string;
  /** The base's tip, and what people call it. */
  base: string;
  baseName: string;
  description: string | undefined;
}

export interface Asked {
  head: Head;
  base?: string;
  config?: string;
}

/** The same for two requests if one's verdict holds for the other. */
export const digestOf = ({ head, base, baseName, repo, policy }: RunRequest): string =>
  hash("sha256", JSON.stringify([head, base, baseName, repo, policy])).slice(0, 12);

export const refsSchema = z.object({ head: refSchema.default("HEAD"), base: refSchema.optional() });

/** The working tree as a commit. `since` is the commit at which the work began, if that is known. */
export async function workingTreeHead(repository: LocalRepository, since?: string): Promise<Required<Head>> {
  const { commit, branch } = await chooseHead(repository, "HEAD");
  const snapshot = await snapshotWorkingTree(repository, commit);
  return { commit: snapshot, branch, worktree: { checkedOut: commit, since: since ?? commit } };
}

/** Chooses the base and the policy. `remarks` say what was chosen, for people. */
export async function makeRequest(
  repository: LocalRepository,
  { head, ...asked }: Asked,
): Promise<RunRequest & { remarks: string[] }> {
  const exact = parseInput(refsSchema, asked).base;
  const given =
    asked.config === undefined ? null : { policy: await readPolicyFile(asked.config), from: asked.config };
  const [branch, dirty] = await Promise.all([
    exact ?? given?.policy.base ?? defaultBranch(repository, head),
    !head.worktree && hasEdits(repository, head),
  ]);
  let base = await (exact ? exactBase : branchBase)(repository, head, branch);
  // A repository that has no change needs no policy.
  const chosen: Chosen =
    given ??
    (await choosePolicy(repository, head, base).catch(async (error: unknown) => {
      await requireDiff(repository, head, base, dirty);
      throw error;
    }));
  const { policy, from, guessed = [] } = chosen;
  if (!exact && policy.base && policy.base !== branch) base = await branchBase(repository, head, policy.base);

  const committed = head.worktree?.checkedOut ?? head.commit;
  const [messages] = await Promise.all([
    repository.ask("log", "--reverse", "--max-count=50", "--format=%B", `${base.mergeBase}..${committed}`),
    requireDiff(repository, head, base, dirty),
  ]);
  const name = head.branch ?? shortCommit(committed);
  const what = head.branch ? `${name} (${shortCommit(head.commit)})` : name;
  return {
    key: {
      projectId: `${toId(basename(repository.path))}-${hash("sha256", repository.path).slice(0, 6)}`,
      taskId: `${toId(name)}${head.worktree ? "+worktree" : ""}`,
    },
    repo: repository.path,
    policy,
    head: head.commit,
    base: base.tip,
    baseName: base.name,
    description: messages?.slice(0, 20_000),
    remarks: [
      `Judging ${head.worktree ? "the working tree of " : ""}${what} against ${base.name}.`,
      `Policy: ${from}.`,
      ...guessed.map((line) => `  ${line}`),
      ...(dirty
        ? ["Uncommitted edits are left out: only the commit is judged. --worktree judges them."]
        : []),
    ],
  };
}

async function hasEdits(repository: LocalRepository, head: Head): Promise<boolean> {
  const [checkedOut, edits] = await Promise.all([
    repository.commitOf("HEAD"),
    repository.ask("status", "--porcelain", "--", ":/", `:(top,exclude)${POLICY_FILE}`),
  ]);
  return Boolean(edits) && checkedOut === head.commit;
}

const toId = (name: string): string =>
  name
    .replace(/[^\w.+-]+|\.\.+/g, "-")
    .replace(/^\W/, "_")
    .slice(0, 120);
