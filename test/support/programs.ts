import { spawnSync } from "node:child_process";

/** CI installs every program, so there a missing one fails its tests instead of skipping them. */
export const required = process.env.CI === "true";

export function has(program) {
  return required || spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0;
}

export const hasSandbox =
  required || spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;
