import { existsSync, lutimesSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Fault } from "../core/errors.ts";
import { writeFiles } from "../process/home.ts";
import { ProgramError, runProgram } from "../process/program.ts";
import { expireTestResults } from "./build-cache.ts";
import type { Checkout } from "./checkout.ts";
import { type Difference, type Manifest, differences, onDisk, toBytes } from "./manifest.ts";
import { type Scratch, hasCode, move, newName } from "./scratch.ts";
import type { TreeChange } from "./tree-changes.ts";

/** What one run of `setup` made: `folder/home`, and in `folder/tree` the paths that it changed. It can be an overlay's layer. */
export interface Snapshot {
  folder: string;
  id: string;
  commit: string;
  paths: Difference[];
  /** It removed a tracked file, which a layer cannot show. */
  removes: boolean;
  /** Without a sandbox, the checkout whose own path is written into these files, so that they work only there. */
  boundTo: string | null;
}

/** What `git submodule` and `git lfs` fetch. Hooks and settings that setup wrote are not kept. */
const FETCHED_BY_GIT = /^\.git\/(modules|lfs)$/;

/** Keeps what setup made out of `git status`. */
const EXCLUDE = ".git/info/exclude";

export const isInGitFolder = (path: string) => path === ".git" || path.startsWith(".git/");

/** Moves what setup made out of a checkout, which must then be reset. */
export async function takeSnapshot(
  checkout: Checkout,
  { manifest, commit, sandboxed }: { manifest: Manifest; commit: string; sandboxed: boolean },
  scratch: Scratch,
): Promise<Snapshot> {
  const tree = toBytes(checkout.tree);
  const folder = scratch.newPath();
  const paths = (await differences(tree, manifest)).filter(
    ({ path }) => !isInGitFolder(path) || FETCHED_BY_GIT.test(path),
  );
  let removes = false;
  for (const { path } of paths) {
    const kept = `${toBytes(folder)}/tree/${path}`;
    mkdirSync(onDisk(dirname(kept)), { recursive: true });
    if (!move(onDisk(`${tree}/${path}`), onDisk(kept))) removes = true;
  }
  const made = paths.filter(({ tracked }) => !tracked);
  const patterns = made.map(({ path }) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}\n`);
  writeFiles(join(folder, "tree"), [[EXCLUDE, Buffer.from(patterns.join(""), "latin1")]]);
  move(checkout.home, join(folder, "home"));
  scratch.discard(join(folder, "home/.npm"));
  await expireTestResults(folder);
  const bound = !sandboxed && (await mentions(folder, checkout.folder));
  return { folder, id: newName(), commit, paths, removes, boundTo: bound ? checkout.folder : null };
}

async function mentions(folder: string, path: string): Promise<boolean> {
  const script =
    'find "$1" -type l -lname "$2*" | grep -q . || find "$1" -type f -exec grep -lF -- "$2" {} + | grep -q .';
  try {
    await runProgram("/bin/sh", ["-c", script, "sh", folder, path]);
    return true;
  } catch (error) {
    if (error instanceof ProgramError && error.exitCode === 1) return false;
    throw error;
  }
}

/** Puts a snapshot where other processes find it. The first one there stays. */
export function publishSnapshot(snapshot: Snapshot, folder: string, scratch: Scratch): void {
  try {
    writeFileSync(join(snapshot.folder, "snapshot.json"), JSON.stringify(snapshot), { flush: true });
    mkdirSync(join(folder, ".."), { recursive: true });
    move(snapshot.folder, folder);
  } catch (error) {
    scratch.discard(snapshot.folder);
    if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  }
}

export function readSnapshot(folder: string): Snapshot | undefined {
  try {
    return { ...(JSON.parse(readFileSync(join(folder, "snapshot.json"), "utf8")) as Snapshot), folder };
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

export interface Prepared {
  snapshot: Snapshot;
  /** How the commit differs from the one that the snapshot was built from. */
  changes: TreeChange[];
  /** Paths of the snapshot that have no place in this tree. */
  leftOut?: string[];
}

/** Whether the snapshot belongs in the tree just as it is. */
export function fitsWhole({ snapshot, leftOut = [] }: Prepared, restoreTracked: boolean): boolean {
  const undoes = restoreTracked && snapshot.paths.some(({ tracked }) => tracked);
  return !snapshot.removes && !undoes && leftOut.length === 0;
}

/** make and cargo would take a cached build for current if a changed source were older than it. */
export function touchChanged(checkout: Checkout, { changes }: Prepared): void {
  const now = new Date();
  for (const { status, path } of changes)
    if (status !== "D") lutimesSync(onDisk(`${toBytes(checkout.tree)}/${path}`), now, now);
}

/** Copies a snapshot into a checkout that was just reset. */
export async function restoreSnapshot(
  { snapshot, leftOut }: Prepared,
  checkout: Checkout,
  { restoreTracked, signal }: { restoreTracked: boolean; signal: AbortSignal },
  scratch: Scratch,
): Promise<void> {
  const tree = toBytes(checkout.tree);
  const copy = scratch.newPath();
  try {
    const shared = existsSync(join(snapshot.folder, "snapshot.json"));
    // Copying straight into the tree would write through any link that the change committed.
    await runProgram("cp", ["-a", snapshot.folder, copy], { signal });
    if (shared && readSnapshot(snapshot.folder)?.id !== snapshot.id) {
      throw new Fault("The setup cache was pruned while it was copied.", { transient: true });
    }
    for (const { path, tracked } of [...snapshot.paths, { path: EXCLUDE, tracked: false }]) {
      if ((tracked && restoreTracked) || leftOut?.includes(path)) continue;
      scratch.discard(onDisk(`${tree}/${path}`));
      move(onDisk(`${toBytes(copy)}/tree/${path}`), onDisk(`${tree}/${path}`));
    }
    scratch.discard(checkout.home);
    move(join(copy, "home"), checkout.home);
  } finally {
    scratch.discard(copy);
  }
}
