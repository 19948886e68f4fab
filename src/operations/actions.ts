import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import type { Approval } from "../core/fleet-types.ts";
import { gateSchema } from "../core/gates.ts";
import type { Input } from "../core/machine/inputs.ts";
import { parseInput, refSchema, type TaskKey, taskKeySchema } from "../core/names.ts";
import { namesHead, type TaskView } from "../core/task-view.ts";
import { readApprovals } from "../store/read-tasks.ts";
import { sweep } from "../store/sweep.ts";
import { followBases, pinAgain } from "./follow-bases.ts";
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

export const acceptFields = { head: refSchema, ...reasonFields };
export const rejectFields = { head: refSchema, reason: reasonSchema.min(1, "the agent needs a reason") };

const actionSchema = taskKeySchema.extend(reasonFields);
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
  const revision = await pinAgain(services, key);
  return act(services, key, { type: "retry", by: caller.name, reason, revision });
}

export async function cancel(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const { reason, ...key } = parseInput(actionSchema, input);
  authorize(caller, "controlTask", key.projectId);
  return act(services, key, { type: "cancel", by: caller.name, reason });
}

/** An action on one commit of a task, which the caller may name by an abbreviation. */
const onCommit =
  <Fields extends TaskKey & { head: string }>(
    schema: z.ZodType<Fields>,
    toInput: (fields: Fields, by: string) => Input,
  ) =>
  async (services: Services, caller: Caller, input: unknown): Promise<TaskView> => {
    const fields = parseInput(schema, input);
    authorize(caller, "controlTask", fields.projectId);
    const { head } = await getTask(services, fields);
    return act(
      services,
      fields,
      toInput(namesHead(fields.head, head) ? { ...fields, head } : fields, caller.name),
    );
  };

export const override = onCommit(taskKeySchema.extend(overrideFields), ({ head, gate, reason }, by) => ({
  type: "override",
  head,
  gate,
  reason,
  by,
}));
export const accept = onCommit(taskKeySchema.extend(acceptFields), ({ head, reason }, by) => ({
  type: "accept",
  head,
  reason,
  by,
}));
export const land = onCommit(taskKeySchema.extend(acceptFields), ({ head, reason }, by) => ({
  type: "land",
  head,
  reason,
  by,
}));

export const reject = onCommit(taskKeySchema.extend(rejectFields), ({ head, reason }, by) => ({
  type: "reject",
  head,
  reason,
  by,
}));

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

/** One sweep and one look at the bases, now. */
export async function rescue(services: Services, caller: Caller) {
  authorize(caller, "rescue");
  const report = await sweep(services.store);
  await followBases(services, new AbortController().signal);
  return report;
}
