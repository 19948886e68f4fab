import { Fault } from "../core/errors.ts";
import type { State } from "../core/machine/draft.ts";
import type { Gate } from "../core/gates.ts";
import type { Change } from "../git/types.ts";
import { BoundedOutput } from "../process/output.ts";
import { startTimeLimit } from "../process/time-limit.ts";
import type { CachedRepository, OpenOptions, Workspace, Workspaces } from "../workspace/types.ts";
import type { CustomContext } from "./custom.ts";
import type { MaskedChange } from "./masked-change.ts";
import type { CheckContext } from "./types.ts";

/** Long enough to kill a process tree and wait for it. */
export const WIND_DOWN_MS = 3000;

/** What the runs of one attempt share: the round, its change, and the trees, so that `setup` runs once. */
export interface SharedScope extends MaskedChange, Pick<State, "task" | "rules"> {
  gate: Gate;
  /** The change as it would land, which is what the trees hold. */
  merged?: Change<CachedRepository>;
  workspaces?: Workspaces;
  /** Set in a landing's trial, where the task's head is a commit of the queue's stack. */
  trial?: { number: number; isBaseGreen: boolean };
}

export interface TimeLimit {
  seconds: number;
  /** Makes the error for a run that has used up its time. */
  timedOut: () => Error;
  /** How long work that was told to stop may take to end its processes. */
  windDownMs: number;
}

/** What belongs to one run of a check or an agent: its signal, its log and its trees. */
export class CheckScope {
  readonly shared: SharedScope;
  readonly #controller = new AbortController();
  readonly #startedMs = performance.now();
  #stoppedBy: Error | undefined;
  #onStop: (() => void) | undefined;
  #output: BoundedOutput | undefined;
  #readLive: (() => string) | undefined;
  /** Called whenever there is something to log. */
  onOutput: (() => void) | undefined;

  constructor(shared: SharedScope) {
    this.shared = shared;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get change(): Change<CachedRepository> {
    return this.shared.change ?? noRepository();
  }

  get merged(): Change<CachedRepository> {
    return this.shared.merged ?? this.change;
  }

  get elapsedMs(): number {
    return Math.round(performance.now() - this.#startedMs);
  }

  /** What was logged, and what a command has printed that is still running or was stopped. It is masked. */
  get output(): string {
    const text = (this.#output?.text() ?? "") + (this.#readLive?.() ?? "");
    return text && this.shared.mask(text);
  }

  readonly log = (text: string): void => {
    if (!text) return;
    this.#readLive = undefined;
    (this.#output ??= new BoundedOutput()).add(Buffer.from(text.endsWith("\n") ? text : `${text}\n`));
    this.onOutput?.();
  };

  readonly workspace = async (options?: OpenOptions): Promise<Workspace> => {
    const logLive = (read: () => string) => {
      this.#readLive = read;
      this.onOutput?.();
    };
    return (this.shared.workspaces ?? noRepository()).open({
      ...options,
      signal: this.signal,
      log: this.log,
      logLive,
    });
  };

  stop(reason: Error): void {
    if (this.#stoppedBy) return;
    this.#stoppedBy = reason;
    this.#controller.abort(reason);
    this.#onStop?.();
  }

  /** Ends at the time limit or on `stop` even if the work ignores its signal. Then the trees are given back. */
  async run<Result>(limit: TimeLimit, work: () => Result | Promise<Result>): Promise<Result> {
    if (this.#stoppedBy) throw this.#stoppedBy;
    const cancelLimit = startTimeLimit(limit.seconds, () => this.stop(limit.timedOut()));
    let windDown: NodeJS.Timeout | undefined;
    try {
      return await new Promise<Result>((resolve, reject) => {
        this.#onStop = () => (windDown = setTimeout(reject, limit.windDownMs, this.#stoppedBy));
        // What work returns after it was told to stop may be only a part, so it does not count.
        (async () => work())().then(
          (result) => (this.#stoppedBy ? reject(this.#stoppedBy) : resolve(result)),
          (error: unknown) => reject(this.#stoppedBy ?? error),
        );
      });
    } finally {
      this.#onStop = undefined;
      cancelLimit();
      clearTimeout(windDown);
      await this.shared.workspaces?.release(this.signal);
    }
  }
}

/** What a built-in check sees of a scope. */
export function checkContextOf(scope: CheckScope, change: Change): CheckContext {
  const { signal, log, workspace, shared } = scope;
  const { projectId, taskId, round, description } = shared.task;
  return { projectId, taskId, round, description, change, signal, log, workspace, mask: shared.mask };
}

/** What a user's function sees of a scope. */
export function customContextOf(scope: CheckScope): CustomContext {
  const { task, gate } = scope.shared;
  const { projectId, taskId, round, head, base, description } = task;
  return {
    projectId,
    taskId,
    round,
    gate,
    head,
    base,
    description,
    metadata: task.state.metadata ?? null,
    // Node makes a signal when it is first read, and most functions never read theirs.
    get signal() {
      return scope.signal;
    },
    log: (line: unknown) => scope.log(String(line)),
    workspace: () => scope.workspace(),
  };
}

function noRepository(): never {
  throw new Fault("The round has no repository. Give the project one, and submit again.");
}
