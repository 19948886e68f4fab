import { posix } from "node:path";
import { z } from "zod";
import { clip, plural } from "../../core/text.ts";
import { readObjects } from "../../git/change-objects.ts";
import { maskFound } from "../secrets/mask-found.ts";
import { Refusal, type Review, sizesOf } from "./review.ts";

// These tools read commits in the repository cache and never a file system. So no path or link can lead outside
// the repository, no command can change what they show, and they need no checkout.

const MAX_FILE_BYTES = 4 * 2 ** 20;
const MAX_SEARCH_BYTES = 2 ** 30;
const MAX_LINE_CHARS = 2000;
const MAX_MATCH_CHARS = 240;
const KINDS: Record<string, TreeEntry["kind"]> = {
  "040000": "folder",
  "120000": "link",
  "160000": "submodule",
};

interface TreeEntry {
  kind: "file" | "folder" | "link" | "submodule";
  id: string;
  bytes: number;
  path: string;
}

/** Gives the path in its shortest form, and "" for the root. */
export const repositoryPathSchema = z
  .string()
  .max(4096)
  .describe("Relative to the repository's root.")
  .transform((path) => posix.normalize(path).replace(/^\.\/?$|(?<=.)\/$/, ""))
  .refine((path) => !/^(\/|\.\.(\/|$))|\0/.test(path), "must be a relative path inside the repository");

const startSchema = z.int().positive().optional();

export const readSchema = z.object({
  path: repositoryPathSchema,
  start: startSchema.describe("The first line to return."),
  beforeChange: z.boolean().optional().describe("Read the file as it was before the change."),
});
export const listSchema = z.object({
  path: repositoryPathSchema.optional(),
  recursive: z.boolean().optional(),
  start: startSchema.describe("The first entry to return."),
});
export const searchSchema = z.object({
  text: z.string().min(1).max(200).describe("Text within one line. Not a regular expression."),
  path: repositoryPathSchema.optional(),
  ignoreCase: z.boolean().optional(),
});

export async function readFile(review: Review, input: z.infer<typeof readSchema>): Promise<string> {
  const { repository, base, head } = review.context.change;
  const entries = await listTree(review, [input.beforeChange ? base : head], input.path);
  const entry = entries.find(({ path }) => path === input.path);
  if (!entry || entry.kind === "folder")
    throw new Refusal("There is no such file. Use list_files to find it.");
  if (entry.kind === "submodule")
    throw new Refusal("That is a submodule. Its files are in another repository.");
  if (entry.bytes > MAX_FILE_BYTES) throw new Refusal(`The file is too large to read: ${entry.bytes} bytes.`);

  const content = await repository.git(["cat-file", "blob", entry.id], { signal: review.signal });
  const text = await maskFound(decode(content), review.mask, review.signal);
  if (entry.kind === "link") return `[A symbolic link, not followed, to] ${clip(text, MAX_LINE_CHARS)}`;
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  return takeLines(review, lines, input.start ?? 1, (line, number) => `${number}\t${line}`);
}

export async function listFiles(review: Review, input: z.infer<typeof listSchema>): Promise<string> {
  const args = [...(input.recursive ? ["-r"] : []), review.context.change.head];
  const entries = await listTree(review, args, input.path ? `${input.path}/` : "");
  if (entries.length === 0) throw new Refusal("There is no such folder.");
  const listing = takeLines(
    review,
    entries,
    input.start ?? 1,
    ({ kind, path }) => `${kind}\t${review.mask(path)}`,
  );
  return maskFound(listing, review.mask, review.signal);
}

export async function searchFiles(review: Review, input: z.infer<typeof searchSchema>): Promise<string> {
  const { repository, head } = review.context.change;
  const entries = await listTree(review, ["-r", head], input.path ?? "");
  if (entries.length === 0) throw new Refusal("There is no such file or folder.");
  const files = entries.filter(({ kind, bytes }) => kind === "file" && bytes <= MAX_FILE_BYTES);
  if (files.reduce((sum, { bytes }) => sum + bytes, 0) > MAX_SEARCH_BYTES) {
    throw new Refusal("That is too much to search at once. Name a folder in it as the path.");
  }
  const pathsOf = new Map<string, string[]>();
  for (const { id, path } of files) (pathsOf.get(id) ?? pathsOf.set(id, []).get(id))?.push(path);

  const pattern = new RegExp(RegExp.escape(input.text), input.ignoreCase ? "i" : "");
  const found: string[] = [];
  let room = sizesOf(review.check).resultChars;
  const names = new Map(files.map(({ id, path }) => [id, path]));
  for await (const { id, content } of readObjects(repository, names, review.signal)) {
    const text = decode(content);
    if (!pattern.test(text)) continue;
    // Matches are taken from the masked text, or a series of searches could spell out a secret.
    const matches = findLines(await maskFound(text, review.mask, review.signal), pattern);
    for (const path of pathsOf.get(id) ?? []) {
      for (const match of matches) {
        const line = `${review.mask(path)}:${match}`;
        room -= line.length + 1;
        if (room < 0) return [...found, "[There are more matches. Narrow the text or the path.]"].join("\n");
        found.push(line);
      }
    }
  }
  const skipped = entries.filter(({ bytes }) => bytes > MAX_FILE_BYTES).length;
  if (found.length === 0) found.push("[No matches.]");
  if (skipped > 0) found.push(`[${plural(skipped, "file")} too large to search.]`);
  return found.join("\n");
}

/** Each matching line's number, and the part of it around the match. */
function findLines(text: string, pattern: RegExp): string[] {
  return text.split("\n").flatMap((line, index) => {
    const at = line.search(pattern);
    if (at < 0) return [];
    const [from, to] = [Math.max(0, at - MAX_MATCH_CHARS / 2), at + MAX_MATCH_CHARS];
    return `${index + 1}: ${from > 0 ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
  });
}

/** As in the diff, NUL bytes are dropped, so that the ASCII in a UTF-16 file can be read and masked. */
const decode = (content: Buffer): string => content.toString().replaceAll("\0", "");

async function listTree({ context, signal }: Review, args: string[], path: string): Promise<TreeEntry[]> {
  const output = await context.change.repository.git(
    ["ls-tree", "-z", "--long", ...args, "--", ...(path ? [`./${path}`] : [])],
    { signal },
  );
  return Array.from(
    output.toString().matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g),
    ([, mode = "", id = "", bytes, path = ""]) => ({
      kind: KINDS[mode] ?? "file",
      id,
      bytes: Number(bytes) || 0,
      path,
    }),
  );
}

/** As many lines from `start` as fit in one result, and how to get the rest. */
function takeLines<T>(
  review: Review,
  items: T[],
  start: number,
  show: (item: T, number: number) => string,
): string {
  if (start > items.length) return `[Nothing here. There are ${plural(items.length, "line")}.]`;
  const lines: string[] = [];
  let room = sizesOf(review.check).resultChars;
  for (const item of items.slice(start - 1)) {
    const number = start + lines.length;
    const line = clip(show(item, number), MAX_LINE_CHARS);
    room -= line.length + 1;
    if (room < 0)
      return [...lines, `[${items.length} lines in all. Go on with start: ${number}.]`].join("\n");
    lines.push(line);
  }
  return lines.join("\n");
}
