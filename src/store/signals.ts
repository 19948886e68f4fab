import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "drizzle-orm";
import type { Database, Session } from "../../db/connect.ts";
import { type Executor, json, statement, toJson } from "../../db/statement.ts";
import type { TaskEvent } from "../core/events.ts";
import { type Route, routingKeyOf } from "../core/routes.ts";

const CHANNEL = "gatefleet";
/** Postgres refuses a payload of 8000 bytes. Signals are ASCII, and each is shorter than 2000. */
const MAX_PAYLOAD = 6000;
const RECONNECT_MS = 500;

/** q: a route has a due job. t: a task may need its caller. s: a job must stop. */
export type Signal = `${"q" | "t" | "s"} ${string}`;

export const dueSignal = (route: Route): Signal => `q ${routingKeyOf(route)}`;

interface Events {
  q: [routingKey: string];
  t: [key: string];
  s: [jobId: string];
  /** Signals may have been missed. */
  resync: [];
  /** What this process has committed. */
  events: [events: TaskEvent[]];
  /** Model tokens that this process has recorded. */
  spent: [projectId: string, tokens: number];
}

/** Wake-ups between processes, on one connection. They are hints: whoever relies on one also polls. */
export class Signals extends EventEmitter<Events> {
  /** Names this process in what it sends, since it tells itself without the round trip. */
  readonly origin = randomUUID();
  listening = false;
  readonly #db: Database;
  readonly #closing = new AbortController();
  #loop: Promise<void> | undefined;
  #session: Session | undefined;

  constructor(db: Database) {
    super();
    this.#db = db;
    this.setMaxListeners(0);
  }

  /** Starts to listen, and keeps reconnecting. Behind a pooler it gives up, and `listening` stays false. */
  listen(): void {
    this.#loop ??= this.#stayConnected();
  }

  deliver(signals: Iterable<string>): void {
    for (const signal of signals) this.emit(signal[0] as "q" | "t" | "s", signal.slice(2));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#session?.close();
    await this.#loop;
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        const session = (this.#session = await this.#db.openSession(10_000));
        if (!session.direct || signal.aborted) return;
        session.onNotification((payload) => {
          const [origin, ...signals] = payload.split("\n");
          if (origin !== this.origin) this.deliver(signals.filter((line) => /^[qts] /.test(line)));
        });
        await session.executeSql(`listen ${CHANNEL}`);
        this.listening = true;
        this.emit("resync");
        await session.ended;
      } catch {
        // Those who poll meanwhile meet the same fault, and report it.
      } finally {
        this.listening = false;
        this.#session?.close();
      }
      await sleep(RECONNECT_MS, undefined, { signal }).catch(() => {});
    }
  }
}

/** The parameter of `notifyEach`. */
export function payloadsOf(origin: string, signals: Iterable<Signal>): string {
  const payloads: string[] = [];
  for (const signal of signals) {
    const last = (payloads.at(-1)?.length ?? Infinity) < MAX_PAYLOAD ? payloads.pop() : origin;
    payloads.push(`${last}\n${signal}`);
  }
  return toJson(payloads);
}

export const notifyEach = sql`select pg_notify(${CHANNEL}, payload) from jsonb_array_elements_text(${json("payloads")}) payload`;
const notify = statement<{ payloads: string }>(() => notifyEach);

/** Tells every process, this one included, when the transaction commits. */
export const publish = (db: Executor, signals: Iterable<Signal>) =>
  notify(db, { payloads: payloadsOf("", signals) });
