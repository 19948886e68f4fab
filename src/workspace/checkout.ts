import { hash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Fault } from "../core/errors.ts";
import { shortCommit } from "../core/text.ts";
import { homeFiles, writeFiles } from "../process/home.ts";
import { ProgramError } from "../process/program.ts";
import { isNoSpaceError } from "../process/write-failure.ts";
import type { CloneRefs } from "../git/clone-refs.ts";
import { git } from "../git/git.ts";
import { readAttributes } from "./attributes.ts";
import { type Manifest, record, removeTouched, toBytes } from "./manifest.ts";
import {
  ATTRIBUTES,
  type BareRepository,
  isShallow,
  touch,
  writeAttributes,
} from "../git/bare-repository.ts";
import { complaintOf, withoutCredentials } from "../git/remote.ts";
import { type Scratch, hasCode, move, newName } from "./scratch.ts";

/** On tmpfs, a write through a memory map can leave a file's change time as it was. */
const TMPFS = 0x01021994;

/** The settings of the repository inside a checkout. */
export const CHECKOUT_CONFIG = `[core]
\trepositoryformatversion = 0
\tfilemode = true
[gc]
\tauto = 0
[user]
\tname = gatefleet
\temail = gatefleet@localhost
`;

/** A tree and a home for commands. The index and the manifest that restore the tree are kept where commands cannot write. */
export class Checkout {
  readonly folder: string;
  readonly tree: string;
  readonly home: string;
  /** Undefined while the tree is in no known state. */
  manifest: Manifest | undefined;
  readonly #bare: BareRepository;
  readonly #refs: CloneRefs;
  readonly #scratch: Scratch;
  readonly #pool: string;

  /** Takes a checkout from the pool where processes leave idle ones, or starts a new one. */
  constructor(bare: BareRepository, scratch: Scratch, pool: string, refs: CloneRefs) {
    this.#bare = bare;
    this.#refs = refs;
    this.#scratch = scratch;
    this.#pool = pool;
    this.folder = scratch.newPath();
    this.tree = join(this.folder, "tree");
    this.home = join(this.folder, "home");
    mkdirSync(pool, { recursive: true });
    // Names start with the time, so the one used last is taken first, and spare ones grow old and are pruned.
    if (
      readdirSync(pool)
        .sort()
        .reverse()
        .some((name) => move(join(pool, name), this.folder))
    ) {
      this.manifest = readManifest(join(this.folder, "manifest"));
    }
  }

  /** Makes the tree exactly this commit and the home new, whatever ran here before. Commands cannot write to a `layer`. */
  async reset(
    commit: string,
    signal: AbortSignal,
    use: "layer" | "writable" = "writable",
  ): Promise<Manifest> {
    const earlier = this.manifest;
    this.manifest = undefined;
    this.#scratch.discard(earlier && (await this.#clean(earlier)) ? this.home : this.folder);
    mkdirSync(this.tree, { recursive: true });
    writeAttributes(this.#bare);
    const filled = this.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit], signal);
    try {
      writeFiles(this.home, homeFiles());
    } finally {
      await filled.catch((error: unknown) => {
        if (!(error instanceof ProgramError)) throw error;
        const transient = !/invalid path|name too long/i.test(error.stderr);
        throw new Fault(`Cannot check out ${shortCommit(commit)}: ${complaintOf(error)}.`, { transient });
      });
    }
    this.#writeRepository(commit);
    const writtenAt = this.#readClock();
    const manifest = await record(toBytes(this.tree), earlier);
    // Git leaves a file that has not changed as it is, even if the attributes that convert it have.
    const attributes = JSON.stringify(await readAttributes(this.tree, manifest));
    manifest.attributes = hash("sha256", attributes);
    if (earlier && earlier.attributes !== manifest.attributes) return this.reset(commit, signal, use);
    manifest.usesLfs = attributes.includes("filter=lfs");
    manifest.isClean = use === "layer";
    // File times move in ticks of up to 10 ms. Wait for the next, or a command's write could leave a file's stamp unchanged.
    while (!Number.isInteger(writtenAt) && this.#readClock() === writtenAt) await setTimeout(1);
    return (this.manifest = manifest);
  }

  /** Removes all that commands may have touched. False if that cannot be told here. */
  async #clean(manifest: Manifest): Promise<boolean> {
    if (manifest.isClean) return true;
    if (statfsSync(this.folder).type === TMPFS) return false;
    await removeTouched(toBytes(this.tree), manifest, this.#scratch);
    return (manifest.isClean = true);
  }

  /** The time by the file system's own clock. */
  #readClock(): number {
    touch(this.folder);
    return statSync(this.folder).ctimeMs;
  }

  /** Runs git on the tree with the cache's settings and the trusted index, never with the tree's own .git. */
  git(args: string[], signal: AbortSignal): Promise<Buffer> {
    const env = {
      GIT_DIR: this.#bare.gitDir,
      GIT_WORK_TREE: this.tree,
      GIT_INDEX_FILE: join(this.folder, "index"),
    };
    return git(args, { cwd: this.tree, env, config: { "core.bare": "false" }, signal });
  }

  /** A repository of the checkout's own, which borrows the cache's objects. */
  #writeRepository(commit: string): void {
    const { gitDir, remote } = this.#bare;
    const own = join(this.tree, ".git");
    const files = new Map<string, string | Buffer>([
      ["HEAD", `${commit}\n`],
      [
        "config",
        `${CHECKOUT_CONFIG}[remote "origin"]\n\turl = ${JSON.stringify(withoutCredentials(remote.url))}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n`,
      ],
      ["packed-refs", [...this.#refs].map(([name, id]) => `${id} ${name}\n`).join("")],
      ["index", readFileSync(join(this.folder, "index"))],
      ["info/attributes", ATTRIBUTES],
      ["objects/info/alternates", `${join(gitDir, "objects")}\n`],
    ]);
    if (isShallow(this.#bare)) files.set("shallow", readFileSync(join(gitDir, "shallow")));
    for (const name of [...files.keys(), "shallow"]) rmSync(join(own, name), { force: true });
    writeFiles(own, files);
    for (const folder of ["refs/heads", "objects/pack", "hooks"])
      mkdirSync(join(own, folder), { recursive: true });
  }

  /** Leaves the checkout for any process to take, without what commands wrote: that could keep the disk full. */
  async returnToPool(): Promise<void> {
    this.#scratch.discard(this.home);
    try {
      if (!this.manifest || !existsSync(this.folder)) return;
      if (!(await this.#clean(this.manifest))) return;
      rmSync(join(this.folder, "manifest"), { force: true });
      writeFileSync(join(this.folder, "manifest"), JSON.stringify(this.manifest));
      move(this.folder, join(this.#pool, `${Date.now()}-${newName()}`));
    } catch (error) {
      // A full disk is better off without it, and the check's result must not be lost over it.
      if (!isNoSpaceError(error)) throw error;
    } finally {
      this.#scratch.discard(this.folder);
    }
  }
}

function readManifest(path: string): Manifest | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8")) as Manifest;
  } catch (error) {
    // Lost in a power cut: the tree is made anew.
    if (error instanceof SyntaxError || hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}
