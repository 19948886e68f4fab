import { Fault } from "../../core/errors.ts";
import { type Finding, isError, judge, type Judgement } from "../../core/findings.ts";
import type { SarifCheck } from "../../core/policy/scanners.ts";
import { type DiffEntry, entriesOf } from "../../git/change-entries.ts";
import type { CheckContext } from "../types.ts";
import { findIntroduced } from "./compare.ts";
import type { Alert, ScanReport } from "./report.ts";
import { scanCommit } from "./scan.ts";
import { LEVELS } from "./schema.ts";

/** Runs a scanner, and holds against the change only what the base does not have. */
export async function runSarifCheck(check: SarifCheck, context: CheckContext): Promise<Judgement> {
  const entries = await entriesOf(context.change, context.signal);
  const head = await scanCommit(check, context, "head");
  const gaps = describeGaps(head, entries);
  const introduced =
    head.alerts.length === 0 ? [] : await dropInherited(check, context, head.alerts, entries);
  const findings = introduced.map((alert) => toFinding(check, alert));
  findings.sort((a, b) => Number(isError(b)) - Number(isError(a)));
  return { ...judge([...findings, ...gaps]), reproduce: check.run };
}

/** An old file that the scanner cannot read must not block every change. One that this change touches was not judged. */
function describeGaps({ unscanned }: ScanReport, entries: DiffEntry[]): Finding[] {
  const touched = new Set(entries.map(({ file }) => file.path));
  return unscanned.map(({ path, message }) => {
    if (touched.has(path))
      throw new Fault(`The scanner failed on ${path}, which the change touches: ${message}`);
    return {
      rule: "not-scanned",
      severity: "warning",
      message: `The scanner failed on this file: ${message}`,
      path,
    };
  });
}

async function dropInherited(
  check: SarifCheck,
  context: CheckContext,
  head: Alert[],
  entries: DiffEntry[],
): Promise<Alert[]> {
  let base: Alert[];
  try {
    base = (await scanCommit(check, context, "base")).alerts;
  } catch (error) {
    // Some scanners fail when there is nothing to scan yet. What is in a new file needs no base to be new.
    const added = new Set(entries.flatMap(({ file }) => (file.status === "added" ? file.path : [])));
    const isLasting = error instanceof Fault && !error.details.transient;
    if (isLasting && head.every(({ path }) => added.has(path ?? ""))) return head;
    throw error;
  }
  return findIntroduced({ base, head }, entries, context);
}

function toFinding(
  { threshold }: SarifCheck,
  { rule, level, message, path, uri, line, suppressed }: Alert,
): Finding {
  const rejects = !suppressed && LEVELS.indexOf(level) >= LEVELS.indexOf(threshold);
  return {
    rule,
    severity: rejects ? "error" : "warning",
    message: `${suppressed ? "Suppressed: " : ""}${message}${uri ? ` (in ${uri})` : ""}`,
    ...(path !== undefined && { path }),
    ...(line !== undefined && { line }),
  };
}
