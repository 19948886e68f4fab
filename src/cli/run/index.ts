import { readConfig } from "../../config.ts";
import { parseInput } from "../../core/names.ts";
import { hasPassed } from "../../core/task.ts";
import { shortCommit } from "../../core/text.ts";
import { describeTask } from "../describe-task.ts";
import { EXIT, exitCodeOfTask } from "../exit-codes.ts";
import { LocalRepository } from "../local-repository.ts";
import { print, remark } from "../output.ts";
import { interruptible } from "../signals.ts";
import { chooseHead } from "./choose-change.ts";
import type { JudgeOptions } from "./execute.ts";
import { forRun } from "./fit-policy.ts";
import { judge } from "./judge.ts";
import { saveVerdict } from "./last-verdict.ts";
import { makeRequest, refsSchema, type RunRequest, workingTreeHead } from "./request.ts";

type RunOptions = JudgeOptions & { repo?: string; config?: string; worktree?: boolean };

/** The whole system in one process, for one local change. */
export async function run(options: RunOptions): Promise<number> {
  const config = readConfig();
  const request = await readRequest(options);
  return interruptible(async (signal) => {
    const task = await judge(request, config, options, signal);
    if (options.worktree) await saveVerdict(config.home, request, task);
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

async function readRequest(options: RunOptions): Promise<RunRequest> {
  const refs = parseInput(refsSchema, options);
  const repository = await LocalRepository.find(options.repo);
  const head = await (options.worktree ? workingTreeHead(repository) : chooseHead(repository, refs.head));
  const { remarks, ...request } = await makeRequest(repository, {
    head,
    base: refs.base,
    config: options.config,
  });
  const policy = forRun(request.policy, head);
  remark(options, remarks.join("\n"));
  return { ...request, policy };
}
