import fc from "fast-check";
import { expect, it } from "vitest";
import { fits } from "../../src/core/cycle.ts";
import { GatefleetError } from "../../src/core/errors.ts";
import { transition } from "../../src/core/machine/machine.ts";
import { policySchema } from "../../src/core/policy/policy.ts";

const KEY = { projectId: "shop", taskId: "42" };
const CAP = 2;
const limits = { maxAttempts: 3, retryDelaysSeconds: [1, 2], staleAfterSeconds: 900 };
const RULES = ["first", "second"].map((id) => ({
  id,
  repo: null,
  policy: policySchema.parse({
    maxCorrections: CAP,
    qa: [{ name: "tests", type: "custom" }],
    secops: [{ name: "scan", type: "custom" }],
    agent: { type: "external", timeoutSeconds: 5000 },
  }),
}));

const head = fc.constantFrom("a", "b", "c");
/** Mostly the latest of what has existed, and otherwise something from long ago. */
const age = fc.oneof({ weight: 4, arbitrary: fc.constant(0) }, fc.nat(5));
const step = (weight, fields) => ({ weight, arbitrary: fc.record(fields) });
const is = (...types) => fc.constantFrom(...types);
const steps = fc.array(
  fc.oneof(
    step(3, { do: is("submit"), head, rules: fc.nat(9), late: age }),
    step(10, { do: is("claim"), age }),
    step(10, {
      do: is("finish"),
      age,
      outcome: is("passed", "passed", "passed", "failed", "failed", "broken", "none"),
    }),
    step(2, { do: is("park", "hand_over", "release"), age }),
    step(2, { do: is("sweep"), age, job: is("gone", "active"), minutes: is(0, 20, 200) }),
    step(2, { do: is("retry", "cancel", "override", "answer", "lose_row"), head }),
    step(4, { do: is("repeat"), age: fc.nat(12) }),
  ),
  { minLength: 20, maxLength: 120, size: "max" },
);

const frozen = (value) => {
  if (value && typeof value === "object" && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
};

/** Plays the world: it remembers every job, attempt and input there has been, and brings old ones back. */
function play(script) {
  const [jobs, attempts, inputs, events] = [[], [], [], []];
  let [state, ids, ticket, clock] = [null, 0, 10, Date.UTC(2030, 0)];

  function inputFor(step) {
    const held = attempts.at(-1 - step.age) ?? { attempt: "none" };
    const { attempt } = held;
    switch (step.do) {
      case "submit": {
        const revision = { head: step.head, base: null, baseBranch: null, branch: null };
        const rules = RULES[step.rules === 0 ? 1 : 0];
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
      case "finish": {
        if (held.work === "correct") return { type: "deliver", attempt };
        const result = {
          name: held.work === "qa" ? "tests" : "scan",
          outcome: step.outcome,
          durationMs: 1,
          findings: [],
        };
        const fault = { transient: true, origin: "infra", reason: "503" };
        // The result names the commit that this attempt was given, which is what it really checked.
        return {
          type: "judge",
          attempt,
          results: step.outcome === "none" ? [] : [{ ...result, reason: held.head }],
          fault,
        };
      }
      case "park":
        return { type: "park", attempt, results: [], check: "tests", timeoutSeconds: 3600, command: "ls" };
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
        latest: RULES[0],
        newId: () => `id-${++ids}`,
      };
      state = transition(KEY, before, input, context);
    } catch (error) {
      if (error instanceof GatefleetError) continue;
      throw error;
    }
    events.push(...state.events);
    if (state.cycle?.jobId && !jobs.includes(state.cycle.jobId)) jobs.push(state.cycle.jobId);
    if (input.type === "claim") attempts.push({ ...state.events[0].data, head: state.task.head });
    checkStep(before, input, state, events);
  }
  return events;
}

function checkStep(before, input, { task, cycle }, events) {
  const verdicts = events.filter(({ type, round }) => type === "verdict" && round === task.round);

  // Never stuck: whatever is the fleet's to do has a job, or a deadline.
  const owed =
    ["awaiting_qa", "awaiting_secops"].includes(task.status) ||
    (task.status === "awaiting_correction" && !task.roundState.delivered);
  expect(cycle !== null).toBe(owed);
  if (cycle) expect(fits(cycle, task) && Boolean(cycle.parked ? task.deadline : cycle.jobId)).toBe(true);
  expect(task.waitingOn === null).toBe(task.status === "cancelled");

  // Never a false pass: each gate has passed this very commit in this round, or was waived for it.
  for (const gate of task.status === "awaiting_user" ? ["qa", "secops"] : []) {
    const { data, head } = verdicts.findLast((verdict) => verdict.gate === gate);
    expect(head).toBe(task.head);
    if (data.verdict === "overridden")
      expect(task.state.waivers.map((waiver) => waiver.gate)).toContain(gate);
    else
      expect(data).toMatchObject({ verdict: "approved", checks: [{ outcome: "passed", reason: task.head }] });
  }

  // One verdict for each gate and round, and only from the attempt that holds the cycle.
  const judged = verdicts.filter(({ data }) => data.verdict !== "overridden").map(({ gate }) => gate);
  expect(judged).toEqual([...new Set(judged)]);
  if (input.type === "judge") expect(before.cycle.attempt).toBe(input.attempt);

  // The counts are those sent since the cap was last lifted, and never pass it.
  const lifted = events.findLastIndex(
    (event, at) => event.type === "retried" && wasCapped(events.slice(0, at)),
  );
  for (const gate of ["qa", "secops"]) {
    const sent = events
      .slice(lifted + 1)
      .filter((event) => event.type === "correction" && event.gate === gate);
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

it("keeps its promises under repeated, late and reordered inputs", () => {
  const seen = new Set();
  const property = fc.property(steps, (script) => {
    for (const { type, status, data } of play(script))
      seen.add(type).add(status).add(data.origin).add(data.reason);
  });
  fc.assert(property, { seed: 67, numRuns: 400 });
  // The scripts must reach the corners, or the property proves little.
  const corners = [
    "awaiting_user",
    "policy",
    "infra",
    "agent",
    "recorded",
    "answered",
    "stale",
    "job_lost",
    "deadline",
    "worker_died",
  ];
  expect(corners.filter((corner) => !seen.has(corner))).toEqual([]);
});
