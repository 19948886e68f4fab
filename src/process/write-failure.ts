import { constants } from "node:os";
import { Fault, GatefleetError, faultOf, messageOf } from "../core/errors.ts";
import { throwIfDiskFilled } from "./disk-space.ts";
import { lastLines } from "./output.ts";
import type { CommandResult } from "./types.ts";

const NO_SPACE = /\b(ENOSPC|EDQUOT)\b|no space left on device|dis[ck] quota exceeded|out of diskspace/i;

/** A write failed for lack of space. That says nothing about a change or a repository, and may work later. */
export class DiskFullError extends GatefleetError {
  constructor(complaint: string) {
    super("unavailable", `A disk is full: ${complaint.trim().replace(/\.$/, "")}. Free some space on it.`);
  }
}

/** The error for a text that complains of a full disk or an exceeded quota. */
export function findDiskFull(text: string): DiskFullError | undefined {
  const complaint = text.split(/[\r\n]/).find((line) => NO_SPACE.test(line));
  return complaint === undefined ? undefined : new DiskFullError(complaint);
}

/**
 * For `setup` and agents, whose files are kept: even exit code 0 does not show that those are whole on a full disk.
 * A quota cannot be measured, so the last words of a command that failed count too.
 */
export function throwIfOutOfSpace(result: CommandResult): void {
  throwIfDiskFilled(result);
  const failed = result.ending.kind !== "exited" || result.ending.code !== 0;
  const error = failed && findDiskFull(lastLines(result.output));
  if (error) throw new Fault(error.message, faultOf(error));
}

/** Rethrows an error, as a DiskFullError if it is Node's for a full disk or an exceeded quota. */
export function rethrowDiskFull(error: unknown): never {
  throw isNoSpaceError(error) ? new DiskFullError(messageOf(error)) : error;
}

export function isNoSpaceError(error: unknown): boolean {
  // By number, since Node has no name for EDQUOT.
  const { ENOSPC, EDQUOT } = constants.errno;
  return error instanceof Error && "errno" in error && [ENOSPC, EDQUOT].includes(-Number(error.errno));
}
