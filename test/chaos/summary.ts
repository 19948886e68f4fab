import { RULES } from "./checker.ts";

const SHOWN_VIOLATIONS = 10;

/** Such as "5 (SIGKILL 3, SIGTERM 2)". */
export function tally(items, kindOf) {
  const counts = new Map();
  for (const kind of items.map(kindOf).toSorted()) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const parts = [...counts].map(([kind, count]) => `${kind} ${count}`).join(", ");
  return parts ? `${items.length} (${parts})` : "0";
}

const RECOVERIES = ["taken_over", "rescued", "handed_over"];

export const tallyRecoveries = (events) =>
  tally(
    events.filter(({ type }) => RECOVERIES.includes(type)),
    ({ type, data }) => data.reason ?? type,
  );

export const linesOf = (table) =>
  Object.entries(table).map(([name, value]) => `${name.padEnd(13)} ${String(value)}`);

/** How often each rule was broken, the first violations, and the complaints. */
export function judgementLines(rules, violations, complaints) {
  const count = (rule) => violations.filter((violation) => violation.rule === rule).length;
  return [
    ...Object.keys(rules).map((rule) => `${rule.padEnd(25)} ${count(rule)}`),
    "",
    ...violations.slice(0, SHOWN_VIOLATIONS).map(({ rule, key, detail }) => `${key}: ${rule}: ${detail}`),
    ...complaints,
  ];
}

export function summarize(evidence, violations) {
  const { tasks, submissions, events, ledger, landed, remotes, entered, complaints } = evidence;
  const of = (...types) => events.filter(({ type }) => types.includes(type));
  const runs = ledger.filter(({ type }) => type === "start");
  const distinct = new Set(runs.map(({ taskId, round, name }) => `${taskId} ${round} ${name}`));
  const withRepository = (items) => items.filter(({ projectId }) => projectId in remotes);
  const rows = {
    tasks: tally(tasks, ({ status }) => status),
    submissions: tally(submissions, ({ via }) => via),
    verdicts: tally(of("verdict"), ({ data }) => data.verdict),
    corrections: of("correction").length,
    "check runs": `${runs.length} (${runs.length - distinct.size} repeats)`,
    faults: tally(landed, ({ kind }) => kind),
    recoveries: tallyRecoveries(events),
  };
  const repositoryRows = {
    tasks: tally(withRepository(tasks), ({ status }) => status),
    stages: tally(entered, (stage) => stage),
    corrections: tally(withRepository(of("correction")), ({ gate }) => gate),
    fixes: of("fixed").length,
    "aimed faults": tally(
      landed.filter(({ stage }) => stage),
      ({ stage }) => stage,
    ),
    recoveries: tallyRecoveries(withRepository(events)),
  };
  return [
    ...linesOf(rows),
    "",
    "Of those, with a repository:",
    ...linesOf(repositoryRows),
    "",
    ...judgementLines(RULES, violations, complaints),
  ].join("\n");
}
