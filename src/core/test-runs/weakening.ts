import { type Concern, isError } from "../findings.ts";
import { clip, plural } from "../text.ts";
import { failsAlike } from "./base-failures.ts";
import { exactly, leafOf, listNames, shapeOf, unpaired } from "./names.ts";
import type { Census, RunReport } from "./report.ts";

const MAX_DETAIL_CHARS = 1200;
const PASSED_ON_BASE = "It passed on the base.";
const NO_TESTS: Census = { passed: [], failed: [], skipped: [], unnamedPassed: 0, unnamedFailed: 0 };

/** The tests and the harness that a change edits. */
export interface TestEdits {
  paths: string[];
  /** Those of the paths that decide how the tests run. */
  harness: string[];
}

export interface TestRuns {
  change: RunReport;
  base: RunReport;
  /** The base's tests on the new code, if the change edits tests. */
  restored?: RunReport & TestEdits;
}

/** What the base's tests showed, and the change no longer shows. */
export function findLosses({ change, base, restored }: TestRuns): Concern[] {
  const before = base.census ?? NO_TESTS;
  if (!restored) return lostTests(before, change, "");

  const broken = lostTests(before, restored, "With the base's tests on the new code, ");
  if (broken.length > 0) return broken;
  // If every test still passes, the failure is another tool's, as when new code lacks coverage without its new tests.
  const isExplained = countPassed(before) > 0 && restored.harness.length === 0;
  if (!restored.passed && !isExplained && !failsAlike(restored, base)) {
    const test = listNames(restored.harness.length > 0 ? restored.harness : restored.paths);
    const expected = base.passed
      ? "The check passed on the base."
      : "The check failed in another way on the base.";
    return [{ test, expected, happened: `It fails unless this is edited: ${accountOf(restored)}` }];
  }
  return lostTests(before, change, "", { mayBeRenamed: true });
}

/** Tests that failed on the base, and that the change removed or edited rather than made pass. */
export function findSilenced({ change, base, restored }: TestRuns): Concern[] {
  if (base.passed || base.trouble) return [];
  const expected = "It failed on the base.";
  const happened = "The change edits or removes it instead of making it pass.";
  const [mended] = unpaired(base.census?.failed ?? [], change.census?.failed ?? [], [exactly]);
  const after = (restored ?? change).census ?? NO_TESTS;
  const stillRed =
    after.unnamedPassed > 0
      ? intersect(mended, after.failed)
      : unpaired(mended, after.passed, [exactly, leafOf])[0];
  if (stillRed.length > 0) return stillRed.map((test) => ({ test, expected, happened }));
  const isUnnamed = restored && change.passed && mended.length === 0 && failsAlike(restored, base);
  return isUnnamed ? [{ test: listNames(restored.paths), expected, happened }] : [];
}

const intersect = (names: string[], others: string[]) => names.filter((name) => others.includes(name));
export const countPassed = (census: Census | null): number =>
  census ? census.passed.length + census.unnamedPassed : 0;

/** The tests that passed before and do not pass in this run. */
function lostTests(
  before: Census,
  run: RunReport,
  opening: string,
  { mayBeRenamed = false } = {},
): Concern[] {
  const after = run.census ?? NO_TESTS;
  const say = (test: string, what: string): Concern => ({
    test,
    expected: PASSED_ON_BASE,
    happened: opening ? `${opening}it ${what}` : `It now ${what}`,
  });
  const details = new Map(run.details);
  const fails = (test: string) =>
    say(test, `fails: ${clip(details.get(test) ?? "see the log.", MAX_DETAIL_CHARS)}`);
  const [failing] = unpaired(after.failed, before.failed, [exactly]);

  if (before.unnamedPassed > 0 || after.unnamedPassed > 0) {
    const [was, is] = [countPassed(before), countPassed(after)];
    if (is >= was && failing.length === 0) return [];
    const expected = `${plural(was, "test")} passed on the base.`;
    const happened = opening ? `${opening}only ${is} pass.` : `Only ${is} pass now.`;
    return failing.length > 0 ? failing.map(fails) : [{ test: plural(was - is, "test"), expected, happened }];
  }

  // A test that fails or is skipped under its own name is lost, whatever other test has a like name.
  const [absent, added] = unpaired(before.passed, after.passed, [exactly]);
  const [notFailing, newlyFailing] = unpaired(absent, failing, [exactly, leafOf]);
  const [failed] = unpaired(failing, newlyFailing, [exactly]);
  const [notSkipped] = unpaired(notFailing, unpaired(after.skipped, before.skipped, [exactly])[0], [exactly]);
  const [skipped] = unpaired(notFailing, notSkipped, [exactly]);
  const [gone, others] = unpaired(notSkipped, added, [leafOf, shapeOf]);
  const lost = mayBeRenamed && others.length >= gone.length ? [] : gone;
  // When nothing names a failure, the tests did not build or load, and one account holds for all of them.
  const isUnbuilt = !run.passed && failed.length === 0 && lost.length > 0;
  const all = lost.length > 1 ? `${lost[0]} and ${plural(lost.length - 1, "more test")}` : lost.join();
  return [
    ...failed.map(fails),
    ...skipped.map((test) => say(test, "is skipped.")),
    ...(isUnbuilt
      ? [say(all, `does not run. ${accountOf(run)}`)]
      : lost.map((test) => say(test, "does not run."))),
  ];
}

const accountOf = ({ findings }: RunReport): string =>
  clip(findings.find(isError)?.message ?? "", MAX_DETAIL_CHARS);
