import pg from "pg";
import { Fault, messageOf } from "../../src/core/errors.ts";
import { isAdmitted, type Listener, type Login } from "./handshake.ts";
import { findListeners } from "./listeners.ts";

const TIMEOUT_MS = 10_000;
const REMEMBER_MS = 10_000;
const REFUSAL = "No command is given the network, because a change's code could write its own verdict:";

/**
 * Makes the function that throws a Fault unless the database at these URLs asks a command for a password.
 * It remembers a good answer briefly, and a bad one not at all. `systemUser` is whom ident would name.
 */
export function createLoginGuard(urls: string[], systemUser: string): () => Promise<void> {
  let safeUntilMs = 0;
  let probing: Promise<void> | undefined;

  async function probeAll(): Promise<void> {
    for (const url of new Set(urls)) await probe(url, systemUser);
    safeUntilMs = performance.now() + REMEMBER_MS;
  }

  return async () => {
    if (performance.now() < safeUntilMs) return;
    await (probing ??= probeAll().finally(() => (probing = undefined)));
  };
}

async function probe(url: string, systemUser: string): Promise<void> {
  const client = new pg.Client({
    connectionString: url,
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
  }).on("error", () => {});
  try {
    await client.connect();
    const { tcp, abstractSocket } = await findListeners(client);
    // Logins at such a socket are not tried, so it is refused whatever pg_hba.conf says.
    if (abstractSocket) {
      throw new Fault(
        `${REFUSAL} the database listens on the abstract socket ${abstractSocket}, which the sandbox cannot hide. ` +
          "Remove it from unix_socket_directories, and restart Postgres.",
      );
    }
    for (const listener of tcp) await requirePassword(listener, listLogins(client, systemUser));
    // A closed port is good news only if the server was up all along.
    await client.query("select");
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault(
      `No command is given the network until the database at ${client.host}:${client.port} is known to ask for ` +
        `a password. It could not be tested: ${messageOf(error)}`,
      { transient: true },
    );
  } finally {
    await client.end();
  }
}

/** pg_hba.conf may treat each of these differently. From the database `postgres`, a role can change its password. */
function listLogins({ user = "", database = "" }: pg.Client, systemUser: string): Login[] {
  return [...new Set([user, "postgres", systemUser])].flatMap((role) =>
    [...new Set([database, "postgres"])].flatMap((name) =>
      [false, true].map((tls) => ({ user: role, database: name, tls })),
    ),
  );
}

async function requirePassword(listener: Listener, logins: Login[]): Promise<void> {
  const answers = logins.map((login) => isAdmitted(listener, login));
  const settled = await Promise.allSettled(answers);
  const open = logins[settled.findIndex((answer) => answer.status === "fulfilled" && answer.value)];
  if (open) {
    throw new Fault(
      `${REFUSAL} at ${listener.address} port ${listener.port}, the role "${open.user}" can log in to the ` +
        `database "${open.database}" without a password. Give the role a password, put the worker's in ` +
        "DATABASE_URL, and replace trust and ident with scram-sha-256 in the host lines of pg_hba.conf " +
        "(for PgBouncer, in auth_type).",
    );
  }
  // Throws if any answer was inconclusive.
  await Promise.all(answers);
}
