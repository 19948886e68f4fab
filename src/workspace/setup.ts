import { join, posix } from "node:path";
import { Fault } from "../core/errors.ts";
import { FIXTURES, matchesAny, matchesFromRoot } from "../core/globs.ts";
import type { Setup } from "../core/policy/setup.ts";
import { shortCommit } from "../core/text.ts";
import { describeFailure } from "../process/command.ts";
import { searchPath } from "../process/environment.ts";
import { isWithin } from "../process/mounts.ts";
import type { Checkout } from "./checkout.ts";
import { listEntries } from "../git/trees.ts";
import { fromBytes } from "./manifest.ts";
import { hasCommit, touch } from "../git/bare-repository.ts";
import type { WorkspaceConfig } from "./config.ts";
import { digest } from "./digest.ts";
import { changesBetween, type TreeChange } from "./tree-changes.ts";
import { type SetupRun, runSetup } from "./run-setup.ts";
import { type Prepared, type Snapshot, isInGitFolder, publishSnapshot, readSnapshot } from "./snapshot.ts";
import { SetupFailure } from "./types.ts";

/** Part of every key, so that caches which another version laid out differently are never read. */
const LAYOUT = 2;

/** Package managers read these without being told to. They are part of every key, since the first of its kind is easily forgotten. */
const isReadByInstallers = matchesAny([
  "{package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-lock.yaml,pnpm-workspace.yaml,bun.lock,bun.lockb}",
  "{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.*,pnpmfile.js,bunfig.toml,binding.gyp,.nvmrc,.node-version,.tool-versions}",
  "**/{patches,.yarn,.mvn}/**",
  "{pyproject.toml,setup.py,setup.cfg,uv.lock,uv.toml,poetry.lock,poetry.toml,Pipfile,Pipfile.lock,.python-version}",
  "*{requirements,constraints}*.{txt,in}",
  "**/requirements/*.{txt,in}",
  "{go.mod,go.sum,go.work,Cargo.toml,Cargo.lock,rust-toolchain,rust-toolchain.toml,pom.xml,Gemfile,Gemfile.lock,*.gemspec}",
  "**/.cargo/config{,.toml}",
  `!${FIXTURES}`,
]);

/** Gets what `setup` makes for a commit, from the cache or by running it in the checkout. */
export async function prepare(
  config: WorkspaceConfig,
  setup: Setup,
  checkout: Checkout,
  commit: string,
): Promise<Prepared> {
  const { base } = config.request;
  let onBase: SetupRun | undefined;

  const folder = await cacheFolder(config, setup, commit);
  if (folder) {
    if (!readSnapshot(folder)) onBase = await runSetup(config, setup, checkout, base);
    if (onBase?.snapshot) publishSnapshot(onBase.snapshot, folder, config.scratch);
    const cached = await reuse(config, setup, folder, commit);
    if (cached) return cached;
  }

  const own = await runSetup(config, setup, checkout, commit);
  if (own.snapshot) return { snapshot: own.snapshot, changes: [] };
  // The base proves nothing here, since it may not need the package that could not be fetched.
  if (own.outage) throw outageFault(own.outage);
  // The base is really run: a cached success says nothing about the registry today.
  onBase = commit === base ? own : (onBase ?? (await runSetup(config, setup, checkout, base)));
  if (onBase.snapshot) {
    config.scratch.discard(onBase.snapshot.folder);
    throw new SetupFailure(own.result);
  }
  if (onBase.outage) throw outageFault(onBase.outage);
  const { ending, withheld } = onBase.result;
  const how = describeFailure({ ...onBase.result, withheld: null });
  throw new Fault(`setup fails on the base ${shortCommit(base)}, so the change is not at fault: it ${how}`, {
    transient: ending.kind !== "exited",
    advice: withheld ? `In \`setup\`: ${withheld}` : undefined,
  });
}

function outageFault(ending: string): Fault {
  return new Fault(`setup met an outage of a registry or the network: it ${ending}`, { transient: true });
}

/** Where the base's setup is cached. Undefined if there is no key, or the commit changes one of its files. */
async function cacheFolder(
  config: WorkspaceConfig,
  setup: Setup,
  commit: string,
): Promise<string | undefined> {
  if (setup.cacheKey.length === 0) return undefined;
  const { base, passVariables, signal } = config.request;
  const isListed = matchesFromRoot(setup.cacheKey);
  const named = new Set(setup.run.match(/[\w./@-]+/g)?.map((word) => posix.normalize(word)));
  const isKey = (path: string) => isListed(path) || isReadByInstallers(path) || named.has(path);
  const keyFiles = async (at: string) =>
    (await listEntries(config.bare, at, signal))
      // A submodule's commit is always part of the key, since setup may fetch it.
      .filter((entry) => entry.startsWith("160000") || isKey(entry.slice(entry.indexOf("\t") + 1)));
  const [atBase, atCommit] = await Promise.all([keyFiles(base), keyFiles(commit)]);
  const hasListed = atBase.some(
    (entry) => entry.startsWith("160000") || isListed(entry.slice(entry.indexOf("\t") + 1)),
  );
  if (!hasListed || digest(atBase) !== digest(atCommit)) return undefined;
  const toolchain = [config.sandbox, process.version, process.arch, searchPath()];
  return join(config.projectFolder, "setups", digest([LAYOUT, setup, passVariables, toolchain, atBase]));
}

async function reuse(
  config: WorkspaceConfig,
  setup: Setup,
  folder: string,
  commit: string,
): Promise<Prepared | undefined> {
  const { signal, log } = config.request;
  const snapshot = readSnapshot(folder);
  if (!snapshot || !(await hasCommit(config.bare, snapshot.commit, signal))) return undefined;
  touch(folder);
  const isCached = matchesFromRoot(setup.cachePaths);
  // Anything else may have been built from the base's sources, and leaving it out would fail the checks.
  const stray = snapshot.paths.find(({ path }) => !isInGitFolder(path) && !isCached(fromBytes(path)));
  if (stray || snapshot.boundTo) {
    const why = stray
      ? `it also writes ${fromBytes(stray.path)}, which cachePaths does not list`
      : "its files hold their checkout's path, which only a sandbox can keep the same";
    log(`setup is not cached: ${why}.\n`);
    return undefined;
  }

  const changes = await changesBetween(config, snapshot.commit, commit);
  if (snapshot.paths.some((made) => changes.some((change) => collides(made.path, change)))) return undefined;
  log(`setup: taken from the cache of ${shortCommit(snapshot.commit)}\n`);
  return { snapshot, changes };
}

/** Fits what setup made of the base into another commit's tree, without covering any of that commit's files. */
export async function carryOver(
  config: WorkspaceConfig,
  snapshot: Snapshot,
  commit: string,
): Promise<Prepared> {
  const changes = await changesBetween(config, snapshot.commit, commit);
  const made = snapshot.paths.filter(({ tracked }) => !tracked).map(({ path }) => path);
  // Files committed into, say, node_modules would stand in for the tools that setup installs there.
  const taken = made.find((path) => changes.some((change) => change.path.startsWith(`${path}/`)));
  if (taken) {
    throw new Fault(
      `The change commits files under ${fromBytes(taken)}, which setup makes, so no scanner can be trusted in it.`,
    );
  }
  return {
    snapshot,
    changes: [],
    leftOut: made.filter((path) => changes.some((change) => collides(path, change))),
  };
}

/** Whether a path that setup made would cover the change's own files, or lies in a folder that the change replaced. */
function collides(made: string, { status, path }: TreeChange): boolean {
  return isWithin(made, path) || (status !== "M" && isWithin(path, made));
}
