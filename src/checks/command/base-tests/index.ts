import type { CommandCheck } from "../../../core/policy/command.ts";
import type { TestEdits } from "../../../core/test-runs/weakening.ts";
import { type DiffEntry, entriesOf } from "../../../git/change-entries.ts";
import { readObjects } from "../../../git/change-objects.ts";
import { queryObjects } from "../../../git/object-queries.ts";
import { commitEdits, listFiles, type TreeEdit, writeBlob } from "../../../git/trees.ts";
import type { Change } from "../../../git/types.ts";
import { mixedFileOf } from "./mixed-files.ts";
import { isHarness, matchesTests } from "./paths.ts";
import { findScripts } from "./scripts.ts";

export interface BaseTests extends TestEdits {
  /** The change's code and dependencies, with the tests and the harness as the base has them. */
  commit: string;
}

/** Null if the change leaves the tests and the harness alone. */
export async function composeBaseTests(
  check: CommandCheck,
  change: Change,
  signal: AbortSignal,
): Promise<BaseTests | null> {
  const { repository, base, head } = change;
  const entries = await entriesOf(change, signal);
  const read = async (path: string) =>
    (await queryObjects(repository, ["cat-file", "blob", `${base}:${path}`], signal)).toString();
  const scripts = await findScripts(check.run, new Set(await listFiles(repository, base, signal)), read);
  const isListed = matchesTests(check.tests || []);
  const isTest = (path: string) => isListed(path) || scripts.has(path);

  const edits: (TreeEdit & { isHarness: boolean })[] = [];
  const restore = (path: string, entry: TreeEdit["entry"]) =>
    edits.push({ path, entry, isHarness: isHarness(path) || scripts.has(path) });
  const mixed: DiffEntry[] = [];
  for (const entry of entries) {
    const { path, oldPath = path, status } = entry.file;
    if (isTest(path) && (status === "added" || status === "renamed")) restore(path, null);
    if (isTest(oldPath) && status !== "added") restore(oldPath, entry.before);
    if (!isTest(path) && entry.after.mode.startsWith("100") && mixedFileOf(path)) mixed.push(entry);
  }
  for (const edit of await restoreParts(mixed, check, change, signal)) edits.push(edit);
  if (edits.length === 0) return null;

  const paths = (some: typeof edits) => some.map(({ path }) => path).sort();
  const commit = await commitEdits(repository, head, edits, "Put back the base's tests", signal);
  return { commit, paths: paths(edits), harness: paths(edits.filter((edit) => edit.isHarness)) };
}

async function restoreParts(
  entries: DiffEntry[],
  check: CommandCheck,
  { repository }: Change,
  signal: AbortSignal,
) {
  const names = new Map(
    entries.flatMap(({ file, oldBlobs, after }) => [...oldBlobs, after.id].map((id) => [id, file.path])),
  );
  const texts = new Map<string | undefined, string>();
  for await (const { id, content } of readObjects(repository, names, signal))
    texts.set(id, new TextDecoder().decode(content));

  const edits = [];
  for (const { file, oldBlobs, after } of entries) {
    const [kind, text = ""] = [mixedFileOf(file.path), texts.get(after.id)];
    const restored = kind?.restore(texts.get(oldBlobs[0]) ?? "", text, check.run);
    if (!kind || restored === undefined || restored === text) continue;
    const entry = { mode: after.mode, id: await writeBlob(repository, restored, signal) };
    edits.push({ path: file.path, entry, isHarness: kind.isHarness });
  }
  return edits;
}
