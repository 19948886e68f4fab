import { hostname } from "node:os";
import type { Session } from "../db/connect.ts";
import { messageOf } from "../src/core/errors.ts";
import type { Services } from "../src/operations/services.ts";
import { takeLock, writeHeartbeat } from "../src/store/workers.ts";
import { repeat, type Repeating } from "../src/store/repeat.ts";

const RECONNECT_MS = 250;

export interface HeartbeatEvents {
  /** The worker is known to the fleet, or no longer is. */
  changed(connected: boolean): void;
  /** The database has been out of reach for a whole heartbeat, so peers may be taking over. */
  cutOff(): void;
}

/** Shows the fleet that a worker lives. Its session lock ends with the process, and its heartbeat if it freezes. */
export class Heartbeat {
  session: Session | undefined;
  /** The database's time when the connection came back. Null on the first connection. */
  returnedAt: string | null = null;
  readonly #services: Services;
  readonly #worker: { id: string; concurrency: number };
  readonly #events: HeartbeatEvents;
  #beats: Repeating | undefined;
  #holdsLock = false;
  #lastBeatMs: number | undefined;
  #cutOff: NodeJS.Timeout | undefined;

  constructor(services: Services, worker: { id: string; concurrency: number }, events: HeartbeatEvents) {
    this.#services = services;
    this.#worker = worker;
    this.#events = events;
  }

  /** Rejects if the first heartbeat fails. From then on it reconnects by itself. */
  async start(): Promise<void> {
    await this.#beat();
    const intervalMs = (this.#services.config.heartbeatSeconds * 1000) / 3;
    const beatOrRetry = () =>
      this.#beat().catch((error: unknown) => {
        this.#lose(error);
        return RECONNECT_MS;
      });
    this.#beats = repeat(intervalMs, beatOrRetry);
  }

  /** Lets the heartbeat run out at once, so that peers take whatever is left. */
  async stop(): Promise<void> {
    await this.#beats?.stop();
    clearTimeout(this.#cutOff);
    const { session } = this;
    this.session = undefined;
    if (session) await this.#send(session, 0).catch(() => {});
    session?.close();
    await session?.ended;
  }

  async #beat(): Promise<void> {
    const { store, config } = this.#services;
    const returning = !this.session;
    const session =
      this.session ?? (await store.db.openSession(Math.max(config.heartbeatSeconds * 500, 2000)));
    const startedMs = performance.now();
    let now: string | undefined;
    try {
      if (returning) this.#holdsLock = false;
      // This fails while the server still has our last session, and then that holds the lock for us.
      if (session.direct)
        this.#holdsLock ||= (await takeLock(session, { worker: this.#worker.id }))[0]?.locked ?? false;
      now = await this.#send(session, config.heartbeatSeconds);
    } catch (error) {
      session.close();
      throw error;
    }
    if (returning && this.#lastBeatMs !== undefined) {
      this.returnedAt = now ?? null;
      store.logger?.info("database connection restored");
    }
    this.#lastBeatMs = startedMs;
    clearTimeout(this.#cutOff);
    this.#cutOff = undefined;
    if (!returning) return;
    this.session = session;
    this.#events.changed(true);
    void session.ended.then(() => {
      if (this.session !== session) return;
      this.#lose(new Error("the connection ended"));
      this.#beats?.now();
    });
  }

  async #send(session: Session, seconds: number): Promise<string | undefined> {
    const row = { ...this.#worker, hostname: hostname(), pid: process.pid, holdsLock: this.#holdsLock };
    return (await writeHeartbeat(session, row, seconds))[0]?.at;
  }

  #lose(error: unknown): void {
    const { store, config } = this.#services;
    if (this.session) store.logger?.warn(`database connection lost: ${messageOf(error)}`);
    this.session = undefined;
    this.#events.changed(false);
    const leftMs = (this.#lastBeatMs ?? 0) + config.heartbeatSeconds * 1000 - performance.now();
    this.#cutOff ??= setTimeout(() => this.#events.cutOff(), Math.max(leftMs, 0));
  }
}
