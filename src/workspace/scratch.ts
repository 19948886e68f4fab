import { randomBytes } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { runProgram } from "../process/program.ts";

const EMPTY_AFTER_MS = 100;

export const PINS = "pins";

/** The home itself may have another path in another container. */
export const pinPrefixOf = (folder: string): string => `${folder.split("/").slice(-3).join("_")}.`;

export const newName = () => randomBytes(6).toString("hex");

/**
 * One process's own folder in a shared home. It holds a named pipe open for as long as it lives, so others can tell a
 * dead process from a paused one, even across containers, where process ids mean nothing.
 */
export class Scratch {
  readonly path: string;
  readonly #aliveFd: number;
  #trash: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #emptying = Promise.resolve();

  private constructor(path: string, aliveFd: number) {
    this.path = path;
    this.#aliveFd = aliveFd;
  }

  static async open(parent: string): Promise<Scratch> {
    const path = join(parent, newName());
    const draft = `${path}.new`;
    mkdirSync(join(draft, PINS), { recursive: true, mode: 0o700 });
    await runProgram("mkfifo", [join(draft, "alive")]);
    const aliveFd = openSync(join(draft, "alive"), constants.O_RDONLY | constants.O_NONBLOCK);
    renameSync(draft, path);
    return new Scratch(path, aliveFd);
  }

  newPath(): string {
    return join(this.path, newName());
  }

  /** Takes something out of its place at once and deletes it soon. Returns where it is until then. */
  discard(path: string | Buffer): string | undefined {
    const target = this.newPath();
    if (!move(path, target)) return undefined;
    this.#trash.push(target);
    this.#timer ??= setTimeout(() => void this.empty(), EMPTY_AFTER_MS).unref();
    return target;
  }

  /** Resolves when the deletions that have started are done. Whoever waits for this before writing cannot outrun them. */
  caughtUp(): Promise<void> {
    return this.#emptying;
  }

  /** Keeps a shared folder from being pruned, until the returned function is called or this process dies. */
  pin(folder: string): () => void {
    const pin = join(this.path, PINS, pinPrefixOf(folder) + newName());
    writeFileSync(pin, "");
    return () => rmSync(pin, { force: true });
  }

  empty(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const paths = this.#trash.splice(0);
    // What cannot be deleted now goes with the whole folder, at the latest when a later process prunes it.
    return (this.#emptying = this.#emptying.then(() => deleteAll(paths)).catch(() => {}));
  }

  async close(): Promise<void> {
    await this.empty();
    await deleteAll([this.path]).finally(() => closeSync(this.#aliveFd));
  }
}

export function isAbandoned(folder: string): boolean {
  try {
    closeSync(openSync(join(folder, "alive"), constants.O_WRONLY | constants.O_NONBLOCK));
    return false;
  } catch (error) {
    return hasCode(error, "ENXIO", "ENOENT");
  }
}

/** Renames, even a folder that a command made read-only. False if another process took it first. */
export function move(from: string | Buffer, to: string | Buffer): boolean {
  try {
    const stats = lstatSync(from);
    if (stats.isDirectory() && (stats.mode & 0o700) !== 0o700) chmodSync(from, stats.mode | 0o700);
    renameSync(from, to);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOENT")) return false;
    throw error;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** Copes with read-only folders and with any depth, and keeps the work off the event loop. */
async function deleteAll(paths: string[]): Promise<void> {
  const script =
    'rm -rf -- "$@" || { find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf -- "$@"; }';
  while (paths.length > 0) await runProgram("/bin/sh", ["-c", script, "sh", ...paths.splice(0, 500)]);
}
