import type { Logger as Pino } from "pino";
import type { EventType, TaskEvent } from "./core/events.ts";
import type { Logger } from "./core/logger.ts";

/** JSON lines, written before the call returns, so that a kill loses none. */
export async function createLogger(level: string, fd: 1 | 2): Promise<Pino> {
  const { default: pino } = await import("pino");
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime }, pino.destination({ fd, sync: true }));
}

const WARNINGS = new Set<EventType>(["deferred", "taken_over", "rescued", "blocked"]);

/** One line for each event that this process committed. Findings stay in the database. */
export function logEvents(logger: Logger, events: TaskEvent[]): void {
  for (const event of events) {
    const level = WARNINGS.has(event.type) ? "warn" : "info";
    if (!logger.isLevelEnabled(level)) continue;
    const { projectId: project, taskId: task, gate, round, head, status } = event;
    const checks =
      event.type === "verdict"
        ? event.data.checks.map(({ name, outcome }) => ({ name, outcome }))
        : undefined;
    logger[level](
      { project, task, gate: gate ?? "qa", round, head, status, ...event.data, checks },
      event.type.replace("_", " "),
    );
  }
}
