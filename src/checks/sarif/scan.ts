import { Fault } from "../../core/errors.ts";
import type { SarifCheck } from "../../core/policy/scanners.ts";
import { clip } from "../../core/text.ts";
import { inMebibytes } from "../../git/change-limits.ts";
import { throwIfDiskFilled } from "../../process/disk-space.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { readGosecLog } from "./gosec.ts";
import { parseReport, type ScanReport, UnusableReport } from "./report.ts";
import { findOversized, withoutDefaultExclusions } from "./semgrep.ts";

const MAX_REPORT_BYTES = 32 * 2 ** 20;
const MAX_QUOTED_CHARS = 1500;

export interface ScanTarget {
  side: "head" | "base";
  /** A commit to scan in place of that side's own. */
  commit?: string;
  /** The files in the tree that the change adds or edits. */
  changed: string[];
}

export interface Scan extends ScanReport {
  /** Why the report may be incomplete. Its alerts hold, but it cannot pass a change. */
  doubt?: Fault;
}

/** Runs the scanner on one commit. Throws a Fault unless it ran to its end and left a valid report. */
export async function scanCommit(
  check: SarifCheck,
  context: CheckContext,
  { side, commit, changed }: ScanTarget,
): Promise<Scan> {
  const { report, timeoutSeconds } = check;
  const workspace = await context.workspace({
    commit: commit ? { id: commit } : side,
    forCommands: true,
    restoreTracked: true,
    baseSetup: check.setupFrom === "base",
  });
  if (report) await workspace.remove(report);
  const result = await workspace.run(withoutDefaultExclusions(check), {
    timeoutSeconds,
    signal: context.signal,
    maxStdoutBytes: MAX_REPORT_BYTES,
  });
  const scanner = side === "base" ? "On the base commit, the scanner" : "The scanner";

  function broken(what: string, transient: boolean): Fault {
    context.log(result.output);
    const output = clip(context.mask(result.output).trim(), MAX_QUOTED_CHARS);
    const lines = [`${scanner}${what}.`, output && `It printed:\n${output}`, result.withheld];
    return new Fault(lines.filter(Boolean).join("\n"), { transient });
  }

  // Even a valid report may lack what the scanner could not write down on its way.
  throwIfDiskFilled(result);
  if (result.ending.kind === "signalled") throw broken(` was killed by ${result.ending.signal}`, true);
  if (result.ending.kind === "timed-out") {
    throw broken(
      ` did not finish in ${timeoutSeconds} s. Raise \`timeoutSeconds\` if it needs longer`,
      false,
    );
  }
  const { code } = result.ending;
  if (code === 126 || code === 127)
    throw broken(" could not be started. Install it on the workers, or in `setup`", false);

  // A scanner that uses the network may work on the next try.
  const text = report ? (await workspace.read(report, MAX_REPORT_BYTES))?.toString() : result.stdout;
  if (text === undefined)
    throw broken(` exited with code ${code} and did not write ${report}`, check.network);
  if (text === null) {
    throw new Fault(
      `${scanner}'s report is over ${inMebibytes(MAX_REPORT_BYTES)}. Scan fewer files, or with fewer rules.`,
    );
  }
  const parsed = await parseReport(text, workspace.path, createPause(context.signal)).catch(
    (error: unknown) => {
      if (!(error instanceof UnusableReport)) throw error;
      throw broken(` exited with code ${code}, and its report ${error.message}`, check.network);
    },
  );
  const isGosec = parsed.habits.some(({ name }) => name === "gosec");
  const logged = isGosec ? readGosecLog(result.stdout ?? "", workspace.path, changed) : undefined;
  const scan: Scan = { ...parsed, notices: [...parsed.notices, ...(logged ?? [])] };

  // Many scanners exit with a failure when they find something, so the code alone proves nothing.
  const isExplained = scan.alerts.length > 0 || scan.notices.some(({ paths }) => paths.length > 0);
  if (code !== 0 && !isExplained)
    throw broken(` exited with code ${code}, and its report gives no reason`, check.network);
  if (code !== 0 && isGosec && !logged) {
    scan.doubt = new Fault(
      `gosec exited with code ${code}, which stands for a finding or for a failed build. So that the two can be told apart, have it write to \`report\` and add \`-stdout -verbose text 2>&1\`.`,
    );
  }
  if (changed.length > 0 && parsed.habits.some(({ name }) => name === "semgrep"))
    scan.notices.push(...(await findOversized(check, context, commit ?? context.change.head, changed)));
  if (report) context.log(result.output);
  context.log(`Results on the ${side} commit: ${scan.alerts.length}\n`);
  return scan;
}
