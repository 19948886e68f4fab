import type { Stack } from "./stack.ts";

const languageOf = ({ name }: Stack) => (/^(npm|pnpm|yarn|bun)$/.test(name) ? "node" : name);

/**
 * The base's stacks, fitted to a change that alters how one is installed: one that brings a first dependency, say, or
 * another package manager. Each tree gets its own commands. A change cannot drop a check, and the census compares its tests.
 */
export function fitToChange(onBase: Stack[], onChange: Stack[]): Stack[] {
  return onBase.map((old) => {
    const stack = onChange.find((one) => one.folder === old.folder && languageOf(one) === languageOf(old));
    if (!stack) return old;
    const test = { ...old.test, run: byTree(old.test.run, stack.test.run) };
    const [before = "true", after = "true"] = [old, stack].map(({ setup }) => setup?.steps.join(" && "));
    const setup =
      before === after ? old.setup : { steps: [byTree(before, after)], cacheKey: [], cachePaths: [] };
    return { ...old, test, setup };
  });
}

const byTree = (onBase: string, onChange: string): string =>
  onBase === onChange
    ? onBase
    : `if [ "$(git rev-parse HEAD)" = "$GATEFLEET_BASE" ]; then ${onBase}; else ${onChange}; fi`;
