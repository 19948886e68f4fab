import type { TaskEvent } from "./events.ts";
import { GATE_NAMES } from "./gates.ts";
import type { Verdict } from "./task-view.ts";
import { firstLine, plural, shortCommit } from "./text.ts";

export const VERDICT_WORDS: Record<Verdict["verdict"], string> = {
  approved: "approved",
  changes_requested: "requested changes",
  overridden: "was waived",
};

const TAKEOVER_WORDS: Record<string, string> = {
  worker_died: "died",
  worker_silent: "stopped sending heartbeats",
  database_outage: "did not return after a database outage",
};

const because = (reason: string | undefined) => (reason ? `: ${reason}` : "");

/** One line of a task's timeline. */
export function describeEvent(event: TaskEvent): string {
  const gate = event.gate ? GATE_NAMES[event.gate] : "";
  switch (event.type) {
    case "submitted":
      return `Round ${event.round}: ${shortCommit(event.head)}, submitted by ${event.data.by}`;
    case "recorded":
      return `${shortCommit(event.head)} recorded, but not judged until the task is retried`;
    case "claimed":
      return `${event.data.work === "correct" ? "Correction" : gate} started on ${event.data.worker}`;
    case "checked":
      return `Check "${event.data.name}": ${event.data.outcome}`;
    case "verdict":
      return `${gate} ${VERDICT_WORDS[event.data.verdict]}${event.data.note ? `. ${event.data.note}` : ""}`;
    case "correction":
      return `Correction sent, ${event.data.remaining} left: ${event.data.reason}`;
    case "fixed":
      return `The agent made ${shortCommit(event.data.commit)}`;
    case "delivered":
      return `Correction delivered to the ${event.data.agent} agent`;
    case "parked":
      if (event.data.on === "model") return `Check "${event.data.check}" waits for its model`;
      return `Check "${event.data.check}" waits for ${event.data.command ? `approval of: ${event.data.command}` : "its result"}`;
    case "posted":
      return `${event.data.by} posted "${event.data.outcome}" for check "${event.data.check}"`;
    case "answered":
      return `${event.data.by} ${event.data.approved ? "approved" : "denied"} ${JSON.stringify(event.data.command)}${because(event.data.reason)}`;
    case "deferred":
      return `Trying again in ${plural(event.data.seconds, "second")}: ${firstLine(event.data.reason, 300)}`;
    case "handed_over":
      return `Handed over by ${event.data.worker}`;
    case "taken_over":
      return `Taken over: ${event.data.worker} ${TAKEOVER_WORDS[event.data.reason] ?? event.data.reason}`;
    case "rescued":
      return `Rescued by the sweep (${event.data.reason}): ${event.data.action}`;
    case "blocked":
      return `Blocked (${event.data.origin}): ${firstLine(event.data.reason, 300)}`;
    case "held":
      return `Held for a person, with ${plural(event.data.concerns, "concern")}`;
    case "accepted":
      return `Accepted by ${event.data.by}${because(event.data.reason)}`;
    case "rejected":
      return `Rejected by ${event.data.by}${because(event.data.reason)}`;
    case "queued":
      return `Queued to land on ${event.data.base} by ${event.data.by}${because(event.data.reason)}`;
    case "tested": {
      const { changes, outcome, logs } = event.data;
      const company = changes > 1 ? ` among ${changes} changes` : "";
      return `Tested for landing${company}: ${outcome}${logs === event.taskId ? "" : `. Task ${logs} has the logs`}`;
    }
    case "paused":
      return `The landing queue has paused: ${firstLine(event.data.reason, 300)}`;
    case "pushing":
      return `Pushing ${shortCommit(event.data.commit)}`;
    case "merged":
      return event.data.commit ? `Landed as ${shortCommit(event.data.commit)}` : "Merged into the base";
    case "landed_earlier":
      return `The earlier commit ${shortCommit(event.data.head)} has landed as ${shortCommit(event.data.commit)}`;
    case "retried":
      return `Retried by ${event.data.by}${because(event.data.reason)}`;
    case "cancelled":
      return `Cancelled by ${event.data.by}${because(event.data.reason)}`;
  }
}
