import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { writeFiles } from "../process/home.ts";
import { ProgramError } from "../process/program.ts";
import { askGit } from "./git.ts";
import { callRemote, explain, uploadOptions } from "./remote.ts";
import type { Remote } from "./types.ts";

// Processes share a cached repository without any lock, so none can wedge another by dying or freezing.
// Git only adds objects, which is atomic. Refs and marks are written here, by rename. No object is ever dropped.

/** The checked-out bytes are the committed bytes, which are the ones that the diff and the secret scan see. */
export const NO_CONVERSIONS = "* -text -ident -working-tree-encoding\n";

const UNKNOWN_COMMIT =
  /not our ref|unadvertised object|couldn't find remote ref|no such remote ref|bad object/i;

export interface BareRepository {
  gitDir: string;
  remote: Remote;
}

/** Makes the bare repository if it is missing, and records its use. */
export function openBareRepository({ gitDir }: BareRepository): void {
  if (existsSync(gitDir)) return touch(gitDir);
  mkdirSync(dirname(gitDir), { recursive: true, mode: 0o700 });
  const draft = `${gitDir}.${randomUUID()}`;
  writeFiles(draft, [
    ["HEAD", "ref: refs/heads/none\n"],
    [
      "config",
      "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tfsync = objects\n\tfsyncMethod = batch\n",
    ],
    ["info/attributes", NO_CONVERSIONS],
  ]);
  for (const folder of ["objects/pack", "refs/recent", "pinned"])
    mkdirSync(join(draft, folder), { recursive: true });
  try {
    renameSync(draft, gitDir);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(gitDir)) throw error;
  }
}

export function touch(path: string): void {
  const now = new Date();
  utimesSync(path, now, now);
}

export const isShallow = ({ gitDir }: BareRepository) => existsSync(join(gitDir, "shallow"));

/** Whether the remote once had this commit, and all of it is here. Its mere presence proves neither. */
export const isPinned = ({ gitDir }: BareRepository, commit: string) =>
  existsSync(join(gitDir, "pinned", commit));

export async function markPinned({ gitDir }: BareRepository, commit: string): Promise<void> {
  // Fetches tell the remote what is here by these refs. Sharing 16 names keeps them few.
  const draft = join(gitDir, `tmp_${randomUUID()}`);
  await writeFile(draft, `${commit}\n`, { flush: true });
  renameSync(draft, join(gitDir, "refs/recent", commit.slice(0, 1)));
  writeFileSync(join(gitDir, "pinned", commit), "");
}

/** The commit that a revision names among the objects here. */
export function findCommit(
  { gitDir }: BareRepository,
  revision: string,
  signal?: AbortSignal,
): Promise<string | null> {
  const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`];
  return askGit(args, { cwd: gitDir, signal });
}

/** Fetches commits by id. False if the remote will not give one of them that way. */
export async function fetchCommits(
  bare: BareRepository,
  commits: string[],
  signal?: AbortSignal,
): Promise<boolean> {
  try {
    await fetch(bare, commits, signal);
    return true;
  } catch (error) {
    if (error instanceof ProgramError && UNKNOWN_COMMIT.test(error.stderr)) return false;
    throw explain(bare.remote, error);
  }
}

async function fetch(
  bare: BareRepository,
  commits: string[],
  signal?: AbortSignal,
  mayRetry = true,
): Promise<void> {
  const { gitDir, remote } = bare;
  const args = [
    ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"],
    ["--no-prune", "--update-shallow", "--stdin", ...uploadOptions(remote)],
    // A shallow source may have been deepened since.
    isShallow(bare) ? ["--depth=2147483647"] : [],
    ["--", remote.url],
  ].flat();
  try {
    await callRemote(remote, args, { cwd: gitDir, stdin: `${commits.join("\n")}\n`, signal });
  } catch (error) {
    // The one lock that git takes here. If its holder lives, that fetch fails and comes here too.
    if (!mayRetry || !(error instanceof ProgramError && /shallow(\.lock| file)/.test(error.stderr)))
      throw error;
    rmSync(join(gitDir, "shallow.lock"), { force: true });
    await fetch(bare, commits, signal, false);
  }
}
