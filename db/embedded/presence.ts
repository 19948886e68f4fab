// A process shows that it is present by keeping a named pipe open for reading. The kernel closes the pipe however
// the process ends, so unlike a process id this never mistakes a zombie or a reused id for the living.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  existsSync,
  mkdtempSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
} from "node:fs";
import { join } from "node:path";
import { programEnvironment } from "./programs.ts";

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

/** Makes those of the pipes that do not exist. Others may be doing the same. */
export function makePipes(paths: string[]): void {
  if (paths.every(existsSync)) return;
  try {
    execFileSync("mkfifo", ["-m", "600", ...paths], { env: programEnvironment(), stdio: "pipe" });
  } catch (error) {
    if (!paths.every(existsSync)) throw error;
  }
}

/** The caller is present until the descriptor is closed. */
export function hold(pipe: string): number {
  return openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
}

export function isHeld(pipe: string): boolean {
  try {
    closeSync(openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    if (codeOf(error) === "ENXIO" || codeOf(error) === "ENOENT") return false;
    throw error;
  }
}

/** A lock is a folder with its owner's pipe in it. No name is used twice, so removing a dead pipe cannot hit a successor's. */
export function isLocked(lock: string): boolean {
  for (const name of existsSync(lock) ? readdirSync(lock) : []) {
    if (isHeld(join(lock, name))) return true;
    rmSync(join(lock, name), { force: true });
  }
  return false;
}

/** The descriptor that holds the lock, also in the children that inherit it; null if another process has the lock. */
export function tryLock(lock: string): number | null {
  if (isLocked(lock)) return null;
  const bid = mkdtempSync(`${lock}-`);
  let descriptor: number | undefined;
  try {
    const pipe = join(bid, randomUUID());
    makePipes([pipe]);
    descriptor = hold(pipe);
    // A folder can be renamed onto another only if that one is empty.
    renameSync(bid, lock);
    return descriptor;
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    rmSync(bid, { recursive: true, force: true });
    if (codeOf(error) === "ENOTEMPTY" || codeOf(error) === "EEXIST") return null;
    throw error;
  }
}
