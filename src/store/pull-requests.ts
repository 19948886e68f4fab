import { sql } from "drizzle-orm";
import { deliveries, events, tasks } from "../../db/schema.ts";
import { json, param, statement, taskKeys, packKeys } from "../../db/statement.ts";
import type { TaskKey } from "../core/names.ts";
import type { Task } from "../core/task.ts";
import type { Backend } from "./backend.ts";
import { FORGE_TARGET } from "./deliveries.ts";
import { addErrands, announce } from "./errands.ts";
import { sameTask } from "./rows.ts";

/** Those of the tasks that exist, with who cancelled them. */
export const readFollowed = statement<
  { projectId: string; taskIds: string },
  Pick<Task, "taskId" | "status" | "head" | "baseBranch" | "source"> & { cancelledBy: string | null }
>(
  () => sql`
    select task_id as "taskId", status, head, base_branch as "baseBranch", source,
      case when status = 'cancelled' then (select data->>'by' from ${events}
        where project_id = t.project_id and task_id = t.task_id and type = 'cancelled' order by seq desc limit 1)
      end as "cancelledBy"
    from ${tasks} t where project_id = ${param("projectId")}
      and task_id = any(array(select jsonb_array_elements_text(${json("taskIds")})))`,
);

const isPullRequest = sql`source in ('forge', 'fork')`;

/** Pull requests that have neither passed nor been cancelled. */
export const readUnfinished = statement<{ projectId: string }, { taskId: string }>(
  () => sql`
    select task_id as "taskId" from ${tasks} where project_id = ${param("projectId")} and ${isPullRequest}
      and status in ('awaiting_qa', 'awaiting_secops', 'awaiting_correction', 'blocked')`,
);

/** Tasks whose last visit gave up, so that the forge may show an old result. */
export const readUnpublished = statement<{ projectId: string }, { taskId: string }>(
  () => sql`
    select distinct task_id as "taskId" from ${deliveries} failed
    where state = 'failed' and project_id = ${param("projectId")} and target = ${FORGE_TARGET}
      and not exists (select from ${deliveries} where project_id = failed.project_id and task_id = failed.task_id
        and target = failed.target and state = 'delivered' and due_at > failed.due_at)`,
);

/** The pull requests that are at a commit. */
export const readSharing = statement<{ projectId: string; head: string }, Pick<Task, "taskId" | "source">>(
  () => sql`
    select task_id as "taskId", source from ${tasks}
    where project_id = ${param("projectId")} and head = ${param("head")} and ${isPullRequest} order by task_id`,
);

/** The commit that a task was at before this one. */
export const readPreviousHead = statement<TaskKey & { head: string }, { head: string }>(
  () => sql`
    select head from ${events} where project_id = ${param("projectId")} and task_id = ${param("taskId")}
      and head <> ${param("head")} order by seq desc limit 1`,
);

// Number 0 goes before a delivery that waits for its retry.
const insertVisits = statement<{ keys: string; urgent: boolean }, TaskKey>(
  () => sql`
    insert into ${deliveries} (id, project_id, task_id, seq, target, payload, state, attempts, queued_at, due_at)
    select gen_random_uuid(), k."projectId", k."taskId", 0, ${FORGE_TARGET},
      jsonb_build_object('type', 'pull_request.changed', 'timestamp', now(), 'data', to_jsonb(k)), 'pending', 0, now(), now()
    from ${taskKeys("keys")}
    where ${param("urgent")}::boolean or not exists (select from ${deliveries}
      where ${sameTask} and target = ${FORGE_TARGET}
        and (state = 'pending' or (state = 'failed' and due_at > now() - interval '1 hour')))
    returning project_id as "projectId", task_id as "taskId"`,
);

/**
 * Has a worker visit each pull request. A visit is a delivery to the forge, so it is durable, retried,
 * and never runs beside another for the same task. Unless `urgent`, it is left out where one is under way
 * or gave up in the last hour.
 */
export async function queueVisits(
  backend: Backend,
  keys: TaskKey[],
  { urgent }: { urgent: boolean },
): Promise<void> {
  if (keys.length === 0) return;
  const boss = await backend.boss();
  await backend.db.transaction(async (tx) => {
    const queued = await insertVisits(tx, { keys: packKeys(keys), urgent });
    await addErrands(
      tx,
      boss,
      "gate-notify",
      queued.map((key) => ({ ...key, target: FORGE_TARGET })),
    );
    await announce(tx, { queue: "gate-notify" });
  });
}
