import { randomUUID } from "node:crypto";
import { z } from "zod";
import { fits } from "../core/cycle.ts";
import { GatefleetError } from "../core/errors.ts";
import type { Approval } from "../core/fleet-types.ts";
import { gateSchema } from "../core/gates.ts";
import type { Action, Input, Seen } from "../core/machine/inputs.ts";
import { unknownTask } from "../core/machine/machine.ts";
import { type OpenActions, openActions } from "../core/machine/open-actions.ts";
import { parseInput, refSchema, type TaskKey, taskKeySchema } from "../core/names.ts";
import { namesHead, type TaskView } from "../core/task-view.ts";
import { readApproval, readApprovals, readState } from "../store/read-tasks.ts";
import { sweep } from "../store/sweep.ts";
import { followBases, pinAgain } from "./follow-bases.ts";
import { authorize, type Caller, may, projectFilterSchema } from "./permissions.ts";
import type { Services } from "./services.ts";
import { getTask } from "./tasks.ts";

const reasonSchema = z.string().trim().max(2000);
export const reasonFields = { reason: reasonSchema.optional() };

/** What the person saw. A form sends the round as a string. */
const seenFields = {
  head: refSchema.optional().describe("Refuse unless the task is at this commit."),
  round: z.coerce
    .number("must be a number")
    .int()
    .min(1)
    .optional()
    .describe("Refuse unless the task is in this round."),
};
export const retryFields = { ...seenFields, ...reasonFields };
export const acceptFields = { ...retryFields, head: refSchema };
export const rejectFields = { ...acceptFields, reason: reasonSchema.min(1, "the agent needs a reason") };
export const overrideFields = {
  ...acceptFields,
  reason: reasonSchema.min(1, "an override needs a reason"),
  /** Refuses the override if the task has meanwhile moved to the other gate. */
  gate: gateSchema.optional(),
};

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

/** An operator's action on a task, whose commit the caller may name by an abbreviation. */
const action =
  <Fields extends TaskKey & Seen>(
    schema: z.ZodType<Fields>,
    toAction: (fields: Fields & { by: string }, services: Services) => Action | Promise<Action>,
  ) =>
  async (services: Services, caller: Caller, input: unknown): Promise<TaskView> => {
    const fields = parseInput(schema, input);
    authorize(caller, "controlTask", fields.projectId);
    if (fields.head !== undefined) {
      const { head } = await getTask(services, fields);
      if (namesHead(fields.head, head)) fields.head = head;
    }
    return act(services, fields, await toAction({ ...fields, by: caller.name }, services));
  };

export const retry = action(taskKeySchema.extend(retryFields), async (fields, services) => ({
  ...fields,
  type: "retry",
  revision: await pinAgain(services, fields),
}));
export const cancel = action(taskKeySchema.extend(retryFields), (fields) => ({ ...fields, type: "cancel" }));
export const override = action(taskKeySchema.extend(overrideFields), (fields) => ({
  ...fields,
  type: "override",
}));
export const accept = action(taskKeySchema.extend(acceptFields), (fields) => ({ ...fields, type: "accept" }));
export const reject = action(taskKeySchema.extend(rejectFields), (fields) => ({ ...fields, type: "reject" }));
export const land = action(taskKeySchema.extend(acceptFields), (fields) => ({ ...fields, type: "land" }));

const NO_ACTIONS = { accept: false, reject: false, land: false, retry: false, cancel: false, override: null };

/** What this caller can usefully do to the task now. */
export async function listActions(services: Services, caller: Caller, input: unknown): Promise<OpenActions> {
  const key = parseInput(taskKeySchema, input);
  authorize(caller, "read", key.projectId);
  const { db, rules, limits } = services.store;
  const found = await readState(db, key);
  if (!found) throw unknownTask(key);
  if (!may(caller, "controlTask")) return { ...NO_ACTIONS };
  const { task, cycles, latestRulesId, now } = found;
  const cycle = cycles.find((row) => fits(row, task)) ?? null;
  return openActions(
    { task, cycle, rules: await rules.get(task.rulesId) },
    { now, limits, latest: await rules.get(latestRulesId), newId: randomUUID },
  );
}

export async function listApprovals(
  { store }: Services,
  caller: Caller,
  input: unknown = {},
): Promise<Approval[]> {
  const { projectId } = parseInput(projectFilterSchema, input);
  return readApprovals(store.db, authorize(caller, "read", projectId));
}

const answering =
  (approved: boolean) =>
  async (services: Services, caller: Caller, input: unknown): Promise<TaskView> => {
    const { id, reason } = parseInput(answerSchema, input);
    const scope = authorize(caller, "answerApproval");
    // Another project's approval gets the same answer as one that never existed.
    const [approval] = await readApproval(services.store.db, id, scope);
    if (approval) return act(services, approval, { type: "answer", id, approved, by: caller.name, reason });
    throw new GatefleetError(
      "not_found",
      `No reviewer is waiting for approval ${id}. It may have been answered.`,
    );
  };

export const approve = answering(true);
export const deny = answering(false);

/** One sweep and one look at the bases, now. */
export async function rescue(services: Services, caller: Caller) {
  authorize(caller, "rescue");
  const report = await sweep(services.store);
  await followBases(services, new AbortController().signal);
  return report;
}
