import { stripVTControlCharacters } from "node:util";
import { Fault } from "../../core/errors.ts";
import { type Finding, isError, judge, type Judgement } from "../../core/findings.ts";
import type { CommandCheck } from "../../core/policy/command.ts";
import { firstLine, plural } from "../../core/text.ts";
import { describeFailure, succeeded } from "../../process/command.ts";
import { throwIfDiskFilled } from "../../process/disk-space.ts";
import { throwIfKilled } from "../../process/signals.ts";
import type { CommandResult } from "../../process/types.ts";
import type { CheckContext } from "../types.ts";
import { excerpt, fromFirstFailure } from "./excerpt.ts";
import type { TestTally } from "./junit.ts";
import { indexFiles, relativise } from "./file-index.ts";
import { MAX_STDOUT_BYTES, parseFindings } from "./printed-findings.ts";
import { failedTests, readReports } from "./reports.ts";

interface CommandRun {
  /** Its output is masked. */
  result: CommandResult;
  /** With `junit`: the tally, or why there is none. */
  reports: TestTally | string | undefined;
  /** Masks text, and makes the paths in it relative. */
  clean: (text: string) => string;
}

/** Judges a change by a command. It runs at most `retries + 1` times on the change and once on the base. */
export async function runCommandCheck(check: CommandCheck, context: CheckContext): Promise<Judgement> {
  let base: Promise<CommandRun> | undefined;
  const runOnBase = () => (base ??= runOnce(check, context, "base", " (on the base, to compare)"));
  let earlier: Finding[] = [];
  for (let attempt = 1; ; attempt++) {
    const run = await runOnce(check, context, "head", attempt > 1 ? ` (attempt ${attempt})` : "");
    await requireJudgeable(check, run, runOnBase);
    const findings = await findingsOf(check, context, run);
    if (!findings.some(isError)) findings.push(...earlier.map((finding) => asFlaky(finding, attempt)));
    else if (attempt <= check.retries) {
      earlier = findings.filter(isError).slice(0, 100);
      continue;
    }
    return { ...judge(findings), reproduce: check.run };
  }
}

async function runOnce(
  check: CommandCheck,
  context: CheckContext,
  commit: "head" | "base",
  note: string,
): Promise<CommandRun> {
  const workspace = await context.workspace({ commit });
  const { junit, timeoutSeconds } = check;
  // A report that was committed, or left by setup, says nothing about this run.
  for (const stale of junit ? await workspace.find(junit) : []) await workspace.remove(stale);
  const limits = check.format ? { maxStdoutBytes: MAX_STDOUT_BYTES } : {};
  const result = await workspace.run(check, { timeoutSeconds, signal: context.signal, ...limits });
  context.log(`$ ${check.run}${note}\n${result.output.replace(/(?<=[^\n])$/, "\n")}`);
  // Exit code 0 means the same on a full disk, but a report or a list of findings may be incomplete.
  if (!succeeded(result) || junit || check.format) throwIfDiskFilled(result);
  const clean = (text: string) => relativise(context.mask(stripVTControlCharacters(text)), workspace.path);
  const reports = junit ? await readReports(workspace, junit) : undefined;
  // A runner that writes a report may mention a killed process only there.
  if (typeof reports === "object") {
    const details = reports.failures.flatMap(({ problems }) => problems.map(({ detail }) => detail));
    throwIfKilled(check, result, details.join("\n"));
  }
  return { result: { ...result, output: clean(result.output) }, reports, clean };
}

const lacksProgram = ({ result: { ending } }: CommandRun) =>
  ending.kind === "exited" && [126, 127].includes(ending.code);
const lacksReport = ({ result, reports }: CommandRun) => succeeded(result) && typeof reports === "string";

/** Trouble that the base has too lies with the worker or the policy, and must not cost the change a correction. */
async function requireJudgeable(
  check: CommandCheck,
  run: CommandRun,
  runOnBase: () => Promise<CommandRun>,
): Promise<void> {
  const { result, reports } = run;
  if (lacksProgram(run) && lacksProgram(await runOnBase())) {
    throw new Fault(
      `${quoted(check)} needs a program that is missing or not executable, on the base too. ` +
        `Install it on the worker or in setup, or correct "run". It ${describeFailure(result)}`,
    );
  }
  if (typeof reports === "string" && lacksReport(run) && lacksReport(await runOnBase())) {
    throw new Fault(
      `${quoted(check)} leaves no usable report, on the base too. ${reports} Make "run" write what "junit" names.`,
    );
  }
}

async function findingsOf(check: CommandCheck, context: CheckContext, run: CommandRun): Promise<Finding[]> {
  const { result, reports, clean } = run;
  const isTimedOut = result.ending.kind === "timed-out";
  if (check.format && !isTimedOut && !lacksProgram(run)) return printedFindings(check, run);

  const error = (rule: string, message: string): Finding[] => [{ rule, severity: "error", message }];
  const tally = typeof reports === "object" ? reports : undefined;
  if (succeeded(result) && !tally?.failed) {
    if (typeof reports === "string")
      return error("no-report", `${quoted(check)} exited with code 0. ${reports}`);
    if (tally?.ran !== 0) return [];
    return error(
      "no-tests",
      `${quoted(check)} ran no tests${tally.skipped > 0 ? `: it skipped ${plural(tally.skipped, "test")}` : ""}.`,
    );
  }

  const files = await indexFiles(context);
  const tests = tally ? failedTests(tally, files, clean) : [];
  const told = excerpt(result.output);
  // A test file that does not load is reported with no line, and its error is only in the output.
  const isExplained =
    tests.length > 0 && (succeeded(result) || !told || tests.slice(0, 100).every((test) => test.line));
  if (isExplained && !isTimedOut) return withWithheld(tests, result);
  const how = isTimedOut
    ? `did not finish within ${check.timeoutSeconds} s (timeoutSeconds).`
    : describeFailure({ ...result, output: "", withheld: null });
  const message = [`${quoted(check)} ${how}${typeof reports === "string" ? ` ${reports}` : ""}`, told]
    .join("\n")
    .trim();
  const location = isTimedOut ? undefined : files.mentionedIn(fromFirstFailure(told));
  return withWithheld(
    [
      ...tests,
      { rule: isTimedOut ? "timed-out" : "command-failed", severity: "error", message, ...location },
    ],
    result,
  );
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

/** Said once, on the first finding, which no limit on their number drops. */
function withWithheld(findings: Finding[], { withheld }: CommandResult): Finding[] {
  return findings.map((finding, index) =>
    index === 0 && withheld ? { ...finding, message: `${finding.message}\n\n${withheld}` } : finding,
  );
}

function asFlaky(finding: Finding, attempt: number): Finding {
  return {
    ...finding,
    rule: "flaky",
    severity: "warning",
    message: `Passed only on attempt ${attempt}. Before that, ${finding.message}`,
  };
}

const quoted = (check: CommandCheck): string => `\`${firstLine(check.run, 200)}\``;
