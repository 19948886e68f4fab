// What compilers cached during a run on the base, kept as a layer under later trees. A change's own is never kept.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { lutimes, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { matchesAny } from "../core/globs.ts";
import { hasCommit, touch } from "../git/bare-repository.ts";
import type { WorkspaceConfig } from "./config.ts";
import { digest } from "./digest.ts";
import { hasCode, move } from "./scratch.ts";
import { changesBetween, type TreeChange } from "./tree-changes.ts";
import { findFiles, isPlainPath } from "./tree-files.ts";

/** A cache that is older than this is made anew by the next run on the base. */
const RENEW_AFTER_MS = 24 * 3600_000;
const GO_CACHE = "home/.cache/go-build";
const MAVEN_REPOSITORY = "home/.m2/repository";
/** Named by their contents or their version. Maven's `target` is not among them: it would keep the classes of deleted sources. */
const SHARED_FOLDERS = [
  GO_CACHE,
  "home/go/pkg/mod",
  "home/.cargo/registry",
  "home/.cargo/git",
  MAVEN_REPOSITORY,
];
/** The finished programs lie beside these, and are left out, since a change may stop building one. */
const CARGO_FOLDERS = [".fingerprint", "build", "deps", "incremental"];

/** Go does not notice an edit to C code outside a package, nor cargo one to a vendored crate. */
const escapesCompilers = matchesAny(["*.{c,cc,cpp,cxx,h,hh,hpp,inc,a,so}", ".cargo-checksum.json", ".cargo"]);
export const outdatesBuilds = (changes: TreeChange[]): boolean =>
  changes.some(({ path }) => escapesCompilers(path));

export class BuildCache {
  readonly #config: WorkspaceConfig;
  readonly #parent: string;
  readonly #prefix: string;

  constructor(config: WorkspaceConfig, key: string) {
    const { setup, lineage, passVariables } = config.request;
    this.#config = config;
    this.#parent = join(config.projectFolder, "builds");
    this.#prefix = digest([key, setup, lineage, passVariables]);
  }

  /** The layer for a commit's tree, if there is one that is safe for it. */
  async find(commit: string): Promise<string | undefined> {
    const { bare, request } = this.#config;
    mkdirSync(this.#parent, { recursive: true });
    const name = readdirSync(this.#parent)
      .sort()
      .findLast((one) => one.startsWith(this.#prefix));
    const [, madeAt, madeFrom] = name?.split("-") ?? [];
    if (!name || !madeFrom || !(await hasCommit(bare, madeFrom, request.signal))) return undefined;
    if (commit === request.base && Date.now() - Number(madeAt) > RENEW_AFTER_MS) return undefined;
    if (outdatesBuilds(await changesBetween(this.#config, madeFrom, commit))) return undefined;
    try {
      touch(join(this.#parent, name));
    } catch (error) {
      if (hasCode(error, "ENOENT")) return undefined;
      throw error;
    }
    return join(this.#parent, name);
  }

  /** Takes the caches out of what a run on the base wrote. */
  async keep(written: string): Promise<void> {
    const { scratch, request } = this.#config;
    const draft = scratch.newPath();
    const profiles = (await findFiles(written, "tree/**/.cargo-lock")).map(dirname);
    const cargoFolders = profiles.flatMap((profile) => CARGO_FOLDERS.map((name) => join(profile, name)));
    for (const path of [...SHARED_FOLDERS, ...cargoFolders]) {
      if (!(await isPlainPath(written, path))) continue;
      mkdirSync(dirname(join(draft, path)), { recursive: true });
      move(join(written, path), join(draft, path));
    }
    await expireTestResults(draft);
    // Cargo goes by times. These records list a workspace's own sources, which now always seem newer.
    for (const path of await findFiles(draft, "tree/**/dep-*")) await lutimes(join(draft, path), 1, 1);
    // `mvn install` leaves the base's own artifacts among the downloads.
    for (const path of await findFiles(draft, `${MAVEN_REPOSITORY}/**/maven-metadata-local.xml`))
      scratch.discard(join(draft, dirname(path)));
    move(draft, join(this.#parent, `${this.#prefix}-${Date.now()}-${request.base}`));
  }
}

/** Does what `go clean -testcache` does, with a date that no run will reach. `layer` is a folder that holds a `home`. */
export async function expireTestResults(layer: string): Promise<void> {
  if (!(await isPlainPath(layer, GO_CACHE))) return;
  const marker = join(layer, GO_CACHE, "testexpire.txt");
  await rm(marker, { force: true, recursive: true });
  writeFileSync(marker, `${Date.UTC(2200, 0)}000000\n`);
}
