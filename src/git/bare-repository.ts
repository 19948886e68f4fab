import { randomUUID } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeFiles } from "../process/home.ts";
import { askGit } from "./git.ts";
import type { Remote } from "./types.ts";

// Processes share a cached repository without any lock, so none can wedge another by dying or freezing.
// Git only adds objects, which is atomic. Refs and marks are written here, by rename. No object is ever dropped.

/** Line endings are converted as in any clone. Nothing else is, so the text that runs is the text that was scanned. */
export const ATTRIBUTES = "* -ident -working-tree-encoding\n";

export interface BareRepository {
  gitDir: string;
  remote: Remote;
}

/** Makes the bare repository if it is missing, and records its use. */
export function openBareRepository({ gitDir }: BareRepository): void {
  if (existsSync(gitDir)) return touch(gitDir);
  mkdirSync(dirname(gitDir), { recursive: true, mode: 0o700 });
  const draft = `${gitDir}.${randomUUID()}`;
  try {
    writeFiles(draft, [
      ["HEAD", "ref: refs/heads/none\n"],
      [
        "config",
        "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tfsync = objects\n\tfsyncMethod = batch\n",
      ],
    ]);
    for (const folder of ["objects/pack", "refs/recent", "pinned"])
      mkdirSync(join(draft, folder), { recursive: true });
    renameSync(draft, gitDir);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(gitDir)) throw error;
  }
}

/** Makes the cache's own attributes, which go before a repository's, those of this version. */
export function writeAttributes({ gitDir }: BareRepository): void {
  const path = join(gitDir, "info/attributes");
  if (existsSync(path) && readFileSync(path, "utf8") === ATTRIBUTES) return;
  const draft = `tmp_${randomUUID()}`;
  writeFiles(gitDir, [[`info/${draft}`, ATTRIBUTES]]);
  renameSync(join(gitDir, "info", draft), path);
}

export function touch(path: string): void {
  const now = new Date();
  utimesSync(path, now, now);
}

export const isShallow = ({ gitDir }: BareRepository) => existsSync(join(gitDir, "shallow"));

/** Whether the remote once had this commit, and all of it is here. That the object is here proves neither. */
export const isPinned = ({ gitDir }: BareRepository, commit: string) =>
  existsSync(join(gitDir, "pinned", commit));

export async function markPinned(bare: BareRepository, commit: string): Promise<void> {
  await markFetched(bare, [commit]);
  writeFileSync(join(bare.gitDir, "pinned", commit), "");
}

/** Writes the refs by which the next fetch tells the remote what is here. There are 16, named by a commit's first digit. */
export async function markFetched({ gitDir }: BareRepository, commits: string[]): Promise<void> {
  const refs = new Map(
    commits.map((commit) => [join(gitDir, "refs/recent", commit.slice(0, 1)), `${commit}\n`]),
  );
  const stale = [...refs].filter(([ref, text]) => !existsSync(ref) || readFileSync(ref, "utf8") !== text);
  await Promise.all(
    stale.map(async ([ref, text]) => {
      const draft = join(gitDir, `tmp_${randomUUID()}`);
      await writeFile(draft, text, { flush: true });
      renameSync(draft, ref);
    }),
  );
}

/** Whether nothing has been fetched yet. */
export const isEmpty = ({ gitDir }: BareRepository) =>
  !existsSync(gitDir) || readdirSync(join(gitDir, "refs/recent")).length === 0;

/** The commit that a revision names among the objects here. */
export function findCommit(
  { gitDir }: BareRepository,
  revision: string,
  signal?: AbortSignal,
): Promise<string | null> {
  const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`];
  return askGit(args, { cwd: gitDir, signal });
}

export async function hasCommit(bare: BareRepository, id: string, signal?: AbortSignal): Promise<boolean> {
  return isPinned(bare, id) || (await findCommit(bare, id, signal)) !== null;
}
