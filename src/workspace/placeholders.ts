import { readdirSync } from "node:fs";
import { Fault } from "../core/errors.ts";
import { matchesFromRoot } from "../core/globs.ts";
import { plural } from "../core/text.ts";
import type { Checkout } from "./checkout.ts";
import { foldersOf, type Manifest, fromBytes, onDisk, toBytes } from "./manifest.ts";
import { readFileInside } from "./tree-files.ts";

// A checkout has an empty folder for a submodule and a pointer for a Git LFS file. Their addresses come from the
// change, so the worker's credentials never fetch them. Checks run on such stand-ins could pass or fail wrongly.

const MAX_POINTER_BYTES = 1024;

export interface Placeholders {
  submodules: string[];
  largeFiles: string[];
}

/** Looks through a checkout that was just reset. */
export async function findPlaceholders(
  checkout: Checkout,
  manifest: Manifest,
  signal: AbortSignal,
): Promise<Placeholders> {
  // Git checks out an empty folder only for a submodule.
  const submodules = foldersOf(manifest).flatMap(([prefix, { files, folders }]) =>
    prefix && files.length + folders.length === 0 ? prefix.slice(0, -1) : [],
  );
  const { usesLfs } = manifest;
  const listed = usesLfs ? await checkout.git(["ls-files", "-z", ":(attr:filter=lfs)"], signal) : "";
  return { submodules, largeFiles: listed.toString().split("\0").filter(Boolean) };
}

/** The fault to throw, unless setup fetched each one or the policy says that the checks do not need it. */
export async function findMissing(
  tree: string,
  { submodules, largeFiles }: Placeholders,
  notNeeded: string[] = [],
): Promise<Fault | undefined> {
  if (submodules.length + largeFiles.length === 0) return undefined;
  const isWaived = matchesFromRoot(notNeeded);
  const empty = submodules
    .filter((path) => readdirSync(onDisk(`${toBytes(tree)}/${path}`)).length === 0)
    .map(fromBytes)
    .filter((path) => !isWaived(path));
  if (empty.length > 0) return missing("submodule", empty, "git submodule update --init --recursive");

  const pointers: string[] = [];
  for (const path of largeFiles.filter((name) => !isWaived(name))) {
    // A file past the limit is no pointer.
    const bytes = await readFileInside(tree, path, MAX_POINTER_BYTES).catch(() => null);
    if (bytes?.toString().startsWith("version https://git-lfs.github.com/spec/")) pointers.push(path);
  }
  return pointers.length > 0
    ? missing("Git LFS file", pointers, "git lfs install --local && git lfs pull")
    : undefined;
}

function missing(noun: string, paths: string[], command: string): Fault {
  const names = paths.slice(0, 3).join(", ") + (paths.length > 3 ? ", …" : "");
  return new Fault(
    `The checkout lacks ${plural(paths.length, noun)} (${names}). Fetch what is missing in the policy's setup (\`${command}\`), or list it in setup.notNeeded.`,
  );
}
