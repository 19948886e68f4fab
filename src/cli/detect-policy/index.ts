import { stringify } from "yaml";
import { fitToChange } from "./changed-tools.ts";
import { detectCargo, detectCMake, detectGo, detectMake, detectMaven } from "./compiled.ts";
import { detectNode } from "./node.ts";
import { detectPython, isPythonProject } from "./python.ts";
import type { Stack, Tree } from "./stack.ts";
import { detectInSubfolders } from "./subfolders.ts";
import { detectUnsupported } from "./unsupported.ts";

/**
 * A gatefleet.yaml that fits the tree, and a change to it if one is given, or null if there are no tests. A repository of
 * several stacks gets a check for each, and `stack` lists them. Throws a GatefleetError if a manifest cannot be parsed.
 */
export async function detectPolicy(
  tree: Tree,
  changed?: Tree,
): Promise<{ yaml: string; stack: string } | null> {
  let tested = await findStacks(tree);
  // The base comes first, so that a change cannot choose its own tests. A manifest that it breaks fails in setup.
  if (changed && tested.length > 0) tested = fitToChange(tested, await findStacks(changed).catch(() => []));
  else if (changed) tested = await findStacks(changed);
  if (tested.length === 0) return null;
  const stacks = [...tested, ...detectUnsupported(tree, tested)];
  const lines = [
    "# A change passes QA, then SecOps, before a person sees it.",
    "",
    ...setupLines(stacks.flatMap((stack) => stack.setup ?? [])),
    "qa:",
    "  # Checks run in a sandbox. Grant more with `network: true`, `env: [NAME]` or `mounts: [PATH]`.",
    ...stacks.flatMap(({ test, ...stack }) => [
      `  - name: ${inline(stacks.length > 1 ? checkNameOf(stack) : "tests")}`,
      "    type: command",
      `    run: ${inline(test.run)}`,
      ...(test.junit ? [`    junit: ${inline(test.junit)}`] : []),
      ...(test.paths ? [`    paths: ${inline(test.paths)}`] : []),
    ]),
    "  # Warns of deleted or skipped tests and of edits to CI settings. `deny: [GLOB]` rejects edits to a path.",
    "  - name: guard",
    "    type: guard",
    "",
    "secops:",
    "  - name: secrets",
    "    type: secrets",
  ];
  return {
    yaml: `${lines.join("\n")}\n`,
    stack: tested.map(({ name, folder }) => (folder ? `${name} in ${folder}` : name)).join(", "),
  };
}

async function findStacks({ list, read }: Tree): Promise<Stack[]> {
  const tracked = new Set(list);
  const tree: Tree = {
    list,
    read: async (path) =>
      tracked.has(path)
        ? ((await read(path))?.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n") ?? null)
        : null,
  };
  const atRoot = await detectStacks(tree);
  const declared = [...atRoot, ...(await detectInSubfolders(tree, atRoot, detectStacks))];
  // Python tests need no manifest.
  return declared.length > 0 ? declared : [await detectPython(tree)].filter((stack) => stack !== null);
}

async function detectStacks(tree: Tree): Promise<Stack[]> {
  const declared = [
    detectNode,
    detectGo,
    detectCargo,
    detectMaven,
    detectCMake,
    ...(isPythonProject(tree) ? [detectPython] : []),
  ];
  const stacks = (await Promise.all(declared.map((detect) => detect(tree)))).filter(
    (stack) => stack !== null,
  );
  if (stacks.length > 0) return stacks;
  // A Makefile beside a manifest mostly wraps the same tests, and does not say what to install.
  const other = await detectMake(tree);
  return other ? [other] : [];
}

function checkNameOf({ name, folder = "" }: Pick<Stack, "name" | "folder">): string {
  const place = folder === name ? "" : folder.replace(/[^\w.-]+/g, " ").slice(-40);
  return `${place} ${name} tests`.replace(/^\W+/, "");
}

function setupLines(setups: NonNullable<Stack["setup"]>[]): string[] {
  if (setups.length === 0) return [];
  const cachePaths = setups.flatMap((setup) => setup.cachePaths);
  const cache = [
    "  # What it installs is reused until a change touches one of these.",
    `  cacheKey: ${inline(setups.flatMap((setup) => setup.cacheKey))}`,
    ...(cachePaths.length > 0 ? [`  cachePaths: ${inline(cachePaths)}`] : []),
  ];
  return [
    "# Runs before the checks, with the network.",
    "setup:",
    `  run: ${inline(setups.flatMap((setup) => setup.steps).join(" && "))}`,
    ...(setups.every((setup) => setup.cacheKey.length > 0)
      ? cache
      : ["  # No cacheKey: installing builds from the sources, so it runs for every change."]),
    "",
  ];
}

function inline(value: string | string[]): string {
  return stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trim();
}
