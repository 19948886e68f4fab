import { once } from "node:events";

/** A check of the working tree as it stood at one moment. */
export interface PreparedCheck {
  /** The same while the files, the base and the policy are. */
  id: string;
  /** Returns the verdict in words. */
  run(signal: AbortSignal): Promise<string>;
}

interface Run {
  id: string;
  stop: AbortController;
  report: Promise<string>;
}

/** Keeps one check running from call to call. A call about other files stops it and starts another. */
export class RunningCheck {
  #run: Run | undefined;
  /** Every check that was started, so that each has cleaned up before the next begins or the process ends. */
  #ended: Promise<unknown> = Promise.resolve();

  /** The check's report, or null if `patience` ends first. */
  async follow(check: PreparedCheck, patience: AbortSignal): Promise<string | null> {
    const run = this.#run?.id === check.id ? this.#run : this.#start(check);
    const ended = Promise.allSettled([run.report]);
    if (patience.aborted || !(await Promise.race([ended, once(patience, "abort").then(() => null)])))
      return null;
    // Once it has been told, an error is not kept: the next call tries again.
    if (this.#run === run) this.#run = undefined;
    return run.stop.signal.aborted ? null : run.report;
  }

  async close(): Promise<void> {
    this.#run?.stop.abort();
    await this.#ended;
  }

  #start(check: PreparedCheck): Run {
    this.#run?.stop.abort();
    const stop = new AbortController();
    const report = this.#ended.then(() => {
      stop.signal.throwIfAborted();
      return check.run(stop.signal);
    });
    this.#ended = Promise.allSettled([report]);
    return (this.#run = { id: check.id, stop, report });
  }
}
