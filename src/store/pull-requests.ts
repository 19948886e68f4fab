import { and, desc, eq, gt, inArray, ne, notExists, or, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import {
  asked,
  askedKeys,
  isAnyOf,
  isTask,
  keyColumns,
  query,
  secondsFromNow,
  secondsUntil,
} from "../../db/query.ts";
import { deliveries, events, tasks } from "../../db/schema.ts";
import type { TaskKey } from "../core/names.ts";
import { FORGE_TARGET, notifyJobOf } from "./deliveries.ts";
import type { Store } from "./store.ts";

/** What a webhook asks for that the forge's present state does not show. It travels with the delivery. */
export type ForgeRequest =
  | { type: "judge"; base: string }
  | { type: "destroyed" }
  | { type: "rerun"; head: string; round: number; by: string };

const { taskId, status, round, head, baseBranch, source } = tasks;
const isPullRequestOf = (projectId: string) =>
  and(eq(tasks.projectId, projectId), sql`${source} in ('forge', 'fork')`);
const isPassedGroup = and(eq(status, "awaiting_user"), sql`${tasks.state}->'mergeGroup' is not null`);
const toForge = eq(deliveries.target, FORGE_TARGET);

/** Those of the tasks that exist, with who cancelled them. */
export const readFollowed = query((db, projectId: string, taskIds: string[]) => {
  const canceller = db
    .select({ by: sql`${events.data}->>'by'` })
    .from(events)
    .where(and(isTask(events, tasks), eq(events.type, "cancelled"), eq(status, "cancelled")))
    .orderBy(desc(events.seq))
    .limit(1);
  return db
    .select({
      taskId,
      status,
      head,
      baseBranch,
      source,
      cancelledBy: sql<string | null>`${canceller}`,
      landedAs: sql<string | null>`${tasks.roundState}->>'landedAs'`,
      /** How long it has had its status. */
      ageSeconds: sql<number>`-${secondsUntil(tasks.updatedAt)}`,
    })
    .from(tasks)
    .where(and(eq(tasks.projectId, projectId), isAnyOf(taskId, taskIds)));
});

/** Pull requests and merge groups that the fleet has not finished with. */
export const readUnfinished = query((db, projectId: string) => {
  const isOpen = inArray(status, [
    "awaiting_qa",
    "awaiting_secops",
    "awaiting_correction",
    "held",
    "landing",
    "blocked",
  ]);
  return db
    .select({ taskId, status })
    .from(tasks)
    .where(and(isPullRequestOf(projectId), or(isOpen, isPassedGroup)));
});

/** The merge groups that have passed their own checks, and hold this pull request. */
export const readGroupsWith = query((db, projectId: string, number: number) => {
  const holdsIt = sql`${tasks.state}->'mergeGroup'->'pulls' @> jsonb_build_array(jsonb_build_object('number', ${number}::bigint))`;
  return db
    .select({ head })
    .from(tasks)
    .where(and(isPullRequestOf(projectId), isPassedGroup, holdsIt));
});

/** Tasks whose last delivery to the forge gave up, so that it may show an old result. */
export const readUnpublished = query((db, projectId: string) => {
  const later = alias(deliveries, "later");
  const isLater = and(
    isTask(later, deliveries),
    eq(later.target, FORGE_TARGET),
    gt(later.dueAt, deliveries.dueAt),
  );
  const delivered = db
    .select({ id: later.id })
    .from(later)
    .where(and(isLater, eq(later.state, "delivered")));
  return db
    .selectDistinct({ taskId: deliveries.taskId })
    .from(deliveries)
    .where(
      and(eq(deliveries.projectId, projectId), toForge, eq(deliveries.state, "failed"), notExists(delivered)),
    );
});

/** The pull requests and merge groups that are at a commit. */
export const readSharing = query((db, projectId: string, commit: string) =>
  db
    .select({ taskId, source, round, baseBranch })
    .from(tasks)
    .where(and(isPullRequestOf(projectId), eq(head, commit)))
    .orderBy(taskId),
);

/** The commit that a task was at before this one. */
export const readPreviousHead = query((db, key: TaskKey, commit: string) =>
  db
    .select({ head: events.head })
    .from(events)
    .where(and(isTask(events, key), ne(events.head, commit)))
    .orderBy(desc(events.seq))
    .limit(1),
);

interface Occasion {
  urgent: boolean;
  request?: ForgeRequest;
}

// Event number 0 puts it before a delivery that waits for its retry.
const insertReconciliations = query((db, keys: TaskKey[], { urgent, request }: Occasion) => {
  const gaveUpLately = and(eq(deliveries.state, "failed"), gt(deliveries.dueAt, secondsFromNow(-3600)));
  const isInTheWay = and(
    isTask(deliveries, asked),
    toForge,
    or(eq(deliveries.state, "pending"), gaveUpLately),
  );
  const data = sql`jsonb_build_object('projectId', ${asked.projectId}, 'taskId', ${asked.taskId})
    || ${JSON.stringify({ request })}::text::jsonb`;
  const rows = sql`
    select gen_random_uuid(), ${asked.projectId}, ${asked.taskId}, 0, ${FORGE_TARGET}, null,
      jsonb_build_object('type', 'pull_request.changed', 'timestamp', now(), 'data', ${data}), 'pending', 0, null, now(), now()
    from ${askedKeys(keys)} where ${urgent} or not exists (select from ${deliveries} where ${isInTheWay})`;
  return db
    .insert(deliveries)
    .select(rows)
    .returning({ ...keyColumns(deliveries), target: deliveries.target });
});

/**
 * Has a worker reconcile each pull request with its task. That is a delivery to the forge, so it is durable, is
 * retried, and never runs twice at once for a task. Unless `urgent`, it is left out where one is under way or gave
 * up in the last hour.
 */
export async function queueReconciliations({ db, queue }: Store, keys: TaskKey[], occasion: Occasion) {
  if (keys.length === 0) return;
  await queue.boss();
  await db.transaction(async (tx) =>
    queue.enqueue(tx, (await insertReconciliations(tx, keys, occasion)).map(notifyJobOf)),
  );
}
