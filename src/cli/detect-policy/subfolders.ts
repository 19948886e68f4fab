import { posix } from "node:path";
import { ownFiles, shellWord, type Stack, type Tree } from "./stack.ts";

const MANIFEST =
  /^(?:[^/]+\/){1,3}(?:package\.json|go\.mod|Cargo\.toml|pyproject\.toml|setup\.py|requirements\.txt|pom\.xml|CMakeLists\.txt|Makefile)$/;
const NOT_THE_PRODUCT = /(^|\/)(\.[^/]+|examples?|samples?|demos?|docs?|website|bench(marks?)?|templates?)\//;
const MAX_PROJECTS = 50;

/** The stacks of a repository that keeps its projects in subfolders. A project inside one that has tests is left to that one. */
export async function detectInSubfolders(
  tree: Tree,
  detect: (tree: Tree) => Promise<Stack[]>,
): Promise<Stack[]> {
  const manifests = ownFiles(tree, MANIFEST).filter((path) => !NOT_THE_PRODUCT.test(path));
  const stacks: Stack[] = [];
  for (const folder of [...new Set(manifests.map((path) => posix.dirname(path)))].sort()) {
    if (stacks.length >= MAX_PROJECTS || stacks.some((outer) => folder.startsWith(`${outer.folder}/`)))
      continue;
    const list = tree.list.flatMap((path) =>
      path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : [],
    );
    const found = await detect({ list, read: (path) => tree.read(`${folder}/${path}`) });
    stacks.push(...found.map((stack) => movedInto(folder, stack)));
  }
  return stacks;
}

function movedInto(folder: string, { name, setup, test }: Stack): Stack {
  const enter = `cd ${shellWord(folder.startsWith("-") ? `./${folder}` : folder)}`;
  const inside = (glob: string) => `${folder.replace(/[*?[\]{}!\\]/g, "\\$&")}/${glob}`;
  return {
    name,
    folder,
    test: { run: `${enter} && ${test.run}`, junit: test.junit && inside(test.junit) },
    setup: setup && {
      steps: [`(${[enter, ...setup.steps].join(" && ")})`],
      cacheKey: setup.cacheKey.map(inside),
      cachePaths: setup.cachePaths.map(inside),
    },
  };
}
