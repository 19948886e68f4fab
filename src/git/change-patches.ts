import { Fault } from "../core/errors.ts";
import { DIFF_TREE, type DiffEntry, entriesOf } from "./change-entries.ts";
import { CHANGE_LIMITS, inMebibytes, tooLarge } from "./change-limits.ts";
import type { Change, ChangedFile } from "./types.ts";

/** Every line of a file's content has a prefix in a diff, so no content can imitate this. */
const SEPARATOR = Buffer.from("\ndiff --git ");
const SAMPLE_BYTES = 8192;

export interface PatchOptions {
  signal?: AbortSignal;
  /** The diffs of other files are passed over, whatever their size. */
  wanted?: (file: ChangedFile) => boolean;
  /** git is asked about this one file, so that the size of the change does not matter. */
  only?: DiffEntry;
}

export async function* readPatches(
  change: Change,
  { signal, wanted = () => true, only }: PatchOptions,
): AsyncGenerator<{ file: ChangedFile; text: string }> {
  const entries = only ? [only] : await entriesOf(change, signal);
  if (!entries.some(({ file }) => wanted(file))) return;
  // With --text, neither an attribute nor a NUL byte makes git withhold a file's lines.
  const args = [
    ...DIFF_TREE,
    "--patch",
    "--text",
    change.base,
    change.head,
    ...(only ? pathspecOf(only.file) : []),
  ];
  const pieces = splitDiffs(change.repository.stream(args, { signal }));
  try {
    for (const { file, retyped } of entries) {
      const keep = wanted(file);
      const kept: Buffer[] = [];
      let bytes = 0;
      for (let diffs = retyped ? 2 : 1; diffs > 0;) {
        const { done, value } = await pieces.next();
        if (done) throw new Fault(`git printed no diff for ${file.path}`);
        if (keep && bytes <= CHANGE_LIMITS.patchBytes) kept.push(value.bytes);
        bytes += value.bytes.length;
        if (value.last) diffs--;
      }
      if (keep) yield { file, text: toText(file, kept, bytes) };
    }
  } finally {
    await pieces.return();
  }
}

/** A path also names the folder that has taken the file's place, which is left out. */
function pathspecOf({ path, oldPath = path }: ChangedFile): string[] {
  const isAround = (folder: string) => [path, oldPath].some((name) => name.startsWith(`${folder}/`));
  const names = [...new Set([path, oldPath])];
  const folders = names
    .filter((name) => !isAround(name))
    .map((name) => `:(exclude,glob)${name.replace(/[*?[\\]/g, "\\$&")}/**`);
  return ["--", ...names.map((name) => `:(literal)${name}`), ...folders];
}

/** Cuts git's output so that no piece spans two diffs. */
async function* splitDiffs(
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<{ bytes: Buffer; last: boolean }, void> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let at = rest.indexOf(SEPARATOR); at !== -1; at = rest.indexOf(SEPARATOR)) {
      yield { bytes: rest.subarray(0, at + 1), last: true };
      rest = rest.subarray(at + 1);
    }
    // The tail may be the start of a separator.
    const safe = Math.max(0, rest.length - SEPARATOR.length);
    yield { bytes: rest.subarray(0, safe), last: false };
    rest = rest.subarray(safe);
  }
  yield { bytes: rest, last: true };
}

function toText(file: ChangedFile, pieces: Buffer[], bytes: number): string {
  const sample = Buffer.concat(pieces, Math.min(bytes, SAMPLE_BYTES)).toString();
  const hunks = sample.indexOf("\n@@") + 1;
  if (hunks > 0 && isBinary(sample.slice(hunks))) return `${sample.slice(0, hunks)}Binary files differ\n`;
  if (bytes > CHANGE_LIMITS.patchBytes) {
    const what = `the diff of ${file.path} is over ${inMebibytes(CHANGE_LIMITS.patchBytes)}`;
    throw tooLarge(what, "Keep such files out of git, or in Git LFS");
  }
  // Without its NUL bytes, the ASCII in a UTF-16 file can be read and masked.
  return Buffer.concat(pieces).toString().replaceAll("\0", "");
}

/** git takes one NUL byte as proof, which would let a source file hide. Here much else must be unreadable too. */
function isBinary(sample: string): boolean {
  const unreadable = sample.match(/[^\P{Cc}\s\0]|\uFFFD/gu)?.length ?? 0;
  return sample.includes("\0") && unreadable > sample.replaceAll("\0", "").length / 10;
}
