import type { CommitEntries, DiffEntry } from "../../git/change-entries.ts";
import { isTestPath } from "../guard/paths.ts";
import type { Secret } from "./scan-content.ts";

/** A secret that the change brings in, and where. */
export interface Leak extends Secret {
  /** `history`: a commit added it and a later one took it out. */
  place: "head" | "history" | "message" | "name";
  path?: string;
  /** The first commit that holds it. */
  commit: string;
}

/** The secrets that were found in these objects. */
export type SecretsIn = (...ids: (string | null)[]) => Secret[];

type Placed = Secret & { path: string };

/** Tests are full of made-up passwords, and nothing tells those from real ones. */
export const isDoubtful = ({ confidence, path = "" }: Pick<Leak, "confidence" | "path">): boolean =>
  confidence === "possible" || (confidence === "likely" && isTestPath(path));

const valuesOf = (secrets: Secret[]) => new Set(secrets.map(({ value }) => value));

export function findLeaks(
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

/**
 * The secrets that a file has at the head and lacked at the base. One that another file lost has only moved. But what
 * was let pass as a test's is new once it leaves the tests.
 */
function findGained(entries: DiffEntry[], secretsIn: SecretsIn): Placed[] {
  const covers = (old: Placed, path: string) => !isDoubtful(old) || isDoubtful({ ...old, path });
  const lost = new Map<string, Placed[]>();
  const gained = entries.flatMap(({ file: { path, oldPath = path }, oldBlobs, blob }) => {
    const before = new Map(
      secretsIn(...oldBlobs).map((secret) => [secret.value, { ...secret, path: oldPath }]),
    );
    const after = secretsIn(blob);
    const kept = valuesOf(after);
    for (const [value, old] of before)
      if (!kept.has(value)) (lost.get(value) ?? lost.set(value, []).get(value))?.push(old);
    return after.flatMap((secret) => {
      const old = before.get(secret.value);
      return old && covers(old, path) ? [] : { ...secret, path };
    });
  });
  return gained.filter(({ value, path }) => !lost.get(value)?.some((old) => covers(old, path)));
}
