import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import { gateSchema } from "../core/gates.ts";
import type { Input } from "../core/machine/inputs.ts";
import { parseInput, refSchema, type TaskKey, taskKeySchema } from "../core/names.ts";
import { namesHead, type TaskView } from "../core/task-view.ts";
import { type Approval, readApprovals } from "../store/read-tasks.ts";
import type { Services } from "./services.ts";
import { getTask } from "./tasks.ts";

const reasonSchema = z.string().trim().max(2000);
export const reasonFields = { reason: reasonSchema.optional() };
export const overrideFields = {
  head: refSchema,
  reason: reasonSchema.min(1, "an override needs a reason"),
  /** Refuses the override if the task has meanwhile moved to the other gate. */
  gate: gateSchema.optional(),
};

const actionSchema = taskKeySchema.extend(reasonFields);
const overrideSchema = taskKeySchema.extend(overrideFields);
const answerSchema = z.object({ id: z.uuid("must be an id from `gatefleet approvals`"), ...reasonFields });

/** Applies an input and returns the task as it then stands. */
export async function act(
  services: Services,
  { projectId, taskId }: TaskKey,
  input: Input,
): Promise<TaskView> {
  await services.store.committer.commit({ key: { projectId, taskId }, input });
  return getTask(services, { projectId, taskId });
}

export async function retry(services: Services, input: unknown, by: string): Promise<TaskView> {
  const { reason, ...key } = parseInput(actionSchema, input);
  return act(services, key, { type: "retry", by, reason });
}

export async function cancel(services: Services, input: unknown, by: string): Promise<TaskView> {
  const { reason, ...key } = parseInput(actionSchema, input);
  return act(services, key, { type: "cancel", by, reason });
}

export async function override(services: Services, input: unknown, by: string): Promise<TaskView> {
  const { head: given, reason, gate, ...key } = parseInput(overrideSchema, input);
  const { head } = await getTask(services, key);
  return act(services, key, {
    type: "override",
    head: namesHead(given, head) ? head : given,
    gate,
    by,
    reason,
  });
}

export function listApprovals({ store }: Services): Promise<Approval[]> {
  return readApprovals(store.db, { id: null });
}

export async function getApproval({ store }: Services, input: unknown): Promise<Approval> {
  const { id } = parseInput(answerSchema, input);
  const [approval] = await readApprovals(store.db, { id });
  if (approval) return approval;
  throw new GatefleetError(
    "not_found",
    `No reviewer is waiting for approval ${id}. It may have been answered.`,
  );
}

export async function answer(
  services: Services,
  input: unknown,
  approved: boolean,
  by: string,
): Promise<TaskView> {
  const { id, reason } = parseInput(answerSchema, input);
  return act(services, await getApproval(services, input), { type: "answer", id, approved, by, reason });
}
