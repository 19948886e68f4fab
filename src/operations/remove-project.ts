import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { isContention } from "../../db/errors.ts";
import { GatefleetError } from "../core/errors.ts";
import type { ProjectRemoval } from "../core/fleet-types.ts";
import { idSchema, parseInput } from "../core/names.ts";
import { firstLine, plural } from "../core/text.ts";
import { deleteProject, hasUntriedDelivery, type OpenTask, readOpenTasks } from "../store/remove-project.ts";
import { hasProject, unknownProject } from "../store/rules.ts";
import type { Store } from "../store/store.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";

/** How long a forced removal waits for pushes to settle and for the cancellations to be sent. */
const WIND_DOWN_MS = 5000;
const POLL_MS = 100;
/** Each try waits a second for a lock. */
const MAX_TRIES = 5;
const TASKS_NAMED = 5;

const inputSchema = z.object({ id: idSchema, force: z.boolean().default(false) });

/** Removes a project with its tasks, history and tokens. Without `force`, it is refused while a task is open. */
export async function removeProject(
  { store }: Services,
  caller: Caller,
  input: unknown,
): Promise<ProjectRemoval> {
  authorize(caller, "removeProject");
  const { id, force } = parseInput(inputSchema, input);
  if (!(await hasProject(store.db, id))) throw unknownProject(id);
  const check = (open: OpenTask[]) => {
    if (!force && open.length > 0) throw stillOpen(id, open);
  };
  const open = await readOpenTasks(store.db, id);
  check(open);
  const cancelled = open.length > 0 ? await windDown(store, id, caller.name) : [];

  const cutOff = await deleteWhenFree(store, id, check);
  const idsOf = (isPushing: boolean) =>
    cutOff.flatMap((task) => (task.isPushing === isPushing ? task.taskId : []));
  store.logger?.info({ project: id, by: caller.name }, "project removed");
  return {
    id,
    cancelled: [...new Set([...cancelled, ...idsOf(false)])].toSorted(),
    pushing: idsOf(true).toSorted(),
  };
}

function stillOpen(id: string, open: OpenTask[]): GatefleetError {
  const named = open.slice(0, TASKS_NAMED).map(({ taskId }) => firstLine(taskId, 200));
  const more = open.length > named.length ? ` and ${open.length - named.length} more` : "";
  return new GatefleetError(
    "conflict",
    `Project "${id}" has ${plural(open.length, "open task")}: ${named.join(", ")}${more}. ` +
      "Finish or cancel what is open, or force the removal to cancel it.",
  );
}

/**
 * Cancels the open tasks, and returns their ids. The wait has an end, because a repository or a receiver that is gone
 * for good must not keep its project alive.
 */
async function windDown({ db, committer }: Store, projectId: string, by: string): Promise<string[]> {
  const cancelled: string[] = [];
  async function cancel({ taskId }: OpenTask): Promise<void> {
    try {
      const input = { type: "cancel", by, reason: "The project was removed." } as const;
      await committer.commit({ key: { projectId, taskId }, input });
      cancelled.push(taskId);
    } catch (error) {
      // It has been merged or is being pushed by now, or it is a submission that has made no task yet.
      if (!(error instanceof GatefleetError && ["conflict", "not_found"].includes(error.code))) throw error;
    }
  }

  for (const untilMs = performance.now() + WIND_DOWN_MS; performance.now() < untilMs; await sleep(POLL_MS)) {
    const open = await readOpenTasks(db, projectId);
    await Promise.all(open.filter(({ isPushing }) => !isPushing).map(cancel));
    const isPushing = (await readOpenTasks(db, projectId)).some((task) => task.isPushing);
    if (!isPushing && !(await hasUntriedDelivery(db, projectId))) break;
  }
  return cancelled;
}

async function deleteWhenFree(store: Store, id: string, check: (open: OpenTask[]) => void) {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    try {
      return await deleteProject(store, id, check);
    } catch (error) {
      if (!isContention(error)) throw error;
    }
  }
  throw new GatefleetError(
    "conflict",
    `Project "${id}" is in use by a transaction that is still open, such as a submission. Try again once that has ended.`,
  );
}
