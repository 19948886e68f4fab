import type { Policy } from "../core/policy/policy.ts";
import type { Source, Task } from "../core/task.ts";
import type { PullRequest } from "./pulls.ts";

/** Who acted, in the event log. */
export const BY_FORGE = "the forge";

export type Followed = Pick<Task, "taskId" | "status" | "head" | "baseBranch" | "source"> & {
  /** Who last cancelled the task, if it is cancelled. */
  cancelledBy: string | null;
};

export type Step = { type: "submit"; source: Source; reopen: boolean } | { type: "cancel"; reason: string };

export const branchNameOf = (ref: string): string => ref.replace(/^refs\/heads\//, "");

/** What brings a task in line with its pull request as that is now. Null if they agree. */
export function nextStep(pull: PullRequest, task: Followed | undefined, policy: Policy): Step | null {
  const base = branchNameOf(policy.base ?? pull.defaultBranch);
  const current = task?.head === pull.head && branchNameOf(task.baseBranch ?? "") === base;

  if (pull.state === "open" && pull.target === base) {
    // An operator's cancel stands until the next push.
    const reopen = task?.cancelledBy === BY_FORGE;
    if (current && !reopen && task.source !== "direct") return null;
    return { type: "submit", source: pull.branch === null ? "fork" : "forge", reopen };
  }

  if (!task || task.status === "cancelled" || task.source === "direct") return null;
  if (pull.target !== base) return cancel(`The pull request does not target ${base}.`);
  if (pull.state === "closed") return cancel("The pull request was closed.");
  return current && task.status === "awaiting_user"
    ? null
    : cancel("The pull request was merged without a pass.");
}

const cancel = (reason: string): Step => ({ type: "cancel", reason });
