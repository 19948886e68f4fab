import { statfsSync } from "node:fs";
import { tmpdir } from "node:os";

const SHARED_MEMORY = "/dev/shm";
const NEEDED_BYTES = 2 * 2 ** 30;

/**
 * A place for temporary folders that is in memory, if the machine has one with room.
 * It is not for homes: the product treats a checkout in memory differently from one on a disk.
 */
export function memoryOrDisk() {
  try {
    const { bavail, bsize } = statfsSync(SHARED_MEMORY);
    return bavail * bsize >= NEEDED_BYTES ? SHARED_MEMORY : tmpdir();
  } catch {
    return tmpdir();
  }
}
