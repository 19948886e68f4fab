import { gateOf, hasPassed, type MergeGroup } from "../core/task.ts";
import { branchNameOf } from "../core/names.ts";
import type { PullRequestTask } from "./next-step.ts";
import { taskIdOf } from "./task-id.ts";

/** A pull request that keeps its merge group from passing. */
export interface UnpassedPull {
  number: number;
  /** It has no result yet, or is held. */
  mayPass: boolean;
}

/** A merge group repeats only some checks, so it can pass only while each of its pull requests has passed them all. */
export function findUnpassed(
  { pulls }: MergeGroup,
  base: string,
  tasks: PullRequestTask[],
): UnpassedPull | undefined {
  const unpassed = pulls.flatMap(({ number, head }) => {
    const task = tasks.find(({ taskId }) => taskId === taskIdOf(number));
    if (task?.head !== head || branchNameOf(task.baseBranch ?? "") !== base) return { number, mayPass: true };
    return hasPassed(task) ? [] : { number, mayPass: gateOf(task) !== null || task.status === "held" };
  });
  return unpassed.find(({ mayPass }) => !mayPass) ?? unpassed[0];
}
