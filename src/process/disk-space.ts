import { statfs } from "node:fs/promises";
import { Fault } from "../core/errors.ts";
import { lastLines } from "./output.ts";
import type { CommandResult } from "./types.ts";

const SAMPLE_MS = 100;
/** A volume is full when its free bytes or inodes are below both a fixed amount and this share of its total. */
const RESERVE = { bytes: 64 * 2 ** 20, inodes: 100, share: 0.02 };
/** A failed write is often deleted before the next sample. So if the command complains, this many reserves count as full. */
const RESERVES_AFTER_COMPLAINT = 16;
const COMPLAINT = /\bENOSPC\b|no space left on device|disk is full/i;

/**
 * Throws a transient Fault if a volume that the command writes to ran out of space while it ran.
 * Call it before holding a command's failure against the change.
 */
export function throwIfDiskFilled({ fullFolder, output }: CommandResult): void {
  if (fullFolder === undefined) return;
  const reason = `The disk that holds ${fullFolder} was full while a command ran. Free some space on it.`;
  throw new Fault(`${reason}\n${lastLines(output)}`.trim(), { transient: true });
}

/** Records how low the folders' free space gets. One look at the end would miss a neighbour that has cleaned up. */
export function watchDisks(folders: string[]) {
  const lowest = new Map<string, number>();
  let sampling: Promise<unknown> | undefined;

  async function sample(folder: string): Promise<void> {
    const reserves = await countFreeReserves(folder);
    lowest.set(folder, Math.min(reserves, lowest.get(folder) ?? Infinity));
  }
  // A folder that the command removed cannot be measured, and is no evidence either way.
  const sampleAll = () => Promise.allSettled(folders.map(sample));
  const tick = () => void (sampling ??= sampleAll().then(() => (sampling = undefined)));
  const timer = setInterval(tick, SAMPLE_MS);
  tick();

  return {
    async stop(): Promise<void> {
      clearInterval(timer);
      await Promise.all([sampling, sampleAll()]);
    },
    findFull(output: string): string | undefined {
      const needed = COMPLAINT.test(output) ? RESERVES_AFTER_COMPLAINT : 1;
      return folders.find((folder) => (lowest.get(folder) ?? Infinity) < needed);
    },
  };
}

/** A volume's free bytes or inodes, whichever are scarcer, as a multiple of the reserve. */
async function countFreeReserves(folder: string): Promise<number> {
  const { bavail, blocks, bsize, ffree, files } = await statfs(folder);
  // A file system with no fixed limit, such as btrfs for inodes, reports a total of zero.
  const count = (free: number, total: number, amount: number) =>
    total === 0 ? Infinity : free / Math.min(amount, total * RESERVE.share);
  return Math.min(count(bavail * bsize, blocks * bsize, RESERVE.bytes), count(ffree, files, RESERVE.inodes));
}
