import { LRUCache } from "lru-cache";
import { shortCommit } from "../../core/text.ts";
import { entriesOf, readCommits } from "../../git/change-entries.ts";
import { tooLarge } from "../../git/change-limits.ts";
import { findBlobs, readObjects } from "../../git/change-objects.ts";
import type { Change } from "../../git/types.ts";
import { createPause } from "../pace.ts";
import { findLeaks, type Leak, type SecretsIn } from "./leaks.ts";
import type { Secret } from "./scan-content.ts";

export interface Scan {
  leaks: Leak[];
  /** The strings to mask. They include secrets that the changed files had before, since a diff shows those too. */
  parts: string[];
}

/** Counted once in each version of each file. */
const MAX_SECRETS = 20_000;
const CACHE_BYTES = 32 * 2 ** 20;

/** A scan depends only on its two commits, so it never goes stale. */
const scans = new LRUCache<string, Scan>({
  max: 4096,
  maxSize: CACHE_BYTES,
  sizeCalculation: ({ leaks, parts }) =>
    parts.reduce((sum, part) => sum + 2 * part.length + 32, 1 + 300 * leaks.length),
});

/** Scans every version of every changed file, the commit messages and the files' names. */
export async function scanChange(change: Change, signal?: AbortSignal): Promise<Scan> {
  const key = `${change.base}..${change.head}`;
  const scan = scans.get(key) ?? (await scanAfresh(change, signal));
  scans.set(key, scan);
  return scan;
}

async function scanAfresh(change: Change, signal?: AbortSignal): Promise<Scan> {
  const [entries, commits, { scanContent }] = await Promise.all([
    entriesOf(change, signal),
    readCommits(change, signal),
    import("./scan-content.ts"),
  ]);
  const pause = createPause(signal);
  const found = new Map<string, Map<string, Secret>>();
  let count = 0;

  async function scan(id: string, content: Buffer) {
    for await (const secret of scanContent(content, pause)) {
      const secrets = found.get(id) ?? new Map<string, Secret>();
      if (secrets.has(secret.value)) continue;
      found.set(id, secrets.set(secret.value, secret));
      if (++count > MAX_SECRETS) throw tooLarge(`its files hold more than ${MAX_SECRETS} secrets`);
    }
  }

  const names = new Map(commits.map(({ commit }) => [commit, `commit ${shortCommit(commit)}`]));
  for (const { file, oldBlobs, blob } of [...entries, ...commits.flatMap((commit) => commit.entries)]) {
    for (const id of [...oldBlobs, blob]) if (id) names.set(id, file.path);
  }
  for await (const { id, content } of readObjects(change.repository, names, signal)) await scan(id, content);
  for (const { commit, entries: touched } of commits) {
    const added = touched.flatMap(({ file }) => (file.status === "added" ? file.path : []));
    await scan(`names in ${commit}`, Buffer.from(added.join("\n")));
  }

  const secretsIn: SecretsIn = (...ids) => ids.flatMap((id) => [...(found.get(id ?? "")?.values() ?? [])]);
  const parts = new Set(secretsIn(...new Set(found.keys())).flatMap((secret) => secret.parts));
  const leaks = count === 0 ? [] : findLeaks(change.head, entries, commits, secretsIn);

  // The base may have taken in an early commit by a squash. Its secret is then the base's, in a file that the diff lacks.
  const paths = leaks.flatMap(({ place, path }) => (place === "history" && path ? path : []));
  const onBase = await findBlobs(change.repository, change.base, paths, signal);
  for await (const { id, content } of readObjects(change.repository, onBase, signal)) await scan(id, content);
  const old = new Set(secretsIn(...onBase.keys()).map(({ value }) => value));
  return {
    leaks: leaks.filter(({ place, value }) => place !== "history" || !old.has(value)),
    parts: [...parts],
  };
}
