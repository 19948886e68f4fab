import { z } from "zod";
import { openMask } from "../checks/masked-change.ts";
import { Fault, GatefleetError } from "../core/errors.ts";
import type { CallerTransaction } from "../core/fleet-types.ts";
import type { Submit } from "../core/machine/inputs.ts";
import type { Transition } from "../core/machine/machine.ts";
import { metadataSchema } from "../core/metadata.ts";
import { parseInput, refSchema, taskKeySchema } from "../core/names.ts";
import type { MergeGroup, Revision, Rules, Source } from "../core/task.ts";
import { type TaskView, verdictsIn, viewOf } from "../core/task-view.ts";
import { commitInCaller } from "../store/commit-in-caller.ts";
import { unknownProject } from "../store/rules.ts";
import type { TaskCommand } from "../store/task-batch.ts";
import { authorize, type Caller, may } from "./permissions.ts";
import { refuseMovedChange } from "./rejected-changes.ts";
import type { Services } from "./services.ts";
import { getTask, readWaivers } from "./tasks.ts";

export const submissionSchema = z.object({
  head: refSchema,
  base: refSchema.optional(),
  description: z.string().max(100_000).optional(),
  metadata: metadataSchema.optional(),
});
const inputSchema = taskKeySchema.extend(submissionSchema.shape);
type ParsedSubmission = z.output<typeof inputSchema>;

export interface SubmitOptions {
  /** Who is asking, for the event log. */
  by: string;
  source?: Source;
  reopen?: boolean;
  again?: boolean;
  mergeGroup?: MergeGroup;
  /** Judges by these rules instead of the project's. */
  rules?: Rules;
  /** The row of `engine.submissions` that this applies. It has its own place in the order. */
  submissionId?: number;
  /** Pins the refs some other way. It runs after the submission has taken its place in the order. */
  pin?: (rules: Rules) => Promise<Revision>;
  signal?: AbortSignal;
}

/** Pins a ref to a commit and opens a round. With `tx`, it all happens when that commits, or not at all. */
export async function submit(
  services: Services,
  caller: Caller,
  input: unknown,
  { tx }: { tx?: CallerTransaction } = {},
): Promise<TaskView> {
  const { store } = services;
  const submission = parseInput(inputSchema, input);
  authorize(caller, "submit", submission.projectId);
  const pin = (rules: Rules) => pinForCaller(services, caller, submission, rules);
  const command = await prepare(services, submission, { by: caller.name, pin });
  const { task, rules, events } = await (tx
    ? commitInCaller(store, tx, command)
    : store.committer.commit(command));
  const isNew = task.seq === events.length;
  if (!isNew && !tx) return getTask(services, task);
  // Only the caller's transaction can read what it has just written, so that is added to what others can.
  const history = isNew ? undefined : await store.readRecord(task);
  const verdicts = [...(history?.verdicts ?? []), ...verdictsIn(events)];
  const submissionPending = history?.submission?.state === "pending";
  const waivers = await readWaivers(services, task, rules.policy);
  return viewOf(task, {
    policy: rules.policy,
    verdicts,
    waivers,
    submissionPending,
    latestRulesId: rules.id,
  });
}

/** Internal: it checks no permission. Users call `submit`. */
export async function applySubmission(
  services: Services,
  input: unknown,
  options: SubmitOptions,
): Promise<Transition> {
  return services.store.committer.commit(await prepare(services, parseInput(inputSchema, input), options));
}

async function prepare(
  services: Services,
  submission: ParsedSubmission,
  options: SubmitOptions,
): Promise<TaskCommand> {
  const { store } = services;
  const { projectId, taskId } = submission;
  const { by, source = "direct", reopen, again, mergeGroup, submissionId, signal } = options;
  const latest = await store.drawTicket(submission);
  if (!latest.rulesId) throw unknownProject(projectId);
  const rules = options.rules ?? (await store.rules.get(latest.rulesId));
  const revision = await (options.pin?.(rules) ?? pinRevision(services, rules, submission, signal));
  const description =
    submission.description && (await maskDescription(services, rules, revision, submission.description));
  const ticket = submissionId ?? latest.ticket;
  const input: Submit = {
    type: "submit",
    rules,
    revision,
    source,
    reopen,
    again,
    mergeGroup,
    description,
    metadata: submission.metadata,
    ticket,
    by,
  };
  return { key: { projectId, taskId }, input, submissionId };
}

/** Pins a submission, and refuses a base or a change that the caller's role may not submit. */
async function pinForCaller(
  services: Services,
  caller: Caller,
  { projectId, taskId, head, base }: ParsedSubmission,
  rules: Rules,
): Promise<Revision> {
  // The base that such a caller names is only compared with the policy's, never looked up.
  const fixedBase = rules.repo !== null && !may(caller, "chooseBase");
  const revision = await pinRevision(services, rules, { head, base: fixedBase ? undefined : base });
  if (fixedBase && base !== undefined && base !== revision.baseBranch) {
    throw new GatefleetError(
      "forbidden",
      `Only an admin may submit against a base other than ${revision.baseBranch}.`,
    );
  }
  if (!may(caller, "moveRejectedChange"))
    await refuseMovedChange(services, { projectId, taskId }, rules, revision);
  return revision;
}

/** A description often quotes the change, as a commit's message does, so it may hold secrets. Reviewers read it, and it may land as a commit's message. */
async function maskDescription(
  services: Services,
  rules: Rules,
  revision: Revision,
  text: string,
): Promise<string> {
  try {
    const [mask, { maskFound }] = await Promise.all([
      openMask(services, { task: revision, rules }),
      import("../checks/secrets/mask-found.ts"),
    ]);
    return await maskFound(text, mask);
  } catch (error) {
    // A change that is too large to scan is still submitted, and its task then says so.
    if (error instanceof Fault && !error.details.transient)
      return "(Left out: it could not be checked for secrets.)";
    throw error;
  }
}

export async function pinRevision(
  services: Services,
  { repo, policy }: Rules,
  { head, base }: { head: string; base?: string },
  signal?: AbortSignal,
): Promise<Revision> {
  if (repo !== null)
    return (await services.repository(repo, policy)).pin({ head, base: base ?? policy.base }, signal);
  if (base === undefined) return { head, base: null, baseTip: null, baseBranch: null, branch: null };
  throw new GatefleetError("invalid", "The project has no repository, so a submission can have no base.");
}
