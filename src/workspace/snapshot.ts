import { existsSync, lutimesSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../core/errors.ts";
import { ProgramError, runProgram } from "../process/program.ts";
import type { Checkout } from "./checkout.ts";
import { type Difference, type Manifest, differences, onDisk, toBytes } from "./manifest.ts";
import { type Scratch, hasCode, move, newName } from "./scratch.ts";

/** What one run of `setup` made: its home, and in `folder/N` the Nth path that it changed in the tree. */
export interface Snapshot {
  folder: string;
  id: string;
  commit: string;
  paths: Difference[];
  /** Without a sandbox, the checkout whose own path is written into these files, so that they work only there. */
  boundTo: string | null;
}

/** What `git submodule` and `git lfs` fetch. Hooks and settings that setup wrote are not kept. */
const FETCHED_BY_GIT = /^\.git\/(modules|lfs)$/;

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
  mkdirSync(folder);
  for (const [index, { path }] of paths.entries())
    move(onDisk(`${tree}/${path}`), join(folder, String(index)));
  move(checkout.home, join(folder, "home"));
  scratch.discard(join(folder, "home/.npm"));
  const bound = !sandboxed && (await mentions(folder, checkout.folder));
  return { folder, id: newName(), commit, paths, boundTo: bound ? checkout.folder : null };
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

/** A shared snapshot may be pruned between two checks. */
export function isUsable({ folder, boundTo }: Snapshot, checkout: Checkout): boolean {
  return existsSync(folder) && (boundTo === null || boundTo === checkout.folder);
}

export interface Restore {
  restoreTracked: boolean;
  /** Files that differ from those the snapshot was built from. */
  changed: string[];
  /** Paths of the snapshot that have no place in this tree. */
  leftOut?: string[];
  signal: AbortSignal;
}

/** Copies a snapshot into a checkout that was just reset. */
export async function restoreSnapshot(
  snapshot: Snapshot,
  checkout: Checkout,
  { restoreTracked, changed, leftOut, signal }: Restore,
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
    for (const [index, { path, tracked }] of snapshot.paths.entries()) {
      if ((tracked && restoreTracked) || leftOut?.includes(path)) continue;
      scratch.discard(onDisk(`${tree}/${path}`));
      move(join(copy, String(index)), onDisk(`${tree}/${path}`));
    }
    scratch.discard(checkout.home);
    move(join(copy, "home"), checkout.home);
  } finally {
    scratch.discard(copy);
  }
  // make and cargo would take the cached build for current if a changed source were older than it.
  const now = new Date();
  for (const path of changed) lutimesSync(onDisk(`${tree}/${path}`), now, now);
  const made = snapshot.paths.filter(({ tracked }) => !tracked);
  const patterns = made.map(({ path }) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}\n`);
  writeFileSync(join(checkout.tree, ".git/info/exclude"), patterns.join(""), "latin1");
}
