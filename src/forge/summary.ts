import { describeConcern, type Finding, isError, placeOf, REJECTED_BY_PERSON } from "../core/findings.ts";
import { GATE_NAMES } from "../core/gates.ts";
import { hasPassed } from "../core/task.ts";
import type { TaskView, Verdict } from "../core/task-view.ts";
import { clip, plural, shortCommit } from "../core/text.ts";
import { describeWaivedChecks, type WaiverView } from "../core/waivers.ts";
import type { UnpassedPull } from "./merge-group.ts";

/** GitHub refuses a comment or a check run's summary past 65,535. */
const MAX_BYTES = 60_000;
const MAX_MESSAGE_CHARS = 2000;
const MAX_CONCERNS = 5;
const MAX_EARLIER_VERDICTS = 10;

/** `waiting` has a result to tell, but is neither green nor red until a person or the base has moved. */
export type SummaryState = "pending" | "waiting" | "passed" | "failed" | "broken" | "cancelled";

/** A task's result, as the forge shows it in a status and a comment. */
export interface Summary {
  state: SummaryState;
  /** One short line, with no words from the change. */
  title: string;
  markdown: string;
  /** The findings on the task's head, errors first. */
  findings: (Finding & { check: string })[];
  url: string | undefined;
}

const VERDICTS = { approved: "passed", changes_requested: "rejected", overridden: "waived" };
const isRejection = ({ verdict }: Verdict) => verdict === "changes_requested";

/** What a summary shows besides the task's view. */
export interface SummaryContext {
  publicUrl?: string;
  /** The repository's page on the forge. */
  repositoryUrl?: string;
  isPaused?: boolean;
  mergeGroup?: { unpassed: UnpassedPull | undefined };
}

export function summaryOf(task: TaskView, context: SummaryContext = {}): Summary {
  const { publicUrl, mergeGroup } = context;
  const isCurrent = ({ round, head }: Verdict) => round === task.round && head === task.head;
  const current = task.verdicts.filter(isCurrent);
  // The forge destroys a merge group as soon as it has failed. Its status must still say why.
  const isWithdrawn = task.status === "cancelled" && !(mergeGroup && current.some(isRejection));
  const verdicts = isWithdrawn ? [] : current;
  const findings = verdicts
    .flatMap(({ checks }) =>
      checks.flatMap(({ name, findings: own }) => own.map((one) => ({ ...one, check: name }))),
    )
    .toSorted((a, b) => Number(isError(b)) - Number(isError(a)));
  const [state, result] = stateAndTitleOf(task, verdicts, findings, context);
  const [stage, ...landing] = describeLanding(task, context);
  const title = stage ? `${result}; ${stage}` : result;
  const path = `/tasks/${encodeURIComponent(task.projectId)}/${encodeURIComponent(task.taskId)}`;
  const url = publicUrl && publicUrl.replace(/\/*$/, path);

  const opening = [
    `### gatefleet: ${title}`,
    `Commit \`${shortCommit(task.head)}\`, round ${task.round}.${url ? ` [Details and logs](<${url}>)` : ""}`,
    ...(task.baseTip && task.baseTip !== task.base
      ? [`Judged merged with its base at \`${shortCommit(task.baseTip)}\`.`]
      : []),
    ...landing,
    ...tabulate(verdicts),
    ...describeConcerns(task),
    ...task.waivers.map(describeWaiver),
    ...verdicts.flatMap(({ note }) => (note ? quote(note) : [])),
    // Only the policy's reason is shown. Other reasons may name our hosts and settings, and a pull request may be public.
    ...(task.blocked?.origin === "policy" ? [quote(task.blocked.reason)] : []),
  ];
  const earlier = task.verdicts.filter((verdict) => !verdicts.includes(verdict)).slice(-MAX_EARLIER_VERDICTS);
  const history = earlier.map(
    ({ head, gate, verdict }) => `- \`${shortCommit(head)}\`: ${VERDICTS[verdict]} at ${GATE_NAMES[gate]}`,
  );
  const closing = history.length > 0 ? ["Earlier:", history.join("\n")] : [];
  const room = MAX_BYTES - Buffer.byteLength([...opening, ...closing].join("\n\n"));
  return {
    state,
    title,
    markdown: [...opening, ...listFindings(findings, room), ...closing].join("\n\n"),
    findings,
    url,
  };
}

function stateAndTitleOf(
  task: TaskView,
  verdicts: Verdict[],
  findings: Finding[],
  { mergeGroup }: SummaryContext,
): [SummaryState, string] {
  const errors = findings.filter(isError).length;
  const rejected = verdicts.find(isRejection);
  const rejection = rejected && `Rejected at ${GATE_NAMES[rejected.gate]}, with ${plural(errors, "finding")}`;
  if (mergeGroup?.unpassed && hasPassed(task)) {
    const { number, mayPass } = mergeGroup.unpassed;
    return mayPass
      ? ["waiting", `Waiting for #${number} to pass`]
      : ["failed", `Holds #${number}, which has not passed`];
  }
  if (mergeGroup && rejection && (task.blocked?.origin === "policy" || task.status === "cancelled"))
    return ["failed", rejection];
  if (mergeGroup && task.blocked?.origin === "base") return ["failed", "The base fails in the same way"];
  switch (task.status) {
    case "awaiting_qa":
    case "awaiting_secops":
      if (task.approval) return ["pending", "Waiting for a person to approve a reviewer's command"];
      return ["pending", `Waiting for ${task.status === "awaiting_qa" ? GATE_NAMES.qa : GATE_NAMES.secops}`];
    case "awaiting_correction":
      return ["failed", rejection ?? "Rejected"];
    case "held":
      return [
        "waiting",
        `Held for a person, with ${plural(task.concerns.length, "concern")} about the tests`,
      ];
    case "landing":
    case "merged":
    case "awaiting_user": {
      const waived = verdicts
        .filter(({ verdict }) => verdict === "overridden")
        .map(({ gate }) => GATE_NAMES[gate]);
      const exceptions = [
        ...(waived.length > 0 ? [`${waived.join(" and ")} waived`] : []),
        ...(task.concerns.length > 0 ? [`${plural(task.concerns.length, "concern")} accepted`] : []),
      ];
      const title =
        exceptions.length > 0 ? `Passed, with ${exceptions.join(" and ")}` : "Passed QA and SecOps";
      return ["passed", findings.length > 0 ? `${title} (${plural(findings.length, "warning")})` : title];
    }
    case "blocked":
      if (task.blocked?.origin === "policy")
        return ["failed", "Out of corrections; an operator must retry or override"];
      if (task.blocked?.origin === "base")
        return ["waiting", "The base fails in the same way; waiting for it to be mended"];
      if (rejection) return ["failed", `${rejection}; the agent could not fix it`];
      return ["broken", "Could not be judged; an operator must look"];
    case "cancelled":
      return ["cancelled", "Cancelled"];
  }
}

/** How far a passed task is on its way to the base: a few words for the title, and then paragraphs. */
function describeLanding(
  { status, landedAs }: TaskView,
  { repositoryUrl, isPaused }: SummaryContext,
): string[] {
  // The reason may name hosts and settings, which a public pull request must not show.
  if (status === "landing" && isPaused)
    return ["landing is paused", "The landing queue is paused. `gatefleet queue` says why."];
  if (status === "landing") return ["queued to land"];
  if (status !== "merged") return [];
  if (!landedAs) return ["merged"];
  const commit = shortCommit(landedAs);
  return [`landed as ${commit}`, `Landed as [\`${commit}\`](<${repositoryUrl}/commit/${landedAs}>).`];
}

function describeConcerns({ status, concerns, acceptedBy, correction }: TaskView): string[] {
  // A person's rejection is in no verdict.
  if (status === "awaiting_correction" && correction?.findings[0]?.rule === REJECTED_BY_PERSON)
    return [quote(correction.diagnosis)];
  if (concerns.length === 0 || status === "cancelled") return [];
  const shown = concerns.slice(0, MAX_CONCERNS).map((concern) => quote(describeConcern(concern)));
  const more =
    concerns.length > MAX_CONCERNS
      ? [`And ${concerns.length - MAX_CONCERNS} more: see \`gatefleet status\`.`]
      : [];
  const opening = acceptedBy
    ? [quote(`These concerns were accepted by ${acceptedBy}.`)]
    : ["The change may have weakened its tests. A person must accept or reject that."];
  return [...opening, ...shown, ...more];
}

function describeWaiver(waiver: WaiverView): string {
  const checks = describeWaivedChecks(waiver, (name) => `\`${name}\``);
  return [`${GATE_NAMES[waiver.gate]} was waived.`, ...checks].join(" ");
}

/** A check's name needs no escaping, because the policy allows no backtick or bar in it. */
function tabulate(verdicts: Verdict[]): string[] {
  const rows = verdicts.flatMap(({ gate, checks }) =>
    checks.map(({ name, outcome }) => `| ${GATE_NAMES[gate]} | \`${name}\` | ${outcome} |`),
  );
  return rows.length > 0 ? [["| Gate | Check | Outcome |", "| --- | --- | --- |", ...rows].join("\n")] : [];
}

function listFindings(findings: Summary["findings"], roomBytes: number): string[] {
  const blocks: string[] = [];
  for (const finding of findings) {
    const heading = [`${finding.severity} [${finding.check}]`, finding.rule, placeOf(finding)]
      .join(" ")
      .trim();
    const block = quote(`${heading}\n${finding.message}`);
    roomBytes -= Buffer.byteLength(block) + 2;
    if (roomBytes < 0)
      return [...blocks, `And ${findings.length - blocks.length} more: see \`gatefleet status\`.`];
    blocks.push(block);
  }
  return blocks;
}

/** Puts text in a code block with a fence longer than any inside it, so that it makes no markup or mention. */
function quote(text: string): string {
  const plain = plainText(text);
  const fence = "`".repeat(Math.max(2, ...(plain.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}text\n${plain}\n${fence}`;
}

/** Shortens text, and removes the characters that a forge would refuse or change. */
export function plainText(text: string): string {
  return clip(text, MAX_MESSAGE_CHARS).replaceAll(/(?![\n\t])\p{Cc}|\p{Cs}/gu, "");
}
