import { existsSync, lstatSync, readdirSync, rmSync, statfsSync } from "node:fs";
import { readFile, stat, utimes, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { askGit } from "../git/git.ts";
import { ProgramError, runProgram } from "../process/program.ts";
import { DiskFullError } from "../process/write-failure.ts";
import { PINS, type Scratch, hasCode, isAbandoned, pinPrefixOf } from "./scratch.ts";

const HOUR_MS = 3600_000;
/** Longer than any fetch may take. */
const LEFTOVER_AFTER_MS = 2 * HOUR_MS;
/** A repository may hold the only copy of a commit that is being judged, so it goes last, and only when long unused. */
const REPOSITORY_IDLE_MS = 30 * 24 * HOUR_MS;
/** Caches give way to keep this much of their volume free: the amount or the share, whichever is less. */
const RESERVE = { bytes: 2 ** 30, share: 0.1 };
const SIZE_FILE = "bytes";
const MAX_PACKS = 30;
/** In one of the 256 folders of loose objects. */
const MAX_LOOSE_SAMPLE = 20;

function children(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return [];
    throw error;
  }
}

/** By change time, which both a rename and a touch renew. */
const ageMs = (path: string) =>
  Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Date.now());
const unusedMs = (path: string) =>
  Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());

/** Removes what dead processes left, then the least recently used checkouts and caches until the rest fits the limit and the volume. */
export async function prune(home: string, maxBytes: number, scratch: Scratch): Promise<void> {
  for (const folder of children(join(home, "work"))) {
    const starting = folder.endsWith(".new") && ageMs(folder) < LEFTOVER_AFTER_MS;
    if (!starting && isAbandoned(folder)) scratch.discard(folder);
  }
  await scratch.empty();

  const repositories = children(join(home, "repositories"));
  for (const gitDir of repositories) await tidy(gitDir);
  const kept = children(join(home, "projects")).flatMap(children).flatMap(children);
  const evictable = [
    ...kept
      .map((path) => ({ path, age: unusedMs(path) }))
      .sort((a, b) => b.age - a.age)
      .map(({ path }) => path),
    ...repositories.filter((gitDir) => unusedMs(gitDir) > REPOSITORY_IDLE_MS),
  ];
  const sizes = new Map([
    ...(await measureKept(kept)),
    ...(await measure([...repositories, join(home, "work")])),
  ]);
  let totalBytes = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  const limitBytes = Math.min(maxBytes, totalBytes + spareBytesOf(home));
  for (const path of evictable) {
    if (totalBytes <= limitBytes) break;
    if (isPinned(home, path)) continue;
    scratch.discard(path);
    totalBytes -= sizes.get(path) ?? 0;
  }
  await scratch.empty();
}

/** The free space of a volume, less the reserve. It is negative when space is short. */
function spareBytesOf(folder: string): number {
  const { bavail, blocks, bsize } = statfsSync(folder);
  return bavail * bsize - Math.min(RESERVE.bytes, RESERVE.share * blocks * bsize);
}

/** Whether a process has the folder in use. */
function isPinned(home: string, folder: string): boolean {
  const prefix = pinPrefixOf(folder);
  return children(join(home, "work"))
    .flatMap((scratch) => children(join(scratch, PINS)))
    .some((pin) => basename(pin).startsWith(prefix));
}

/** Idle checkouts and caches hardly change, so each is measured once, by whichever process comes first. */
async function measureKept(paths: string[]): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  for (const path of paths) {
    const noted = Number(await readFile(join(path, SIZE_FILE), "utf8").catch(() => ""));
    if (noted) sizes.set(path, noted);
  }
  for (const [path, bytes] of await measure(paths.filter((path) => !sizes.has(path)))) {
    sizes.set(path, bytes);
    // It may have been taken meanwhile, or the disk may be full. Its time says when it was last used.
    await stat(path)
      .then(async ({ atime, mtime }) => {
        await writeFile(join(path, SIZE_FILE), String(bytes));
        await utimes(path, atime, mtime);
      })
      .catch(() => {});
  }
  return sizes;
}

async function measure(paths: string[]): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  while (paths.length > 0) {
    // du complains of whatever moves while it counts, and still reports the rest.
    const report = await runProgram("du", ["-sk", ...paths.splice(0, 500)]).then(String, (error: unknown) => {
      if (error instanceof ProgramError) return error.stdout;
      throw error;
    });
    for (const [, kilobytes, path = ""] of report.matchAll(/^(\d+)\t(.+)$/gm))
      sizes.set(path, Number(kilobytes) * 1024);
  }
  return sizes;
}

/** Removes the remains of killed fetches, and packs what many fetches brought. It drops no object. */
async function tidy(gitDir: string): Promise<void> {
  const packFiles = children(join(gitDir, "objects/pack"));
  for (const path of [...children(gitDir), ...children(join(gitDir, "objects")), ...packFiles]) {
    if (/^\.?tmp[_-]|\.keep$/.test(basename(path)) && unusedMs(path) > LEFTOVER_AFTER_MS) {
      rmSync(path, { recursive: true, force: true });
    }
  }
  const scattered =
    packFiles.filter((path) => path.endsWith(".pack")).length > MAX_PACKS ||
    children(join(gitDir, "objects/17")).length > MAX_LOOSE_SAMPLE;
  // A geometric repack goes by packs, not by what refs reach. One that fails leaves everything as it was.
  if (!scattered || !existsSync(gitDir)) return;
  await askGit(["repack", "-d", "-q", "-n", "--geometric=2"], { cwd: gitDir }).catch((error: unknown) => {
    // The rest of the pruning is what frees the space.
    if (!(error instanceof DiskFullError)) throw error;
  });
}
