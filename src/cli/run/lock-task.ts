import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "drizzle-orm";
import { param, statement } from "../../../db/statement.ts";
import { keyOf, type TaskKey } from "../../core/names.ts";
import type { Store } from "../../store/store.ts";
import { digestOf, type RunRequest } from "./request.ts";

const POLL_MS = 100;
const QUERY_TIMEOUT_MS = 10_000;

const tryAdvisoryLock = statement<{ name: string }, { locked: boolean }>(
  () => sql`select pg_try_advisory_lock(hashtextextended('gatefleet run ' || ${param("name")}, 0)) as locked`,
);

/**
 * Calls `use` with a task that no other `run` is using. Identical requests take turns, so that the second
 * finds the first one's verdict. If a different request holds the task, this one gets a task whose id ends
 * in its digest. The locks belong to a database session, so a run that is killed leaves none behind.
 */
export async function withLockedTask<Result>(
  store: Store,
  request: RunRequest,
  { signal, onWait }: { signal: AbortSignal; onWait: () => void },
  use: (key: TaskKey) => Promise<Result>,
): Promise<Result> {
  const { key } = request;
  const own = { ...key, taskId: `${key.taskId}-${digestOf(request)}` };
  const session = await store.db.openSession(QUERY_TIMEOUT_MS);
  const tryLock = async (task: TaskKey) => (await tryAdvisoryLock(session, { name: keyOf(task) }))[0]?.locked;
  try {
    for (let tries = 0; !(await tryLock(own)); tries++) {
      if (tries === 0) onWait();
      await sleep(POLL_MS, undefined, { signal });
    }
    // A request that once had to use its own task goes on there, since that is where its results are.
    const { task: begun } = await store.readRecord(own);
    return await use(!begun && (await tryLock(key)) ? key : own);
  } finally {
    session.close();
  }
}
