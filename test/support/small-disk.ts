import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./temporary.ts";

export const canMount = process.platform === "linux" && process.getuid() === 0;

/** A volume of 16 MB and 2,000 inodes, which is unmounted when the test ends. */
export function mountSmallDisk() {
  const path = temporaryFolder();
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m,nr_inodes=2000", "tmpfs", path]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
  const filler = join(path, "filler");
  const fillWith = (line) => void spawnSync("sh", ["-c", `mkdir ${filler} && cd ${filler} && ${line}`]);
  return {
    path,
    fill: () => fillWith("cat /dev/zero > zeros"),
    fillInodes: () => fillWith("seq 2000 | xargs touch"),
    free: () => rmSync(filler, { recursive: true }),
  };
}
