import type { Census } from "../../../core/test-runs/report.ts";

const MAX_NAMES = 200_000;
const MAX_NAME_CHARS = 300;

export type TestStatus = "passed" | "failed" | "skipped";

/** Reads one runner's output, a line at a time, and adds what it recognises to a tally. */
export type LineReader = (line: string) => void;

/** Gathers the names that runners print, and the totals that they give. */
export class Tally {
  readonly #names: Record<TestStatus, string[]> = { passed: [], failed: [], skipped: [] };
  readonly #listed = { passed: 0, failed: 0, skipped: 0 };
  readonly #counted = { passed: 0, failed: 0 };
  #hasTotals = false;

  add(status: TestStatus, name: string): void {
    // The name is copied, because a slice of the output would keep all of it in memory.
    if (++this.#listed[status] <= MAX_NAMES) this.#names[status].push(structuredClone(name));
  }

  /** A runner's own summary. One command may start several runners. */
  addTotals(passed: number, failed: number): void {
    this.#counted.passed += passed;
    this.#counted.failed += failed;
    this.#hasTotals = true;
  }

  get isEmpty(): boolean {
    return !this.#hasTotals && Object.values(this.#listed).every((count) => count === 0);
  }

  /** `clean` masks a name and makes its paths relative. */
  toCensus(clean: (text: string) => string): Census {
    const names = (status: TestStatus) => this.#names[status].map((name) => tidyName(name, clean));
    const total = (status: "passed" | "failed") => Math.max(this.#listed[status], this.#counted[status]);
    // Some runners name only their slow tests, which differ from run to run. Then the count is all that holds.
    const namesAll = total("passed") === this.#names.passed.length;
    return {
      passed: namesAll ? names("passed") : [],
      failed: names("failed"),
      skipped: names("skipped"),
      unnamedPassed: namesAll ? 0 : total("passed"),
      unnamedFailed: total("failed") - this.#names.failed.length,
    };
  }
}

export const tidyName = (name: string, clean: (text: string) => string): string =>
  clean(name)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .slice(0, MAX_NAME_CHARS)
    .replace(/\p{Cs}/gu, "");

/** The number before a word in a runner's summary, such as "3 passed". */
export function countOf(word: string, summary: string): number {
  return Number(new RegExp(`(\\d+) ${word}\\b`).exec(summary)?.[1] ?? 0);
}
