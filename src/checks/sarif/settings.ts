import { posix } from "node:path";
import { matchesAny } from "../../core/globs.ts";
import type { SarifCheck } from "../../core/policy/scanners.ts";
import type { DiffEntry } from "../../git/change-entries.ts";
import { commitEdits, type TreeEdit } from "../../git/trees.ts";
import { IGNORE_FILES, SCANNER_SETTINGS } from "../guard/paths.ts";
import type { CheckContext } from "../types.ts";

/** The change as the scanner gets it. */
export interface ScannedTree {
  /** Undefined if it is the head itself. */
  commit?: string;
  /** For each file that the change adds or edits: its path in this tree, and its path in the change. */
  changed: Map<string, string>;
  /** The files that hold the base's version. */
  restored: Set<string>;
}

/**
 * Puts back the base's version of every file that steers scanners, so that the change cannot exclude itself. The
 * change's version stays in the tree under a name that no scanner obeys, because it must be scanned too.
 */
export async function withBaseSettings(
  check: SarifCheck,
  entries: DiffEntry[],
  { change, signal, log }: CheckContext,
): Promise<ScannedTree> {
  const isSetting = matchesAny([...IGNORE_FILES, ...SCANNER_SETTINGS, ...check.settings]);
  const present = new Set(entries.flatMap(({ file }) => (file.status === "deleted" ? [] : file.path)));
  const tree: ScannedTree = { changed: new Map(), restored: new Set() };
  const edits: TreeEdit[] = [];

  function nameForCopy(path: string): string {
    // No file of the change can have this name, since a commit cannot hold its own id.
    const name = `changed-${change.head.slice(0, 16)}-${edits.length}.${posix.basename(path)}`;
    const beside = posix.join(posix.dirname(path), name);
    return isSetting(beside) ? name : beside;
  }

  for (const { file, before, after } of entries) {
    const { path, oldPath = path, status } = file;
    // Where the change has a file in the place of a folder, putting that folder back would remove the file.
    if (status !== "added" && isSetting(oldPath) && !foldersOf(oldPath).some((each) => present.has(each))) {
      edits.push({ path: oldPath, entry: before });
      tree.restored.add(oldPath);
    }
    if (status === "deleted") continue;
    const scanned = isSetting(path) ? nameForCopy(path) : path;
    if (scanned !== path) edits.push({ path, entry: null }, { path: scanned, entry: after });
    tree.changed.set(scanned, path);
  }
  if (edits.length === 0) return tree;
  log("The change edits scanners' settings or ignore files. The scanner gets the base's.\n");
  const message = "Put back the base's scanner settings";
  return { ...tree, commit: await commitEdits(change.repository, change.head, edits, message, signal) };
}

function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
