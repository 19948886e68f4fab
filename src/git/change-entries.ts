import { LRUCache } from "lru-cache";
import { CHANGE_LIMITS, tooLarge } from "./change-limits.ts";
import type { Change, ChangedFile } from "./types.ts";

/** A changed file and its contents' object ids. A submodule has none. */
export interface DiffEntry {
  file: ChangedFile;
  /** One for each parent that has the file. */
  oldBlobs: string[];
  blob: string | null;
  /** The file's mode and object in the first parent and in the commit, as git writes them. All zeros where it is absent. */
  before: TreeEntry;
  after: TreeEntry;
  /** A file became a link, or the like. git prints that as two diffs. */
  retyped: boolean;
}

export interface TreeEntry {
  mode: string;
  id: string;
}

export interface CommitEntries {
  commit: string;
  /** For a merge, the files that differ from every parent. */
  entries: DiffEntry[];
}

/** Neither git's settings nor the change's .gitmodules may hide a file. */
const EVERY_FILE = ["-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];
const RAW = ["--raw", "-z", "--no-abbrev"];
/** Lists and patches take the same options, so that they name the same files in the same order. */
export const DIFF_TREE = ["diff-tree", ...EVERY_FILE, "--find-renames", "-l2000"];

const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed" };

const listed = new WeakMap<Change, Promise<DiffEntry[]>>();

/** The files that differ between the base and the head. git is asked once for each change. */
export function entriesOf(change: Change, signal?: AbortSignal): Promise<DiffEntry[]> {
  let entries = listed.get(change);
  if (!entries) {
    entries = listEntries(change, signal);
    listed.set(change, entries);
    entries.catch(() => listed.delete(change));
  }
  return entries;
}

/** Both gates and the submission read the same change. */
const recent = new LRUCache<string, DiffEntry[]>({
  maxSize: 5000,
  sizeCalculation: ({ length }) => length + 1,
});

async function listEntries({ repository, base, head }: Change, signal?: AbortSignal): Promise<DiffEntry[]> {
  const key = `${base}..${head}`;
  const known = recent.get(key);
  if (known) return known;
  const entries: DiffEntry[] = [];
  for await (const entry of parseRaw(repository.stream([...DIFF_TREE, ...RAW, base, head], { signal }))) {
    if (typeof entry !== "string" && entries.push(entry) > CHANGE_LIMITS.files) {
      throw tooLarge(`it touches more than ${CHANGE_LIMITS.files} files`);
    }
  }
  recent.set(key, entries);
  return entries;
}

/** The commits that the head has and the base lacks, parents first. Renames are not looked for. */
export async function readCommits(change: Change, signal?: AbortSignal): Promise<CommitEntries[]> {
  const args = [
    ["log", "--format=%H", "--topo-order", "--reverse", `--max-count=${CHANGE_LIMITS.commits + 1}`],
    [...EVERY_FILE, ...RAW, "-c", "--root", "--no-renames", `${change.base}..${change.head}`, "--"],
  ].flat();
  const commits: CommitEntries[] = [];
  let versions = 0;
  for await (const item of parseRaw(change.repository.stream(args, { signal }))) {
    if (typeof item !== "string") {
      commits.at(-1)?.entries.push(item);
      if (++versions > CHANGE_LIMITS.fileVersions) {
        throw tooLarge(`its commits hold more than ${CHANGE_LIMITS.fileVersions} versions of files`);
      }
    } else if (commits.push({ commit: item, entries: [] }) > CHANGE_LIMITS.commits) {
      throw tooLarge(`it has more than ${CHANGE_LIMITS.commits} commits`, "Squash them, or split the change");
    }
  }
  return commits;
}

/** Reads `--raw -z` output: entries, and the commit ids that `git log` puts between them. */
async function* parseRaw(chunks: AsyncIterable<Buffer>): AsyncGenerator<DiffEntry | string> {
  let rest: Buffer = Buffer.alloc(0);
  let header = "";
  let paths: string[] = [];
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(0); end !== -1; end = rest.indexOf(0)) {
      const field = rest.toString("utf8", 0, end);
      rest = rest.subarray(end + 1);
      if (header) {
        if (paths.push(field) < (/ R\d+$/.test(header) ? 2 : 1)) continue;
        yield toEntry(header, paths);
        [header, paths] = ["", []];
      } else if (field.includes(":")) header = field.trim();
      else if (field.trim()) yield field.trim();
    }
  }
}

/** A header is a colon for each parent, then the modes, the ids and the status. */
function toEntry(header: string, paths: string[]): DiffEntry {
  const sides = header.lastIndexOf(":") + 2;
  const fields = header.slice(sides - 1).split(" ");
  const blobs = fields
    .slice(sides, 2 * sides)
    .map((id, side) => (/^1[02]/.test(fields[side] ?? "") ? id : null));
  const entryAt = (side: number) => ({ mode: fields[side] ?? "", id: fields[sides + side] ?? "" });
  const letter = fields.at(-1)?.[0] ?? "M";
  const [path = "", newPath] = paths;
  const status = STATUSES[letter] ?? "modified";
  return {
    file: newPath === undefined ? { path, status } : { path: newPath, status, oldPath: path },
    oldBlobs: blobs.slice(0, -1).filter((id) => id !== null),
    blob: blobs.at(-1) ?? null,
    before: entryAt(0),
    after: entryAt(sides - 1),
    retyped: letter === "T",
  };
}
