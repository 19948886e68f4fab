/** A line of a diff. A `note` is git's own, such as a hunk's heading or a change of mode. */
export interface DiffLine {
  kind: "added" | "removed" | "kept" | "note";
  /** Its number in the file before and after, where it is in that file. */
  before?: number;
  after?: number;
  text: string;
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
/** The other lines before a hunk only repeat the file's names and objects. */
const TELLING_HEADER = /^(old mode|new mode|new file mode (?!100644)|Binary files)/;

/** Numbers the lines of one file's unified diff. */
export function parseDiffLines(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, isInHunk] = [0, 0, false];
  for (const line of patch.split("\n")) {
    const [hunk, text] = [HUNK.exec(line), line.slice(1)];
    // A file that became a link has two diffs.
    if (line.startsWith("diff --git ")) isInHunk = false;
    if (hunk) [before, after, isInHunk] = [Number(hunk[1]), Number(hunk[2]), true];
    if (hunk || (isInHunk ? line.startsWith("\\") : TELLING_HEADER.test(line)))
      lines.push({ kind: "note", text: line });
    else if (!isInHunk) continue;
    else if (line.startsWith("+")) lines.push({ kind: "added", after: after++, text });
    else if (line.startsWith("-")) lines.push({ kind: "removed", before: before++, text });
    else lines.push({ kind: "kept", before: before++, after: after++, text });
  }
  return lines;
}
