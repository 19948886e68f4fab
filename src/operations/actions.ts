import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import { gateSchema } from "../core/gates.ts";
import type { Input } from "../core/machine/inputs.ts";
import { parseInput, refSchema, type TaskKey, taskKeySchema } from "../core/names.ts";
import { namesHead, type TaskView } from "../core/task-view.ts";
import { type Approval, readApprovals } from "../store/read-tasks.ts";
import { sweep } from "../store/sweep.ts";
import { authorize, type Caller, projectFilterSchema } from "./permissions.ts";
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

/** Internal: it checks no permission. Applies an input and returns the task as it then stands. */
export async function act(
  services: Services,
  { projectId, taskId }: TaskKey,
  input: Input,
): Promise<TaskView> {
  await services.store.committer.commit({ key: { projectId, taskId }, input });
  return getTask(services, { projectId, taskId });
}

export async function retry(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const { reason, ...key } = parseInput(actionSchema, input);
  authorize(caller, "controlTask", key.projectId);
  return act(services, key, { type: "retry", by: caller.name, reason });
}

export async function cancel(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const { reason, ...key } = parseInput(actionSchema, input);
  authorize(caller, "controlTask", key.projectId);
  return act(services, key, { type: "cancel", by: caller.name, reason });
}

export async function override(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const { head: given, reason, gate, ...key } = parseInput(overrideSchema, input);
  authorize(caller, "controlTask", key.projectId);
  const { head } = await getTask(services, key);
  return act(services, key, {
    type: "override",
    head: namesHead(given, head) ? head : given,
    gate,
    by: caller.name,
    reason,
  });
}

export async function listApprovals(
  { store }: Services,
  caller: Caller,
  input: unknown = {},
): Promise<Approval[]> {
  const { projectId } = parseInput(projectFilterSchema, input);
  return within(authorize(caller, "read", projectId), await readApprovals(store.db));
}

const answering =
  (approved: boolean) =>
  async (services: Services, caller: Caller, input: unknown): Promise<TaskView> => {
    const { id, reason } = parseInput(answerSchema, input);
    const scope = authorize(caller, "answerApproval");
    // Another project's approval gets the same answer as one that never existed.
    const [approval] = within(scope, await readApprovals(services.store.db, id));
    if (approval) return act(services, approval, { type: "answer", id, approved, by: caller.name, reason });
    throw new GatefleetError(
      "not_found",
      `No reviewer is waiting for approval ${id}. It may have been answered.`,
    );
  };

export const approve = answering(true);
export const deny = answering(false);

function within(scope: string | null, approvals: Approval[]): Approval[] {
  return approvals.filter(({ projectId }) => scope === null || projectId === scope);
}

/** One sweep, now. */
export async function rescue({ store }: Services, caller: Caller) {
  authorize(caller, "rescue");
  return sweep(store);
}
