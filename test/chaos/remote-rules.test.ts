import { describe, expect, it } from "vitest";
import { findViolations } from "./checker.ts";
import { REMOTE_RULES } from "./remote-rules.ts";

const key = { projectId: "shop", taskId: "r1" };
const [AUTHORS, FIXES] = ["shop/r1", "gatefleet/r1"];

/** A sound history: the agent's fix `f1` takes a bug out of `c1`, and `f2` rewrites both without their secret. */
function makeEvidence(submittedBranch) {
  const events = [];
  let [round, head, gate] = [0, "", "qa"];
  const event = (type, data = {}) =>
    events.push({ ...key, seq: events.length + 1, round, head, gate, type, data });
  function judge(at, outcome) {
    gate = at;
    event("claimed", { worker: "a", work: gate });
    const verdict = outcome === "passed" ? "approved" : "changes_requested";
    event("verdict", { verdict, checks: [{ name: gate, outcome, findings: [] }] });
  }
  function open(commit) {
    [round, head] = [round + 1, commit];
    event("submitted");
  }
  function fix(commit) {
    event("correction", { id: commit, remaining: 0 });
    event("claimed", { worker: "a", work: "correct" });
    event("fixed", { commit });
    event("delivered", { id: commit, agent: "command" });
    open(commit);
  }

  open("c1");
  judge("qa", "failed");
  fix("f1");
  judge("qa", "passed");
  judge("secops", "failed");
  fix("f2");
  judge("qa", "passed");
  judge("secops", "passed");
  events.at(-1).status = "awaiting_user";

  const commit = (parent, ...lines) => ({ parents: [parent], lines: ["task shop/r1", ...lines] });
  const branch = submittedBranch ?? FIXES;
  const remote = {
    commits: {
      base: { parents: [], lines: [] },
      c1: commit("base", "bug", "ghp_secret"),
      f1: commit("c1", "ghp_secret"),
      f2: commit("base"),
      unrecorded: commit("c1"),
      anothers: { parents: ["base"], lines: ["task blog/r1"] },
    },
    pushes: [
      { branch: AUTHORS, from: null, to: "c1" },
      { branch, from: submittedBranch && "c1", to: "f1" },
      { branch, from: "f1", to: "f2" },
    ],
    tips: { [AUTHORS]: "c1", [branch]: "f2" },
  };
  const checks = (name) => [{ name, type: "command" }];
  return {
    policies: { shop: { maxCorrections: 1, qa: checks("qa"), secops: checks("secops") } },
    remotes: { shop: remote },
    submissions: [{ ...key, head: "c1", branch: submittedBranch }],
    tasks: [{ ...key, round, head, status: "awaiting_user", corrections: { qa: 1, secops: 1 } }],
    events,
    ledger: [],
    branch,
    ...remote,
  };
}

/** For each rule, ways to spoil the history that this rule alone must notice. */
const DAMAGE = {
  "lost task": {
    "the fixes are of an older commit": ({ submissions }) =>
      submissions.push({ ...submissions[0], head: "c2" }),
  },
  "bad commit approved": {
    "its tests fail": ({ commits }) => commits.f2.lines.push("bug"),
    "it holds a secret": ({ commits }) => commits.f2.lines.push("ghp_secret"),
    "its history holds a secret": ({ commits }) => (commits.f2.parents = ["f1"]),
    "the remote never had it": ({ commits, pushes }) => pushes.pop() && delete commits.f2,
  },
  "good commit rejected": {
    "it has no bug": ({ commits }) => (commits.c1.lines = ["task shop/r1", "ghp_secret"]),
    "it has no secret": ({ commits }) => commits.c1.lines.pop() && commits.f1.lines.pop(),
  },
  "repeated fix": {
    "it is pushed twice": ({ pushes }) => pushes.push(pushes.at(-1)),
    "it is made twice": ({ events }) =>
      Object.assign(
        events.find(({ type }) => type === "delivered"),
        { type: "fixed", data: { commit: "unrecorded" } },
      ),
  },
  "wrong push": {
    "it was never recorded": ({ pushes, branch }) => pushes.push({ branch, from: "f2", to: "unrecorded" }),
    "it replaces someone else's commit": ({ pushes }) => (pushes[2].from = "anothers"),
    "it replaces a later fix": ({ pushes }) => (pushes[1].from = "f2"),
    "it goes to the base branch": ({ pushes }) => (pushes[1].branch = "main"),
  },
  "head off its branch": {
    "the branch is at an earlier fix": ({ tips, branch }) => (tips[branch] = "f1"),
    "the branch is gone": ({ tips, branch }) => delete tips[branch],
  },
};

describe.each([
  ["a branch", AUTHORS],
  ["a commit", null],
])("a task that was submitted as %s", (_, submittedBranch) => {
  it("breaks no rule with a sound history", () => {
    expect(findViolations(makeEvidence(submittedBranch))).toEqual([]);
  });

  it.each(["lost task", ...Object.keys(REMOTE_RULES)])("is reported for %s", (rule) => {
    for (const [what, spoil] of Object.entries(DAMAGE[rule])) {
      const evidence = makeEvidence(submittedBranch);
      spoil(evidence);
      const broken = findViolations(evidence).map((violation) => violation.rule);
      expect(new Set(broken), what).toEqual(new Set([rule]));
    }
  });
});

it("accepts fixes on the branch that is named for the project", () => {
  const evidence = makeEvidence(null);
  for (const push of evidence.pushes.slice(1)) push.branch = "gatefleet-shop/r1";
  Object.assign(evidence.tips, { [FIXES]: "anothers", "gatefleet-shop/r1": "f2" });
  expect(findViolations(evidence)).toEqual([]);
});
