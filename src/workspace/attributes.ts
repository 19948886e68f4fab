import { foldersOf, fromBytes, type Manifest } from "./manifest.ts";
import { readFileInside } from "./tree-files.ts";

const MAX_ATTRIBUTES_BYTES = 100 * 2 ** 20;

/** The .gitattributes files of a checkout that was just reset, in the order of their paths. */
export async function readAttributes(
  tree: string,
  manifest: Manifest,
): Promise<[path: string, text: string][]> {
  const paths = foldersOf(manifest)
    .filter(([, { files }]) => files.some(([name]) => name === ".gitattributes"))
    .map(([prefix]) => fromBytes(`${prefix}.gitattributes`));
  const found: [string, string][] = [];
  for (const path of paths.sort())
    found.push([path, String(await readFileInside(tree, path, MAX_ATTRIBUTES_BYTES))]);
  return found;
}
