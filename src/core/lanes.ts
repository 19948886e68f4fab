import type { Cycle, Work } from "./cycle.ts";
import type { Limits, State } from "./machine/draft.ts";
import { agentOf } from "./task.ts";

/**
 * Which workers may take a job. It is the job's pg-boss group, so a worker can leave
 * whole lanes out of its fetches.
 */
export interface Lane {
  project: string;
  /** The `custom` functions that the job calls. */
  needs?: string[];
  /** Only the `run` of this task. */
  run?: string;
  /** Only this worker. */
  worker?: string;
  /** The cycle has been on too many workers that died. A worker takes one such at a time. */
  suspect?: true;
}

export const functionName = (kind: "check" | "agent", name: string): string => `${kind} "${name}"`;

export function functionsFor({ task, rules }: State, work: Work): string[] {
  if (work !== "correct") {
    return rules.policy[work].flatMap(({ type, name }) =>
      type === "custom" ? functionName("check", name) : [],
    );
  }
  const agent = agentOf(task, rules.policy);
  return agent.type === "custom" ? [functionName("agent", agent.name)] : [];
}

export function laneOf(state: State, cycle: Cycle, work: Work, { maxAttempts }: Limits): Lane {
  const needs = functionsFor(state, work);
  const suspect = cycle.losses > 0 && cycle.losses >= Math.min(2, maxAttempts - 1);
  return {
    project: cycle.projectId,
    needs: needs.length > 0 ? needs : undefined,
    run: state.task.source === "run" ? cycle.taskId : undefined,
    worker: cycle.workerId ?? undefined,
    suspect: suspect || undefined,
  };
}
