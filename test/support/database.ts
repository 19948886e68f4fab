import { randomBytes } from "node:crypto";
import pg from "pg";
import { inject, onTestFinished } from "vitest";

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
 * An empty database that is dropped when the test ends. `url` is for the product, and leads through
 * the pooler if the run has one; `directUrl` and `sql` never do.
 */
export async function makeDatabase(serverUrl) {
  const name = `test_${randomBytes(6).toString("hex")}`;
  const admin = serverUrl ?? inject("serverUrl");
  const named = (base) => Object.assign(new URL(base), { pathname: name }).href;
  await query(admin, `create database ${name}`);
  if (!serverUrl) onTestFinished(() => query(admin, `drop database ${name} with (force)`));
  const directUrl = named(admin);
  return {
    url: named(serverUrl ?? inject("poolerUrl") ?? admin),
    directUrl,
    sql: (text, values) => query(directUrl, text, values),
  };
}
