import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { z } from "zod";

const KEPT_MS = 30 * 24 * 3600 * 1000;

/** What an earlier command left in a file of the home. One that is missing, or of another form, counts as none. */
export function readState<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
): Promise<z.infer<Schema> | undefined> {
  return readFile(file, "utf8")
    .then((text) => schema.parse(JSON.parse(text)))
    .catch(() => undefined);
}

/** Replaces the file in one step, so that a reader never sees half of it. */
export async function writeState(file: string, state: unknown): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}`;
  await writeFile(draft, JSON.stringify(state));
  await rename(draft, file);
}

/** Removes the files that nobody has written for 30 days. */
export async function pruneStates(folder: string): Promise<void> {
  const names = await readdir(folder);
  // Another command may be pruning too.
  await Promise.allSettled(
    names.map(async (name) => {
      if ((await stat(join(folder, name))).mtimeMs < Date.now() - KEPT_MS) await rm(join(folder, name));
    }),
  );
}
