import fc from "fast-check";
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
  const task = { baseBranch: "main", roundState: { results: known("recorded"), posted: known("posted") } };
  const ran = [];
  for (let results = []; ;) {
    const step = planGate({ gate: "qa", policy: { qa: checks }, task, files, results });
    if (step.type !== "run") return { ...step, ran };
    ran.push(step.check);
    results = [...step.results, resultOf(step.check, step.check.ending)];
  }
}

it("runs each check at most once and in order, and approves only when all that apply have passed", () => {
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
  fc.assert(property, { seed: 67, numRuns: 3000 });
  expect(seen).toEqual(new Set(["approved", "rejected", "unjudged", "wait"]));
});

it("rejects an empty change without running anything", () => {
  expect(follow([{ name: "tests", type: "command", ending: "passed" }], [])).toMatchObject({
    type: "rejected",
    ran: [],
    results: [{ findings: [{ rule: "empty-change" }] }],
  });
});
