import { stripVTControlCharacters } from "node:util";
import { Fault } from "../../core/errors.ts";
import { type Finding, isError, judge, placeOf } from "../../core/findings.ts";
import type { CommandCheck } from "../../core/policy/command.ts";
import { leafOf } from "../../core/test-runs/names.ts";
import type { Census, RunReport, Tree } from "../../core/test-runs/report.ts";
import { runsTests } from "../../core/test-runs/runners.ts";
import { describeFailure, succeeded } from "../../process/command.ts";
import { throwIfDiskFilled } from "../../process/disk-space.ts";
import { throwIfKilled } from "../../process/signals.ts";
import { SetupFailure } from "../../workspace/types.ts";
import { finishJudgement } from "../results.ts";
import { blameSetup } from "../setup-failure.ts";
import type { CheckContext } from "../types.ts";
import { adviseOnRun } from "./advice.ts";
import { NAMING_VARIABLES, watchOutput } from "./census/output.ts";
import { Tally, tidyName } from "./census/tally.ts";
import { around } from "./excerpt.ts";
import { relativise } from "./file-index.ts";
import { asFlaky, type CommandRun, findingsOf, lacksProgram, quoted } from "./findings.ts";
import { digestOutput } from "./output-digest.ts";
import { MAX_STDOUT_BYTES } from "./printed-findings.ts";
import { readReports } from "./reports.ts";

const MAX_DETAILS = 40;
/** Maven and Gradle name tests only in reports, which they always write. */
const USUAL_REPORTS = [
  { runner: /\bmvnw?\b/, glob: "**/target/{surefire,failsafe}-reports/TEST-*.xml" },
  { runner: /\bgradlew?\b/, glob: "**/build/test-results/**/TEST-*.xml" },
];

export interface Target {
  tree: Tree;
  commit: string;
}

/** Runs a command on one tree, at most `retries + 1` times. */
export async function runOnTree(
  check: CommandCheck,
  context: CheckContext,
  target: Target,
): Promise<RunReport> {
  try {
    return await runWithRetries(check, context, target);
  } catch (error) {
    // A tree that is only there for comparison may be beyond running, as when the change is what mends `setup`.
    const isLasting = error instanceof Fault && !error.details.transient && !context.signal.aborted;
    if (!(error instanceof SetupFailure || (isLasting && target.tree !== "change"))) throw error;
    const judgement =
      error instanceof SetupFailure
        ? await blameSetup(error)
        : judge([{ rule: "not-run", severity: "error", message: error.message }]);
    const { findings, advice } = finishJudgement(judgement, context.mask);
    const trouble = { kind: "no-tree" as const, reason: findings[0]?.message ?? "" };
    return {
      passed: false,
      findings,
      advice,
      ending: "not run",
      outputDigest: "",
      census: null,
      details: [],
      trouble,
    };
  }
}

async function runWithRetries(
  check: CommandCheck,
  context: CheckContext,
  target: Target,
): Promise<RunReport> {
  let earlier: Finding[] = [];
  for (let attempt = 1; ; attempt++) {
    const { tally, ...run } = await runOnce(check, context, target, attempt);
    const findings = await findingsOf(check, context, run);
    const trouble = troubleOf(check, run);
    const passed = !findings.some(isError);
    if (passed) findings.push(...earlier.map((finding) => asFlaky(finding, `on attempt ${attempt}`)));
    else if (attempt <= check.retries && !trouble) {
      earlier = findings.filter(isError).slice(0, 100);
      continue;
    }

    // A tool's findings are compared with the base's as tests are: by name, wherever in its file each has moved.
    for (const finding of check.format && !trouble && run.result.ending.kind === "exited"
      ? findings.filter(isError)
      : []) {
      finding.test = tidyName(
        `${placeOf({ ...finding, line: undefined })} [${finding.rule}] ${finding.message}`,
        run.clean,
      );
      tally.add("failed", finding.test);
    }
    const { ending, output } = run.result;
    const census = tally.isEmpty ? null : tally.toCensus(run.clean);
    return {
      passed,
      findings: finishJudgement({ outcome: "passed", findings }, context.mask).findings,
      advice: passed ? undefined : adviseOnRun(check, run, findings),
      ending: Object.values(ending).join(" "),
      outputDigest: digestOutput(output),
      census,
      details: detailsOf(census, findings, output),
      trouble,
    };
  }
}

async function runOnce(
  check: CommandCheck,
  context: CheckContext,
  { tree, commit }: Target,
  attempt: number,
): Promise<CommandRun & { tally: Tally }> {
  const workspace = await context.workspace({
    commit: { id: commit },
    forCommands: true,
    buildKey: check.run,
  });
  const { junit, timeoutSeconds } = check;
  const isCounted = runsTests(check) && !check.format;
  const glob =
    junit ?? (isCounted ? USUAL_REPORTS.find(({ runner }) => runner.test(check.run))?.glob : undefined);
  // A report that was committed, or left by setup, says nothing about this run.
  if (glob) await workspace.clear(glob);

  const watch = isCounted && !junit ? watchOutput() : undefined;
  const notes = [
    tree === "base" && "on the base",
    tree === "base-tests" && "with the base's tests",
    attempt > 1 && `attempt ${attempt}`,
  ].filter(Boolean);
  const result = await workspace.run(check, {
    heading: `$ ${check.run}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`,
    timeoutSeconds,
    signal: context.signal,
    // The base's run is shared by all tasks, so nothing in it may name this one.
    variables: { ...(watch && NAMING_VARIABLES), GATEFLEET_HEAD: commit },
    onOutput: watch?.onOutput,
    ...(check.format && { maxStdoutBytes: MAX_STDOUT_BYTES }),
  });
  // Exit code 0 means the same on a full disk, but a report or a list of findings may be incomplete.
  if (!succeeded(result) || junit || check.format) throwIfDiskFilled(result);

  const clean = (text: string) => relativise(context.mask(stripVTControlCharacters(text)), workspace.path);
  const read = glob === undefined ? undefined : await readReports(workspace, glob, succeeded(result));
  const reports = junit || typeof read === "object" ? read : undefined;
  // A runner that writes a report may mention a killed process only there.
  if (typeof reports === "object") {
    const details = reports.failures.flatMap(({ problems }) => problems.map(({ detail }) => detail));
    throwIfKilled(check, result, details.join("\n"));
  }
  const tally = typeof reports === "object" ? reports.tally : (watch?.finish() ?? new Tally());
  return {
    commit,
    tree: workspace.path,
    result: { ...result, output: clean(result.output) },
    reports,
    clean,
    tally,
  };
}

/** Trouble that the base has too lies with the worker or the policy, and must not cost the change a correction. */
function troubleOf(check: CommandCheck, run: CommandRun): RunReport["trouble"] {
  const { result, reports } = run;
  if (lacksProgram(run)) {
    const advice = `Install it on the worker or in setup, or correct "run". It ${describeFailure(result)}`;
    return {
      kind: "no-program",
      reason: `${quoted(check)} needs a program that is missing or not executable, on the base too. ${advice}`,
    };
  }
  if (!succeeded(result) || typeof reports !== "string") return undefined;
  return {
    kind: "no-report",
    reason: `${quoted(check)} leaves no usable report, on the base too. ${reports} Make "run" write what "junit" names.`,
  };
}

function detailsOf(census: Census | null, findings: Finding[], output: string): RunReport["details"] {
  return (census?.failed ?? []).slice(0, MAX_DETAILS).flatMap((test): RunReport["details"] => {
    const detail =
      findings.find((finding) => finding.test === test)?.message.replace(`${test}: `, "") ??
      around(leafOf(test), output);
    return detail ? [[test, detail]] : [];
  });
}
