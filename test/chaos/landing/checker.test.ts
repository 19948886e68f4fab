import { expect, it } from "vitest";
import { findLandingViolations, LANDING_RULES } from "./checker.ts";

/**
 * A sound history. `a1` and `b1` land in one push, although `b2` came during it. Then someone else pushes, and `b2`
 * lands. `c1` clashes with `a1`, is sent back, and its task is cancelled. `d1` is replaced in time by `d2`, which lands.
 */
function makeEvidence() {
  const commit = (parent, diff, head = "") => ({ parent, diff, head, tree: `tree of ${head}` });
  const commits = {
    root: commit("", { base: "1" }),
    a1: commit("root", { "x.left": "1" }),
    b1: commit("root", { b1: "1" }),
    b2: commit("b1", { b2: "1" }),
    c1: commit("root", { "x.right": "1" }),
    d1: commit("root", { d1: "1" }),
    d2: commit("root", { d2: "1" }),
    A1: commit("root", { "x.left": "1" }, "a1"),
    B1: commit("A1", { b1: "1" }, "b1"),
    other: commit("B1", { other: "1" }),
    B2: commit("other", { b2: "1" }, "b2"),
    D2: commit("B2", { d2: "1" }, "d2"),
  };
  const of = (head, more) => ({ projectId: "shop", taskId: head[0], head, ...more });
  const event = (head, type, data = {}) => of(head, { type, data });
  const withdrawal = (head, how) => of(head, { how, isAcknowledged: true, tipCount: 1 });
  const base = { commits, tips: ["root", "B1", "other", "D2"], foreign: ["other"] };
  const evidence = {
    bases: { shop: base },
    passedTrees: ["tree of b1", "tree of d2"],
    submissions: ["a1", "b1", "b2", "c1", "d1", "d2"].map((head) => of(head)),
    withdrawals: [
      withdrawal("b1", "new commit"),
      withdrawal("c1", "cancel"),
      withdrawal("d1", "new commit"),
      of("a1", { how: "cancel" }),
    ],
    tasks: [
      ...["a1", "b2", "d2"].map((head) => of(head, { status: "merged", landedAs: head.toUpperCase() })),
      of("c1", { status: "cancelled", landedAs: null }),
    ],
    events: [
      event("b1", "pushing", { commit: "B1" }),
      event("b2", "landed_earlier", { head: "b1" }),
      event("c1", "verdict", { verdict: "changes_requested" }),
      ...["a1", "b2", "d2"].map((head) => event(head, "merged")),
    ],
  };
  /** Pushes one more commit of ours, whose tree has passed. */
  function land(head, diff) {
    commits.extra = commit("D2", diff, head);
    base.tips.push("extra");
    evidence.passedTrees.push(commits.extra.tree);
  }
  return { ...evidence, ...base, event, land };
}

/** For each rule, ways to spoil the history that this rule alone must notice. */
const DAMAGE = {
  "untested tip": {
    "its tree is not in the ledger": ({ passedTrees }) => passedTrees.pop(),
    "the middle of a batch became a tip": ({ tips }) => tips.splice(3, 0, "B2"),
  },
  "landed twice": { "it lands again with no diff": ({ land }) => land("a1", {}) },
  "landed after withdrawal": {
    "a cancel was acknowledged": ({ withdrawals }) => (withdrawals[0].how = "cancel"),
    "its push was not recorded": ({ events }) => events.shift(),
    "another push was recorded": ({ events }) => (events[0].data.commit = "A1"),
    "it was pushed onto a later tip": ({ land, events, event }) => {
      land("d1", { d1: "1" });
      events.push(event("d1", "pushing", { commit: "extra" }), event("d2", "landed_earlier", { head: "d1" }));
    },
  },
  "lost commit": {
    "a push replaced someone else's": ({ commits }) => (commits.B2.parent = "B1"),
    "an acknowledged push is not in the reflog": ({ foreign }) => foreign.push("gone"),
  },
  "reverted or wrong files": {
    "a landing removes a file": ({ commits }) => (commits.B2.diff.other = null),
    "a landing overwrites a file": ({ commits }) => (commits.D2.diff.other = commits.d2.diff.other = "2"),
    "a landing lacks its change": ({ commits }) => (commits.D2.diff = {}),
    "a landing brings a withdrawn change along": ({ commits }) => (commits.D2.diff.d1 = "1"),
    "a landing is of no change": ({ land }) => land("", {}),
  },
  "wrong status": {
    "a merged task is not on the base": ({ tips, passedTrees }) => {
      tips[3] = "B2";
      passedTrees.push("tree of b2");
    },
    "it names another commit": ({ tasks }) => (tasks[0].landedAs = "B1"),
    "a task is missing": ({ tasks }) => tasks.pop(),
    "a task is at an earlier commit": ({ tasks }) => Object.assign(tasks[1], { head: "b1", landedAs: "B1" }),
    "an earlier commit landed in silence": ({ events }) => events.splice(1, 1),
    "an earlier commit is said to have landed": ({ events, event }) =>
      events.push(event("d2", "landed_earlier", { head: "d1" })),
  },
  "stuck task": {
    "it is still queued": ({ tasks }) => (tasks[3].status = "landing"),
    "nobody cancelled it": ({ withdrawals }) => withdrawals.splice(1, 1),
  },
  "sound change sent back": {
    "it has no rival": ({ commits }) => (commits.c1.diff = { "y.right": "1" }),
    "the base has the same file": ({ commits }) => (commits.c1.diff = { other: "1" }),
  },
};

it("finds nothing wrong with a sound history", () => {
  expect(findLandingViolations(makeEvidence())).toEqual([]);
});

it("accepts that a conflict is sent back", () => {
  const evidence = makeEvidence();
  evidence.commits.c1.diff = { other: "2" };
  expect(findLandingViolations(evidence)).toEqual([]);
});

it.each(Object.keys(LANDING_RULES))("reports %s", (rule) => {
  for (const [what, spoil] of Object.entries(DAMAGE[rule])) {
    const evidence = makeEvidence();
    spoil(evidence);
    const broken = findLandingViolations(evidence).map((violation) => violation.rule);
    expect(new Set(broken), what).toEqual(new Set([rule]));
  }
});
