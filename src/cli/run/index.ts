import { createHash } from "node:crypto";
import { basename } from "node:path";
import { z } from "zod";
import type { App } from "../../app.ts";
import { readConfig } from "../../config.ts";
import { fixBranchOf, parseInput, refSchema, type TaskKey } from "../../core/names.ts";
import type { Rules } from "../../core/task.ts";
import type { TaskView } from "../../core/task-view.ts";
import { shortCommit } from "../../core/text.ts";
import { retry } from "../../operations/actions.ts";
import { applySubmission } from "../../operations/submit.ts";
import { wait } from "../../operations/wait.ts";
import { makeRules, saveProject } from "../../store/rules.ts";
import { describeTask } from "../describe-task.ts";
import { EXIT, exitCodeOfTask } from "../exit-codes.ts";
import { LocalRepository } from "../local-repository.ts";
import { sandboxIfPossible } from "../local-sandbox.ts";
import { operator, withApp } from "../open.ts";
import { type Options, print, remark } from "../output.ts";
import { readPolicyFile } from "../policy-file.ts";
import { Progress } from "../progress.ts";
import { interruptible } from "../signals.ts";
import { branchBase, chooseHead, defaultBranch, exactBase, requireDiff } from "./choose-change.ts";
import { choosePolicy, forRun } from "./choose-policy.ts";

type RunOptions = Options & { repo?: string; config?: string; again?: boolean };

const refsSchema = z.object({ head: refSchema.default("HEAD"), base: refSchema.optional() });

interface Plan {
  key: TaskKey;
  rules: Rules;
  head: string;
  base: string;
  description: string | undefined;
}

/** The whole system in one process, for one local change. */
export async function run(options: RunOptions): Promise<number> {
  const config = { ...readConfig(), databaseUrl: undefined };
  const [plan, { sandbox, notice }] = await Promise.all([makePlan(options), sandboxIfPossible(config)]);
  if (notice) remark(options, notice);

  return interruptible(async (signal) => {
    const task = await withApp((app) => judge(app, plan, options, signal), { ...config, sandbox });
    print(options, task, () => `\n${describeTask(task)}`);
    if (task.status !== "awaiting_user" || task.head === plan.head) return exitCodeOfTask(task);
    const branch = fixBranchOf(task.taskId);
    remark(
      options,
      `\n${shortCommit(plan.head)} did not pass, but ${shortCommit(task.head)} on the branch ${branch} did.`,
    );
    remark(
      options,
      `See the fix with \`git diff ${shortCommit(plan.head)} ${branch}\`, and take it with \`git reset --keep ${branch}\`.`,
    );
    return EXIT.rejected;
  });
}

async function makePlan(options: RunOptions): Promise<Plan> {
  const refs = parseInput(refsSchema, options);
  const given =
    options.config === undefined
      ? null
      : { policy: await readPolicyFile(options.config), from: options.config };
  const repository = await LocalRepository.find(options.repo);
  const [head, checkedOut, edits] = await Promise.all([
    chooseHead(repository, refs.head),
    repository.commitOf("HEAD"),
    repository.ask("status", "--porcelain", "--", ":/", ":(top,exclude)gatefleet.yaml"),
  ]);
  const dirty = Boolean(edits) && checkedOut === head.commit;

  const branch = refs.base ?? given?.policy.base ?? (await defaultBranch(repository, head));
  let base = await (refs.base ? exactBase : branchBase)(repository, head, branch);
  const { policy, from } = given ?? (await choosePolicy(repository, head, base));
  if (!refs.base && policy.base && policy.base !== branch)
    base = await branchBase(repository, head, policy.base);
  await requireDiff(repository, head, base, dirty);
  const rules = makeRules(repository.path, forRun(policy));

  const name = head.branch ?? shortCommit(head.commit);
  remark(
    options,
    `Judging ${head.branch ? `${name} (${shortCommit(head.commit)})` : name} against ${base.name}.\nPolicy: ${from}.`,
  );
  if (dirty) remark(options, "Uncommitted edits are left out: only the commit is judged.");

  const place = createHash("sha256").update(repository.path).digest("hex").slice(0, 6);
  const key = { projectId: `${toId(basename(repository.path))}-${place}`, taskId: toId(name) };
  const messages = await repository.ask(
    "log",
    "--reverse",
    "--max-count=50",
    "--format=%B",
    `${base.mergeBase}..${head.commit}`,
  );
  return { key, rules, head: head.commit, base: base.mergeBase, description: messages?.slice(0, 20_000) };
}

const toId = (name: string): string =>
  name
    .replace(/[^\w.+-]+|\.\.+/g, "-")
    .replace(/^\W/, "_")
    .slice(0, 120);

async function judge(
  app: App,
  { key, rules, ...change }: Plan,
  options: RunOptions,
  signal: AbortSignal,
): Promise<TaskView> {
  const caller = operator();
  await saveProject(app.store.db, { id: key.projectId, rules });
  const { task, events } = await applySubmission(
    app,
    { ...key, ...change },
    { by: caller.name, source: "run", rules, signal },
  );
  const rejected = task.status === "awaiting_correction" && rules.policy.agent.type === "external";
  if (task.status === "blocked" || task.status === "cancelled" || (rejected && options.again))
    await retry(app, caller, key);
  else if (rejected)
    remark(options, "This commit was rejected before, under the same policy. --again judges it again.");
  else if (task.status === "awaiting_user")
    remark(options, "This change has been judged before, under the same policy.");

  const worker = await app.startWorker({ concurrency: 1 }, key);
  try {
    return await new Progress(app, key, options, task.seq - events.length).during(
      wait(app, caller, key, signal),
    );
  } finally {
    await worker.stop({ graceSeconds: 0 });
  }
}
