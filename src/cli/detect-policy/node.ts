import { z } from "zod";
import { anyHolds, ownFiles, type Stack, type Tree } from "./stack.ts";
import { GatefleetError } from "../../core/errors.ts";

const table = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  name: z.string().catch(""),
  packageManager: z.string().catch(""),
  workspaces: z.unknown().optional(),
  scripts: table,
  dependencies: table,
  devDependencies: table,
  optionalDependencies: table,
  peerDependencies: table,
});
type Manifest = z.infer<typeof manifestSchema>;

interface Manager {
  name: "npm" | "pnpm" | "yarn" | "bun";
  /** The package that provides it, for a machine that lacks it. */
  provider?: string;
  install: string;
  /** Runs a script in every workspace that has it. */
  each: (script: string) => string;
  /** The files that decide what it installs. */
  settings: string[];
  writes?: string[];
}

const PLACEHOLDER = /no test specified|^\s*(true|exit \d|echo\b[^&;|]*((&&|;)\s*exit \d)?)?\s*$/;
/** A place for downloads. Left in the checkout or the home directory, they would be copied for every check. */
const DISCARDED = "~/.gatefleet-store && rm -rf ~/.gatefleet-store";
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];
const HOOK_INSTALLER = /^(npx )?(husky( install)?|simple-git-hooks|lefthook install|patch-package)$/;

export async function detectNode(tree: Tree): Promise<Stack | null> {
  if (!tree.list.includes("package.json")) return null;
  const root = await readManifest(tree, "package.json");
  if (!root)
    throw new GatefleetError(
      "invalid",
      "package.json is not a valid JSON object. Fix it, or write a gatefleet.yaml.",
    );
  const isMonorepo =
    Boolean(root.workspaces) || /^packages:/m.test((await tree.read("pnpm-workspace.yaml")) ?? "");
  const manifests = [root];
  for (const path of isMonorepo ? ownFiles(tree, /\/package\.json$/) : []) {
    const manifest = await readManifest(tree, path);
    if (manifest) manifests.push(manifest);
  }
  const hasTests = ({ scripts }: Manifest) => !PLACEHOLDER.test(scripts.test ?? "");
  const manager = await managerOf(tree, root);
  const { name, provider } = manager;
  // Bun is its own test runner, and needs no script.
  const isBare =
    name === "bun" && !manifests.some(hasTests) && ownFiles(tree, /[._](test|spec)\.[jt]sx?$/).length > 0;
  if (!manifests.some(hasTests) && !isBare) return null;

  const build = (await needsBuild(tree, root)) ? `${name} run build && ` : "";
  const test = {
    run: build + (isBare ? "bun test" : hasTests(root) ? testLine(name, root) : manager.each("test")),
  };
  const versions = manifests.flatMap((manifest) =>
    [
      manifest.dependencies,
      manifest.devDependencies,
      manifest.optionalDependencies,
      manifest.peerDependencies,
    ].flatMap(Object.values<string>),
  );
  if (versions.length === 0 && !isMonorepo && name === "npm") return { name, test };

  // These put what was made from the sources into node_modules, where the base's copy would hide the change.
  const readsSources =
    versions.some((version) => version.startsWith("file:")) ||
    manifests.some(({ scripts }) =>
      INSTALL_SCRIPTS.some((script) => scripts[script] && !HOOK_INSTALLER.test(scripts[script])),
    );
  const everywhere = isMonorepo ? "**/" : "";
  const isTracked = (setting: string) => tree.list.some((path) => `${path}/`.startsWith(`${setting}/`));
  const settings = manager.settings.filter(isTracked);
  const steps = [
    ...(provider ? [`(command -v ${name} || npm install --global --prefix ~/.local ${provider})`] : []),
    manager.install,
  ];
  const cacheKey = readsSources ? [] : [`${everywhere}package.json`, ...settings];
  const hooks = isTracked(".husky") ? [".husky/_"] : [];
  return {
    name,
    covers: isMonorepo ? ["npm", "pnpm", "yarn", "bun"] : [],
    test,
    setup: {
      steps,
      cacheKey,
      cachePaths: [`${everywhere}node_modules`, ...(manager.writes ?? []), ...hooks],
    },
  };
}

/** Jest and Vitest only count the tests that pass, unless they are asked for their names. */
function testLine(manager: Manager["name"], { scripts }: Manifest): string {
  const last = /(?:^|&&|;)\s*(?:\w+=\S* |cross-env )*(jest|vitest)(?: [^&|;]*)?$/.exec(scripts.test ?? "");
  const flag =
    !last || /--reporter|--verbose/.test(last[0])
      ? ""
      : last[1] === "jest"
        ? " --verbose"
        : " --reporter=verbose";
  return `${manager}${manager === "bun" ? " run" : ""} test${flag && manager === "npm" ? " --" : ""}${flag}`;
}

async function readManifest(tree: Tree, path: string): Promise<Manifest | undefined> {
  const text = (await tree.read(path)) ?? "";
  try {
    return manifestSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

async function managerOf(tree: Tree, root: Manifest): Promise<Manager> {
  const has = (path: string) => tree.list.includes(path);
  const [, declared, version] = /^(npm|pnpm|yarn|bun)@(\d[\w.-]*)/.exec(root.packageManager) ?? [];
  const npmLocks = ["package-lock.json", "npm-shrinkwrap.json"];
  const usesPnpm = has("pnpm-lock.yaml") || has("pnpm-workspace.yaml");
  const bunLocks = ["bun.lock", "bun.lockb"];
  const locked = npmLocks.some(has) ? "npm" : bunLocks.some(has) ? "bun" : has("yarn.lock") ? "yarn" : "npm";
  const name = declared ?? (usesPnpm ? "pnpm" : /\bbunx? /.test(root.scripts.test ?? "") ? "bun" : locked);
  const eachWithNpm = (script: string) => `npm run ${script} --workspaces --if-present`;

  if (name === "bun") {
    return {
      name,
      provider: `bun@${version ?? 1}`,
      install: `bun install ${bunLocks.some(has) ? "--frozen-lockfile" : "--no-save"} --cache-dir ${DISCARDED}`,
      each: (script) => `bun run --filter '*' ${script}`,
      settings: bunLocks,
    };
  }
  if (name === "pnpm") {
    const lock = await tree.read("pnpm-lock.yaml");
    const format = /^lockfileVersion: ['"]?(\d+)/m.exec(lock ?? "")?.[1];
    return {
      name,
      provider: `pnpm@${version ?? (format === "5" ? 7 : format === "6" ? 8 : 10)}`,
      install: `pnpm install ${lock === null ? "--no-lockfile" : "--frozen-lockfile"} --store-dir ${DISCARDED}`,
      each: (script) => `pnpm --recursive run ${script}`,
      settings: ["pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs"],
    };
  }
  if (name === "yarn") {
    const lock = await tree.read("yarn.lock");
    const settings = ["yarn.lock", ".yarnrc", ".yarnrc.yml", ".yarn"];
    const isClassic = version
      ? version.startsWith("1.")
      : !has(".yarnrc.yml") && !lock?.includes("\n__metadata:");
    if (isClassic) {
      const install = `yarn install ${lock === null ? "--no-lockfile" : "--frozen-lockfile"} --cache-folder ${DISCARDED}`;
      return { name, provider: `yarn@${version ?? 1}`, install, each: eachWithNpm, settings };
    }
    return {
      name,
      provider: `@yarnpkg/cli-dist@${version ?? 4}`,
      // Plug'n'Play finds its cache by a relative path, so the cache has to move with the checkout.
      install: `YARN_ENABLE_GLOBAL_CACHE=false YARN_ENABLE_MIRROR=false yarn install ${lock === null ? "--no-immutable" : "--immutable"}`,
      each: (script) => `yarn workspaces foreach --all run ${script}`,
      settings,
      writes: [".yarn", ".pnp.*", ...(lock === null ? ["yarn.lock"] : [])],
    };
  }
  const install = npmLocks.some(has) ? "npm ci" : "npm install --no-package-lock";
  return { name: "npm", install, each: eachWithNpm, settings: npmLocks };
}

/** Whether the tests load built files that neither the repository holds nor the test script builds. */
async function needsBuild(tree: Tree, { name, scripts }: Manifest): Promise<boolean> {
  const { build, test = "", pretest = "", prepare = "" } = scripts;
  if (!build || /(?<![\w/])build(?![\w/])/.test(`${pretest} ${test} ${prepare}`)) return false;
  const outputs = ["dist", "build", "lib", "out"].filter(
    (folder) => !tree.list.some((path) => path.includes(`${folder}/`)),
  );
  if (outputs.length === 0) return false;
  const folder = `(${outputs.join("|")})`;
  if (new RegExp(`(^|[\\s'"/])${folder}/`).test(test)) return true;
  const isEntryBuilt = new RegExp(`"(main|import|require|default|exports|\\.)":\\s*"(\\./)?${folder}/`).test(
    (await tree.read("package.json")) ?? "",
  );
  const entry = isEntryBuilt ? `|\\.\\./?|${name.replaceAll(/\W/g, "\\$&") || "\\.\\."}` : "";
  const imports = new RegExp(`(from |require\\(|import\\()["']((\\.\\.?/)+${folder}(/[^"']*)?${entry})["']`);
  return anyHolds(
    tree,
    ownFiles(tree, /(^|\/)(tests?\/.*|[^/]*\b(test|spec))\.[cm]?[jt]sx?$/).slice(0, 20),
    imports,
  );
}
