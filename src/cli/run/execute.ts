import { warmUp } from "../../../workers/warm-up.ts";
import type { App } from "../../app.ts";
import type { Config } from "../../config.ts";
import { GatefleetError } from "../../core/errors.ts";
import { keyOf } from "../../core/names.ts";
import type { Rules } from "../../core/task.ts";
import { needsCaller, type TaskView } from "../../core/task-view.ts";
import { retry } from "../../operations/actions.ts";
import { applySubmission, pinRevision } from "../../operations/submit.ts";
import { viewOfRecord } from "../../operations/tasks.ts";
import { wait } from "../../operations/wait.ts";
import { makeRules, saveProject } from "../../store/rules.ts";
import { operator, withApp } from "../open.ts";
import { type Options, remark } from "../output.ts";
import { Progress } from "../progress.ts";
import { withLockedTask } from "./lock-task.ts";
import type { RunRequest } from "./request.ts";

export type JudgeOptions = Options & { again?: boolean; quiet?: boolean };

/** Submits the request, executes its task in this process, and returns the task once it needs its caller. */
export function execute(
  request: RunRequest,
  config: Config,
  options: JudgeOptions,
  signal: AbortSignal,
): Promise<TaskView> {
  const onWait = () => remark(options, "Waiting for another `gatefleet run` of the same change and policy.");
  const rules = makeRules(request.repo, request.policy);
  return withApp(
    (app) =>
      withLockedTask(app.store, request, { signal, onWait }, (key) =>
        submitAndWork(app, { ...request, key, rules }, options, signal),
      ),
    config,
  );
}

type LockedRequest = RunRequest & { rules: Rules };

async function submitAndWork(
  app: App,
  request: LockedRequest,
  options: JudgeOptions,
  signal: AbortSignal,
): Promise<TaskView> {
  const { key, rules, baseName, head, base, description } = request;
  const change = { head, base, description };
  // The tip is pinned by its id, since the policy was read there and the name may have moved since.
  const pin = async () => ({ ...(await pinRevision(app, rules, change, signal)), baseBranch: baseName });
  const caller = operator();
  // This loads while git pins the change. Whoever needs it next reports a failure.
  void Promise.allSettled([app.store.queue.boss(), import("../../../workers/worker.ts"), warmUp(app)]);
  await saveProject(app.store.db, { id: key.projectId, rules, registered: false });
  const { task, events } = await applySubmission(
    app,
    { ...key, ...change },
    { by: caller.name, source: "run", rules, pin, again: options.again },
  );
  await readOwnTask(app, request);
  const rejected = task.status === "awaiting_correction" && rules.policy.agent.type === "external";
  const isWaivedPass = task.status === "awaiting_user" && task.state.waivers !== undefined;
  if (
    task.status === "blocked" ||
    task.status === "cancelled" ||
    ((rejected || task.status === "held" || task.roundState.reused || isWaivedPass) && options.again)
  )
    await retry(app, caller, key);
  else if (rejected)
    remark(options, "This commit was rejected before, under the same policy. --again judges it again.");
  else if (task.status === "awaiting_user" || task.status === "held")
    remark(options, "This change has been judged before, under the same policy.");

  // No worker may be there to execute someone else's submission, so waiting for its end could take for ever.
  const replaced = new AbortController();
  const checkOwnership = () => readOwnTask(app, request).catch((error: unknown) => replaced.abort(error));
  async function waitForVerdict(): Promise<TaskView> {
    for (;;) {
      await wait(app, caller, key, AbortSignal.any([signal, replaced.signal]));
      const view = await viewOfRecord(app, key, await readOwnTask(app, request));
      if (needsCaller(view)) return view;
    }
  }

  const worker = await app.startWorker({}, key);
  try {
    const progress = new Progress(app, key, options, task.seq - events.length);
    if (!options.quiet) progress.showOutput();
    return await progress.during(waitForVerdict(), ({ type }) => {
      if (type === "submitted") void checkOwnership();
    });
  } finally {
    await worker.stop({ graceSeconds: 0 });
  }
}

/** Reads the task, and throws unless it still judges the request. `submit` can reach it despite the locks. */
async function readOwnTask({ store }: App, { key, head, base, rules }: LockedRequest) {
  const record = await store.readRecord(key);
  const { task } = record;
  // The head and the merge base may have moved on to a command agent's fix, so compare what was submitted.
  if (
    task?.source === "run" &&
    task.state.submitted === head &&
    task.baseTip === base &&
    task.rulesId === rules.id
  )
    return record;
  throw new GatefleetError(
    "conflict",
    `Task ${keyOf(key)} was given another commit, base or policy meanwhile, so there is no verdict. Run this again.`,
  );
}
