export const taskIdOf = (pullNumber: number): string => `pr-${pullNumber}`;

/** Undefined for an id that is no pull request's. */
export function pullNumberOf(taskId: string): number | undefined {
  return /^pr-[1-9]\d{0,14}$/.test(taskId) ? Number(taskId.slice("pr-".length)) : undefined;
}

export const mergeGroupIdOf = (head: string): string => `merge-group-${head}`;

/** Undefined for an id that is no merge group's. */
export function mergeGroupHeadOf(taskId: string): string | undefined {
  return /^merge-group-([0-9a-f]{40})$/.exec(taskId)?.[1];
}

/** A status belongs to a commit, not to a pull request. With the base in its name, a pass counts for that base only. */
export const statusNameOf = (projectId: string, base: string): string => `gatefleet/${projectId}/${base}`;
