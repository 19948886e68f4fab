import type { Finding } from "../findings.ts";

/** What a command may run on: the change merged with its base, the base's tip, or the first with the tests of the second. */
export const TREES = ["change", "base", "base-tests"] as const;
export type Tree = (typeof TREES)[number];

/** A check run's tree is one of those, or a commit of a landing queue. */
export const RUN_TREES = [...TREES, "landing"] as const;

/** The tests that one run had. A name is there once for each test that has it. */
export interface Census {
  passed: string[];
  failed: string[];
  skipped: string[];
  /** Tests that the runner only counted. */
  unnamedPassed: number;
  unnamedFailed: number;
}

/** What a command found on one tree. */
export interface RunReport {
  passed: boolean;
  findings: Finding[];
  /** For the operator, if the run failed as if its environment lacked something. */
  advice?: string;
  /** How it ended, such as "exited 1". */
  ending: string;
  /** A hash of its output without paths, times and ids. */
  outputDigest: string;
  /** Null if nothing is known of its tests. */
  census: Census | null;
  /** What the first few failing tests printed, by name. */
  details: [test: string, detail: string][];
  /** The commit that it really ran on, if that is another with the same files. */
  reusedFrom?: string;
  /** Trouble that is the change's fault only if the base does not have it. `reason` is for the case that it does. */
  trouble?: { kind: "no-program" | "no-report" | "no-tree"; reason: string };
}
