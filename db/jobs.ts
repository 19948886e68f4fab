import type { PgBoss } from "pg-boss";
import { type Queue, QUEUES } from "../src/core/routes.ts";
import { JOBS_SCHEMA } from "./engine.ts";
import type { Executor } from "./statement.ts";

const DAY_SECONDS = 24 * 3600;

export const POLICIES: Record<Queue, "standard" | "singleton" | "exclusive"> = {
  "gate-qa": "standard",
  "gate-secops": "standard",
  "gate-correct": "standard",
  "gate-submit": "standard",
  // One active job for each landing queue.
  "gate-land": "singleton",
  // One active job for each key keeps a task's notifications in order.
  "gate-notify": "singleton",
  // One job in all, queued or active: each of these is a single chain.
  "gate-rescue": "exclusive",
  "gate-maintenance": "exclusive",
};

// Each attempt is a job of its own, and the fleet knows which of them are alive.
// So pg-boss retries nothing, and expires nothing before the longest time-out that a policy can set.
const QUEUE_SETTINGS = {
  retryLimit: 0,
  expireInSeconds: 14 * DAY_SECONDS,
  retentionSeconds: 365 * DAY_SECONDS,
  deleteAfterSeconds: DAY_SECONDS,
};

/** Starts pg-boss, which installs or upgrades its own schema. It runs no maintenance until the maintenance job asks. */
export async function startBoss(db: Executor, onError: (error: unknown) => void): Promise<PgBoss> {
  const { PgBoss } = await import("pg-boss");
  const boss = new PgBoss({
    // Its maintenance sends scripts of several statements with an empty list of values, and those cannot be prepared.
    db: { executeSql: (text, values) => db.executeSql(text, values?.length ? values : undefined) },
    schema: JOBS_SCHEMA,
    supervise: false,
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
    maintenanceIntervalSeconds: 600,
  });
  boss.on("error", onError);
  try {
    await boss.start();
    const present = new Set((await boss.getQueues(QUEUES)).map(({ name }) => name));
    for (const name of QUEUES.filter((queue) => !present.has(queue))) {
      await boss.createQueue(name, { ...QUEUE_SETTINGS, policy: POLICIES[name] });
    }
  } catch (error) {
    await boss.stop({ graceful: false });
    throw error;
  }
  return boss;
}
