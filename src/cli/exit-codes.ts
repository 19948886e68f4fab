import { GatefleetError } from "../core/errors.ts";
import { hasPassed } from "../core/task.ts";
import type { TaskView } from "../core/task-view.ts";

export const EXIT = { passed: 0, rejected: 1, usage: 2, unjudged: 3, timedOut: 4, held: 5 } as const;

export function exitCodeOfTask({ status, blocked }: TaskView): number {
  if (hasPassed({ status })) return EXIT.passed;
  if (status === "held") return EXIT.held;
  return blocked && ["infra", "model", "base"].includes(blocked.origin) ? EXIT.unjudged : EXIT.rejected;
}

export function exitCodeOfError(error: unknown): number {
  if (!(error instanceof GatefleetError)) return EXIT.unjudged;
  return error.code === "timeout" ? EXIT.timedOut : error.code === "unavailable" ? EXIT.unjudged : EXIT.usage;
}
