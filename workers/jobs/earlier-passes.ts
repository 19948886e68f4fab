import { hash } from "node:crypto";
import type { CheckScope } from "../../src/checks/scope.ts";
import type { RunReport } from "../../src/core/test-runs/report.ts";
import { treeOf } from "../../src/git/trees.ts";
import { readReport, type RunClaim, saveReport } from "../../src/store/run-reports.ts";
import type { Attempt } from "../attempt.ts";

/** Toolchains and unpinned dependencies move, so a pass does not hold for ever. */
const REUSE_MS = 24 * 3600_000;

/** Names a stored run by all that it depends on. */
export function runClaimOf({ claim: { task, attempt } }: Attempt, inputs: unknown[]): RunClaim {
  const key = hash("sha256", JSON.stringify(inputs), "base64url");
  return { projectId: task.projectId, taskId: task.taskId, attempt, key };
}

/** One command's passes, stored by the files that it ran on rather than by the commit. */
export class EarlierPasses {
  readonly #attempt: Attempt;
  readonly #inputs: unknown[];
  readonly #scope: CheckScope;

  constructor(attempt: Attempt, inputs: unknown[], scope: CheckScope) {
    this.#attempt = attempt;
    this.#inputs = inputs;
    this.#scope = scope;
  }

  async find(commit: string): Promise<RunReport | undefined> {
    const { job, claim } = this.#attempt;
    const run = await this.#claimOf(commit);
    const oldestMs = Math.max(
      Date.parse(claim.cycle.updatedAt) - REUSE_MS,
      Date.parse(claim.task.state.retriedAt ?? "") || 0,
    );
    const since = new Date(oldestMs).toISOString();
    return (await job.persist(() => readReport(job.context.services.store.db, run, since, since)))?.report;
  }

  async save(commit: string, report: RunReport): Promise<void> {
    const { job } = this.#attempt;
    const run = await this.#claimOf(commit);
    await job.persist(() =>
      saveReport(job.context.services.store.db, run, { ...report, reusedFrom: commit }),
    );
  }

  async #claimOf(commit: string): Promise<RunClaim> {
    const { change, signal } = this.#scope;
    return runClaimOf(this.#attempt, [
      "passed",
      await treeOf(change.repository, commit, signal),
      this.#inputs,
    ]);
  }
}
