import { constants } from "node:fs";
import { open, readdir, realpath, rm } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { Fault } from "../core/errors.ts";
import { parseFileGlob } from "../core/globs.ts";
import { isWithin } from "../process/mounts.ts";
import { hasCode } from "./scratch.ts";

// The worker reads here what a change's code left behind, so no link may lead it out of the tree.

function absent(error: unknown): null {
  if (
    hasCode(error, "ENOENT", "ENOTDIR", "ELOOP", "EACCES", "ENXIO", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE")
  )
    return null;
  throw error;
}

async function realPathInside(tree: string, path: string): Promise<string | null> {
  const real = await realpath(resolve(tree, path)).catch(absent);
  return real && isWithin(tree, real) ? real : null;
}

/** Whether a path exists, and is reached through no link. */
export async function isPlainPath(tree: string, path: string): Promise<boolean> {
  return (await realPathInside(tree, path)) === resolve(tree, path);
}

export async function findFiles(tree: string, glob: string): Promise<string[]> {
  const { matches, folder: top, maxDepth } = parseFileGlob(glob);
  const start = resolve(tree, top);
  const found: string[] = [];
  const pending = (await isPlainPath(tree, start)) ? [relative(tree, start)] : [];
  for (const folder of pending) {
    for (const entry of (await readdir(join(tree, folder), { withFileTypes: true }).catch(absent)) ?? []) {
      const path = join(folder, entry.name);
      if (entry.isFile() && matches(path)) found.push(path);
      if (entry.isDirectory() && path !== ".git" && path.split("/").length < maxDepth) pending.push(path);
    }
  }
  return found.sort();
}

export async function readFileInside(tree: string, path: string, maxBytes: number): Promise<Buffer | null> {
  const real = await realPathInside(tree, path);
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const file =
    real &&
    (await open(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(absent));
  if (!file) return null;
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return null;
    if (stats.size > maxBytes)
      throw new Fault(`${path} has ${stats.size} bytes, over the limit of ${maxBytes}.`);
    return await file.readFile();
  } finally {
    await file.close();
  }
}

export async function removeFileInside(tree: string, path: string): Promise<void> {
  const target = resolve(tree, path);
  const folder = await realPathInside(tree, dirname(target));
  if (folder) await rm(join(folder, basename(target)), { force: true, recursive: true });
}
