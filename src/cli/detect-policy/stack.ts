export interface Tree {
  /** The tracked paths. */
  list: string[];
  /** A file's text; null if there is no such file. */
  read: (path: string) => Promise<string | null>;
}

/** How one kind of project is set up and tested. Only `setup` has the network. */
export interface Stack {
  name: string;
  /** The subfolder that holds the project, if it is not at the root. */
  folder?: string;
  /** The stacks, by name, whose projects in its subfolders it tests too. */
  covers?: string[];
  /** An empty `cacheKey` means that what setup makes depends on the sources, so it must not be reused. */
  setup?: { steps: string[]; cacheKey: string[]; cachePaths: string[] };
  test: { run: string; junit?: string; paths?: string[] };
}

/** The paths that match, leaving out other people's code and sample projects. */
export function ownFiles({ list }: Tree, pattern: RegExp): string[] {
  const foreign = /(^|\/)(node_modules|vendor|third_party|testdata|_*fixtures_*|\.?venv|site-packages)\//;
  return list.filter((path) => pattern.test(path) && !foreign.test(path));
}

/** Whether one of the files matches. A read may cost a process, so only the first hundred are tried. */
export async function anyHolds(tree: Tree, paths: string[], pattern: RegExp): Promise<boolean> {
  for (const path of paths.slice(0, 100)) {
    if (pattern.test((await tree.read(path)) ?? "")) return true;
  }
  return false;
}

/** A word that the shell takes literally. */
export function shellWord(word: string): string {
  return /^[\w@./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

export const escapeGlob = (path: string): string => path.replace(/[*?[\]{}!\\]/g, "\\$&");

/** The paths that match and belong to the product, rather than to its examples, docs or tools. */
export function productFiles(tree: Tree, pattern: RegExp): string[] {
  const aside = /(^|\/)(\.[^/]+|examples?|samples?|demos?|docs?|website|bench(marks?)?|templates?)\//;
  return ownFiles(tree, pattern).filter((path) => !aside.test(path));
}
