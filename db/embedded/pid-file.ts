import { readFileSync } from "node:fs";
import { join } from "node:path";

export const pidFileOf = (data: string): string => join(data, "postmaster.pid");

/** What the server last said of itself, as pg_ctl reads it. A killed server leaves its file behind. */
export function readPidFile(data: string): { pid: number; ready: boolean } | null {
  try {
    const lines = readFileSync(pidFileOf(data), "utf8").split("\n");
    const pid = Number(lines[0]);
    return pid > 0 ? { pid, ready: lines[7]?.trim() === "ready" } : null;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return null;
    throw error;
  }
}
