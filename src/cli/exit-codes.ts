import { GatefleetError } from "../core/errors.ts";
import type { TaskView } from "../core/task-view.ts";

export const EXIT = { passed: 0, rejected: 1, usage: 2, unjudged: 3, timedOut: 4 } as const;

export function exitCodeOfTask({ status, blocked }: TaskView): number {
  if (status === "awaiting_user") return EXIT.passed;
  return blocked?.origin === "infra" || blocked?.origin === "model" ? EXIT.unjudged : EXIT.rejected;
}

export function exitCodeOfError(error: unknown): number {
  if (!(error instanceof GatefleetError)) return EXIT.unjudged;
  return error.code === "timeout" ? EXIT.timedOut : error.code === "unavailable" ? EXIT.unjudged : EXIT.usage;
}
