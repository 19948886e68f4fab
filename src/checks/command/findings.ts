import { Fault } from "../../core/errors.ts";
import { type Finding, isError } from "../../core/findings.ts";
import type { CommandCheck } from "../../core/policy/command.ts";
import { firstLine, plural } from "../../core/text.ts";
import { describeFailure, succeeded } from "../../process/command.ts";
import type { CommandResult } from "../../process/types.ts";
import type { CheckContext } from "../types.ts";
import { excerpt, fromFirstFailure } from "./excerpt.ts";
import { indexFiles } from "./file-index.ts";
import { parseFindings } from "./printed-findings.ts";
import { describeTests, type Reports } from "./reports.ts";

export interface CommandRun {
  commit: string;
  /** The checkout's path. */
  tree: string;
  /** Its output is masked. */
  result: CommandResult;
  /** With `junit`: what the reports hold, or why there are none. */
  reports: Reports | string | undefined;
  /** Masks text, and makes the paths in it relative. */
  clean: (text: string) => string;
}

export const lacksProgram = ({ result: { ending } }: CommandRun): boolean =>
  ending.kind === "exited" && [126, 127].includes(ending.code);

/** What one run of a command amounts to. */
export async function findingsOf(
  check: CommandCheck,
  context: CheckContext,
  run: CommandRun,
): Promise<Finding[]> {
  const { result, reports, clean, commit } = run;
  const isTimedOut = result.ending.kind === "timed-out";
  if (check.format && !isTimedOut && !lacksProgram(run)) return printedFindings(check, run);

  const error = (rule: string, message: string): Finding[] => [{ rule, severity: "error", message }];
  const tally = typeof reports === "object" ? reports : undefined;
  if (succeeded(result) && !tally?.failures.length) {
    if (typeof reports === "string")
      return error("no-report", `${quoted(check)} exited with code 0. ${reports}`);
    if (tally?.flaky.length) {
      const retried = describeTests(tally.flaky, await indexFiles(context, commit), clean);
      return retried.map((finding) => asFlaky(finding, "when its runner tried it again"));
    }
    if (tally?.ran !== 0) return [];
    return error(
      "no-tests",
      `${quoted(check)} ran no tests${tally.skipped > 0 ? `: it skipped ${plural(tally.skipped, "test")}` : ""}.`,
    );
  }

  const files = await indexFiles(context, commit);
  const tests = tally ? describeTests(tally.failures, files, clean) : [];
  const told = excerpt(result.output);
  // A test file that does not load is reported with no line, and its error is only in the output.
  const isExplained =
    tests.length > 0 && (succeeded(result) || !told || tests.slice(0, 100).every((test) => test.line));
  if (isExplained && !isTimedOut) return tests;
  const how = isTimedOut
    ? `did not finish within ${check.timeoutSeconds} s.`
    : describeFailure({ ...result, output: "", withheld: null });
  const message = [`${quoted(check)} ${how}${typeof reports === "string" ? ` ${reports}` : ""}`, told]
    .join("\n")
    .trim();
  const location = isTimedOut ? undefined : files.mentionedIn(fromFirstFailure(told));
  return [
    ...tests,
    { rule: isTimedOut ? "timed-out" : "command-failed", severity: "error", message, ...location },
  ];
}

function printedFindings(check: CommandCheck, { result, clean }: CommandRun): Finding[] {
  const findings = parseFindings(result.stdout, check.name);
  if (typeof findings === "string") {
    throw new Fault(`${quoted(check)} printed no valid findings: ${findings}. It ${describeFailure(result)}`);
  }
  // Tools exit with 1 both for findings and for their own failure.
  if (!succeeded(result) && !findings.some(isError)) {
    throw new Fault(`${quoted(check)} reported no error, but ${describeFailure(result)}`);
  }
  return findings.map((finding) => ({
    ...finding,
    message: clean(finding.message),
    ...(finding.path && { path: clean(finding.path).replace(/^\.\//, "") }),
  }));
}

export function asFlaky(finding: Finding, when: string): Finding {
  return {
    ...finding,
    rule: "flaky",
    severity: "warning",
    message: `Passed only ${when}. Before that, ${finding.message}`,
  };
}

export const quoted = (check: CommandCheck): string => `\`${firstLine(check.run, 200)}\``;
