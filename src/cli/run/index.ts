import { createHash } from "node:crypto";
import { basename } from "node:path";
import { z } from "zod";
import { readConfig } from "../../config.ts";
import { parseInput, refSchema } from "../../core/names.ts";
import { hasPassed } from "../../core/task.ts";
import { shortCommit } from "../../core/text.ts";
import { makeRules } from "../../store/rules.ts";
import { describeTask } from "../describe-task.ts";
import { EXIT, exitCodeOfTask } from "../exit-codes.ts";
import { LocalRepository } from "../local-repository.ts";
import { sandboxIfPossible } from "../local-sandbox.ts";
import { withApp } from "../open.ts";
import { type Options, print, remark } from "../output.ts";
import { readPolicyFile } from "../policy-file.ts";
import { interruptible } from "../signals.ts";
import { branchBase, chooseHead, defaultBranch, exactBase, requireDiff } from "./choose-change.ts";
import { type Chosen, choosePolicy, forRun } from "./choose-policy.ts";
import { judge } from "./judge.ts";
import { type RunRequest, withLockedTask } from "./lock-task.ts";

type RunOptions = Options & { repo?: string; config?: string; again?: boolean; quiet?: boolean };

const refsSchema = z.object({ head: refSchema.default("HEAD"), base: refSchema.optional() });

/** The whole system in one process, for one local change. */
export async function run(options: RunOptions): Promise<number> {
  const config = { ...readConfig(), databaseUrl: undefined };
  const [request, { sandbox, notice }] = await Promise.all([makeRequest(options), sandboxIfPossible(config)]);
  if (notice) remark(options, notice);

  return interruptible(async (signal) => {
    const onWait = () =>
      remark(options, "Waiting for another `gatefleet run` of the same change and policy.");
    const task = await withApp(
      (app) =>
        withLockedTask(app.store, request, { signal, onWait }, (key) =>
          judge(app, { ...request, key }, options, signal),
        ),
      { ...config, sandbox },
    );
    print(options, task, () => `\n${describeTask(task)}`);
    if (!hasPassed(task) || task.head === request.head) return exitCodeOfTask(task);
    const branch = task.fixBranch ?? task.head;
    remark(
      options,
      `\n${shortCommit(request.head)} did not pass, but ${shortCommit(task.head)} on the branch ${branch} did.`,
    );
    remark(
      options,
      `See the fix with \`git diff ${shortCommit(request.head)} ${branch}\`, and take it with \`git reset --keep ${branch}\`.`,
    );
    return EXIT.rejected;
  });
}

async function makeRequest(options: RunOptions): Promise<RunRequest> {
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
  const { policy, from, guessed = [] }: Chosen = given ?? (await choosePolicy(repository, head, base));
  if (!refs.base && policy.base && policy.base !== branch)
    base = await branchBase(repository, head, policy.base);
  await requireDiff(repository, head, base, dirty);
  const rules = makeRules(repository.path, forRun(policy));

  const name = head.branch ?? shortCommit(head.commit);
  remark(
    options,
    `Judging ${head.branch ? `${name} (${shortCommit(head.commit)})` : name} against ${base.name}.\nPolicy: ${from}.`,
  );
  for (const line of guessed) remark(options, `  ${line}`);
  if (dirty) remark(options, "Uncommitted edits are left out: only the commit is judged.");

  const pathDigest = createHash("sha256").update(repository.path).digest("hex").slice(0, 6);
  const key = { projectId: `${toId(basename(repository.path))}-${pathDigest}`, taskId: toId(name) };
  const messages = await repository.ask(
    "log",
    "--reverse",
    "--max-count=50",
    "--format=%B",
    `${base.mergeBase}..${head.commit}`,
  );
  return {
    key,
    rules,
    head: head.commit,
    base: base.tip,
    baseName: base.name,
    description: messages?.slice(0, 20_000),
  };
}

const toId = (name: string): string =>
  name
    .replace(/[^\w.+-]+|\.\.+/g, "-")
    .replace(/^\W/, "_")
    .slice(0, 120);
