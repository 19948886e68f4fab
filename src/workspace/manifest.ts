import { type Stats, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { type Scratch, hasCode, move } from "./scratch.ts";

// A manifest records each entry's inode and change time. The kernel moves that time on every write, chmod, link,
// rename or attribute change, and no program can set it, so an entry with the same stamp is untouched.
// Names are bytes, held as latin1 text, since they need not be UTF-8.

export interface Manifest {
  stamp: string;
  files: [name: string, stamp: string][];
  folders: [name: string, manifest: Manifest][];
  /** At the root: a hash of the .gitattributes files under which the tree was written. */
  attributes?: string;
  /** At the root: whether those name Git LFS. */
  usesLfs?: boolean;
  /** At the root: the tree holds nothing that a command wrote. */
  isClean?: boolean;
}

const ENTRIES_PER_TURN = 4000;
/** Removing an entry takes about as long as looking at this many. */
const REMOVAL_COST = 20;

export const toBytes = (path: string) => Buffer.from(path).toString("latin1");
export const fromBytes = (path: string) => Buffer.from(path, "latin1").toString();
export const onDisk = (path: string) => (/[\x80-\xff]/.test(path) ? Buffer.from(path, "latin1") : path);

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(path));
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "EACCES")) return undefined;
    throw error;
  }
}

function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino}:${stats.ctimeMs}` : "";
}

/** A file system that keeps whole seconds cannot show a change made within the second. */
const isUntouched = (path: string, stamp: string) => stamp.includes(".") && stampOf(path) === stamp;

let entriesThisTurn = 0;
/** The calls here are synchronous, which is several times faster, so they let the event loop turn now and then. */
async function pace(entries: number): Promise<void> {
  entriesThisTurn += entries + 1;
  if (entriesThisTurn < ENTRIES_PER_TURN) return;
  entriesThisTurn = 0;
  await setImmediate();
}

/** Records a folder that only trusted code has written since `removeTouched` went through it with `earlier`. */
export async function record(path: string, earlier?: Manifest): Promise<Manifest> {
  const stamp = stampOf(path);
  const earlierFolders = new Map(earlier?.folders);
  let files = earlier?.files ?? [];
  let names = [...earlierFolders.keys()];
  if (stamp !== earlier?.stamp || !stamp.includes(".")) {
    const entries = readdirSync(onDisk(path), { encoding: "latin1", withFileTypes: true });
    files = entries
      .filter((entry) => !entry.isDirectory())
      .map(({ name }) => [name, stampOf(`${path}/${name}`)]);
    names = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
    await pace(entries.length);
  }
  const folders: Manifest["folders"] = [];
  for (const name of names) folders.push([name, await record(`${path}/${name}`, earlierFolders.get(name))]);
  return { stamp, files, folders };
}

/** Takes away whatever was touched or added since the manifest. Git then puts back what is missing. */
export async function removeTouched(path: string, manifest: Manifest, scratch: Scratch): Promise<void> {
  if (isUntouched(path, manifest.stamp)) return removeTouchedInside(path, manifest, scratch);
  // A touched folder is replaced, since its own attributes may have changed. Untouched subfolders move over.
  const old = scratch.discard(onDisk(path));
  if (!old || !lstatSync(old).isDirectory()) return;
  mkdirSync(onDisk(path));
  const kept = manifest.folders.filter(([name, { stamp }]) => isUntouched(`${toBytes(old)}/${name}`, stamp));
  for (const [name] of kept) move(onDisk(`${toBytes(old)}/${name}`), onDisk(`${path}/${name}`));
  for (const [name, folder] of kept) await removeTouchedInside(`${path}/${name}`, folder, scratch);
}

async function removeTouchedInside(path: string, manifest: Manifest, scratch: Scratch): Promise<void> {
  for (const [name, stamp] of manifest.files) {
    if (isUntouched(`${path}/${name}`, stamp)) continue;
    rmSync(onDisk(`${path}/${name}`), { force: true });
    await pace(REMOVAL_COST);
  }
  await pace(manifest.files.length);
  for (const [name, folder] of manifest.folders) {
    const child = `${path}/${name}`;
    if (isUntouched(child, folder.stamp)) await removeTouchedInside(child, folder, scratch);
    else if (scratch.discard(onDisk(child))) await pace(REMOVAL_COST);
  }
}

/** Every folder of a checkout but .git, with its path, which is empty or ends in a slash. */
export function foldersOf(manifest: Manifest): [prefix: string, folder: Manifest][] {
  const found: [string, Manifest][] = [["", manifest]];
  for (const [prefix, { folders }] of found)
    for (const [name, folder] of folders)
      if (prefix + name !== ".git") found.push([`${prefix}${name}/`, folder]);
  return found;
}

export interface Difference {
  path: string;
  /** False for something new. A tracked path was changed, replaced or removed. */
  tracked: boolean;
}

/** The topmost paths at which a folder differs from its manifest. */
export async function differences(root: string, manifest: Manifest, prefix = ""): Promise<Difference[]> {
  const folder = `${root}/${prefix}`;
  const known = new Set([...manifest.files, ...manifest.folders].map(([name]) => name));
  const found = readdirSync(onDisk(folder), "latin1")
    .filter((name) => !known.has(name))
    .map((name) => ({ path: prefix + name, tracked: false }));
  for (const [name, stamp] of manifest.files) {
    if (!isUntouched(folder + name, stamp)) found.push({ path: prefix + name, tracked: true });
  }
  await pace(known.size);
  for (const [name, inner] of manifest.folders) {
    if (!statOf(folder + name)?.isDirectory()) found.push({ path: prefix + name, tracked: true });
    else for (const one of await differences(root, inner, `${prefix}${name}/`)) found.push(one);
  }
  return found;
}
