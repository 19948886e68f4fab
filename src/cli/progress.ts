import { setTimeout as sleep } from "node:timers/promises";
import { describeEvent } from "../core/describe-event.ts";
import type { TaskEvent } from "../core/events.ts";
import type { TaskKey } from "../core/names.ts";
import { firstLine } from "../core/text.ts";
import type { Services } from "../operations/services.ts";
import { readEvents, readLogs } from "../store/read-tasks.ts";
import { describeCheck, howToAnswer } from "./describe-task.ts";
import { LogTail } from "./log-tail.ts";
import { type Options, paint, plain, remarksOf } from "./output.ts";

const POLL_MS = { terminal: 100, pipe: 250 };
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\u001B[K";

/** Shows a task's events as they happen: plain lines, and on a terminal a live line under them. */
export class Progress {
  readonly #services: Services;
  readonly #key: TaskKey;
  readonly #stream: NodeJS.WriteStream;
  readonly #startedMs = performance.now();
  /** Results already shown for the current gate, since a verdict repeats them. */
  readonly #shown = new Set<string>();
  #after: number;
  #tail: LogTail | undefined;
  #round: number | undefined;

  /** Shows the events after number `after`. */
  constructor(services: Services, key: TaskKey, options: Options, after: number) {
    this.#services = services;
    this.#key = key;
    this.#stream = remarksOf(options);
    this.#after = after;
  }

  /** Also shows what runs on the change print, unless they end before anyone could watch. */
  showOutput(): void {
    this.#tail = new LogTail();
  }

  /** Follows the task until `until` settles, and returns what that does. */
  async during<Result>(until: Promise<Result>, onEvent?: (event: TaskEvent) => void): Promise<Result> {
    const done = new AbortController();
    const end = () => done.abort();
    until.then(end, end);
    for (let [frame, last] = [0, false]; !last; frame++) {
      last = done.signal.aborted;
      // Whoever waits reports a database that is away.
      await this.#catchUp(onEvent).catch(() => {});
      if (this.#stream.isTTY && !last) await this.#showLive(frame).catch(() => {});
      await sleep(this.#stream.isTTY ? POLL_MS.terminal : POLL_MS.pipe, null, { signal: done.signal }).catch(
        () => {},
      );
    }
    if (this.#stream.isTTY) this.#stream.write(CLEAR_LINE);
    return until;
  }

  /** `line` may hold colours, so its outside text must be plain already. */
  say(line: string): void {
    const time = paint(
      "dim",
      `${((performance.now() - this.#startedMs) / 1000).toFixed(1).padStart(6)} s`,
      this.#stream,
    );
    this.#stream.write(`${this.#stream.isTTY ? CLEAR_LINE : ""}${time}  ${line}\n`);
  }

  async #catchUp(onEvent?: (event: TaskEvent) => void): Promise<void> {
    const events = await readEvents(this.#services.store.db, this.#key, this.#after);
    if (this.#tail && this.#round) await this.#showGained(this.#tail, this.#round);
    for (const event of events) {
      this.#after = event.seq;
      this.#round = event.round;
      const checks =
        event.type === "checked" ? [event.data] : event.type === "verdict" ? event.data.checks : [];
      for (const check of checks) {
        const id = `${event.round} ${event.gate} ${check.outcome} ${check.name}`;
        if (!this.#shown.has(id)) this.say(`  ${describeCheck(check, this.#stream)}`);
        this.#shown.add(id);
      }
      if (event.type !== "checked") this.say(plain(describeEvent(event)));
      if (event.type === "parked" && event.data.on === "approval") await this.#showHowToAnswer();
      onEvent?.(event);
    }
  }

  async #showHowToAnswer(): Promise<void> {
    const { task } = await this.#services.store.readRecord(this.#key);
    if (task?.roundState.approval) this.say(howToAnswer(task.roundState.approval));
  }

  async #showGained(tail: LogTail, round: number): Promise<void> {
    for (const entry of await readLogs(this.#services.store.db, this.#key, round, tail.ended)) {
      const isShown = entry.tree === "change" && (entry.outcome === null || tail.has(entry.id));
      const gained = tail.gained(entry);
      const lines = isShown ? plain(gained).split("\n").slice(0, -1) : [];
      for (const line of lines) this.say(paint("dim", `    ${entry.name} | ${line}`, this.#stream));
    }
  }

  async #showLive(frame: number): Promise<void> {
    const { task } = await this.#services.store.readRecord(this.#key);
    const text = `${SPINNER[frame % SPINNER.length]} Waiting on ${task?.waitingOn ?? "a worker"}`;
    this.#stream.write(
      CLEAR_LINE + paint("dim", firstLine(plain(text), (this.#stream.columns || 80) - 1), this.#stream),
    );
  }
}
