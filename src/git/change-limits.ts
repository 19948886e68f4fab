import { Fault } from "../core/errors.ts";

const MIB = 2 ** 20;

/** The largest change that is judged. Each limit is listed in docs/scanners.md. */
export const CHANGE_LIMITS = {
  files: 50_000,
  commits: 10_000,
  /** Changed files, summed over the commits. */
  fileVersions: 200_000,
  fileBytes: 128 * MIB,
  /** Every version of every changed file, together. */
  totalBytes: 2048 * MIB,
  /** One text file's diff. */
  patchBytes: 32 * MIB,
};

export const inMebibytes = (bytes: number): string => `${bytes / MIB} MiB`;

export function tooLarge(what: string, remedy = "Split it into smaller changes"): Fault {
  return new Fault(`The change is too large to judge: ${what}. ${remedy}.`);
}
