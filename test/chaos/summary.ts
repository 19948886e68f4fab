import { RULES } from "./checker.ts";

const SHOWN_VIOLATIONS = 10;

/** Such as "5 (SIGKILL 3, SIGTERM 2)". */
function tally(items, kindOf) {
  const counts = new Map();
  for (const kind of items.map(kindOf).toSorted()) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const parts = [...counts].map(([kind, count]) => `${kind} ${count}`).join(", ");
  return parts ? `${items.length} (${parts})` : "0";
}

export function summarize(evidence, violations) {
  const { tasks, submissions, events, ledger, landed, remotes, entered, complaints } = evidence;
  const of = (...types) => events.filter(({ type }) => types.includes(type));
  const runs = ledger.filter(({ type }) => type === "start");
  const distinct = new Set(runs.map(({ taskId, round, name }) => `${taskId} ${round} ${name}`));
  const recoveries = of("taken_over", "rescued", "handed_over");
  const causeOf = ({ type, data }) => data.reason ?? type;
  const withRepository = (items) => items.filter(({ projectId }) => projectId in remotes);
  const rows = {
    tasks: tally(tasks, ({ status }) => status),
    submissions: tally(submissions, ({ via }) => via),
    verdicts: tally(of("verdict"), ({ data }) => data.verdict),
    corrections: of("correction").length,
    "check runs": `${runs.length} (${runs.length - distinct.size} repeats)`,
    faults: tally(landed, ({ kind }) => kind),
    recoveries: tally(recoveries, causeOf),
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
    recoveries: tally(withRepository(recoveries), causeOf),
  };
  const lines = (table) =>
    Object.entries(table).map(([name, value]) => `${name.padEnd(12)} ${String(value)}`);
  const count = (rule) => violations.filter((violation) => violation.rule === rule).length;
  return [
    ...lines(rows),
    "",
    "Of those, with a repository:",
    ...lines(repositoryRows),
    "",
    ...Object.keys(RULES).map((rule) => `${rule.padEnd(25)} ${count(rule)}`),
    "",
    ...violations.slice(0, SHOWN_VIOLATIONS).map(({ rule, key, detail }) => `${key}: ${rule}: ${detail}`),
    ...complaints,
  ].join("\n");
}
