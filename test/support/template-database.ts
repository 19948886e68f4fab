import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { query } from "./query.ts";

const NAME = "migrated";

/** Has the build migrate a database, and returns the options with which `create database` copies it. */
export async function makeTemplate(serverUrl, build) {
  await query(serverUrl, `create database ${NAME}`);
  const url = Object.assign(new URL(serverUrl), { pathname: NAME }).href;
  execFileSync(process.execPath, [join(build, "bin/main.js"), "migrate"], { env: { DATABASE_URL: url } });
  // Postgres does not copy a database that someone is connected to.
  await query(serverUrl, `alter database ${NAME} allow_connections false`);
  const [{ server_version_num: version }] = await query(serverUrl, "show server_version_num");
  // From version 15, the default is to write every page to the WAL as well.
  return `template ${NAME} ${Number(version) >= 150_000 ? "strategy file_copy" : ""}`;
}
