import { RULES } from "./checker.ts";

const SHOWN_VIOLATIONS = 10;

/** Such as "5 (SIGKILL 3, SIGTERM 2)". */
function tally(items, kindOf) {
  const counts = new Map();
  for (const kind of items.map(kindOf).toSorted()) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const parts = [...counts].map(([kind, count]) => `${kind} ${count}`).join(", ");
  return parts ? `${items.length} (${parts})` : "0";
}

export function summarize({ tasks, submissions, events, ledger, landed, complaints }, violations) {
  const of = (...types) => events.filter(({ type }) => types.includes(type));
  const runs = ledger.filter(({ type }) => type === "start");
  const distinct = new Set(runs.map(({ taskId, round, name }) => `${taskId} ${round} ${name}`));
  const rows = {
    tasks: tally(tasks, ({ status }) => status),
    submissions: tally(submissions, ({ via }) => via),
    verdicts: tally(of("verdict"), ({ data }) => data.verdict),
    corrections: of("correction").length,
    "check runs": `${runs.length} (${runs.length - distinct.size} repeats)`,
    faults: tally(landed, ({ kind }) => kind),
    recoveries: tally(of("taken_over", "rescued", "handed_over"), ({ type, data }) => data.reason ?? type),
  };
  const count = (rule) => violations.filter((violation) => violation.rule === rule).length;
  return [
    ...Object.entries(rows).map(([name, value]) => `${name.padEnd(12)} ${value}`),
    "",
    ...Object.keys(RULES).map((rule) => `${rule.padEnd(25)} ${count(rule)}`),
    "",
    ...violations
      .slice(0, SHOWN_VIOLATIONS)
      .map(({ rule, taskId, detail }) => `${taskId}: ${rule}: ${detail}`),
    ...complaints,
  ].join("\n");
}
