import { expect, it } from "vitest";
import { findViolations, RULES } from "./checker.ts";
import { REMOTE_RULES } from "./remote-rules.ts";

const key = { projectId: "shop", taskId: "t1" };
const custom = (...names) => names.map((name) => ({ name, type: "custom" }));

/** A sound history: a rejection, its correction, and a fix whose QA gate is taken over half-way. */
function makeEvidence() {
  const [events, ledger] = [[], []];
  let [at, round, gate] = [0, 0, "qa"];
  const place = () => ({ ...key, at: ++at, round, head: `c${round}` });
  const event = (type, data = {}) => events.push({ ...place(), seq: events.length + 1, gate, type, data });
  function run(worker, name, outcome = "passed") {
    const id = `${round} ${name} ${worker}`;
    ledger.push({ ...place(), type: "start", run: id, worker, name }, { type: "end", run: id, outcome });
    return { name, outcome, findings: [{ message: id }] };
  }
  function begin() {
    round += 1;
    event("submitted");
    event("claimed", { worker: "a", work: "qa" });
    const lint = run("a", "lint");
    event("checked", { name: "lint" });
    return lint;
  }

  const checks = [begin(), run("a", "tests", "failed")];
  event("verdict", { verdict: "changes_requested", checks });
  event("correction", { id: "fix", remaining: 0 });
  event("claimed", { worker: "a", work: "correct" });
  ledger.push({ type: "correction", id: "fix" });
  event("delivered", { id: "fix", agent: "custom" });

  const lint = begin();
  event("taken_over");
  event("claimed", { worker: "b", work: "qa" });
  run("a", "tests");
  event("verdict", { verdict: "approved", checks: [lint, run("b", "tests")] });
  gate = "secops";
  event("claimed", { worker: "b", work: "secops" });
  event("verdict", { verdict: "approved", checks: [run("b", "scan")] });
  events.at(-1).status = "awaiting_user";

  const task = { ...place(), status: "awaiting_user", corrections: { qa: 1, secops: 0 }, hasRow: false };
  const policy = { maxCorrections: 1, qa: custom("lint", "tests"), secops: custom("scan") };
  return {
    policy,
    policies: { shop: policy },
    remotes: {},
    submissions: ["c1", "c2"].map((head) => ({ ...key, head })),
    tasks: [task],
    events,
    ledger,
    task,
    last: (type, which = "qa") => events.findLast((one) => one.type === type && one.gate === which),
    entry: (type, id) => ledger.find((one) => one.type === type && (one.run ?? one.id) === id),
  };
}

/** For each rule, ways to spoil the history that this rule alone must notice. */
const DAMAGE = {
  "lost task": {
    "an acknowledged task is missing": ({ submissions }) =>
      submissions.push({ ...key, taskId: "t2", head: "c1" }),
    "the last push is missing": ({ submissions }) => submissions.push({ ...key, head: "c3" }),
    "an event is missing": ({ events }) => events.shift(),
  },
  "stuck task": {
    "it still awaits a gate": ({ task, events }) => (task.status = events.at(-1).status = "awaiting_qa"),
    "it is blocked by a fault": ({ task, events }) => {
      task.status = events.at(-1).status = "blocked";
      task.blockedOrigin = "infra";
    },
    "a row is left": ({ task }) => (task.hasRow = true),
  },
  "second verdict": {
    "a gate judges its round twice": ({ events }) =>
      events.push(...events.slice(-2).map((event) => ({ ...event, seq: event.seq + 2 }))),
  },
  "displaced attempt": {
    "the zombie's result is taken": ({ last }) =>
      (last("verdict").data.checks[1].findings[0].message = "2 tests a"),
    "the same worker's earlier attempt reports": ({ last, entry }) => {
      last("claimed").data.worker = "a";
      entry("start", "2 tests a").at = last("taken_over").at;
      entry("start", "2 tests b").worker = "a";
      last("verdict").data.checks[1].findings[0].message = "2 tests a";
    },
  },
  "unchecked commit": {
    "a check is left out": ({ last }) => last("verdict").data.checks.pop(),
    "a check really failed": ({ entry }) => (entry("end", "2 scan b").outcome = "failed"),
    "a check never finished": ({ entry }) => (entry("end", "2 scan b").run = "another"),
    "a check ran on another commit": ({ entry }) => (entry("start", "2 scan b").head = "c1"),
    "a rejection has no failed check": ({ entry }) => (entry("end", "1 tests a").outcome = "passed"),
    "the pass is for an older commit": ({ task, submissions }) => (task.head = submissions[1].head = "c3"),
    "SecOps never judged": ({ last }) => (last("verdict", "secops").type = "parked"),
  },
  "miscounted correction": {
    "the count is too high": ({ task }) => (task.corrections.qa = 2),
    "the agent is told the wrong remainder": ({ last }) => (last("correction").data.remaining = 1),
    "the cap is passed": ({ policy }) => (policy.maxCorrections = 0),
    "the cap blocks too soon": ({ task }) => (task.blockedOrigin = "policy"),
    "it is delivered twice": ({ last }) =>
      Object.assign(last("taken_over"), { ...last("delivered"), seq: 11 }),
    "the agent never got it": ({ entry }) => (entry("correction", "fix").id = "another"),
  },
  "recorded check run again": {
    "the successor repeats it": ({ ledger, entry }) =>
      ledger.push({ ...entry("start", "2 tests b"), run: "again", name: "lint" }),
    "one attempt runs it twice": ({ ledger, entry }) =>
      ledger.push({ ...entry("start", "2 scan b"), run: "again" }),
  },
};

it("accepts a sound history, in which a displaced worker ran a check in vain", () => {
  expect(findViolations(makeEvidence())).toEqual([]);
});

it.each(Object.keys(RULES).filter((rule) => !(rule in REMOTE_RULES)))("reports %s", (rule) => {
  for (const [what, spoil] of Object.entries(DAMAGE[rule])) {
    const evidence = makeEvidence();
    spoil(evidence);
    expect(new Set(findViolations(evidence).map((violation) => violation.rule)), what).toEqual(
      new Set([rule]),
    );
  }
});
