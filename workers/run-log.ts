import { v7 as timeOrderedId } from "uuid";
import type { CheckScope } from "../src/checks/scope.ts";
import { saveOutput } from "../src/store/run-output.ts";
import type { Store } from "../src/store/store.ts";
import type { CheckRun } from "../src/store/task-rows.ts";

const SAVE_EVERY_MS = 500;
/** Each save writes the whole log, so a long one is saved less often. */
const CHARS_PER_MS = 100;

export type RunName = Omit<CheckRun, "id" | "output" | "at" | "outcome" | "durationMs">;
export type EndedRun = Omit<CheckRun, "at">;

/** One run's row in `check_runs`. Output is saved as it comes, past the attempt's fence, so that it outlives the attempt. */
export class RunLog {
  readonly scope: CheckScope;
  readonly #store: Store;
  readonly #name: RunName;
  #id: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  #saved = "";
  #hasEnded = false;

  constructor(store: Store, scope: CheckScope, name: RunName) {
    this.scope = scope;
    this.#store = store;
    this.#name = name;
  }

  /** Saves the output from time to time, until `end`. */
  stream(): this {
    this.scope.onOutput = () => {
      if (!this.#timer) this.#saveLater();
    };
    return this;
  }

  end(outcome: CheckRun["outcome"]): EndedRun {
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    return this.#rowOf(this.scope.output, outcome, this.scope.elapsedMs);
  }

  #rowOf(output: string, outcome: CheckRun["outcome"] = null, durationMs: number | null = null): EndedRun {
    return { id: (this.#id ??= timeOrderedId()), output, outcome, durationMs, ...this.#name };
  }

  #saveLater(): void {
    if (this.#hasEnded) return;
    const delayMs = Math.max(SAVE_EVERY_MS, this.#saved.length / CHARS_PER_MS);
    this.#timer = setTimeout(() => void this.#save().finally(() => this.#saveLater()), delayMs).unref();
  }

  async #save(): Promise<void> {
    const { output } = this.scope;
    if (output === this.#saved) return;
    // If the database is away, the next save brings it all.
    await saveOutput(this.#store.db, this.#rowOf(output)).then(
      () => (this.#saved = output),
      () => {},
    );
  }
}
