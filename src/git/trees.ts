// Commits that are made here. Each comes out the same on every worker, so its id can name a run.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { ProgramError } from "../process/program.ts";
import type { TreeEntry } from "./change-entries.ts";
import { git } from "./git.ts";
import { queryObjects } from "./object-queries.ts";
import type { Repository } from "./types.ts";

export interface TreeEdit {
  path: string;
  /** Null removes the file. */
  entry: TreeEntry | null;
}

/** What git prints, without the end of its last line. */
export const askCache = async (repository: Repository, args: string[], signal: AbortSignal, stdin?: string) =>
  (await repository.git(args, { signal, stdin })).toString().replace(/[\n\0]$/, "");

export const treeOf = async (repository: Repository, commit: string, signal: AbortSignal): Promise<string> =>
  (await queryObjects(repository, ["rev-parse", `${commit}^{tree}`], signal)).toString().trim();

/** A line for each file and submodule: its mode, type and id, a tab, and its path. */
export async function listEntries(
  repository: Pick<Repository, "gitDir">,
  commit: string,
  signal?: AbortSignal,
): Promise<string[]> {
  return (await queryObjects(repository, ["ls-tree", "-r", "-z", commit], signal))
    .toString()
    .split("\0")
    .slice(0, -1);
}

export async function listFiles(
  repository: Repository,
  commit: string,
  signal: AbortSignal,
): Promise<string[]> {
  const entries = await listEntries(repository, commit, signal);
  // A submodule is listed too, with the mode 160000.
  return entries.flatMap((entry) => (/^1[02]/.test(entry) ? entry.slice(entry.indexOf("\t") + 1) : []));
}

export const writeBlob = (repository: Repository, text: string, signal: AbortSignal): Promise<string> =>
  askCache(repository, ["hash-object", "-w", "--no-filters", "--stdin"], signal, text);

/** Merges a head into the base's tip, or names the paths that conflict. */
export async function mergeInto(
  repository: Repository,
  { baseTip, head }: { baseTip: string; head: string },
  signal: AbortSignal,
): Promise<{ commit: string } | { conflicts: string[] }> {
  const merge = await mergeTrees(repository, baseTip, head, signal);
  if ("conflicts" in merge) return merge;
  return {
    commit: await commitTree(
      repository,
      { ...merge, parents: [baseTip, head], message: `Merge ${head}` },
      signal,
    ),
  };
}

export async function mergeTrees(
  repository: Repository,
  onto: string,
  head: string,
  signal: AbortSignal,
): Promise<{ tree: string } | { conflicts: string[] }> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", onto, head];
  try {
    return { tree: await askCache(repository, args, signal) };
  } catch (error) {
    if (!(error instanceof ProgramError && error.exitCode === 1 && error.stdout)) throw error;
    return { conflicts: error.stdout.split("\0").slice(1).filter(Boolean) };
  }
}

/** A child of `parent` with these files replaced or removed. */
export async function commitEdits(
  repository: Repository,
  parent: string,
  edits: TreeEdit[],
  message: string,
  signal: AbortSignal,
): Promise<string> {
  const index = join(repository.gitDir, `tmp_${randomUUID()}`);
  const call = { cwd: repository.gitDir, env: { GIT_INDEX_FILE: index }, signal };
  // Removals go first, so that a file can take the place of one that was renamed, or of a folder.
  const lines = edits
    .toSorted((a, b) => Number(a.entry !== null) - Number(b.entry !== null))
    .map(({ path, entry }) => `${entry?.mode ?? 0} ${entry?.id ?? "0".repeat(parent.length)}\t${path}\0`);
  try {
    await git(["read-tree", parent], call);
    await git(["update-index", "-z", "--index-info"], { ...call, stdin: lines.join("") });
    const tree = (await git(["write-tree"], call)).toString().trim();
    return await commitTree(repository, { tree, parents: [parent], message }, signal);
  } finally {
    rmSync(index, { force: true });
  }
}

interface CommitContent {
  tree: string;
  parents: string[];
  message: string;
  /** Its date, unless a parent's is later. */
  at?: string;
  /** A name and an address, as git writes them. */
  author?: string;
}

const COMMITTER = "gatefleet <gatefleet@localhost>";

export async function commitTree(
  repository: Repository,
  { tree, parents, message, at, author = COMMITTER }: CommitContent,
  signal: AbortSignal,
): Promise<string> {
  const times = await askCache(repository, ["log", "--no-walk", "--format=%ct", ...parents, "--"], signal);
  const seconds = Math.max(...times.split("\n").map(Number), at ? Math.floor(Date.parse(at) / 1000) : 0);
  const lines = [
    `tree ${tree}`,
    ...parents.map((id) => `parent ${id}`),
    `author ${author} ${seconds} +0000`,
    `committer ${COMMITTER} ${seconds} +0000`,
  ];
  return askCache(
    repository,
    ["hash-object", "-w", "-t", "commit", "--stdin"],
    signal,
    `${lines.join("\n")}\n\n${message}\n`,
  );
}
