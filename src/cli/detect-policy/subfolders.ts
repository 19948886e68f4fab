import { posix } from "node:path";
import { escapeGlob, productFiles, shellWord, type Stack, type Tree } from "./stack.ts";
import { detectUnsupported } from "./unsupported.ts";

const MANIFEST =
  /^(?:[^/]+\/){1,3}(?:package\.json|go\.mod|Cargo\.toml|pyproject\.toml|setup\.py|requirements\.txt|pom\.xml|CMakeLists\.txt|Makefile)$/;
/** Inside a project, these hold its helpers and its tests' inputs. */
const HELPERS = /(^|\/)([\w-]*tests?([_-]\w+)?|e2e|spec|fuzz|scripts?|tools?|deps|external)\//;
const MAX_PROJECTS = 50;

/** The projects in subfolders that no project around them tests. */
export async function detectInSubfolders(
  tree: Tree,
  atRoot: Stack[],
  detect: (tree: Tree) => Promise<Stack[]>,
): Promise<Stack[]> {
  const stacks: Stack[] = [];
  for (const folder of [...new Set(productFiles(tree, MANIFEST).map((path) => posix.dirname(path)))].sort()) {
    const around = [...atRoot, ...stacks.filter((outer) => folder.startsWith(`${outer.folder}/`))];
    const isInner = around.length > 0;
    // A Makefile is taken to know the whole project.
    const isLeftOut = isInner && (HELPERS.test(`${folder}/`) || around.some(({ name }) => name === "make"));
    if (isLeftOut || stacks.length >= MAX_PROJECTS) continue;
    const list = tree.list.flatMap((path) =>
      path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : [],
    );
    const inside: Tree = { list, read: (path) => tree.read(`${folder}/${path}`) };
    // A project builds the C code inside it.
    const covered = isInner ? ["make", "cmake", ...around.flatMap(({ covers = [] }) => covers)] : [];
    // Such a Makefile needs packages that nothing here installs, and would block changes to every other project.
    if (detectUnsupported(inside, []).length > 0) covered.push("make");
    for (const stack of await detect(inside))
      if (!covered.includes(stack.name)) stacks.push(movedInto(folder, stack));
  }
  return stacks;
}

function movedInto(folder: string, { setup, test, ...stack }: Stack): Stack {
  const enter = `cd ${shellWord(folder.startsWith("-") ? `./${folder}` : folder)}`;
  const inside = (glob: string) => `${escapeGlob(folder)}/${glob}`;
  return {
    ...stack,
    folder,
    test: { run: `${enter} && ${test.run}`, junit: test.junit && inside(test.junit) },
    setup: setup && {
      steps: [`(${[enter, ...setup.steps].join(" && ")})`],
      cacheKey: setup.cacheKey.map(inside),
      cachePaths: setup.cachePaths.map(inside),
    },
  };
}
