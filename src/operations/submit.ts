import { z } from "zod";
import { openMask } from "../checks/scene.ts";
import { Fault, GatefleetError } from "../core/errors.ts";
import type { Submit } from "../core/machine/inputs.ts";
import type { Transition } from "../core/machine/machine.ts";
import { parseInput, refSchema, taskKeySchema } from "../core/names.ts";
import type { Revision, Rules, Source } from "../core/task.ts";
import { type TaskView, viewOf } from "../core/task-view.ts";
import { type CallerTransaction, commitInCaller, executorOf } from "../store/commit-in-caller.ts";
import { readRecords } from "../store/read-tasks.ts";
import { unknownProject } from "../store/rules.ts";
import { type Request, StaleRules } from "../store/unit.ts";
import type { Services } from "./services.ts";
import { getTask, viewOfRecord } from "./tasks.ts";

export const submissionSchema = z.object({
  head: refSchema,
  base: refSchema.optional(),
  description: z.string().max(100_000).optional(),
});
const inputSchema = taskKeySchema.extend(submissionSchema.shape);
export type Submission = z.input<typeof inputSchema>;

export interface SubmitOptions {
  /** Who is asking, for the event log. */
  by: string;
  /** Refuses a base other than the policy's, which could hide commits from the gates. */
  policyBaseOnly?: boolean;
  source?: Source;
  reopen?: boolean;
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
  input: unknown,
  options: SubmitOptions & { tx?: CallerTransaction },
): Promise<TaskView> {
  const { store } = services;
  if (options.tx) {
    const request = await prepare(services, parseInput(inputSchema, input), options);
    const tx = await executorOf(options.tx);
    await commitInCaller(store, tx, request);
    const [record] = await readRecords(tx, [request.key]);
    return viewOfRecord(services, request.key, record);
  }
  const { task, rules, events } = await applySubmission(services, input, options);
  // A new task has no history to read.
  return task.seq === events.length ? viewOf(task, rules.policy, [], false) : getTask(services, task);
}

export async function applySubmission(
  services: Services,
  input: unknown,
  options: SubmitOptions,
): Promise<Transition> {
  const { committer, opaqueProjects } = services.store;
  const submission = parseInput(inputSchema, input);
  const rules = opaqueProjects.get(submission.projectId);
  // With nothing to pin, there is no need to ask for the rules first.
  if (rules && submission.base === undefined && !options.pin && !options.rules && !options.submissionId) {
    try {
      const request = requestOf(submission, options, {
        rules,
        revision: opaqueRevision(submission.head),
        ticket: 0,
      });
      return await committer.commit({ ...request, unticketed: true });
    } catch (error) {
      if (!(error instanceof StaleRules)) throw error;
      opaqueProjects.delete(submission.projectId);
    }
  }
  return committer.commit(await prepare(services, submission, options));
}

async function prepare(services: Services, submission: Submission, options: SubmitOptions): Promise<Request> {
  const { store } = services;
  const { projectId, head, base } = submission;
  const { rulesId, ticket } = await store.readForSubmit(projectId);
  if (!rulesId) throw unknownProject(projectId);
  const rules = options.rules ?? (await store.rules.get(store.db, rulesId));
  if (rules.repo === null) store.opaqueProjects.set(projectId, rules);

  const revision = await (options.pin?.(rules) ??
    pinRevision(services, rules, { head, base }, options.signal));
  if (options.policyBaseOnly && base !== undefined && base !== rules.policy.base) {
    const { baseBranch } = await pinRevision(services, rules, { head });
    if (baseBranch !== revision.baseBranch) {
      throw new GatefleetError(
        "forbidden",
        `Only an admin may submit against a base other than ${baseBranch}.`,
      );
    }
  }
  // A description often quotes the change, as a commit's message does.
  const description =
    submission.description &&
    (await openMask(services, { task: revision, rules }).then(
      (mask) => mask(submission.description ?? ""),
      (error: unknown) => {
        // A change that is too large to scan is still submitted, and its task then says so.
        if (error instanceof Fault && !error.details.transient)
          return "(Left out: it could not be checked for secrets.)";
        throw error;
      },
    ));
  return requestOf({ ...submission, description }, options, {
    rules,
    revision,
    ticket: options.submissionId ?? ticket,
  });
}

function requestOf(
  { projectId, taskId, description }: Submission,
  { by, source = "direct", reopen, submissionId }: SubmitOptions,
  { rules, revision, ticket }: Pick<Submit, "rules" | "revision" | "ticket">,
): Request {
  const input: Submit = { type: "submit", rules, revision, source, reopen, description, ticket, by };
  return { key: { projectId, taskId }, input, submissionId };
}

const opaqueRevision = (head: string): Revision => ({ head, base: null, baseBranch: null, branch: null });

export async function pinRevision(
  services: Services,
  { repo, policy }: Rules,
  { head, base }: { head: string; base?: string },
  signal?: AbortSignal,
): Promise<Revision> {
  if (repo !== null)
    return (await services.repository(repo, policy)).pin({ head, base: base ?? policy.base }, signal);
  if (base === undefined) return opaqueRevision(head);
  throw new GatefleetError("invalid", "The project has no repository, so a submission can have no base.");
}
