import { branchNameOf } from "../core/names.ts";
import type { Policy } from "../core/policy/policy.ts";
import { hasPassed, type Source, type Task } from "../core/task.ts";
import type { PullRequest } from "./forge.ts";

/** Who acted, in the event log. */
export const BY_FORGE = "the forge";
export const byLogin = (login: string): string => `${login} on the forge`;

export type PullRequestTask = Pick<Task, "taskId" | "status" | "head" | "baseBranch" | "source"> & {
  /** Who last cancelled the task, if it is cancelled. */
  cancelledBy: string | null;
};

export type ReconcileStep =
  | { type: "submit"; source: Source; reopen: boolean }
  | { type: "cancel"; reason: string }
  | { type: "merged"; head: string }
  /** The task is merged, and it is the pull request that must follow. */
  | { type: "close" };

/** The step that makes a task and its pull request agree, or null if they already do. */
export function nextStep(
  pull: PullRequest,
  task: PullRequestTask | undefined,
  policy: Policy,
): ReconcileStep | null {
  const base = baseOf(pull, policy);
  const current = task?.head === pull.head && branchNameOf(task.baseBranch ?? "") === base;

  if (pull.state === "open" && pull.target === base) {
    if (current && task.status === "merged") return { type: "close" };
    // An operator's cancel stands until the next push.
    const reopen = task?.cancelledBy === BY_FORGE;
    if (current && !reopen && task.source !== "direct") return null;
    return { type: "submit", source: pull.branch === null ? "fork" : "forge", reopen };
  }

  if (!task || task.status === "cancelled" || task.status === "merged" || task.source === "direct")
    return null;
  if (pull.target !== base) return cancel(`The pull request does not target ${base}.`);
  if (pull.state === "closed") return cancel("The pull request was closed.");
  return current && hasPassed(task)
    ? { type: "merged", head: task.head }
    : cancel("The pull request was merged without a pass.");
}

/** The branch that the project gates. */
export const baseOf = (pull: PullRequest, policy: Policy): string =>
  branchNameOf(policy.base ?? pull.defaultBranch);

const cancel = (reason: string): ReconcileStep => ({ type: "cancel", reason });
