import {
  and,
  count,
  eq,
  exists,
  gt,
  isNotNull,
  isNull,
  lt,
  not,
  notExists,
  or,
  type SQL,
  sql,
} from "drizzle-orm";
import type { Database } from "../../db/connect.ts";
import { isTask, keyColumns, NOW, query, secondsFromNow } from "../../db/query.ts";
import { gateStates, modelLimits, modelQueue } from "../../db/schema.ts";
import { build, toJson } from "../../db/statement.ts";
import * as limits from "../core/model-limit.ts";
import type { TaskKey } from "../core/names.ts";

/** How long a share is kept for a review that was called. One that finds no worker must not hold up the rest. */
const CALLED_SECONDS = 30;
const MAX_CALLS_AT_ONCE = 100;

/** A review, and the attempt that runs it. */
export interface ShareClaim extends TaskKey {
  keyName: string;
  attempt: string;
  concurrency: number | null;
}

type PlaceState = "waiting" | "running" | "asking";

const itsCycle = (condition?: SQL) =>
  build
    .select({ found: sql`true` })
    .from(gateStates)
    .where(and(isTask(gateStates, modelQueue), condition));

/** An attempt lives while its cycle names it, so a takeover frees the share with no further write. */
const isRunning = and(
  isNotNull(modelQueue.attempt),
  exists(itsCycle(eq(gateStates.attempt, modelQueue.attempt))),
);
const isAsking = and(isRunning, eq(modelQueue.isAsking, true));
const isCalled = and(gt(modelQueue.calledUntil, NOW), exists(itsCycle()));
const hasShare = or(isRunning, isCalled);
const isParked = and(isNull(modelQueue.attempt), exists(itsCycle(eq(gateStates.parked, "model"))));
const isWaiting = and(isParked, or(isNull(modelQueue.calledUntil), not(gt(modelQueue.calledUntil, NOW))));
const isShareOf = (claim: ShareClaim) =>
  and(isTask(modelQueue, claim), eq(modelQueue.attempt, claim.attempt));
const onKey = (keyName: string) => eq(modelQueue.keyName, keyName);

/** The keys that are not paused and may have a review waiting. Every worker polls for them. */
export const keysWithWaiters = sql`array(
  select ${modelLimits.keyName} from ${modelLimits} where ${modelLimits.pausedUntil} <= now()
    and exists (select from ${modelQueue} where ${modelQueue.keyName} = ${modelLimits.keyName} and ${modelQueue.attempt} is null))`;

/** A key's row is its lock: whoever hands out its shares holds it. */
const lockLimit = query(async (db, keyName: string) => {
  const [row] = await db
    .insert(modelLimits)
    .values({ keyName, state: sql`${toJson(limits.UNKNOWN_LIMIT)}` })
    .onConflictDoUpdate({ target: modelLimits.keyName, set: { keyName } })
    .returning({
      limit: modelLimits.state,
      nowMs: sql<number>`(extract(epoch from clock_timestamp()) * 1000)::float8`,
    });
  const { limit, nowMs } = row as NonNullable<typeof row>;
  return { limit, now: new Date(nowMs).toISOString() };
});

const saveLimit = query((db, keyName: string, limit: limits.ModelLimit) =>
  db
    .update(modelLimits)
    .set({ state: sql`${toJson(limit)}`, pausedUntil: limit.pause?.until })
    .where(eq(modelLimits.keyName, keyName)),
);

const countReviews = query(async (db, keyName: string, condition: SQL | undefined) => {
  const [row] = await db
    .select({ reviews: count() })
    .from(modelQueue)
    .where(and(onKey(keyName), condition));
  return row?.reviews ?? 0;
});

const readWaiting = query((db, keyName: string, most: number, before?: string) =>
  db
    .select({ ...keyColumns(modelQueue), concurrency: modelQueue.concurrency })
    .from(modelQueue)
    .where(and(onKey(keyName), isWaiting, before ? lt(modelQueue.queuedAt, before) : undefined))
    .orderBy(modelQueue.queuedAt)
    .limit(most),
);

const readPlace = query(async (db, claim: ShareClaim) => {
  const [place] = await db
    .select({ queuedAt: modelQueue.queuedAt, hasShare: sql<boolean | null>`${hasShare}` })
    .from(modelQueue)
    .where(and(isTask(modelQueue, claim), onKey(claim.keyName)));
  return place;
});

/** Only the attempt that holds the cycle may write, so one that was taken over cannot undo its successor's share. */
const savePlace = query(async (db, claim: ShareClaim, state: PlaceState, queuedAt: string | undefined) => {
  const holder = await db
    .select({ attempt: gateStates.attempt })
    .from(gateStates)
    .where(and(isTask(gateStates, claim), eq(gateStates.attempt, claim.attempt)));
  if (holder.length === 0) return false;
  const set = {
    ...claim,
    attempt: state === "waiting" ? null : claim.attempt,
    isAsking: state === "asking",
    calledUntil: null,
    queuedAt: queuedAt ?? NOW,
  };
  const target = [modelQueue.projectId, modelQueue.taskId];
  await db.insert(modelQueue).values(set).onConflictDoUpdate({ target, set });
  return true;
});

/** Takes or keeps a share of the key, or else a place in its queue. */
export function takeShare(
  db: Database,
  claim: ShareClaim,
  wanted: Exclude<PlaceState, "waiting">,
  retriedAt: string | undefined,
) {
  const { keyName, concurrency } = claim;
  return db.transaction(async (tx) => {
    const { limit: stored, now } = await lockLimit(tx, keyName);
    const limit = limits.afterRetry(stored, retriedAt, now);
    if (limit !== stored) await saveLimit(tx, keyName, limit);
    const [place, pause] = [await readPlace(tx, claim), limits.currentPause(limit, now)];
    const isNext = async () =>
      (await countReviews(tx, keyName, hasShare)) < limits.sharesOf(limit, concurrency) &&
      (await readWaiting(tx, keyName, 1, place?.queuedAt)).length === 0;
    const mayAsk = !pause && (place?.hasShare || (await isNext()));
    const isSaved = await savePlace(tx, claim, mayAsk ? wanted : "waiting", place?.queuedAt);
    return { isAdmitted: mayAsk && isSaved, pause };
  });
}

const markAnswered = query((db, claim: ShareClaim) =>
  db.update(modelQueue).set({ isAsking: false }).where(isShareOf(claim)),
);

export function recordReply(db: Database, claim: ShareClaim): Promise<void> {
  const { keyName } = claim;
  return db.transaction(async (tx) => {
    const { limit } = await lockLimit(tx, keyName);
    const [running, asking] = await Promise.all([
      countReviews(tx, keyName, isRunning),
      countReviews(tx, keyName, isAsking),
    ]);
    await Promise.all([
      saveLimit(tx, keyName, limits.afterReply(limit, { running, asking })),
      markAnswered(tx, claim),
    ]);
  });
}

/** Pauses the key, and puts the review back in its queue: where it was, or at the end. Returns the pause. */
export function recordRefusal(
  db: Database,
  claim: ShareClaim,
  refusal: limits.RateLimit,
  keepsPlace: boolean,
) {
  const { keyName } = claim;
  return db.transaction(async (tx) => {
    const { limit, now } = await lockLimit(tx, keyName);
    await savePlace(tx, claim, "waiting", keepsPlace ? (await readPlace(tx, claim))?.queuedAt : undefined);
    const next = limits.afterRefusal(limit, refusal, await countReviews(tx, keyName, isAsking), now);
    await saveLimit(tx, keyName, next);
    return next.pause;
  });
}

export const releaseShare = query((db, claim: ShareClaim) => db.delete(modelQueue).where(isShareOf(claim)));

const markCalled = query((db, key: TaskKey) =>
  db
    .update(modelQueue)
    .set({ calledUntil: secondsFromNow(CALLED_SECONDS) })
    .where(isTask(modelQueue, key)),
);

const readCalled = query((db, keyName: string) =>
  db
    .select(keyColumns(modelQueue))
    .from(modelQueue)
    .where(and(onKey(keyName), isCalled, isParked)),
);

/**
 * Keeps the key's free shares for the reviews that have waited longest. It returns all that were called and
 * are still parked, so a worker that dies before it has woken them loses nothing.
 */
export function handOutShares(db: Database, keyName: string): Promise<TaskKey[]> {
  return db.transaction(async (tx) => {
    const { limit, now } = await lockLimit(tx, keyName);
    if (limits.currentPause(limit, now)) return [];
    let taken = await countReviews(tx, keyName, hasShare);
    for (const waiter of await readWaiting(tx, keyName, MAX_CALLS_AT_ONCE)) {
      // Nobody passes a review whose policy has a lower `concurrency`, or it might never run.
      if (taken++ >= limits.sharesOf(limit, waiter.concurrency)) break;
      await markCalled(tx, waiter);
    }
    return readCalled(tx, keyName);
  });
}

/** Removes the places of tasks that were cancelled or blocked while they waited. */
export const deleteAbandonedPlaces = query((db) => db.delete(modelQueue).where(notExists(itsCycle())));
