import { LRUCache } from "lru-cache";
import { shortCommit } from "../../core/text.ts";
import { type CommitEntries, type DiffEntry, entriesOf, readCommits } from "../../git/change-entries.ts";
import { tooLarge } from "../../git/change-limits.ts";
import { readObjects } from "../../git/change-objects.ts";
import type { Change } from "../../git/types.ts";
import { createPause } from "../pace.ts";
import type { Secret } from "./scan-content.ts";

/** A secret that the change brings in, and where. */
export interface Leak extends Secret {
  /** `history`: a commit added it and a later one took it out. */
  place: "head" | "history" | "message" | "name";
  path?: string;
  /** The first commit that holds it. */
  commit: string;
}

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

type SecretsIn = (...ids: (string | null)[]) => Secret[];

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
  return { leaks: count === 0 ? [] : findLeaks(change.head, entries, commits, secretsIn), parts: [...parts] };
}

const valuesOf = (secrets: Secret[]) => new Set(secrets.map(({ value }) => value));

function findLeaks(
  head: string,
  entries: DiffEntry[],
  commits: CommitEntries[],
  secretsIn: SecretsIn,
): Leak[] {
  // Parents come first, so a secret that a commit inherits and no earlier commit brought in is from outside the change.
  const old = valuesOf(entries.flatMap(({ oldBlobs }) => secretsIn(...oldBlobs)));
  const brought = new Map<string, Leak>();
  const outsideFiles: Leak[] = [];
  for (const { commit, entries: touched } of commits) {
    for (const { value } of touched.flatMap(({ oldBlobs }) => secretsIn(...oldBlobs))) {
      if (!brought.has(value)) old.add(value);
    }
    for (const { file, blob } of touched) {
      for (const secret of secretsIn(blob)) {
        const earlier = brought.get(secret.value);
        if (!earlier && !old.has(secret.value)) {
          brought.set(secret.value, { ...secret, place: "history", path: file.path, commit });
        }
      }
    }
    for (const secret of secretsIn(commit)) outsideFiles.push({ ...secret, place: "message", commit });
    for (const secret of secretsIn(`names in ${commit}`))
      outsideFiles.push({ ...secret, place: "name", commit });
  }

  const atHead = findGained(entries, secretsIn).map((secret): Leak => ({
    ...secret,
    place: "head",
    commit: brought.get(secret.value)?.commit ?? head,
  }));
  for (const { value } of atHead) brought.delete(value);
  return [...atHead, ...outsideFiles, ...brought.values()];
}

/** The secrets that a file has at the head and lacked at the base. One that another file lost has only moved. */
function findGained(entries: DiffEntry[], secretsIn: SecretsIn): (Secret & { path: string })[] {
  const lost = new Set<string>();
  const gained = entries.flatMap(({ file, oldBlobs, blob }) => {
    const [before, after] = [valuesOf(secretsIn(...oldBlobs)), secretsIn(blob)];
    const kept = valuesOf(after);
    for (const value of before) if (!kept.has(value)) lost.add(value);
    return after.filter(({ value }) => !before.has(value)).map((secret) => ({ ...secret, path: file.path }));
  });
  return gained.filter(({ value }) => !lost.has(value));
}
