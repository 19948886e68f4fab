import { type AgentRun, runCommandAgent } from "../../src/agents/command.ts";
import { createMask } from "../../src/checks/mask.ts";
import type { TimeLimit } from "../../src/checks/scope.ts";
import type { Report } from "../../src/core/machine/inputs.ts";
import { branchNameOf, fixBranchesOf } from "../../src/core/names.ts";
import { tipOf } from "../../src/core/task.ts";
import { readChange } from "../../src/git/change.ts";
import { mergeBase } from "../../src/git/pin.ts";
import { chooseFixBranch, pushCommit } from "../../src/git/push.ts";
import { pinRevision } from "../../src/operations/submit.ts";
import { readEvents } from "../../src/store/read-tasks.ts";
import type { Attempt } from "../attempt.ts";

type Request = Pick<AgentRun, "agent" | "correction"> & { limit: TimeLimit };

/** Has a command agent fix the change, and lands the fix at most once: it is recorded before it is pushed. */
export async function fixByCommand(attempt: Attempt, request: Request): Promise<Report> {
  const { job, claim } = attempt;
  const { task, rules } = claim;
  // An earlier attempt may have made the fix already, and even pushed it. If only another host has it, it is made again.
  let push = task.roundState.fix ? await pushFenced(attempt, task.roundState.fix) : undefined;
  if (!push || push.outcome === "missing") push = await pushFenced(attempt, await makeFix(attempt, request));

  // When someone else has moved the branch, their commit is the change now.
  const head = push.outcome === "pushed" ? push.commit : `refs/heads/${push.branch}`;
  // A `run` keeps to the tip that it was asked about.
  const base = (task.source === "run" ? tipOf(task) : task.baseBranch) ?? undefined;
  const pinned = await pinRevision(job.context.services, rules, { head, base }, job.signal);
  const next = { ...pinned, branch: task.branch, baseBranch: task.baseBranch };
  return { type: "deliver", next, fixBranch: push.branch };
}

async function makeFix(attempt: Attempt, { limit, ...request }: Request): Promise<string> {
  const { shared, job } = attempt;
  await job.acquireSlots("one");
  // Its output is not streamed: it may hold a secret that can be masked only once the fix is there to be scanned.
  const run = attempt.openRun("agent");
  const { scope } = run;
  const { change, signal, log, workspace } = scope;
  const { repository } = change;
  const baseTip = tipOf(shared.task) ?? change.base;
  const commit = await scope
    .run(limit, async () => {
      const head = await runCommandAgent({
        ...request,
        repository,
        base: baseTip,
        workspace,
        signal,
        log,
      });
      // The agent may have printed a secret that is only in what it wrote.
      const base = (await mergeBase(repository, head, baseTip, signal)) ?? change.base;
      const [maskChange, maskFix] = [
        shared.mask,
        await createMask(readChange(repository, { base, head }, signal), [], signal),
      ];
      shared.mask = (text) => maskFix(maskChange(text));
      return head;
    })
    .finally(() => attempt.endRun(run, null));
  await attempt.report({ type: "fix", commit });
  return commit;
}

/**
 * A push replaces only the tip that it expects, and that tip was seen before the last report. So an attempt that
 * has lost its cycle, however late its push arrives, cannot undo what anyone has pushed since.
 */
async function pushFenced(attempt: Attempt, commit: string) {
  const { job, claim } = attempt;
  const { task } = claim;
  const fix = { repository: attempt.openScope().change.repository, commit, signal: job.signal };
  job.releaseSlots();
  const events = await job.persist(() => readEvents(job.context.services.store.db, task));
  const ownCommits = events.flatMap((event) => (event.type === "fixed" ? event.data.commit : []));
  // The base itself can be submitted, and is rejected as empty. Nothing unjudged may land on it.
  const movable = task.branch !== branchNameOf(task.baseBranch ?? "") && task.branch;
  for (;;) {
    const target = movable
      ? { branch: movable, expected: task.head }
      : await chooseFixBranch(fix, fixBranchesOf(task), ownCommits);
    await attempt.report({ type: "fix", commit });
    const outcome = await pushCommit({ ...fix, ...target, what: "the agent's fix" });
    if (movable || outcome !== "superseded") return { outcome, commit, branch: target.branch };
  }
}
