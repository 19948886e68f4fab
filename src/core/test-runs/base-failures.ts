import { type Finding, isError } from "../findings.ts";
import { exactly, listNames, unpaired } from "./names.ts";
import type { RunReport } from "./report.ts";

export const FAILS_ON_BASE = "fails-on-base";

/** Whether the run's tests, by their names, account for its failure. */
export const hasNamedFailures = ({ census }: RunReport): boolean =>
  census !== null && census.failed.length > 0 && census.unnamedFailed === 0;

const newFailures = (run: RunReport, base: RunReport): string[] =>
  unpaired(run.census?.failed ?? [], base.census?.failed ?? [], [exactly])[0];

/** Whether a failed run has no failing test that the base lacks or, without names, printed the same. */
export function failsAlike(run: RunReport, base: RunReport): boolean {
  if (base.passed || run.ending !== base.ending || newFailures(run, base).length > 0) return false;
  return hasNamedFailures(run) || run.outputDigest === base.outputDigest;
}

/** A failed run's findings, in which what fails on the base too is only a warning. */
export function setOldFailuresApart(run: RunReport, base: RunReport): Finding[] {
  const fresh = newFailures(run, base);
  const [old] = unpaired(run.census?.failed ?? [], fresh, [exactly]);
  if (old.length === 0) return nameFailures(run.findings, fresh);

  const isOld = new Set(old.filter((name) => !fresh.includes(name)));
  const others = run.findings.filter(({ test }) => test === undefined || !isOld.has(test));
  const warning: Finding = {
    rule: FAILS_ON_BASE,
    severity: "warning",
    message: `These fail on the base too, so they are not the change's fault: ${listNames(old)}`,
  };
  if (failsAlike(run, base)) return [...others.filter((finding) => !isError(finding)), warning];
  return [...nameFailures(others.some(isError) ? others : run.findings, fresh), warning];
}

/** Output that is quoted whole may mix old failures with new ones, so its first line names the new ones. */
function nameFailures(findings: Finding[], fresh: string[]): Finding[] {
  if (fresh.length === 0 || findings.some(({ test }) => test !== undefined)) return findings;
  const named = (message: string) => message.replace(/$/m, () => ` Newly failing: ${listNames(fresh)}`);
  return findings.map((finding) =>
    finding.rule === "command-failed" ? { ...finding, message: named(finding.message) } : finding,
  );
}
