import { Fault } from "../core/errors.ts";
import { CHANGE_LIMITS, inMebibytes, tooLarge } from "./change-limits.ts";
import { listEntries } from "./trees.ts";
import type { Repository } from "./types.ts";

/**
 * The contents of git objects, one at a time, from one git process. The caller may overwrite them.
 * `names` maps each object's id to what a message calls it.
 */
export async function* readObjects(
  repository: Repository,
  names: ReadonlyMap<string, string>,
  signal?: AbortSignal,
): AsyncGenerator<{ id: string; content: Buffer }> {
  if (names.size === 0) return;
  const stdin = `${[...names.keys()].join("\n")}\n`;
  let header = "";
  let totalBytes = 0;
  let unread = names.size;
  let object: { id: string; bytes: Buffer; filled: number } | undefined;

  function begin(id = "", size = Number.NaN) {
    if (Number.isNaN(size))
      throw new Fault(`The repository cache lacks ${names.get(id)}`, { transient: true });
    if (size > CHANGE_LIMITS.fileBytes) {
      const what = `${names.get(id)} is over ${inMebibytes(CHANGE_LIMITS.fileBytes)}`;
      throw tooLarge(what, "Keep such files out of git, or in Git LFS");
    }
    totalBytes += size;
    if (totalBytes > CHANGE_LIMITS.totalBytes) {
      throw tooLarge(
        `the versions of its files add up to more than ${inMebibytes(CHANGE_LIMITS.totalBytes)}`,
      );
    }
    // git ends each object with a line feed.
    return { id, bytes: Buffer.allocUnsafe(size + 1), filled: 0 };
  }

  for await (const chunk of repository.stream(["cat-file", "--batch", "--buffer"], { stdin, signal })) {
    for (let at = 0; at < chunk.length;) {
      if (!object) {
        const end = chunk.indexOf("\n", at);
        header += chunk.toString("latin1", at, end === -1 ? undefined : end);
        if (end === -1) break;
        const [id, , size] = header.split(" ");
        [object, header, at] = [begin(id, Number(size)), "", end + 1];
      }
      const copied = chunk.copy(object.bytes, object.filled, at);
      at += copied;
      object.filled += copied;
      if (object.filled < object.bytes.length) break;
      yield { id: object.id, content: object.bytes.subarray(0, -1) };
      object = undefined;
      unread--;
    }
  }
  if (unread > 0) throw new Fault("git stopped before it had printed every file", { transient: true });
}

/** The blobs that a commit has at these paths, as `readObjects` takes them. */
export async function findBlobs(
  repository: Repository,
  commit: string,
  paths: string[],
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const wanted = new Set(paths);
  const entries = await listEntries(repository, commit, signal);
  const blobs = entries.map((entry) => /^\d+ blob (\w+)\t(.*)/s.exec(entry) ?? []);
  return new Map(blobs.flatMap(([, id = "", path = ""]) => (wanted.has(path) ? [[id, path]] : [])));
}
