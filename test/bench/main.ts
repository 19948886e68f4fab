// npm run bench [NAME ...]
import { cpus, totalmem } from "node:os";
import { startPostgres } from "../support/postgres-server.ts";
import { sql } from "./harness.ts";

const BENCHMARKS = [
  "installed",
  "landing",
  "reviews",
  "peers",
  "overhead",
  "takeover",
  "backlog",
  "interfaces",
  "commands",
  "hook",
  "large",
  "diff",
  "history",
];

const chosen = process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS;
const unknown = chosen.filter((name) => !BENCHMARKS.includes(name));
if (unknown.length > 0) {
  console.error(`No benchmark is named ${unknown.join(" or ")}. There are: ${BENCHMARKS.join(", ")}.`);
  process.exit(2);
}

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`,
);
for (const name of chosen) {
  // A server each, so that one benchmark's vacuuming does not slow the next.
  const server = await startPostgres();
  const [{ version, durable }] = await sql(
    server.url,
    `select split_part(current_setting('server_version'), ' ', 1) as version,
      current_setting('fsync') = 'on' and current_setting('synchronous_commit') = 'on' as durable`,
  );
  console.log(`\n${name} (Postgres ${version}, ${durable ? "durable" : "NOT durable"} commits)`);
  const figures = await (await import(`./${name}.ts`))[name](server.url);
  for (const [label, value] of Object.entries(figures)) {
    console.log(`${value.toLocaleString("en", { maximumSignificantDigits: 3 }).padStart(10)}  ${label}`);
  }
  await server.remove();
}
process.exit();
