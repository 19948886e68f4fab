import { Socket } from "node:net";
import pg from "pg";
import { GatefleetError } from "../src/core/errors.ts";
import { explainFailure } from "./errors.ts";
import type { Executor } from "./statement.ts";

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
 * afresh once its statements have taken this long, which a bad plan brings about quickly.
 */
const REPLAN_AFTER_MS = 1500;

/** A process that froze or vanished must not keep its locks, and nearly every statement looks rows up by key. */
const SESSION_SETTINGS = [
  "idle_in_transaction_session_timeout = 4000",
  "tcp_user_timeout = 4000",
  "tcp_keepalives_idle = 10",
  "tcp_keepalives_interval = 1",
  "jit = off",
  "enable_seqscan = off",
  "enable_bitmapscan = off",
];
const TRANSACTION_SETTINGS = [
  "lock_timeout = 1000",
  "plan_cache_mode = force_generic_plan",
  "enable_hashjoin = off",
  "enable_mergejoin = off",
];

const beginWith = (settings: string[]) =>
  ["begin isolation level read committed", ...settings].join("; set local ");
const BEGIN = beginWith(TRANSACTION_SETTINGS);
/** Behind a pooler the session is not ours to set. */
const BEGIN_POOLED = beginWith([...SESSION_SETTINGS, ...TRANSACTION_SETTINGS]);

export interface Transaction extends Executor {
  /** Commits right behind the statements already sent, without waiting for their results. */
  commit(): Promise<void>;
}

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
  readonly #direct = new WeakMap<pg.ClientBase, { planMs: number }>();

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

  /** Commits when `work` returns, unless it already has. */
  async transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#withClient(async (client) => {
      // The first failure is the cause. Later statements fail only because the transaction has.
      let failure: unknown;
      let committed: Promise<void> | undefined;
      let ended = false;
      const executeSql = (text: string, values?: unknown[]) =>
        ended
          ? Promise.reject(new Error("The transaction has ended."))
          : this.#query(client, text, values).catch((error: unknown) => Promise.reject((failure ??= error)));
      const commit = () =>
        (committed ??= executeSql("commit").then(() => (failure ? Promise.reject(failure) : undefined)));
      executeSql(this.#direct.has(client) ? BEGIN : BEGIN_POOLED).catch(() => {});
      try {
        const result = await work({ executeSql, commit });
        await commit();
        return result;
      } finally {
        // A statement that is still on its way must not run outside the transaction, or in the next one.
        ended = true;
      }
    });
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

  /** Cuts every connection, which fails whatever is waiting for a database that does not answer. */
  abandon(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #settingsFor(connectionString: string): pg.ClientConfig {
    const stream = () => {
      const socket: Socket = new Socket().once("close", () => this.#sockets.delete(socket));
      this.#sockets.add(socket);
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
    this.#direct.set(client, { planMs: 0 });
  }

  async #query(client: pg.ClientBase, text: string, values?: unknown[]): Promise<pg.QueryResult> {
    // Statements that are sent together go out in one write.
    const { stream } = (client as pg.Client).connection;
    stream.cork();
    process.nextTick(() => stream.uncork());

    const usage = values && this.#direct.get(client);
    if (usage && usage.planMs > REPLAN_AFTER_MS) {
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
