import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { type Habits, habitsOf } from "./habits.ts";
import { createLocator, type Locator, type ResolvedLocation } from "./locations.ts";
import { type Notice, readNotices } from "./notices.ts";
import { readRules } from "./rules.ts";
import { type Level, logSchema, type SarifResult, resultSchema, type SarifRun } from "./schema.ts";

const MAX_RESULTS = 50_000;
/** What a verdict depends on, of all that the spec lets a run keep in other files. */
const NEEDED_PARTS = ["results", "invocations", "driver", "extensions", "artifacts"];

/** One problem that a scanner reports. */
export interface Alert extends ResolvedLocation {
  rule: string;
  level: Level;
  message: string;
  line?: number;
  /** It has no line, or only the empty stretch at the start of the file that scanners give in place of none. */
  aboutWholeFile: boolean;
  suppressed: boolean;
}

export interface ScanReport {
  alerts: Alert[];
  /** What the scanner says that it could not do, in a run that otherwise worked. */
  notices: Notice[];
  /** One for each well-known scanner that has a run in the report. */
  habits: Habits[];
}

/** Its message follows the words "its report". */
export class UnusableReport extends Error {}

/** `root` is where the tree was when the scanner ran. */
export async function parseReport(
  text: string,
  root: string,
  pause: () => Promise<void>,
): Promise<ScanReport> {
  const json = parseJson(text);
  await pause();
  const withoutRoot = (message: string) => message.replaceAll(`${root}/`, "");
  const report: ScanReport = { alerts: [], notices: [], habits: [] };
  for (const [runIndex, run] of validate(logSchema, json, []).runs.entries()) {
    const locate = createLocator(run, root);
    const habits = habitsOf(run.tool.driver.name);
    if (habits && !report.habits.includes(habits)) report.habits.push(habits);
    const { notices, failure } = readNotices(run, locate, habits);
    if (failure) throw new UnusableReport(`says that the scan failed: ${failure}`);
    for (const { paths, message } of notices) report.notices.push({ paths, message: withoutRoot(message) });
    // The spec keeps an empty list for "nothing found". No list means that the scan did not happen.
    if (!run.results) throw new UnusableReport("has no `results`, so the scan did not run");
    const elsewhere = NEEDED_PARTS.find((part) => [run.externalPropertyFileReferences?.[part]].flat()[0]);
    if (elsewhere) {
      throw new UnusableReport(`keeps its ${elsewhere} in other files. Have the scanner write one file`);
    }
    const describe = readRules(run);
    for (const [index, raw] of run.results.entries()) {
      const result = validate(resultSchema, raw, ["runs", runIndex, "results", index]);
      if (!isAlert(result)) continue;
      const { rule, level, message } = describe(result);
      const { path, uri, line, aboutWholeFile } = locationOf(run, result, locate);
      if (path && habits?.unparsedRules?.includes(rule)) report.notices.push({ paths: [path], message });
      const alert: Alert = {
        rule,
        level,
        message: withoutRoot(message),
        path,
        uri,
        line,
        aboutWholeFile,
        suppressed: isSuppressed(result),
      };
      if (report.alerts.push(alert) > MAX_RESULTS) {
        throw new UnusableReport(
          `has more than ${MAX_RESULTS} results. Scan fewer files, or with fewer rules`,
        );
      }
      await pause();
    }
  }
  return report;
}

function parseJson(text: string): unknown {
  // Trimming also drops a byte order mark.
  const json = text.trim();
  if (json === "") throw new UnusableReport("is empty");
  try {
    return JSON.parse(json);
  } catch (error) {
    // The error's own text quotes a fragment, which could be part of a secret that the mask would then miss.
    const position = /at position \d+/.exec(messageOf(error))?.[0];
    const advice = "If the scanner prints other text too, have it write a file and name that in `report`";
    throw new UnusableReport(`is not JSON in UTF-8${position ? ` (${position})` : ""}. ${advice}`);
  }
}

function validate<Value>(schema: z.ZodType<Value>, value: unknown, at: (string | number)[]): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const path = z.core.toDotPath([...at, ...(issue?.path ?? [])]) || "the top level";
  throw new UnusableReport(`is not SARIF 2.1.0 (${path}: ${issue?.message})`);
}

function isAlert({ kind, baselineState }: SarifResult): boolean {
  return (
    baselineState !== "absent" && kind !== "pass" && kind !== "notApplicable" && kind !== "informational"
  );
}

/** `state` is what drafts of the spec called `status`. */
function isSuppressed({ suppressions }: SarifResult): boolean {
  const statuses = (suppressions ?? []).map(({ status, state }) => status ?? state ?? "accepted");
  return statuses.length > 0 && statuses.every((status) => status === "accepted");
}

function locationOf(
  run: SarifRun,
  result: SarifResult,
  locate: Locator,
): ResolvedLocation & Pick<Alert, "line" | "aboutWholeFile"> {
  const physical = result.locations?.find((each) => each.physicalLocation)?.physicalLocation;
  const resolved = locate(physical?.artifactLocation ?? result.analysisTarget);
  const logical = result.locations?.[0]?.logicalLocations?.[0];
  if (!resolved.path)
    return {
      uri: resolved.uri ?? logical?.fullyQualifiedName ?? logical?.name ?? undefined,
      aboutWholeFile: true,
    };
  const { startLine, endLine, endColumn } = physical?.region ?? {};
  if (!startLine || startLine < 1) return { path: resolved.path, aboutWholeFile: true };
  return {
    path: resolved.path,
    line: startLine,
    aboutWholeFile: (endLine ?? startLine) === 1 && endColumn === 1,
  };
}
