export const taskIdOf = (pullNumber: number): string => `pr-${pullNumber}`;

/** Undefined for an id that is no pull request's. */
export function pullNumberOf(taskId: string): number | undefined {
  return /^pr-[1-9]\d{0,14}$/.test(taskId) ? Number(taskId.slice("pr-".length)) : undefined;
}
