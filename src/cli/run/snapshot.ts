import { lstatSync, readFileSync } from "node:fs";
import { cp, mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { GatefleetError } from "../../core/errors.ts";
import { CHANGE_LIMITS, inMebibytes, tooLarge } from "../../git/change-limits.ts";
import { complaintOf } from "../../git/remote.ts";
import { ProgramError } from "../../process/program.ts";
import type { LocalRepository } from "../local-repository.ts";

const REMEDY = "List what is not part of the change in .gitignore";
/** Git's paths are bytes. This encoding carries any of them there and back. */
const BYTES = "latin1";

/** The paths in which the working tree differs from the index. */
interface Edits {
  written: string[];
  removed: string[];
}

/**
 * The commit that `git add --all` and `git commit` would make on `head`, or `head` itself if there is nothing to commit.
 * The same files give the same id. Like `git stash create`, it adds objects to the repository and changes nothing else.
 */
export async function snapshotWorkingTree(repository: LocalRepository, head: string): Promise<string> {
  await using folder = await mkdtempDisposable(join(tmpdir(), "gatefleet-index-"));
  try {
    const [tree, parent, merging] = await Promise.all([
      writeTree(repository, join(folder.path, "index")),
      repository.ask("show", "--no-patch", "--no-show-signature", "--format=%T %ct", head, "--"),
      readMergeHeads(repository),
    ]);
    const [parentTree, seconds] = parent?.split(" ") ?? [];
    if (tree === parentTree && merging.length === 0) return head;
    const parents = [head, ...merging].flatMap((commit) => ["-p", commit]);
    const env = Object.fromEntries(
      ["AUTHOR", "COMMITTER"].flatMap((who) => [
        [`GIT_${who}_NAME`, "gatefleet"],
        [`GIT_${who}_EMAIL`, "gatefleet@localhost"],
        [`GIT_${who}_DATE`, `@${seconds} +0000`],
      ]),
    );
    const args = ["commit-tree", "--no-gpg-sign", ...parents, "-m", "Uncommitted work", tree];
    return String(await repository.git(args, { env })).trim();
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    throw new GatefleetError(
      "invalid",
      `Cannot read the working tree of ${repository.path}: ${complaintOf(error)}.`,
    );
  }
}

async function writeTree(repository: LocalRepository, copy: string): Promise<string> {
  const [{ written, removed }] = await Promise.all([listEdits(repository), copyIndex(repository, copy)]);
  const call = { env: { GIT_INDEX_FILE: copy }, config: { "core.splitIndex": "false" } };
  async function update(paths: string[], ...flags: string[]) {
    const stdin = Buffer.from(paths.join("\0"), BYTES);
    if (paths.length > 0)
      await repository.git(["update-index", ...flags, "-z", "--stdin"], { ...call, stdin });
  }
  await update(removed, "--force-remove");
  await update(written, "--add", "--replace");
  return String(await repository.git(["write-tree"], call)).trim();
}

async function copyIndex(repository: LocalRepository, copy: string): Promise<void> {
  // Git rereads a file that is as new as the index, so the copy must be no newer than the index is.
  await cp(await gitPath(repository, "index"), copy, { preserveTimestamps: true });
}

async function listEdits(repository: LocalRepository): Promise<Edits> {
  const flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
  const entries = (await repository.git(["status", ...flags])).toString(BYTES).split("\0").slice(0, -1);
  if (entries.length > CHANGE_LIMITS.files)
    throw tooLarge(`it has over ${CHANGE_LIMITS.files} files`, REMEDY);
  const root = Buffer.from(`${repository.path}/`);
  const edits: Edits = { written: [], removed: [] };
  let totalBytes = 0;
  for (const entry of entries) {
    const [staged, unstaged, path] = [entry[0], entry[1], entry.slice(3)];
    // Only a repository inside this one, such as an agent's second working tree, is listed as a folder.
    if (unstaged === " " || path.endsWith("/")) continue;
    const name = Buffer.from(path, BYTES);
    // In a conflict, the letters say what the two sides did, not whether the file is there.
    const isGone = unstaged === "D" && staged !== "U";
    const stat = isGone ? undefined : lstatSync(Buffer.concat([root, name]), { throwIfNoEntry: false });
    edits[stat ? "written" : "removed"].push(path);
    totalBytes += stat?.size ?? 0;
    if (stat && stat.size > CHANGE_LIMITS.fileBytes)
      throw tooLarge(`${String(name)} is over ${inMebibytes(CHANGE_LIMITS.fileBytes)}`, REMEDY);
  }
  if (totalBytes <= CHANGE_LIMITS.totalBytes) return edits;
  throw tooLarge(`its files come to over ${inMebibytes(CHANGE_LIMITS.totalBytes)}`, REMEDY);
}

/** What an unfinished merge brings in. Without these parents, the conflict that it settles would still be there. */
async function readMergeHeads(repository: LocalRepository): Promise<string[]> {
  const file = await gitPath(repository, "MERGE_HEAD");
  return lstatSync(file, { throwIfNoEntry: false }) ? readFileSync(file, "utf8").trim().split("\n") : [];
}

async function gitPath(repository: LocalRepository, name: string): Promise<string> {
  return resolve(repository.path, String(await repository.git(["rev-parse", "--git-path", name])).trim());
}
