import * as fc from "fast-check";
import { expect, it } from "vitest";
import { fits } from "../../src/core/cycle.ts";
import { GatefleetError } from "../../src/core/errors.ts";
import { planGate } from "../../src/core/gate-plan.ts";
import { transition } from "../../src/core/machine/machine.ts";
import { policySchema } from "../../src/core/policy/policy.ts";

const KEY = { projectId: "shop", taskId: "42" };
const CAP = 2;
const limits = { maxAttempts: 3, retryDelaysSeconds: [1, 2], staleAfterSeconds: 900 };
const [custom, external] = ["custom", "external"].map((type) => (name) => ({ name, type }));
const RULES = [
  { qa: [custom("tests")], secops: [custom("scan")] },
  { qa: [custom("lint"), custom("tests"), external("ci")], secops: [custom("tests")] },
  { qa: [custom("tests")], secops: [external("ci"), custom("scan")] },
].map((gates, index) => ({
  id: `rules-${index}`,
  repo: null,
  policy: policySchema.parse({
    ...gates,
    maxCorrections: CAP,
    agent: { type: "external", timeoutSeconds: 5000 },
  }),
}));

/** All that a result or a waiver is about. */
const subjectOf = ({ head, base, baseTip, baseBranch, rulesId }) =>
  [head, base, baseTip, baseBranch, rulesId].join(" ");

const head = fc.constantFrom("a", "a", "b", "c");
/** Mostly the usual one of three, and sometimes another. */
const variant = fc.constantFrom(0, 0, 0, 1, 2);
const outcome = fc.constantFrom("passed", "passed", "passed", "failed");
/** Mostly the latest of what has existed, and otherwise something from long ago. */
const age = fc.oneof({ weight: 4, arbitrary: fc.constant(0) }, fc.nat(5));
const step = (weight, fields) => ({ weight, arbitrary: fc.record(fields) });
const is = (...types) => fc.constantFrom(...types);
const steps = fc.array(
  fc.oneof(
    step(4, { do: is("submit"), head, base: variant, rules: variant, late: age }),
    step(10, { do: is("claim"), age }),
    step(14, {
      do: is("work"),
      age,
      outcome: fc.oneof(
        outcome,
        outcome,
        outcome,
        is("failed", "broken", "none", "concerned", "concerned", "red_base"),
      ),
    }),
    step(4, { do: is("post"), head, outcome, age }),
    step(3, { do: is("park", "hand_over", "release", "release", "resume", "decline"), age }),
    step(1, { do: is("wait_for_model", "model_free"), age }),
    step(2, { do: is("sweep"), age, job: is("gone", "active"), minutes: is(0, 20, 200) }),
    step(1, { do: is("set_policy"), rules: variant }),
    step(3, { do: is("retry", "cancel", "override", "override", "answer", "lose_row"), head }),
    step(3, { do: is("accept", "reject", "merged", "base_moved", "retry_on_tip"), head, tip: variant }),
    step(3, { do: is("land"), head }),
    step(3, { do: is("landing"), news: is("pushing", "not_pushed", "paused", "clashed", "unjudged") }),
    step(4, { do: is("repeat"), age: fc.nat(12) }),
  ),
  { minLength: 20, maxLength: 200, size: "max" },
);

const frozen = (value) => {
  if (value && typeof value === "object" && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
};

/** Plays the world: it remembers every job, attempt and input there has been, and brings old ones back. */
function play(script) {
  const [jobs, attempts, inputs, events] = [[], [], [], []];
  const waived = new Set();
  let [state, latest, ids, ticket, clock] = [null, RULES[0], 0, 10, Date.UTC(2030, 0)];

  /** One step of a worker: it follows the plan, on the task as it was when the attempt claimed it. */
  function work(held, outcome) {
    const { attempt, work: gate, task, rules } = held;
    if (!task || gate === "correct") return { type: "deliver", attempt };
    const fault = { transient: true, origin: "infra", reason: "503" };
    if (outcome === "none") return { type: "judge", attempt, results: [], fault };
    if (outcome === "red_base")
      return { type: "judge", attempt, results: [], fault: { ...fault, transient: false, origin: "base" } };
    const ending =
      outcome === "concerned"
        ? { outcome: "passed", concerns: [{ test: "adds", expected: "", happened: "" }] }
        : { outcome };
    const plan = (results) => planGate({ gate, policy: rules.policy, task, files: null, results });
    let next = plan(held.results);
    if (next.type === "run") {
      const findings = [{ rule: "subject", severity: "warning", message: subjectOf(task) }];
      next = plan([...next.results, { name: next.check.name, ...ending, durationMs: 1, findings }]);
    }
    const { results, check } = next;
    held.results = results;
    if (next.type === "run") return { type: "progress", attempt, results, subagent: check.name };
    if (next.type === "wait")
      return { type: "park", attempt, results, check: check.name, timeoutSeconds: 3600 };
    return { type: "judge", attempt, results, fault };
  }

  function inputFor(step) {
    const held = attempts.at(-1 - step.age) ?? { attempt: "none" };
    const { attempt } = held;
    switch (step.do) {
      case "submit": {
        const [base, baseBranch] = [`base-${step.base}`, step.base === 2 ? "release" : "main"];
        const revision = { head: step.head, base, baseTip: base, baseBranch, branch: null };
        const rules = RULES[step.rules];
        return {
          type: "submit",
          rules,
          revision,
          source: "direct",
          ticket: ++ticket - 2 * step.late,
          by: "test",
        };
      }
      case "claim":
        return {
          type: "claim",
          jobId: jobs.at(-1 - step.age) ?? "none",
          worker: "w",
          attempt: `attempt-${++ids}`,
        };
      case "work":
        return work(held, step.outcome);
      case "post": {
        // The result was prepared for the task as some attempt saw it, which may be long ago.
        const { task } = step.age === 0 && state ? state : held;
        const findings = [{ rule: "subject", severity: "warning", message: task ? subjectOf(task) : "none" }];
        const judgement = { outcome: step.outcome, findings };
        return { type: "post", check: "ci", head: task?.head, round: task?.round, judgement, by: "test" };
      }
      case "resume":
        return { type: "stall", attempt, on: undefined };
      case "decline":
        return { type: "decline", reason: "It is too new." };
      case "set_policy":
        latest = RULES[step.rules];
        return { type: "sweep" };
      case "park":
        return { type: "park", attempt, results: [], check: "tests", timeoutSeconds: 3600, command: "ls" };
      case "wait_for_model":
        return {
          type: "park",
          attempt,
          results: [],
          check: "tests",
          timeoutSeconds: 3600,
          model: { name: "m" },
        };
      case "model_free":
        return { type: "model_free" };
      case "hand_over":
        return { type: "hand_over", attempt, results: [] };
      case "release":
        return { type: "release", worker: "w", attempt, cause: "worker_died" };
      case "sweep":
        clock += step.minutes * 60_000;
        return { type: "sweep", seen: { jobId: jobs.at(-1 - step.age) ?? null, job: step.job } };
      case "lose_row":
        state &&= { ...state, cycle: null };
        return { type: "sweep" };
      case "answer":
        return {
          type: "answer",
          id: state?.task.roundState.approval?.id ?? "none",
          approved: true,
          by: "test",
        };
      case "base_moved":
      case "retry_on_tip": {
        const { head, base, baseBranch, round } = state?.task ?? {};
        const revision = { head, base, baseTip: `tip-${step.tip}`, baseBranch, branch: null };
        return { type: step.do === "base_moved" ? step.do : "retry", round, revision, by: "test" };
      }
      case "landing": {
        const { head, round } = state?.task ?? {};
        const checks = [{ name: "tests", outcome: "failed", findings: [] }];
        const details = { commit: "stack", reason: "Why.", gate: "qa", checks, baseTip: "tip-9", others: [] };
        return { type: "landing", head, round, news: { type: step.news, ...details } };
      }
      case "repeat":
        return inputs.at(-1 - step.age) ?? { type: "sweep" };
      default:
        return { type: step.do, head: step.head, by: "test", reason: "because" };
    }
  }

  for (const step of script) {
    const input = frozen(inputFor(step));
    const before = frozen(state);
    inputs.push(input);
    try {
      const context = {
        now: new Date(clock).toISOString(),
        limits,
        latest,
        newId: () => `id-${++ids}`,
      };
      state = transition(KEY, before, input, context);
    } catch (error) {
      if (error instanceof GatefleetError) continue;
      throw error;
    }
    events.push(...state.events);
    if (state.cycle?.jobId && !jobs.includes(state.cycle.jobId)) jobs.push(state.cycle.jobId);
    if (input.type === "claim") attempts.push({ ...state.events[0].data, ...state, results: [] });
    if (input.type === "override") waived.add(`${state.events[0].gate} ${subjectOf(before.task)}`);
    checkStep(before, input, state, events, waived);
  }
  return events;
}

function checkStep(before, input, { task, cycle, rules }, events, waived) {
  const verdicts = events.filter(({ type, round }) => type === "verdict" && round === task.round);

  // Never stuck: whatever is the fleet's to do has a job, or a deadline.
  const owed =
    ["awaiting_qa", "awaiting_secops"].includes(task.status) ||
    (task.status === "awaiting_correction" && !task.roundState.delivered);
  expect(cycle !== null).toBe(owed);
  if (cycle) expect(fits(cycle, task) && Boolean(cycle.parked ? task.deadline : cycle.jobId)).toBe(true);
  expect(task.waitingOn === null).toBe(["cancelled", "merged"].includes(task.status));

  // Never a false pass: every check has passed this very head, base and policy, or its gate was waived for them.
  const hasPassed = ["awaiting_user", "landing", "merged"].includes(task.status);
  for (const gate of hasPassed || task.status === "held" ? ["qa", "secops"] : []) {
    const { data } = verdicts.findLast((verdict) => verdict.gate === gate);
    const findings = [{ message: subjectOf(task) }];
    const checks = rules.policy[gate].map(({ name }) => ({ name, outcome: "passed", findings }));
    if (data.verdict === "overridden") expect(waived).toContain(`${gate} ${subjectOf(task)}`);
    else expect(data).toMatchObject({ verdict: "approved", checks });
  }

  // A concern passes only by a person's word on that very round.
  const standing = ["qa", "secops"].flatMap(
    (gate) => verdicts.findLast((one) => one.gate === gate)?.data.checks ?? [],
  );
  if (hasPassed && standing.some(({ concerns }) => concerns))
    expect(events.findLast(({ type }) => ["accepted", "verdict"].includes(type))).toMatchObject({
      type: "accepted",
      round: task.round,
    });

  // Only `land` queues a task, and nobody is told that a recorded push will not happen.
  expect(task.roundState.landing !== undefined).toBe(task.status === "landing");
  if (task.status === "landing" && before.task.status !== "landing") expect(input.type).toBe("land");
  if (before?.task.roundState.landing?.pushing) expect(["cancel", "reject"]).not.toContain(input.type);

  // Never paid twice: a result that was recorded is not asked for again.
  if (input.type === "claim" && cycle.step === "in_progress") {
    const recorded = task.roundState.results?.filter(({ outcome }) => outcome !== "broken") ?? [];
    expect(recorded.map(({ name }) => name)).not.toContain(cycle.subagent);
  }

  // One verdict for each gate and round, and only from the attempt that holds the cycle.
  const sentBack =
    events.findLast(
      ({ type, data }) => type === "rejected" || data.landing || data.reason?.includes("not land"),
    )?.seq ?? 0;
  const judged = verdicts
    .filter(({ data, seq }) => data.verdict !== "overridden" && seq > sentBack)
    .map(({ gate }) => gate);
  expect(judged).toEqual([...new Set(judged)]);
  if (input.type === "judge") expect(before.cycle.attempt).toBe(input.attempt);

  // The counts are those sent since the cap was last lifted, and never pass it.
  const lifted = events.findLastIndex(
    (event, at) => event.type === "retried" && wasCapped(events.slice(0, at)),
  );
  for (const gate of ["qa", "secops"]) {
    const sent = events
      .slice(lifted + 1)
      .filter(
        (event) =>
          event.type === "correction" &&
          event.gate === gate &&
          events[event.seq - 2].type !== "rejected" &&
          !events[event.seq - 2].data.landing,
      );
    expect(task[`${gate}Corrections`]).toBe(sent.length);
    expect(sent.length).toBeLessThanOrEqual(CAP);
  }

  if (input.type === "submit" && before && input.ticket <= before.task.state.ticket)
    expect(task).toEqual(before.task);
  expect(task.seq).toBe(events.length);
}

function wasCapped(events) {
  return (
    events.at(-1).status === "blocked" &&
    events.findLast(({ type }) => type === "blocked").data.origin === "policy"
  );
}

it("keeps its promises under repeated, late and reordered inputs", async () => {
  const seen = new Set();
  const property = fc.property(steps, (script) => {
    for (const { type, status, data } of play(script))
      seen.add(type).add(status).add(data.origin).add(data.reason).add(data.verdict);
  });
  await fc.assert(property, { seed: 67, numRuns: 1000 });
  // The scripts must reach the corners, or the property proves little.
  const corners = [
    "awaiting_user",
    "held",
    "accepted",
    "rejected",
    "merged",
    "landing",
    "pushing",
    "base",
    "policy",
    "infra",
    "agent",
    "recorded",
    "answered",
    "posted",
    "overridden",
    "stale",
    "job_lost",
    "deadline",
    "worker_died",
  ];
  expect(corners.filter((corner) => !seen.has(corner))).toEqual([]);
});
