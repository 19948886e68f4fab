import type { QueuedChange, QueueState } from "../../../src/core/landing/queue.ts";
import type { LandingNews } from "../../../src/core/machine/inputs.ts";
import { commitQueue } from "../../../src/store/commit-queue.ts";
import type { QueueHolder, QueueRow } from "../../../src/store/landing.ts";
import type { TaskCommand } from "../../../src/store/task-batch.ts";
import type { RunningJob } from "../../running-job.ts";

/** A queue's row, as the job that holds it has last written it. */
export class QueueWriter {
  readonly holder: QueueHolder;
  readonly #job: RunningJob;
  #row: QueueRow;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(job: RunningJob, holder: QueueHolder, row: Omit<QueueRow, "testing">) {
    this.holder = holder;
    this.#job = job;
    this.#row = { ...row, testing: [] };
  }

  get row(): Readonly<QueueRow> {
    return this.#row;
  }

  get state(): Readonly<QueueState> {
    return this.#row.state;
  }

  tell(
    { taskId, round, head }: Pick<QueuedChange, "taskId" | "round" | "head">,
    news: LandingNews,
  ): TaskCommand {
    return {
      key: { projectId: this.holder.projectId, taskId },
      input: { type: "landing", round, head, news },
    };
  }

  /** Commits news for tasks together with a change to the row. Writes take turns, so each builds on the last. */
  write(
    commands: TaskCommand[],
    change: Partial<QueueState> = {},
    more: Partial<QueueRow> = {},
  ): Promise<void> {
    const written = this.#writing.then(async () => {
      const row = { ...this.#row, ...more, state: { ...this.#row.state, ...change } };
      await this.#job.persist(() =>
        commitQueue(this.#job.context.services.store, this.holder, row, commands),
      );
      this.#row = row;
    });
    this.#writing = written.catch(() => {});
    return written;
  }
}
