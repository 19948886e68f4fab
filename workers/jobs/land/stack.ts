import { LRUCache } from "lru-cache";
import { GatefleetError } from "../../../src/core/errors.ts";
import { type CheckResult, type Finding, isError } from "../../../src/core/findings.ts";
import { CHANGE_CHECK } from "../../../src/core/gate-plan.ts";
import { GATES } from "../../../src/core/gates.ts";
import type { QueuedChange, QueueKey, Rejection } from "../../../src/core/landing/queue.ts";
import type { LandingNews } from "../../../src/core/machine/inputs.ts";
import { keyOf } from "../../../src/core/names.ts";
import { DEFAULT_LAND } from "../../../src/core/policy/land.ts";
import type { Policy } from "../../../src/core/policy/policy.ts";
import { conflictFindings } from "../../../src/checks/merge.ts";
import { pullNumberOf } from "../../../src/forge/task-id.ts";
import { findAncestors } from "../../../src/git/ancestors.ts";
import { listLanded, type Stacked, stackOnto } from "../../../src/git/landing.ts";
import type { Repository } from "../../../src/git/types.ts";
import type { RunningJob } from "../../running-job.ts";

/** A change, and the commit that would land it on those below it. */
export interface Layer {
  change: QueuedChange;
  commit: string;
}

/** The first change needs no trial, and leaves the queue with this news. */
export interface Leaver {
  change: QueuedChange;
  news: LandingNews;
}

/** `unfit` says why the change cannot land as it was judged. */
type Made = Stacked | { unfit: string };

export const hasExternalChecks = (policy: Policy): boolean =>
  GATES.some((gate) => policy[gate].some(({ type }) => type === "external"));

/** Merges queued changes onto the base's tip, one after another. */
export class Stacker {
  readonly #job: RunningJob;
  readonly #repository: Repository;
  readonly #policy: Policy;
  readonly #queue: QueueKey;
  readonly #made = new LRUCache<string, Made>({ max: 4096 });

  constructor(job: RunningJob, repository: Repository, policy: Policy, queue: QueueKey) {
    this.#job = job;
    this.#repository = repository;
    this.#policy = policy;
    this.#queue = queue;
  }

  /** A change that does not fit onto those before it is left out. What they come to decides its fate. */
  async stack(tip: string, changes: QueuedChange[]): Promise<Layer[] | Leaver> {
    const layers: Layer[] = [];
    for (const change of changes) {
      const made = await this.#make(layers.at(-1)?.commit ?? tip, change);
      const news = layers.length === 0 && (await this.#newsOfFirst(tip, change, made));
      if (news) return { change, news };
      if ("commit" in made) layers.push({ change, commit: made.commit });
    }
    return layers;
  }

  /** Names what the base has taken in since the change passed. What touches the files of its findings comes first. */
  async clash(
    change: QueuedChange,
    tip: string,
    rejection: Rejection,
    isConflict = false,
  ): Promise<LandingNews> {
    const [repository, { signal }] = [this.#repository, this.#job];
    const findings = rejection.checks.flatMap((check) => check.findings).filter(isError);
    const touching = findings.flatMap(({ path }) => (path && !/^\/|(^|\/)\.\.(\/|$)/.test(path) ? path : []));
    const range = { from: change.head, to: tip };
    const isKnown =
      change.baseTip && (await findAncestors(repository, tip, [change.baseTip], signal)).size > 0;
    if (isKnown && change.baseTip) range.from = change.baseTip;
    const likely = touching.length > 0 ? await listLanded(repository, { ...range, touching }, signal) : [];
    const rest = isConflict && likely.length > 0 ? [] : await listLanded(repository, range, signal);
    return { type: "clashed", ...rejection, baseTip: tip, others: [...new Set([...likely, ...rest])] };
  }

  async #newsOfFirst(tip: string, change: QueuedChange, made: Made) {
    const { base } = this.#queue;
    const reject = (findings: Finding[]): Rejection => {
      const result: CheckResult = { name: CHANGE_CHECK, outcome: "failed", durationMs: 0, findings };
      return { gate: "qa", checks: [result] };
    };
    if ("unfit" in made) return { type: "unjudged", reason: made.unfit } as const;
    if ("contained" in made)
      return { type: "landed", baseTip: tip, commit: made.contained.isMerged ? undefined : tip } as const;
    if ("conflicts" in made)
      return this.clash(change, tip, reject(conflictFindings(made.conflicts, base, tip)), true);
    if (!hasExternalChecks(this.#policy)) return undefined;
    if ((await findAncestors(this.#repository, change.head, [tip], this.#job.signal)).has(tip))
      return undefined;
    const message = `External checks see only the change's own commit, so that must contain the tip of ${base}. Run \`git merge ${tip}\` or rebase onto that commit.`;
    const behind = reject([{ rule: "behind-base", severity: "error", message }]);
    return { type: "clashed", ...behind, baseTip: tip, others: [] } satisfies LandingNews;
  }

  async #make(onto: string, change: QueuedChange) {
    const name = [onto, change.taskId, change.head, change.queuedAt].join(" ");
    const made = this.#made.get(name) ?? (await this.#merge(onto, change));
    this.#made.set(name, made);
    return made;
  }

  async #merge(onto: string, { taskId, head, base, queuedAt, source }: QueuedChange): Promise<Made> {
    const job = this.#job;
    try {
      await this.#repository.ensure([head], job.signal);
    } catch (error) {
      if (error instanceof GatefleetError && error.code === "invalid") return { unfit: error.message };
      throw error;
    }
    // No gate has read the commits that were the base's then. They may have been removed for a secret.
    if (base && !(await findAncestors(this.#repository, onto, [base], job.signal)).has(base))
      return {
        unfit:
          "The base was rewritten after it passed, and it would bring removed commits back. Rebase it, or `retry` to judge those too.",
      };
    const key = { projectId: this.#queue.projectId, taskId };
    const { task } = await job.persist(() => job.context.services.store.readRecord(key));
    const pull = source !== "direct" && pullNumberOf(taskId);
    const words = {
      task: keyOf(key),
      label: pull ? `#${pull}` : taskId,
      description: task?.description ?? null,
    };
    const { method } = this.#policy.land ?? DEFAULT_LAND;
    return stackOnto(this.#repository, { onto, head, method, at: queuedAt, ...words }, job.signal);
  }
}
