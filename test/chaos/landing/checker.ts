// Judges a landing run from its evidence alone. It imports none of the product, so it can share no mistake with it.
import { isDeepStrictEqual } from "node:util";
import { traceBase } from "./history.ts";

const otherSideOf = (name) =>
  name.replace(/\.(left|right)$/, (_, side) => (side === "left" ? ".right" : ".left"));

/** Whether two sets of files conflict, or fail the tests together. */
const areRivals = (files, others) =>
  Object.entries(files).some(
    ([name, blob]) =>
      (others[name] ?? blob) !== blob || (otherSideOf(name) !== name && others[otherSideOf(name)]),
  );

/** Each rule yields what is wrong with one project's base and tasks. */
export const LANDING_RULES = {
  *"untested tip"({ ourTips, commits, passedTrees }) {
    for (const tip of ourTips) {
      if (!passedTrees.has(commits[tip].tree)) yield `the base was given ${tip}, whose tree never passed`;
    }
  },

  *"landed twice"({ landings }) {
    for (const { head, commit } of landings) {
      const first = landings.find((landing) => landing.head === head);
      if (first.commit !== commit) yield `${head} landed as ${first.commit}, and again as ${commit}`;
    }
  },

  // A new commit cannot stop a push that was recorded before it. Such a push replaces the tip of that time or nothing,
  // so it is the base's next move at the latest. A paused queue records its pushes with no event.
  *"landed after withdrawal"({ withdrawals, landings, tips, events }) {
    for (const { taskId, head, how, tipCount } of withdrawals.filter((one) => one.isAcknowledged)) {
      const landing = landings.find((one) => one.head === head);
      if (!landing) continue;
      const isRecord = ({ type, data }) =>
        type === "paused" || (type === "pushing" && data.commit === tips[landing.place]);
      const wasRecorded = events.some((event) => event.head === head && isRecord(event));
      if (how === "new commit" && wasRecorded && landing.place <= tipCount) continue;
      yield `${head} of ${taskId} landed as ${landing.commit} despite its ${how}`;
    }
  },

  *"lost commit"({ tips, foreign, held }) {
    for (const commit of new Set([...tips, ...foreign])) {
      if (!held.has(commit)) yield `${commit} was pushed to the base, which no longer holds it`;
    }
  },

  // No author edits or removes a file, so a landing must hold its parent's files and its head's, and no others.
  *"reverted or wrong files"({ landings, submissions, filesOf }) {
    for (const { commit, parent, head } of landings) {
      const [before, after] = [filesOf(parent), filesOf(commit)];
      const undone = Object.keys(before).filter((name) => after[name] !== before[name]);
      if (undone.length > 0) yield `${commit} undoes ${undone.join(", ")}`;
      else if (!submissions.some((one) => one.head === head)) yield `${commit} names no submitted head`;
      else if (!isDeepStrictEqual(after, { ...before, ...filesOf(head) }))
        yield `${commit} does not add just the files of ${head}`;
    }
  },

  *"wrong status"({ submissions, tasks, events, landings, held }) {
    const commitOf = (head) =>
      landings.find((one) => one.head === head && held.has(one.commit))?.commit ?? null;
    const latest = Object.fromEntries(submissions.map(({ taskId, head }) => [taskId, head]));
    for (const [taskId, head] of Object.entries(latest)) {
      const task = tasks.find((one) => one.taskId === taskId);
      const commit = commitOf(head);
      if (task?.head !== head) yield `${taskId} is not at ${head}, which was acknowledged last`;
      else if ((task.status === "merged") !== (commit !== null) || task.landedAs !== commit)
        yield `${taskId} is ${task.status} as ${task.landedAs}, and the base has it as ${commit}`;
    }
    // For a task's earlier commits, only its events say whether they landed.
    for (const { taskId, head } of submissions) {
      const isTold = events.some(({ type, data, ...event }) =>
        type === "landed_earlier" ? data.head === head : type === "merged" && event.head === head,
      );
      if (isTold !== (commitOf(head) !== null))
        yield `the events of ${taskId} ${isTold ? "claim" : "hide"} that ${head} landed`;
    }
  },

  *"stuck task"({ tasks, withdrawals }) {
    for (const { taskId, head, status, waitingOn } of tasks) {
      const isCancelled = withdrawals.some(
        (one) => one.head === head && one.how === "cancel" && one.isAcknowledged,
      );
      if (status !== (isCancelled ? "cancelled" : "merged"))
        yield `${taskId} is ${status}, waiting on ${waitingOn}`;
    }
  },

  *"sound change sent back"({ events, tips, filesOf }) {
    for (const { type, taskId, head, data } of events) {
      if (type !== "verdict" || data.verdict !== "changes_requested") continue;
      if (!tips.some((tip) => areRivals(filesOf(head), filesOf(tip))))
        yield `${head} of ${taskId} clashes with nothing that the base has held`;
    }
  },
};

/** Returns every violation, as `{ rule, key, detail }`. `bases` is by project. */
export function findLandingViolations({ bases, passedTrees, submissions, withdrawals, tasks, events }) {
  return Object.entries(bases).flatMap(([key, base]) => {
    const known = { ...traceBase(base), passedTrees: new Set(passedTrees) };
    for (const [kind, items] of Object.entries({ submissions, withdrawals, tasks, events }))
      known[kind] = items.filter(({ projectId }) => projectId === key);
    return Object.entries(LANDING_RULES).flatMap(([rule, check]) =>
      Array.from(check(known), (detail) => ({ rule, key, detail })),
    );
  });
}
