import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { memoryOrDisk } from "./memory.ts";
import { startPgBouncer } from "./pgbouncer.ts";
import { startPostgres } from "./postgres-server.ts";
import { makeTemplate } from "./template-database.ts";

/** One server and one build for the whole run. With TEST_POOLER=pgbouncer, tests reach the server through a real PgBouncer. */
export default async function setup(project) {
  const build = resolve(".build", `test-${process.pid}`);
  // The tests that crash a server start their own, with durable commits.
  const starting = startPostgres({
    parent: memoryOrDisk(),
    settings: { fsync: "off", full_page_writes: "off", max_connections: 500 },
  });
  execFileSync("npm", ["run", "--silent", "build", "--", build], { stdio: "inherit" });
  const server = await starting;
  const pooler = process.env.TEST_POOLER === "pgbouncer" ? await startPgBouncer(server.url) : undefined;
  project.provide("build", build);
  project.provide("serverUrl", server.url);
  project.provide("fromTemplate", await makeTemplate(server.url, build));
  project.provide("poolerUrl", pooler?.url);
  return async () => {
    await pooler?.stop();
    await server.remove();
    rmSync(build, { recursive: true, force: true });
  };
}
