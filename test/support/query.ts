import pg from "pg";

/** Runs one statement on a connection of its own, and returns its rows. */
export async function query(url, text, values) {
  const client = new pg.Client({ connectionString: url });
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/**
 * A `query` for polls: statements that follow each other closely share one connection, since a new backend
 * costs far more than a statement. One that finds it busy gets its own, so none waits for another.
 */
export function reusingConnection(url) {
  const pool = new pg.Pool({ connectionString: url, max: 1, idleTimeoutMillis: 250 });
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  let busy = false;
  return async (text, values) => {
    if (busy) return query(url, text, values);
    busy = true;
    try {
      return (await pool.query(text, values)).rows;
    } finally {
      busy = false;
    }
  };
}
