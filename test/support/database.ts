import { randomBytes } from "node:crypto";
import { inject, onTestFinished } from "vitest";
import { query, reusingConnection } from "./query.ts";

export { query };

/**
 * An empty database that is dropped when the test ends. `url` is for the product, and leads through
 * the pooler if the run has one; `directUrl` and `sql` never do.
 */
export const makeDatabase = (serverUrl) => create(serverUrl, "");

/** The same with every migration applied, as a copy of the run's template. */
export const makeMigratedDatabase = () => create(undefined, inject("fromTemplate"));

async function create(serverUrl, options) {
  const name = `test_${randomBytes(6).toString("hex")}`;
  const admin = serverUrl ?? inject("serverUrl");
  const named = (base) => Object.assign(new URL(base), { pathname: name }).href;
  await query(admin, `create database ${name} ${options}`);
  const directUrl = named(admin);
  const url = named(serverUrl ?? inject("poolerUrl") ?? admin);
  // A test's own server may be crashed, so no connection to it is kept.
  if (serverUrl) return { url, directUrl, sql: (text, values) => query(directUrl, text, values) };
  onTestFinished(() => query(admin, `drop database ${name} with (force)`));
  return { url, directUrl, sql: reusingConnection(directUrl) };
}
