import { hash } from "node:crypto";
import { type Cycle, type Work, WORKS } from "./cycle.ts";
import type { Limits, State } from "./machine/draft.ts";
import { idSchema, keyOf, type TaskKey } from "./names.ts";
import type { Check, Policy } from "./policy/policy.ts";
import { agentOf } from "./task.ts";

/** Their jobs belong to no cycle, and take none of the worker's slots, except that a landing takes one for each trial. */
export const BACKGROUND_QUEUES = [
  "gate-submit",
  "gate-land",
  "gate-notify",
  "gate-rescue",
  "gate-maintenance",
] as const;
export type BackgroundQueue = (typeof BACKGROUND_QUEUES)[number];
export type Queue = `gate-${Work}` | BackgroundQueue;

export const CYCLE_QUEUES = WORKS.map((work) => `gate-${work}` as const);
/** In the order in which a worker looks at them. */
export const QUEUES: Queue[] = [...CYCLE_QUEUES, ...BACKGROUND_QUEUES];

export const isBackground = (queue: Queue): queue is BackgroundQueue =>
  (BACKGROUND_QUEUES as readonly Queue[]).includes(queue);

/** Which workers may take a job, and whose job it is. The jobs of one route are taken oldest first. */
export interface Route {
  queue: Queue;
  /** The abilities that a worker must have, written one after the other. The first is `FLEET` or a `run`'s. */
  needs: string;
  /** The project. Once a worker has declined the job, it is followed by a slash and the id of the round's rules. */
  group: string;
}

export const routingKeyOf = ({ queue, needs, group }: Route): string => `${queue} ${needs} ${group}`;

export function parseRoutingKey(key: string): Route | undefined {
  const [name, needs, group] = key.split(" ");
  const queue = QUEUES.find((candidate) => candidate === name);
  return queue && needs && group ? { queue, needs, group } : undefined;
}

export const projectOf = ({ group }: Route): string => group.split("/")[0] ?? "";
export const declinedRulesOf = ({ group }: Route): string | undefined => group.split("/")[1];

// An ability ends in a slash. Names are hashed, so that a hundred of them fit in an index entry and in a signal.
const abilityFor = (name: string): string => `${hash("sha256", name).slice(0, 12)}/`;
const FLEET = "fleet/";
/** The cycle has lost several workers. A worker takes one such cycle at a time. */
export const QUARANTINED = "quarantined/";

export const needsOf = ({ needs }: Route): string[] => needs.split(/(?<=\/)/);

export const functionName = (kind: "check" | "agent", name: string): string => `${kind} "${name}"`;

const functionsOf = (checks: Check[]): string[] =>
  checks.flatMap(({ type, name }) => (type === "custom" ? functionName("check", name) : []));

export const landingFunctionsOf = ({ qa, secops }: Policy): string[] => [
  ...new Set(functionsOf([...qa, ...secops])),
];

/** The `custom` functions that a job calls. */
export function functionsFor({ task, rules }: State, work: Work): string[] {
  if (work !== "correct") return functionsOf(rules.policy[work]);
  const agent = agentOf(task, rules.policy);
  return agent.type === "custom" ? [functionName("agent", agent.name)] : [];
}

/** All that a worker can do. With `only`, it is that task's `run`, and takes no job of the fleet's. */
export function abilitiesOf(workerId: string, functions: string[], only?: TaskKey): string[] {
  return [
    only ? abilityFor(`run ${keyOf(only)}`) : FLEET,
    ...functions.map(abilityFor),
    abilityFor(`worker ${workerId}`),
    QUARANTINED,
  ];
}

export function routeOf(state: State, cycle: Cycle, work: Work, { maxAttempts }: Limits): Route {
  const { task } = state;
  const needs = [
    task.source === "run" ? abilityFor(`run ${keyOf(task)}`) : FLEET,
    ...functionsFor(state, work).map(abilityFor),
    cycle.workerId ? abilityFor(`worker ${cycle.workerId}`) : "",
    cycle.losses > 0 && cycle.losses >= Math.min(2, maxAttempts - 1) ? QUARANTINED : "",
  ];
  const group = task.roundState.declined ? `${task.projectId}/${task.rulesId}` : task.projectId;
  return { queue: `gate-${work}`, needs: needs.join(""), group };
}

/** Jobs that name no valid project share one group. */
export function backgroundRoute(queue: BackgroundQueue, projectId: unknown, functions: string[] = []): Route {
  return {
    queue,
    needs: FLEET + functions.map(abilityFor).join(""),
    group: idSchema.safeParse(projectId).data ?? "_",
  };
}
