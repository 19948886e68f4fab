import type { ModelShare } from "../../src/checks/types.ts";
import type { ModelLimit, ModelWait, RateLimit } from "../../src/core/model-limit.ts";
import { keyNameOf, type Model } from "../../src/core/policy/review.ts";
import * as limits from "../../src/store/model-limits.ts";
import type { Store } from "../../src/store/store.ts";
import type { Attempt } from "../attempt.ts";

/** One review's share of its API key, which the whole fleet draws on. */
export class FleetModelShare implements ModelShare {
  readonly #attempt: Attempt;
  readonly #store: Store;
  readonly #modelName: string;
  readonly #claim: limits.ShareClaim;
  #isHeld = false;
  #hasHadReply = false;

  constructor(attempt: Attempt, model: Model) {
    const { projectId, taskId } = attempt.shared.task;
    const [keyName, concurrency] = [keyNameOf(model), model.concurrency ?? null];
    this.#attempt = attempt;
    this.#store = attempt.job.context.services.store;
    this.#modelName = model.name;
    this.#claim = { projectId, taskId, keyName, concurrency, attempt: attempt.claim.attempt };
  }

  async take(as: "running" | "asking"): Promise<ModelWait | undefined> {
    const { job, shared } = this.#attempt;
    const { isAdmitted, pause } = await job.persist(() =>
      limits.takeShare(this.#store.db, this.#claim, as, shared.task.state.retriedAt),
    );
    this.#isHeld = isAdmitted;
    return isAdmitted ? undefined : this.#waitFor(pause);
  }

  async replied(): Promise<void> {
    this.#hasHadReply = true;
    await this.#attempt.job.persist(() => limits.recordReply(this.#store.db, this.#claim));
  }

  /** A review that gets nothing but 429s goes to the end of the queue, so that it cannot starve the others. */
  async refused(refusal: RateLimit): Promise<ModelWait> {
    const pause = await this.#attempt.job.persist(() =>
      limits.recordRefusal(this.#store.db, this.#claim, refusal, this.#hasHadReply),
    );
    this.#isHeld = false;
    return this.#waitFor(pause);
  }

  /** Hands the share on. It never rejects: the end of the attempt frees the share too, and workers poll for that. */
  async release(): Promise<void> {
    if (!this.#isHeld) return;
    try {
      await limits.releaseShare(this.#store.db, this.#claim);
      this.#attempt.job.context.reviewCaller.call(this.#claim.keyName);
    } catch (error) {
      this.#store.logFault(error, "could not hand on a model's share");
    }
  }

  #waitFor(pause: ModelLimit["pause"]): ModelWait {
    return { name: this.#modelName, pause: pause && { until: pause.until, reason: pause.reason } };
  }
}
