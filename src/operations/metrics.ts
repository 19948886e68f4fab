import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { TaskEvent } from "../core/events.ts";
import type { Status } from "../core/task.ts";
import { readLanding } from "../store/landing.ts";
import { countTasks, countUnsettled } from "../store/overview.ts";
import { getFleet } from "./overview.ts";
import type { Caller } from "./permissions.ts";
import type { Services } from "./services.ts";

const OPEN_STATUSES: Status[] = ["awaiting_qa", "awaiting_secops", "awaiting_correction", "held", "blocked"];
const CHECK_BUCKETS_SECONDS = [0.1, 0.5, 2, 10, 30, 120, 300, 900];

const counterIn =
  (registry: Registry) =>
  (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name: `gatefleet_${name}_total`, help, labelNames, registers: [registry] });

/** Starts to count what this process commits. The function that it returns makes one scrape. */
export function startMetrics(services: Services): (caller: Caller) => Promise<string> {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  const count = eventCounter(registry);
  const tokens = counterIn(registry)("model_tokens", "Model tokens that reviews used.", "project");
  services.store.signals.on("events", (events) => events.forEach(count));
  services.store.signals.on("spent", (project, used) => tokens.inc({ project }, used));
  return async (caller) => Registry.merge([registry, await measureFleet(services, caller)]).metrics();
}

/** Each event is committed by one process, so these add up across the fleet. */
function eventCounter(registry: Registry): (event: TaskEvent) => void {
  const counter = counterIn(registry);
  const rounds = counter("rounds", "Rounds opened.", "project");
  const verdicts = counter("verdicts", "Verdicts recorded.", "project", "gate", "verdict");
  const blocks = counter("blocks", "Times that a task was blocked.", "project", "origin");
  const landed = counter("landed", "Changes that a landing queue put on their base.", "project");
  const trials = counter("landing_trials", "Trials of a landing queue's commits.", "project", "outcome");
  // Without labels they start at zero, so an alert sees the first one.
  const takeovers = counter("takeovers", "Cycles taken over from a dead or silent worker.");
  const rescues = counter("rescues", "Cycles that the sweep rescued.");
  const retries = counter("retries", "Attempts put off after a transient fault.");
  const checks = new Histogram({
    name: "gatefleet_check_duration_seconds",
    help: "How long checks ran.",
    labelNames: ["project", "check"],
    buckets: CHECK_BUCKETS_SECONDS,
    registers: [registry],
  });

  return (event) => {
    const project = event.projectId;
    if (event.type === "submitted") rounds.inc({ project });
    else if (event.type === "taken_over") takeovers.inc();
    else if (event.type === "rescued") rescues.inc();
    else if (event.type === "deferred") retries.inc();
    else if (event.type === "blocked") blocks.inc({ project, origin: event.data.origin });
    else if (event.type === "merged" && event.data.commit) landed.inc({ project });
    // Each task in a trial has the event.
    else if (event.type === "tested" && event.data.logs === event.taskId)
      trials.inc({ project, outcome: event.data.outcome });
    else if (event.type === "verdict") {
      verdicts.inc({ project, gate: event.gate ?? "", verdict: event.data.verdict });
      for (const { name, outcome, durationMs } of event.data.checks) {
        if (outcome !== "skipped") checks.observe({ project, check: name }, durationMs / 1000);
      }
    }
  };
}

/** Read from the database at each scrape, so every process reports the same values. */
async function measureFleet(services: Services, caller: Caller): Promise<Registry> {
  const { db } = services.store;
  const { workers, queues, sweep } = await getFleet(services, caller);
  const [landing, open, unsettled] = await Promise.all([
    readLanding(db, null),
    countTasks(db, null, OPEN_STATUSES, Number.MAX_SAFE_INTEGER),
    countUnsettled(db),
  ]);
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]) =>
    new Gauge({ name: `gatefleet_${name}`, help, labelNames, registers: [registry] });

  const jobs = gauge("queue_jobs", "Jobs in each queue.", "queue", "state");
  const oldest = gauge("queue_oldest_wait_seconds", "How long the oldest due job has waited.", "queue");
  for (const { queue, oldestWaitSeconds, ...states } of queues) {
    oldest.set({ queue }, oldestWaitSeconds);
    for (const [state, count] of Object.entries(states)) jobs.set({ queue, state }, count);
  }
  const tasks = gauge("open_tasks", "Tasks that have neither passed nor been cancelled.", "status");
  for (const { status, tasks: count } of open) tasks.set({ status }, count);

  const queued = gauge("landing_tasks", "Tasks in each landing queue.", "project", "base", "state");
  for (const { projectId: project, base, state } of landing) queued.inc({ project, base, state });
  const slots = gauge("slots", "The living workers' slots.", "state");
  for (const { running, concurrency } of [{ running: 0, concurrency: 0 }, ...workers]) {
    slots.inc({ state: "busy" }, running);
    slots.inc({ state: "free" }, Math.max(concurrency - running, 0));
  }
  gauge("workers", "Living workers.").set(workers.length);
  gauge("last_sweep_timestamp_seconds", "When the last sweep ended; 0 before the first.").set(
    sweep ? Date.parse(sweep.at) / 1000 : 0,
  );
  gauge("last_sweep_problems", "Rows that the last sweep could not handle.").set(sweep?.problems.length ?? 0);
  gauge("approvals_waiting", "Commands that await a person's answer.").set(unsettled.approvals);
  const deliveries = gauge("deliveries", "Notifications that are not delivered.", "state");
  deliveries.set({ state: "failed" }, unsettled.failedDeliveries);
  deliveries.set({ state: "pending" }, unsettled.pendingDeliveries);
  return registry;
}
