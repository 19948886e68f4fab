// A task in words for the coding agent that made it. None of them advises on the policy or names an operator's action.
import { describeConcern, placeOf } from "./findings.ts";
import { keyOf } from "./names.ts";
import { promptFor } from "./prompt.ts";
import type { TaskView } from "./task-view.ts";
import { clip, firstLine, plural, shortCommit } from "./text.ts";

/** Agents cut a hook's text at 10,000 characters, and the rules that follow the diagnosis must still fit. */
const MAX_DIAGNOSIS_CHARS = 8000;
const MAX_LISTED = 10;
const MAX_ITEM_CHARS = 700;

const TELL_USER = "Stop here, and tell your user.";

/** The verdict on a working tree. The agent knows its own task and its earlier tries, so they are left out. */
export function reportOnWorkingTree(task: TaskView, remaining?: number): string {
  if (task.status !== "awaiting_correction" || !task.correction) return describeOutcome(task);
  const diagnosis = clip(task.correction.diagnosis, MAX_DIAGNOSIS_CHARS);
  return promptFor({ description: null, diagnosis, earlier: [], remaining });
}

/** Where a fleet's task stands, and what its agent should do next. */
export function reportOnTask(task: TaskView): string {
  const heading = `Task ${keyOf(task)} is ${task.status}, in round ${task.round}, at ${shortCommit(task.head)}.`;
  return `${heading}\n\n${describeNextStep(task)}`;
}

function describeNextStep(task: TaskView): string {
  const { status, correction, agent, submissionPending, waitingOn } = task;
  if (submissionPending) return "A newer submission is waiting for a worker. Call `wait` to go on waiting.";
  if (status === "awaiting_correction" && correction) {
    return agent === "external"
      ? `${correction.prompt}\n\nCommit and push your fix, then call \`submit\` for the same task.`
      : `${correction.reason}\nThe project's own agent is fixing that. Call \`wait\` to go on waiting.`;
  }
  if (status === "awaiting_qa" || status === "awaiting_secops" || status === "landing")
    return `It has no final answer yet, and is waiting on ${waitingOn}. Call \`wait\` to go on waiting.`;
  return describeOutcome(task);
}

function describeOutcome(task: TaskView): string {
  const { status, blocked, concerns } = task;
  if (status === "cancelled") return `Someone cancelled the checks. ${TELL_USER}`;
  if (blocked?.origin === "policy" || blocked?.origin === "agent")
    return `The change did not pass, and only a person can take it further. ${blocked.reason}\n${TELL_USER}`;
  if (blocked) {
    const why = "gatefleet could not judge the change, and that is not the change's fault.";
    // The reason's later lines may tell the operator what the policy could grant.
    return `${why} ${firstLine(blocked.reason, MAX_ITEM_CHARS)}\nDo not work around it. ${TELL_USER}`;
  }
  if (status === "held") {
    return [
      "gatefleet's checks pass, but the change is held for a person, because it may weaken the tests:",
      list(concerns.map(describeConcern)),
      "If your task calls for that, keep it and explain why to your user. If it does not, restore the tests and fix the code.",
    ].join("\n");
  }
  const warnings = task.verdicts
    .flatMap(({ round, checks }) => (round === task.round ? checks : []))
    .flatMap(({ findings }) => findings)
    .map((finding) => `${placeOf(finding)} [${finding.rule}] ${firstLine(finding.message, 300)}`.trim());
  const outcome = status === "merged" ? "The change is merged." : "The change passed.";
  if (warnings.length === 0) return outcome;
  return `${outcome} A person will see ${plural(warnings.length, "warning")}:\n${list(warnings)}`;
}

function list(items: string[]): string {
  const shown = items.slice(0, MAX_LISTED).map((item) => clip(item, MAX_ITEM_CHARS).replaceAll("\n", "\n  "));
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return [...shown, ...more].map((line) => `- ${line}`).join("\n");
}

/** Says which of a policy's checks did not run, if any. */
export function describeLeftOut(names: string[]): string | undefined {
  if (names.length === 0) return undefined;
  return `These checks did not run, since only a fleet can run them: ${names.join(", ")}.`;
}
