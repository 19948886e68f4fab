import * as fc from "fast-check";
import { expect, it } from "vitest";
import { planGate, SETUP_FAILED } from "../../src/core/gate-plan.ts";

const OUTCOMES = ["passed", "failed", "broken"];
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const gates = fc.array(
  fc.record({
    type: fc.constantFrom("command", "review", "secrets", "custom", "external"),
    paths: maybe(fc.constantFrom(["src"], ["docs"])),
    /** What an earlier attempt recorded, what was posted, and how the check ends if it is run now. */
    recorded: maybe(fc.constantFrom(...OUTCOMES)),
    posted: maybe(fc.constantFrom("passed", "failed")),
    ending: fc.constantFrom("passed", ...OUTCOMES),
    rule: fc.constantFrom("wrong", SETUP_FAILED),
  }),
  { minLength: 1, maxLength: 6 },
);

const resultOf = ({ name, rule }, outcome) => ({
  name,
  outcome,
  findings: outcome === "failed" ? [{ rule }] : [],
});

/** Follows the plan until it waits or gives its verdict. */
function follow(checks, files = [{ path: "src/a.js" }]) {
  const known = (field) => checks.flatMap((check) => (check[field] ? resultOf(check, check[field]) : []));
  const task = {
    baseBranch: "main",
    state: {},
    roundState: { results: known("recorded"), posted: known("posted") },
  };
  const ran = [];
  for (let results = []; ;) {
    const step = planGate({ gate: "qa", policy: { qa: checks }, task, files, results });
    if (step.type !== "run") return { ...step, ran };
    ran.push(step.check);
    results = [...step.results, resultOf(step.check, step.check.ending)];
  }
}

it("runs each check at most once and in order, and approves only when all that apply have passed", async () => {
  const seen = new Set();
  const property = fc.property(gates, (unnamed) => {
    const checks = unnamed.map((check, index) => ({ ...check, name: `check ${index}` }));
    const { type, results, ran, check: awaited } = follow(checks);
    seen.add(type);
    expect(ran).toEqual(checks.filter((check) => ran.includes(check)));
    for (const check of ran) {
      expect(check.recorded ?? "broken").toBe("broken");
      expect(check.paths ?? ["src"]).toEqual(["src"]);
      const failedBefore = results
        .slice(0, checks.indexOf(check))
        .some(({ outcome }) => outcome === "failed");
      expect(check.type === "review" && failedBefore).toBe(false);
    }
    if (type === "wait") {
      expect(awaited).toMatchObject({ type: "external", posted: undefined });
      return;
    }

    const outcomes = results.map(({ outcome }) => outcome);
    expect(type === "rejected").toBe(outcomes.includes("failed"));
    const isSound = (check, index) =>
      outcomes[index] === "passed" || (outcomes[index] === "skipped" && check.paths?.[0] === "docs");
    expect(type === "approved").toBe(checks.every(isSound));
  });
  await fc.assert(property, { seed: 67, numRuns: 3000 });
  expect(seen).toEqual(new Set(["approved", "rejected", "unjudged", "wait"]));
});

it("rejects an empty change without running anything", () => {
  expect(follow([{ name: "tests", type: "command", ending: "passed" }], [])).toMatchObject({
    type: "rejected",
    ran: [],
    results: [{ findings: [{ rule: "empty-change" }] }],
  });
});

it("runs side by side only what cannot disturb each other, and comes to the verdict of running in turn", async () => {
  const grants = fc.record({
    network: fc.boolean(),
    mounts: fc.constantFrom([], ["/a"], ["/a:rw"]),
    failFast: fc.boolean(),
  });
  let widest = 0;
  const property = fc.property(
    gates,
    fc.iterator(grants, { minLength: Infinity }),
    fc.iterator(fc.nat(), { minLength: Infinity }),
    fc.boolean(),
    (unnamed, granted, picks, isSandboxed) => {
      const checks = unnamed.map((check, index) => ({
        ...check,
        ...(check.type === "command" && { run: "true", ...granted.next().value }),
        name: `check ${index}`,
        recorded: undefined,
        posted: "passed",
      }));
      const task = { state: {}, roundState: { posted: checks.map((check) => resultOf(check, "passed")) } };
      const facts = { gate: "qa", policy: { qa: checks }, task, files: [{ path: "src/a.js" }], isSandboxed };
      const [running, started] = [[], new Set()];
      let step = { type: "busy", results: [] };
      for (let { results } = step; step.type === "run" || step.type === "busy";) {
        step = planGate({ ...facts, results, running: running.map(({ name }) => name) });
        results = step.results;
        if (step.type === "busy") {
          const [ended] = running.splice(picks.next().value % running.length, 1);
          results = [...results, resultOf(ended, ended.ending)];
        }
        if (step.type !== "run") continue;
        expect(started.has(step.check)).toBe(false);
        started.add(step.check);
        widest = Math.max(widest, running.push(step.check));
        const commands = running.filter(({ run }) => run);
        const mounting = commands.filter(({ mounts }) => mounts.length > 0);
        expect(running.length > 1 && running.some(({ type }) => type === "review" || type === "custom")).toBe(
          false,
        );
        expect(commands.filter(({ network }) => network || !isSandboxed).length).toBeLessThan(2);
        expect(mounting.length > 1 && mounting.some(({ mounts }) => mounts[0] === "/a:rw")).toBe(false);
      }
      expect(step.type).toBe(follow(checks).type);
      expect(step.results.map(({ name }) => name)).toEqual(checks.map(({ name }) => name));
      expect(running.length === 0 || step.type === "rejected").toBe(true);
    },
  );
  await fc.assert(property, { seed: 68, numRuns: 2000 });
  expect(widest).toBeGreaterThan(3);
});
