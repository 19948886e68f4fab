import { judgementLines, linesOf, tally, tallyRecoveries } from "../summary.ts";
import { LANDING_RULES } from "./checker.ts";
import { LANDING_STAGES } from "./faults.ts";
import { traceBase } from "./history.ts";

export function summarizeLanding(evidence, violations) {
  const { bases, tasks, events, withdrawals, landed: faults, entered, complaints } = evidence;
  const traces = Object.entries(bases).map(([id, base]) => ({ id, ...traceBase(base) }));
  const byProject = (list) =>
    tally(
      traces.flatMap((trace) => trace[list].map(() => trace.id)),
      (id) => id,
    );
  const tallyKinds = (some) => tally(some, ({ kind }) => kind);
  const landedHeads = new Set(traces.flatMap(({ landings }) => landings.map(({ head }) => head)));
  const tallyWithdrawals = (way) =>
    tally(
      withdrawals.filter(({ how }) => how === way),
      ({ head, state, isAcknowledged }) =>
        `${state === "pushing" ? "in" : "before"} a push and ${!isAcknowledged ? "refused" : landedHeads.has(head) ? "too late" : "in time"}`,
    );
  const rows = {
    landed: byProject("landings"),
    "our tips": byProject("ourTips"),
    "foreign tips": byProject("foreign"),
    tasks: tally(tasks, ({ status }) => status),
    "sent back": tally(
      events.filter(({ type, data }) => type === "verdict" && data.verdict === "changes_requested"),
      ({ data }) =>
        `${data.checks[0].name === "tests" ? "clash" : "conflict"} ${data.landing ? "in the queue" : "at a gate"}`,
    ),
    cancels: tallyWithdrawals("cancel"),
    "new commits": tallyWithdrawals("new commit"),
    stages: tally(entered, (stage) => stage),
    faults: tallyKinds(faults),
    recoveries: tallyRecoveries(events),
  };
  const aimed = LANDING_STAGES.map((stage) => [
    stage,
    tallyKinds(faults.filter((one) => one.stage === stage)),
  ]);
  return [
    ...linesOf(rows),
    "",
    "Faults that hit each stage:",
    ...linesOf(Object.fromEntries(aimed)),
    "",
    ...judgementLines(LANDING_RULES, violations, complaints),
  ].join("\n");
}
