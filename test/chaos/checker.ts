// Judges a chaos run from its evidence alone. It imports none of the product, so it can share no mistake with it.
import { originOf, REMOTE_RULES } from "./remote-rules.ts";

const GATES = ["qa", "secops"];
/** After these, no attempt holds the task until the next claim. */
const RELEASES = new Set([
  "submitted",
  "verdict",
  "delivered",
  "deferred",
  "handed_over",
  "taken_over",
  "rescued",
]);

const ofType = (events, type) => events.filter((event) => event.type === type);
/** Only custom checks write to the ledger. The remote rules judge what the others said. */
const isTraced = ({ type }) => type === "custom";
const runOf = (runs, check) => runs.find(({ run }) => run === check.findings[0]?.message);
const sameCycle = (a, b) => a.round === b.round && a.gate === b.gate;

/** The event that first made a check's result durable: its own, or else its gate's verdict. */
function recordOf(events, round, name) {
  const names = ({ type, data }) => (type === "checked" ? [data] : type === "verdict" ? data.checks : []);
  return events.find((event) => event.round === round && names(event).some((check) => check.name === name));
}

/** The claim that was in force when an event was written. */
function holderAt(events, { seq }) {
  const last = events.findLast(
    (event) => event.seq < seq && (event.type === "claimed" || RELEASES.has(event.type)),
  );
  return last?.type === "claimed" ? last : undefined;
}

/** Each rule yields what is wrong with one task. */
const TASK_RULES = {
  *"lost task"({ task, events, submissions }) {
    const head = submissions.at(-1)?.head;
    if (originOf(events, task?.head) !== head)
      yield `${head} was acknowledged last, but the task is at ${task?.head ?? "nothing"}`;
    if (events.some(({ seq }, index) => seq !== index + 1) || events.at(-1)?.status !== task?.status) {
      yield "its event log has a gap, or does not end in its status";
    }
  },

  *"stuck task"({ task }) {
    if (!task) return;
    if (task.status !== "awaiting_user" && task.blockedOrigin !== "policy") {
      yield `it is ${task.status}, waiting on ${task.waitingOn}`;
    } else if (task.hasRow) yield "it has ended, but still has a cycle in flight";
  },

  *"second verdict"({ events }) {
    const verdicts = ofType(events, "verdict");
    for (const verdict of verdicts) {
      if (verdicts.find((first) => sameCycle(first, verdict)) === verdict) continue;
      yield `${verdict.gate} judged round ${verdict.round} again in event ${verdict.seq}`;
    }
  },

  // The log's own word on the attempt proves nothing: each result is traced to the process that produced it.
  *"displaced attempt"({ events, runs }) {
    for (const verdict of ofType(events, "verdict")) {
      if (!holderAt(events, verdict)) yield `nobody held the task at the verdict in event ${verdict.seq}`;
      for (const check of verdict.data.checks) {
        const [run, record] = [runOf(runs, check), recordOf(events, verdict.round, check.name)];
        const holder = holderAt(events, record);
        if (!run || (run.worker === holder?.data.worker && run.at >= holder.at)) continue;
        yield `event ${record.seq} took "${check.name}" from an attempt of ${run.worker} that no longer held the task`;
      }
    }
  },

  *"unchecked commit"({ task, events, runs, policy }) {
    const verdicts = ofType(events, "verdict");
    for (const { seq, round, head, gate, data } of verdicts) {
      const outcomes = policy[gate].map(({ name, type }) => {
        const check = data.checks.find((candidate) => candidate.name === name);
        if (!isTraced({ type })) return check?.outcome;
        const run = check && runOf(runs, check);
        return run?.name === name && run.round === round && run.head === head ? run.outcome : undefined;
      });
      const borneOut =
        data.verdict === "approved" ? outcomes.every((one) => one === "passed") : outcomes.includes("failed");
      if (!borneOut) yield `what ran on ${head} does not bear out "${data.verdict}" in event ${seq}`;
    }
    if (task?.status !== "awaiting_user") return;
    const passes = verdicts.filter(({ head, data }) => head === task.head && data.verdict === "approved");
    for (const gate of GATES) {
      if (passes.some((pass) => sameCycle(pass, { gate, round: task.round }))) continue;
      yield `it passed, though ${gate} did not approve ${task.head}`;
    }
  },

  *"miscounted correction"({ task, events, received, policy: { maxCorrections } }) {
    if (!task) return;
    let overCap = false;
    for (const gate of GATES) {
      const own = events.filter((event) => event.gate === gate);
      const rejections = ofType(own, "verdict").filter(({ data }) => data.verdict === "changes_requested");
      const due = rejections
        .slice(0, maxCorrections)
        .map(({ round }, index) => [round, maxCorrections - index - 1]);
      const sent = ofType(own, "correction").map(({ round, data }) => [round, data.remaining]);
      overCap ||= rejections.length > maxCorrections;
      if (String(sent) === String(due) && task.corrections[gate] === due.length) continue;
      yield `${gate} has ${rejections.length} rejections, ${sent.length} corrections, and a count of ${task.corrections[gate]}`;
    }
    if (overCap !== (task.blockedOrigin === "policy"))
      yield `it is ${task.status}, which the cap does not call for`;

    const undelivered = new Set(ofType(events, "correction").map(({ data }) => data.id));
    for (const { data } of ofType(events, "delivered")) {
      if (!undelivered.delete(data.id)) yield `correction ${data.id} was delivered twice, or never sent`;
      if (data.agent === "custom" && !received.has(data.id))
        yield `the agent never got correction ${data.id}`;
    }
  },

  // A claim allows its worker one run of each check that had no record then. So a frozen worker that
  // wakes and starts what its successor has since recorded is within its rights, and nobody else is.
  *"recorded check run again"({ events, runs, policy }) {
    const allowed = ofType(events, "claimed").flatMap((claim) =>
      (policy[claim.data.work] ?? [])
        .filter(({ name }) => !(recordOf(events, claim.round, name)?.seq < claim.seq))
        .map(({ name }) => ({ name, worker: claim.data.worker, round: claim.round, at: claim.at })),
    );
    for (const { name, worker, round, at } of runs) {
      const index = allowed.findIndex(
        (one) => one.name === name && one.worker === worker && one.round === round && one.at <= at,
      );
      if (index >= 0) allowed.splice(index, 1);
      else yield `${worker} ran "${name}" in round ${round} with no claim that called for it`;
    }
  },
};

export const RULES = { ...TASK_RULES, ...REMOTE_RULES };

/** Returns every violation, as `{ rule, key, detail }`. `policies` and `remotes` are by project. */
export function findViolations({ policies, remotes, submissions, tasks, events, ledger }) {
  const outcomes = new Map(ofType(ledger, "end").map(({ run, outcome }) => [run, outcome]));
  const runs = ofType(ledger, "start").map((start) => ({ ...start, outcome: outcomes.get(start.run) }));
  const received = new Set(ofType(ledger, "correction").map(({ id }) => id));

  const histories = new Map();
  for (const [kind, items] of Object.entries({ submissions, tasks, events, runs })) {
    for (const item of items) {
      const { projectId, taskId } = item;
      const key = `${projectId}/${taskId}`;
      if (!histories.has(key))
        histories.set(key, { projectId, taskId, submissions: [], tasks: [], events: [], runs: [] });
      histories.get(key)[kind].push(item);
    }
  }
  return [...histories].flatMap(([key, history]) => {
    const [policy, remote] = [policies[history.projectId], remotes[history.projectId]];
    const known = { ...history, task: history.tasks[0], received, policy, remote };
    return Object.entries(remote ? RULES : TASK_RULES).flatMap(([rule, check]) =>
      Array.from(check(known), (detail) => ({ rule, key, detail })),
    );
  });
}
