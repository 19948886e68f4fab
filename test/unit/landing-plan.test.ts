import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { batchSize, failuresToBlame, planLanding } from "../../src/core/landing/plan.ts";
import { addTrial, NO_TRIALS, outcomeOf, remember } from "../../src/core/landing/queue.ts";
import { randomStream } from "../chaos/random.ts";

/** Serves a queue of numbered changes, one trial at a time. `judge` gets the changes that a tree holds, and the run's number. */
function serve(count, judge, limit = 32) {
  const records = new Map();
  const [landed, sentBack, tips] = [[], [], []];
  let [queued, recent, runs] = [Array.from({ length: count }, (_, index) => index), [], 0];
  while (queued.length > 0) {
    const trees = queued
      .slice(0, batchSize(recent, limit))
      .map((_, at) => [...landed, ...queued.slice(0, at + 1)]);
    const stack = trees.map((tree) => records.get(String(tree)) ?? { outcome: "untested", failures: 0 });
    const step = planLanding(stack, failuresToBlame(recent));
    if (step.type === "pause") break;
    if (step.type === "test") {
      const [index] = step.indexes;
      const outcome = judge(trees[index], ++runs);
      records.set(String(trees[index]), {
        outcome,
        failures: stack[index].failures + Number(outcome === "failed"),
      });
      if (runs > 20 * count) throw new Error("The plan does not end.");
    } else if (step.type === "push") {
      tips.push(records.get(String(trees[step.index])).outcome);
      recent = remember(
        recent,
        ...stack.slice(0, step.index + 1).map(({ failures }) => (failures ? "flaked" : "landed")),
      );
      landed.push(...queued.splice(0, step.index + 1));
    } else {
      recent = remember(recent, "sent_back");
      sentBack.push(...queued.splice(step.index, 1));
    }
  }
  return { landed, sentBack, queued, tips, runs };
}

/** A tree fails if it holds all the changes of any one set. */
const failsWith = (sets) => (tree) =>
  sets.some((set) => set.every((one) => tree.includes(one))) ? "failed" : "passed";
const SEEDED = { seed: 11, numRuns: 300 };
const change = fc.nat(39);

describe("the landing plan", () => {
  it("lands and sends back just what a queue of one at a time would, and pushes only passes", async () => {
    const clashes = fc.array(fc.uniqueArray(change, { minLength: 1, maxLength: 3 }), { maxLength: 12 });
    const property = fc.property(clashes, fc.integer({ min: 1, max: 40 }), (sets, limit) => {
      const judge = failsWith(sets);
      const expected = [];
      for (let next = 0; next < 40; next++) if (judge([...expected, next]) === "passed") expected.push(next);
      const { landed, sentBack, tips } = serve(40, judge, limit);
      expect(landed).toEqual(expected);
      expect(sentBack).toHaveLength(40 - expected.length);
      expect(new Set(tips)).toEqual(new Set(["passed"]));
    });
    await fc.assert(property, SEEDED);
  });

  it("lands 32 sound changes in one run, and 30 in at most 16 wherever two culprits stand", () => {
    expect(serve(32, () => "passed").runs).toBe(1);
    const runs = [];
    for (let second = 1; second < 32; second++)
      for (let first = 0; first < second; first++) runs.push(serve(32, failsWith([[first], [second]])).runs);
    expect(Math.max(...runs)).toBe(16);
  });

  it("blames nobody for any two runs that fail by chance", async () => {
    const runs = fc.uniqueArray(fc.integer({ min: 1, max: 10 }), { maxLength: 2 });
    const property = fc.property(fc.integer({ min: 1, max: 40 }), runs, (count, flaky) => {
      const { sentBack, landed } = serve(count, (_, run) => (flaky.includes(run) ? "failed" : "passed"));
      expect([sentBack, landed.length]).toEqual([[], count]);
    });
    await fc.assert(property, SEEDED);
  });

  it("blames nobody in 3,000 changes for a test that fails one run in ten, once it has seen that flake", () => {
    const random = randomStream(11, "flakes");
    const isBad = (one) => one % 50 === 49;
    const judge = (tree, run) =>
      tree.slice(-32).some(isBad) || run === 1 || random.chance(0.1) ? "failed" : "passed";
    const { sentBack } = serve(3000, judge, 8);
    expect([sentBack.length, sentBack.every(isBad)]).toEqual([60, true]);
  });

  it("waits for a red base, unless a queued change mends it, and blames only a change that breaks more", async () => {
    const property = fc.property(fc.nat(31), fc.nat(39), (bad, mender) => {
      fc.pre(bad !== mender);
      const judge = (tree) => (tree.includes(bad) ? "failed" : tree.includes(mender) ? "passed" : "red");
      const { landed, sentBack } = serve(32, judge);
      expect([sentBack, landed.length]).toEqual([[bad], mender < 32 ? 31 : 0]);
    });
    await fc.assert(property, SEEDED);
  });

  it("keeps to a running trial when more changes arrive", () => {
    const untested = { outcome: "untested", failures: 0, isRunning: false };
    const step = planLanding([untested, { ...untested, isRunning: true }, untested], 2);
    expect(step).toMatchObject({ type: "test", indexes: [1] });
  });
});

describe("a trial that could not judge", () => {
  const [now, delays] = ["2027-01-01T00:00:00Z", [5, 30]];
  const later = (seconds) => new Date(Date.parse(now) + seconds * 1000).toISOString();
  const add = (record, fault) =>
    addTrial(
      record,
      record.ended.length + 1,
      { type: "unjudged", fault: { reason: "Why.", ...fault } },
      { now, delays },
    );

  it("is tried again after each delay, and then counts as a failure", () => {
    const transient = { transient: true, origin: "infra" };
    const twice = add(add(NO_TRIALS, transient), transient);
    const at = (seconds, askedAt = now) => outcomeOf(twice, { now: later(seconds), askedAt, delays });
    expect([at(29), at(30), at(2, later(1))]).toEqual(["delayed", "untested", "untested"]);
    expect(add(twice, transient)).toMatchObject({ failures: 1, blame: { reason: "Why." } });
  });

  it("never counts as a failure if the base is red", () => {
    const record = [1, 2, 3, 4].reduce((last) => add(last, { transient: false, origin: "base" }), NO_TRIALS);
    expect([record.failures, outcomeOf(record, { now, askedAt: now, delays })]).toEqual([0, "red"]);
  });
});
