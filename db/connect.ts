import { Socket } from "node:net";
import pg from "pg";
import { GatefleetError } from "../src/core/errors.ts";
import { explainFailure } from "./errors.ts";
import type { Executor } from "./statement.ts";
import { SESSION_SETTINGS, transact, type Transaction } from "./transaction.ts";

const POOL_SIZE = 6;
const CONNECTION_SETTINGS: pg.ClientConfig = {
  fallback_application_name: "gatefleet",
  pipeline: true,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
  connectionTimeoutMillis: 10_000,
  query_timeout: 60_000,
};

/**
 * A plan that was made for an empty queue can be ruinous for a full one. So a connection plans
 * afresh once its statements have taken a while, which a bad plan brings about quickly. The while
 * doubles from the first figure to the second, since the tables of a new database grow fastest.
 */
const REPLAN_AFTER_MS = { first: 50, later: 1500 };

/** A connection of one's own, for LISTEN and session locks. */
export interface Session extends Executor {
  /** False behind a pooler, where neither works. */
  direct: boolean;
  onNotification(listener: (payload: string) => void): void;
  /** Resolves when the connection is lost or closed. */
  ended: Promise<void>;
  close(): void;
}

/** A connection pool. Statements are pipelined, and prepared unless a pooler is in the way. */
export class Database implements Executor {
  readonly #url: string;
  readonly #directUrl: string | undefined;
  readonly #pool: pg.Pool;
  readonly #sockets = new Set<Socket>();
  readonly #names = new Map<string, string>();
  readonly #adopted = new WeakSet<pg.ClientBase>();
  /** Connections that reach Postgres itself, with the time that their present plans have run. */
  readonly #direct = new WeakMap<pg.ClientBase, { planMs: number; limitMs: number }>();
  #abandoned = false;

  constructor(url: string, directUrl?: string) {
    this.#url = checkUrl(url, "DATABASE_URL");
    this.#directUrl = directUrl && checkUrl(directUrl, "GATEFLEET_DIRECT_DATABASE_URL");
    this.#pool = new pg.Pool({ ...this.#settingsFor(url), max: POOL_SIZE, idleTimeoutMillis: 300_000 });
    // A lost connection fails the statement that next uses it, which is where it is reported.
    this.#pool.on("error", () => {});
    this.#pool.on("connect", (client) => client.on("error", () => {}));
  }

  async executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> {
    return this.#withClient((client) => this.#query(client, text, values));
  }

  async transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#withClient((client) =>
      transact((text, values) => this.#query(client, text, values), this.#direct.has(client), work),
    );
  }

  async openSession(timeoutMs: number): Promise<Session> {
    const url = this.#directUrl ?? this.#url;
    const client = new pg.Client({ ...this.#settingsFor(url), query_timeout: timeoutMs });
    const close = () => void client.connection.stream.destroy();
    const ended = new Promise<void>((resolve) => client.on("end", resolve).on("error", close));
    try {
      await client.connect();
      await this.#adopt(client);
    } catch (error) {
      close();
      throw explainFailure(error, addressOf(url));
    }
    return {
      direct: this.#direct.has(client),
      executeSql: (text, values) => this.#query(client, text, values),
      onNotification: (listener) => client.on("notification", ({ payload }) => listener(payload ?? "")),
      ended,
      close: () => void client.end().catch(close),
    };
  }

  async close(): Promise<void> {
    await this.#pool.end();
    this.abandon();
  }

  /** Cuts every connection for good, which fails whatever is waiting for a database that does not answer. */
  abandon(): void {
    this.#abandoned = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  #settingsFor(connectionString: string): pg.ClientConfig {
    const stream = () => {
      const socket: Socket = new Socket().once("close", () => this.#sockets.delete(socket));
      this.#sockets.add(socket);
      if (this.#abandoned) setImmediate(() => socket.destroy());
      return socket;
    };
    return { ...CONNECTION_SETTINGS, connectionString, stream };
  }

  async #withClient<Result>(use: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    let client: pg.PoolClient | undefined;
    try {
      client = await this.#pool.connect();
      if (!this.#adopted.has(client)) await this.#adopt(client);
    } catch (error) {
      client?.release(true);
      throw explainFailure(error, addressOf(this.#url));
    }
    try {
      const result = await use(client);
      client.release();
      return result;
    } catch (error) {
      client.release(
        await client.query("rollback").then(
          () => false,
          () => true,
        ),
      );
      throw error;
    }
  }

  /** A pooler makes up the process id that it gives a client, so it differs from the server's. */
  async #adopt(client: pg.ClientBase): Promise<void> {
    const { rows } = await client.query<{ pid: number }>("select pg_backend_pid() as pid");
    this.#adopted.add(client);
    if (rows[0]?.pid !== (client as { processID?: number }).processID) return;
    await client.query(`set ${SESSION_SETTINGS.join("; set ")}`);
    this.#direct.set(client, { planMs: 0, limitMs: REPLAN_AFTER_MS.first });
  }

  async #query(client: pg.ClientBase, text: string, values?: unknown[]): Promise<pg.QueryResult> {
    // Statements that are sent together go out in one write.
    const { stream } = (client as pg.Client).connection;
    stream.cork();
    process.nextTick(() => stream.uncork());

    const usage = values && this.#direct.get(client);
    if (usage && usage.planMs > usage.limitMs) {
      usage.limitMs = Math.min(2 * usage.limitMs, REPLAN_AFTER_MS.later);
      usage.planMs = 0;
      client.query("discard plans").catch(() => {});
    }
    const started = performance.now();
    try {
      return await client.query({ name: usage && this.#nameOf(text), text, values });
    } catch (error) {
      throw explainFailure(error, addressOf(this.#url));
    } finally {
      if (usage) usage.planMs += performance.now() - started;
    }
  }

  #nameOf(text: string): string {
    let name = this.#names.get(text);
    if (!name) this.#names.set(text, (name = `gatefleet_${this.#names.size}`));
    return name;
  }
}

function checkUrl(url: string, name: string): string {
  try {
    if (/^postgres(ql)?:\/\//.test(url) && addressOf(url)) return url;
  } catch {
    // The parser's own error could repeat the password.
  }
  throw new GatefleetError(
    "invalid",
    `${name} must be a URL such as postgres://user:password@host:5432/database.`,
  );
}

/** The server as the driver understands the URL, without the password. */
function addressOf(connectionString: string): string {
  const { host, port } = new pg.Client({ connectionString });
  return `${host}:${port}`;
}
