import { VERDICT_WORDS } from "../core/describe-event.ts";
import { type CheckResult, describeConcern, isError, placeOf } from "../core/findings.ts";
import { GATE_NAMES } from "../core/gates.ts";
import { keyOf } from "../core/names.ts";
import { hasPassed } from "../core/task.ts";
import { remarksOn, type TaskView } from "../core/task-view.ts";
import { firstLine, shortCommit } from "../core/text.ts";
import { describeWaivedChecks } from "../core/waivers.ts";
import { type Colour, paint, plain } from "./output.ts";

const SHOWN_IN_FULL = 3;

const COLOURS: Record<CheckResult["outcome"], Colour> = {
  passed: "green",
  failed: "red",
  broken: "yellow",
  skipped: "dim",
};

export function describeCheck(
  {
    name,
    outcome,
    durationMs,
    reusedFrom,
  }: Pick<CheckResult, "name" | "outcome" | "durationMs" | "reusedFrom">,
  stream?: NodeJS.WriteStream,
): string {
  const how = reusedFrom ? `reused from ${shortCommit(reusedFrom)}` : `${(durationMs / 1000).toFixed(1)} s`;
  const time = outcome === "skipped" ? "" : ` (${how})`;
  return `${paint(COLOURS[outcome], outcome.padEnd(7), stream)} ${name}${time}`;
}

export const howToAnswer = ({ id }: { id: string }): string =>
  `Answer with \`gatefleet approve ${id}\`, or \`deny\`.`;

/** A task for people: where it stands, and what the current round found. */
export function describeTask(task: TaskView): string {
  const { status, corrections, blocked, approval } = task;
  const isWaivedPass = hasPassed(task) && task.waivers.length > 0;
  const colour = hasPassed(task) ? "green" : blocked || task.correction ? "red" : "bold";
  const shown = isWaivedPass ? paint("yellow", `${status} (waived)`) : paint(colour, status);
  const remarks = remarksOn(task);
  const lines = [
    `${keyOf(task)}: ${shown}, round ${task.round}, at ${plain(shortCommit(task.head))}`,
    blocked
      ? `Blocked (${blocked.origin}): ${plain(blocked.reason)}`
      : task.waitingOn && `Waiting on ${plain(task.waitingOn)}.`,
    remarks.length > 0 && `Remarks: ${plain(remarks.join(", "))}.`,
    task.baseTip &&
      task.baseTip !== task.base &&
      `Judged merged with ${plain(task.baseBranch ?? "")} at ${shortCommit(task.baseTip)}.`,
    task.landedAs && `Landed on ${plain(task.baseBranch ?? "")} as ${shortCommit(task.landedAs)}.`,
    task.submissionPending && "A newer submission is waiting for a worker.",
    approval && howToAnswer(approval),
    corrections.qa + corrections.secops > 0 &&
      `Corrections sent: ${corrections.qa} by QA, ${corrections.secops} by SecOps.`,
    task.tokensUsed > 0 && `Model tokens used: ${task.tokensUsed}.`,
  ].filter((line) => typeof line === "string");

  for (const { gate, round, verdict, note, checks } of task.verdicts) {
    if (round !== task.round) continue;
    lines.push("", `${GATE_NAMES[gate]} ${VERDICT_WORDS[verdict]}.${note ? ` ${plain(note)}` : ""}`);
    lines.push(...checks.flatMap(describeResult));
    const waiver = verdict === "overridden" && task.waivers.find((one) => one.gate === gate);
    if (waiver) lines.push(...describeWaivedChecks(waiver).map((line) => `  ${paint("yellow", line)}`));
  }
  if (task.checks.length > 0) lines.push("", "So far:", ...task.checks.flatMap(describeResult));
  if (
    task.correction &&
    !task.verdicts.some(({ round, verdict }) => round === task.round && verdict === "changes_requested")
  )
    lines.push("", plain(task.correction.reason));
  if (status === "held") {
    const target = `${task.projectId} ${task.taskId} --head ${plain(shortCommit(task.head))}`;
    lines.push(
      "",
      `If this is intended: gatefleet accept ${target}`,
      `If it is not: gatefleet reject ${target} --reason TEXT`,
    );
  }
  return lines.join("\n");
}

function describeResult(check: CheckResult): string[] {
  const indent = (text: string) => plain(text).replaceAll("\n", "\n      ");
  const lines = [`  ${describeCheck(check)}${check.reason ? `: ${indent(check.reason)}` : ""}`];
  let cut = false;
  for (const [index, finding] of check.findings.entries()) {
    const message = index < SHOWN_IN_FULL ? finding.message : firstLine(finding.message, 300);
    cut ||= message.length < finding.message.trim().length;
    const [place, colour] = [placeOf(finding), isError(finding) ? "red" : "yellow"] as const;
    lines.push(
      `    ${paint(colour, finding.severity)} ${indent(`${place && `${place} `}[${finding.rule}] ${message}`)}`,
    );
  }
  for (const [index, concern] of (check.concerns ?? []).entries()) {
    const text = describeConcern(concern);
    lines.push(
      `    ${paint("yellow", "concern")} ${indent(index < SHOWN_IN_FULL ? text : firstLine(text, 300))}`,
    );
  }
  if (cut) lines.push("    Later findings are cut to one line. --json has them whole.");
  if (check.advice) lines.push(`    ${paint("yellow", "For the operator:")} ${indent(check.advice)}`);
  if (check.outcome === "failed" && check.reproduce)
    lines.push(`    Reproduce with: ${indent(check.reproduce)}`);
  return lines;
}
