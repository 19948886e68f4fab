import { posix } from "node:path";
import { unescape } from "node:querystring";
import type { ArtifactLocation, SarifRun } from "./schema.ts";

const FILE_SCHEME = /^file:(?:\/\/[^/]*)?/i;
const OTHER_SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
const MAX_BASE_DEPTH = 32;

/** `path` is relative to the scanned tree. Anything outside the tree keeps its `uri`. */
export type ResolvedLocation = { path?: string; uri?: string };

export type Locator = (location: ArtifactLocation | null | undefined) => ResolvedLocation;

/** Follows artifact indexes and base ids. `root` is where the tree was when the scanner ran. */
export function createLocator(run: SarifRun, root: string): Locator {
  const known = new Map<string, ResolvedLocation>();
  return (location) => {
    const direct = location?.uri ? location : run.artifacts?.[location?.index ?? -1]?.location;
    if (!direct?.uri) return {};
    const key = `${direct.uriBaseId}\0${direct.uri}`;
    let resolved = known.get(key);
    if (!resolved) {
      const absolute = resolve(run, direct, root, 0);
      const path = absolute === null ? null : inside(root, absolute);
      resolved = path === null ? { uri: direct.uri } : path === "" ? {} : { path };
      known.set(key, resolved);
    }
    return resolved;
  };
}

function resolve(
  run: SarifRun,
  { uri, uriBaseId }: ArtifactLocation,
  root: string,
  depth: number,
): string | null {
  const reference = (uri ?? "").replace(FILE_SCHEME, "");
  if (OTHER_SCHEME.test(reference)) return null;
  const base = uriBaseId && depth < MAX_BASE_DEPTH ? run.originalUriBaseIds?.[uriBaseId] : undefined;
  const folder = base ? resolve(run, base, root, depth + 1) : root;
  // Scanners leave `#`, `?` and `%` in names unescaped, which a URL parser would cut off or refuse.
  const path = posix.resolve(folder ?? root, unescape(reference));
  // A scanner in a container knows the tree by another name. The spec lets the reader say where a base id is.
  const isForeignBase = depth > 0 && inside(root, path) === null && inside(path, root) === null;
  return isForeignBase ? root : path;
}

function inside(folder: string, path: string): string | null {
  const relative = posix.relative(folder, path);
  return relative === ".." || relative.startsWith("../") ? null : relative;
}
