import { openScene, type Scene } from "../src/checks/scene.ts";
import type { CustomContext } from "../src/checks/custom.ts";
import { Fault } from "../src/core/errors.ts";
import type { Change } from "../src/git/types.ts";
import type { CachedRepository, OpenOptions, Workspace, Workspaces } from "../src/workspace/types.ts";
import type { Services } from "../src/operations/services.ts";
import { BoundedOutput } from "../src/process/output.ts";
import type { Attempt, Step } from "./attempt.ts";

/** Fetching a repository for the first time, and scanning the change. */
const PREPARE_SECONDS = 1800;
/** Long enough to kill a process tree and wait for it. */
export const WIND_DOWN_MS = 3000;

/** What an attempt works with: the change, its mask, checkouts, and the output that it gathers. */
export class Workbench {
  scene: Scene = { change: null, mask: (text) => text };
  readonly #attempt: Attempt;
  #life: AbortController | undefined;
  #workspaces: Workspaces | undefined;
  /** A tree that was begun before its check asked for it. */
  #early: Promise<Workspace> | undefined;
  #output: BoundedOutput | undefined;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  /** With `checkOut`, the first check's tree is made while the change is scanned. */
  async prepare(services: Services, checkOut = false): Promise<void> {
    const { claim } = this.#attempt;
    if (claim.rules.repo === null) return;
    const timedOut = () =>
      new Fault(`The change could not be read within ${PREPARE_SECONDS} s.`, { transient: true });
    const limit = { seconds: PREPARE_SECONDS, timedOut, windDownMs: WIND_DOWN_MS };
    const life = (this.#life = new AbortController());
    const startEarly = (change: Change<CachedRepository>) => {
      this.#early = this.#treesOf(change, life.signal).open();
      this.#early.catch(() => {});
    };
    this.scene = await this.#attempt.step(limit, ({ signal }) =>
      openScene(services, claim, this.#during(signal), checkOut ? startEarly : undefined),
    );
  }

  get change(): Change<CachedRepository> {
    if (this.scene.change) return this.scene.change;
    throw new Fault("The round has no repository. Give the project one, and submit again.");
  }

  /** The trees of this attempt. Whatever is being done to make one ends when `signal` fires. */
  workspaces(signal: AbortSignal): Workspaces {
    return this.#treesOf(this.change, this.#during(signal));
  }

  #treesOf(change: Change<CachedRepository>, life: AbortSignal): Workspaces {
    const { task, rules } = this.#attempt.claim;
    return (this.#workspaces ??= change.repository.workspaces({
      scope: task.projectId,
      base: change.base,
      head: change.head,
      setup: rules.policy.setup,
      passVariables: task.source !== "fork",
      signal: life,
      log: this.log,
    }));
  }

  async open(signal: AbortSignal, options?: OpenOptions): Promise<Workspace> {
    const [trees, early] = [this.workspaces(signal), this.#early];
    this.#early = undefined;
    return early ?? trees.open(options);
  }

  readonly log = (text: string): void => {
    if (text)
      (this.#output ??= new BoundedOutput()).add(Buffer.from(text.endsWith("\n") ? text : `${text}\n`));
  };

  customContext(step: Step): CustomContext {
    const { task, cycle } = this.#attempt.claim;
    return {
      projectId: task.projectId,
      taskId: task.taskId,
      round: task.round,
      gate: cycle.gate,
      head: task.head,
      base: task.base,
      description: task.description,
      get signal() {
        return step.signal;
      },
      log: (line: unknown) => this.log(String(line)),
      workspace: () => this.open(step.signal),
    };
  }

  /** Files the output so far under a name, and gives the trees back. */
  async clear(name: string): Promise<void> {
    const { task, cycle } = this.#attempt.claim;
    const output = this.#output && this.scene.mask(this.#output.text());
    if (output) this.#attempt.logs.push({ round: task.round, gate: cycle.gate, name, output });
    this.#output = this.#early = undefined;
    await this.#workspaces?.release();
  }

  async close(): Promise<void> {
    this.#life?.abort();
    await this.#workspaces?.close();
  }

  /** The change and the trees outlive a step, but a step that is cut short takes their git and `setup` with it. */
  #during(step: AbortSignal): AbortSignal {
    const life = this.#life as AbortController;
    step.throwIfAborted();
    step.addEventListener("abort", () => life.abort(step.reason));
    return life.signal;
  }

  /** After such a step, nothing more can be read or checked out. */
  get spent(): boolean {
    return this.#life?.signal.aborted ?? false;
  }
}
