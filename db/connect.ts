import { Socket } from "node:net";
import pg from "pg";
import { GatefleetError } from "../src/core/errors.ts";
import { explainFailure } from "./errors.ts";
import type { Connection } from "./statement.ts";
import { beginWith, SESSION_SETTINGS, transact, type Transaction } from "./transaction.ts";

const POOL_SIZE = 6;
const APPLICATION_NAME = "gatefleet";
const CONNECTION_SETTINGS: pg.ClientConfig = {
  fallback_application_name: APPLICATION_NAME,
  pipeline: true,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
  connectionTimeoutMillis: 10_000,
  query_timeout: 60_000,
};

/**
 * A plan that was made for an empty table can be very slow for a full one. So a connection discards its plans
 * whenever its statements have run for this long in all, which happens soon under a slow plan. The limit
 * starts low and doubles, because the tables of a new database grow fastest.
 */
const REPLAN_AFTER_MS = { first: 50, later: 1500 };

/** Times come out as `to_json` writes them, with all their digits. */
const ISO_TIMES: pg.CustomTypesConfig = {
  getTypeParser: (oid, format) =>
    oid === pg.types.builtins.TIMESTAMPTZ
      ? (text: string) => text.replace(" ", "T").replace(/[+-]\d\d$/, "$&:00")
      : (pg.types.getTypeParser(oid, format) as unknown),
};

/** A connection of one's own, for LISTEN and session locks. */
export interface Session extends Connection {
  /** False behind a pooler, where neither works. */
  direct: boolean;
  onNotification(listener: (payload: string) => void): void;
  /** Resolves when the connection is lost or closed. */
  ended: Promise<void>;
  close(): void;
}

/** A connection pool. Statements are pipelined, and prepared unless a pooler is in the way. */
export class Database implements Connection {
  readonly #url: string;
  readonly #directUrl: string | undefined;
  readonly #pool: pg.Pool;
  readonly #sockets = new Set<Socket>();
  readonly #socketOf = new WeakMap<pg.ClientBase, Socket>();
  readonly #names = new Map<string, string>();
  readonly #adopted = new WeakSet<pg.ClientBase>();
  /** Connections that reach Postgres itself, with the time that their present plans have run. */
  readonly #direct = new WeakMap<pg.ClientBase, { planMs: number; limitMs: number }>();
  #abandoned = false;

  constructor(url: string, directUrl?: string) {
    this.#url = checkUrl(url, "DATABASE_URL");
    this.#directUrl = directUrl && checkUrl(directUrl, "GATEFLEET_DIRECT_DATABASE_URL");
    const Client = this.#clientClass(url);
    const limits = { max: POOL_SIZE, idleTimeoutMillis: 300_000 };
    this.#pool = new pg.Pool({ ...CONNECTION_SETTINGS, ...limits, Client });
    // A lost connection fails the statement that next uses it, which is where it is reported.
    this.#pool.on("error", () => {});
    this.#pool.on("connect", (client) => client.on("error", () => {}));
  }

  executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> {
    return this.#withClient((client) => this.#connectionOf(client).executeSql(text, values));
  }

  executeForArrays(text: string, values: unknown[]): Promise<{ rows: unknown[] }> {
    return this.#withClient((client) => this.#connectionOf(client).executeForArrays(text, values));
  }

  /** `settings` hold for this transaction alone. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>, settings: string[] = []): Promise<Result> {
    return this.#withClient((client) =>
      transact(this.#connectionOf(client), beginWith(this.#direct.has(client), settings), work),
    );
  }

  async openSession(timeoutMs: number): Promise<Session> {
    const url = this.#directUrl ?? this.#url;
    const client = new (this.#clientClass(url))({ ...CONNECTION_SETTINGS, query_timeout: timeoutMs });
    const close = () => void this.#socketOf.get(client)?.destroy();
    const ended = new Promise<void>((resolve) => client.on("end", resolve).on("error", close));
    try {
      await client.connect();
      await this.#adopt(client, url);
    } catch (error) {
      close();
      throw explainFailure(error, addressOf(url));
    }
    return {
      ...this.#connectionOf(client),
      direct: this.#direct.has(client),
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

  /** Its clients use sockets that are made here, so that they can be corked and cut. */
  #clientClass(connectionString: string) {
    const openSocket = () => {
      const socket: Socket = new Socket().once("close", () => this.#sockets.delete(socket));
      this.#sockets.add(socket);
      if (this.#abandoned) setImmediate(() => socket.destroy());
      return socket;
    };
    const socketOf = this.#socketOf;
    return class extends pg.Client {
      constructor(settings?: pg.ClientConfig) {
        const socket = openSocket();
        super({ ...settings, connectionString, stream: () => socket });
        socketOf.set(this, socket);
      }
    };
  }

  async #withClient<Result>(use: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    let client: pg.PoolClient | undefined;
    try {
      client = await this.#pool.connect();
      if (!this.#adopted.has(client)) await this.#adopt(client, this.#url);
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

  /**
   * Finds out whether a pooler is in the way. Only on a direct connection has the server read our application
   * name from the start-up message: a pooler opens its connections under its own, or sets ours afterwards.
   */
  async #adopt(client: pg.ClientBase, url: string): Promise<void> {
    const name =
      new URLSearchParams(url.split("?")[1]).get("application_name") ||
      process.env.PGAPPNAME ||
      APPLICATION_NAME;
    const { rowCount } = await client.query(
      "select from pg_settings where name = 'application_name' and source = 'client' and setting = $1::name",
      [name],
    );
    this.#adopted.add(client);
    if (!rowCount) return;
    await client.query(`set ${SESSION_SETTINGS.join("; set ")}`);
    this.#direct.set(client, { planMs: 0, limitMs: REPLAN_AFTER_MS.first });
  }

  #connectionOf(client: pg.ClientBase): Connection {
    return {
      executeSql: (text, values) => this.#query(client, { text, values }),
      executeForArrays: (text, values) =>
        this.#query(client, { text, values, rowMode: "array", types: ISO_TIMES }),
    };
  }

  async #query(client: pg.ClientBase, query: pg.QueryConfig | pg.QueryArrayConfig): Promise<pg.QueryResult> {
    // Statements that are sent together go out in one write.
    const socket = this.#socketOf.get(client);
    socket?.cork();
    process.nextTick(() => socket?.uncork());

    const usage = query.values && this.#direct.get(client);
    if (usage && usage.planMs > usage.limitMs) {
      usage.limitMs = Math.min(2 * usage.limitMs, REPLAN_AFTER_MS.later);
      usage.planMs = 0;
      client.query("discard plans").catch(() => {});
    }
    const started = performance.now();
    try {
      return await client.query({ ...query, name: usage && this.#nameOf(query.text) });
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
