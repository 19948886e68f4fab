import { Fault } from "../../core/errors.ts";
import { type Finding, isError, judge, type Judgement } from "../../core/findings.ts";
import type { SarifCheck } from "../../core/policy/scanners.ts";
import { type DiffEntry, entriesOf } from "../../git/change-entries.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { adviseOnWaivers, applyWaiver } from "../waivers.ts";
import { findHidingComments } from "./comments.ts";
import { findIntroduced, type NewAlert } from "./compare.ts";
import { describeGaps } from "./gaps.ts";
import type { Alert } from "./report.ts";
import { scanCommit } from "./scan.ts";
import { LEVELS } from "./schema.ts";
import { type ScannedTree, withBaseSettings } from "./settings.ts";

/** Runs a scanner, and holds against the change only what the base does not have. */
export async function runSarifCheck(check: SarifCheck, context: CheckContext): Promise<Judgement> {
  const entries = await entriesOf(context.change, context.signal);
  const tree = await withBaseSettings(check, entries, context);
  const changed = [...tree.changed.keys()];
  const head = await scanCommit(check, context, { side: "head", commit: tree.commit, changed });
  const gaps = await describeGaps(check, head.notices, tree, createPause(context.signal));

  const introduced = await dropInherited(check, context, head.alerts, entries, tree);
  const comments = await Promise.all(head.habits.map((each) => findHidingComments(check, each, context)));
  const findings = [...introduced.map((alert) => toFinding(check, alert)), ...comments.flat()]
    .map((finding) => applyWaiver(check, finding))
    .sort((a, b) => Number(isError(b)) - Number(isError(a)));
  // What the agent can mend goes to the agent first. A syntax error is both a finding and a gap.
  const doubt = gaps.doubt ?? head.doubt;
  if (doubt && !findings.some(isError)) throw doubt;
  const all = [...findings, ...gaps.warnings];
  return { ...judge(all), advice: adviseOnWaivers(check, all), reproduce: check.run };
}

async function dropInherited(
  check: SarifCheck,
  context: CheckContext,
  alerts: Alert[],
  entries: DiffEntry[],
  { changed, restored }: ScannedTree,
): Promise<NewAlert[]> {
  if (alerts.length === 0) return [];
  const inRestored = alerts.filter(({ path }) => restored.has(path ?? ""));
  const head = alerts
    .filter(({ path }) => !restored.has(path ?? ""))
    .map((alert) => withPath(alert, changed.get(alert.path ?? "")));
  const base = await scanBase(check, context, [...head, ...inRestored], entries);
  return [
    ...(await findIntroduced({ base, head }, entries, context)),
    // These files are as on the base, so they are compared as if the change did not touch them.
    ...(await findIntroduced({ base, head: inRestored }, [], context)),
  ];
}

function withPath(alert: Alert, path: string | undefined): Alert {
  if (!path || !alert.path) return alert;
  return { ...alert, path, message: alert.message.split(alert.path).join(path) };
}

async function scanBase(
  check: SarifCheck,
  context: CheckContext,
  head: Alert[],
  entries: DiffEntry[],
): Promise<Alert[]> {
  try {
    return (await scanCommit(check, context, { side: "base", changed: [] })).alerts;
  } catch (error) {
    // Some scanners fail when there is nothing to scan yet. What is in a new file needs no base to be new.
    const added = new Set(entries.flatMap(({ file }) => (file.status === "added" ? file.path : [])));
    const isLasting = error instanceof Fault && !error.details.transient;
    if (isLasting && head.every(({ path }) => added.has(path ?? ""))) return [];
    throw error;
  }
}

function toFinding(
  { threshold, suppressions }: SarifCheck,
  { rule, level, message, path, uri, line, suppressed, fingerprint }: NewAlert,
): Finding {
  const isExcused = suppressed && suppressions === "warn";
  const rejects = !isExcused && LEVELS.indexOf(level) >= LEVELS.indexOf(threshold);
  const label = rejects ? "Suppressed, which does not excuse it: " : "Suppressed: ";
  return {
    rule,
    severity: rejects ? "error" : "warning",
    message: `${suppressed ? label : ""}${message}${uri ? ` (in ${uri})` : ""}`,
    ...(path !== undefined && { path }),
    ...(line !== undefined && { line }),
    fingerprint,
  };
}
