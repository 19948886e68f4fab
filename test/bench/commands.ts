import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BIN, median, newDatabase, sample, scratch, sql, startNode, timeMs } from "./harness.ts";
import { makeRepository, policyOf, sourceOf } from "./repository.ts";

const IDLE_SECONDS = 60;

/** User and system time in hundredths of a second, which makes a second's worth a percentage. */
function ticksOf(pids) {
  const fields = pids.map((pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" "));
  return fields.reduce((sum, field) => sum + Number(field[11]) + Number(field[12]), 0);
}

/** The commands that people wait for, and what a worker costs while nobody does. */
export async function commands(serverUrl) {
  const databaseUrl = await newDatabase(serverUrl);
  const repository = makeRepository(3000, { "gatefleet.yaml": JSON.stringify(policyOf("true")) });
  const env = { ...process.env, DATABASE_URL: "", GATEFLEET_HOME: scratch() };
  const time = (args, more) =>
    timeMs(() =>
      execFileSync(process.execPath, [BIN, ...args], { cwd: repository.path, env: { ...env, ...more } }),
    );
  const runNew = (index) =>
    time(["run", "--head", repository.branch(`change-${index}`, { "new.js": sourceOf(index) })]);

  const figures = { "ms, the first `run`, 3,000 files": await runNew(0) };
  figures["ms, a later `run`, of a new commit"] = median(await sample(7, (index) => runNew(index + 1)));
  figures["ms, `status`, starting and stopping the embedded server"] = median(
    await sample(15, () => time(["status"])),
  );
  figures["ms, `demo`"] = await time(["demo"]);

  const worker = await startNode([BIN, "worker"], { DATABASE_URL: databaseUrl, GATEFLEET_HOME: scratch() });
  figures["ms, `status`, on a running server"] = median(
    await sample(15, () => time(["status"], { DATABASE_URL: databaseUrl })),
  );
  await sleep(10_000);
  const backends = (
    await sql(serverUrl, "select pid from pg_stat_activity where application_name = 'gatefleet'")
  ).map(({ pid }) => pid);
  const before = [ticksOf([worker.child.pid]), ticksOf(backends)];
  await sleep(IDLE_SECONDS * 1000);
  figures["% of a core, an idle worker"] = (ticksOf([worker.child.pid]) - before[0]) / IDLE_SECONDS;
  figures["% of a core, its connections in Postgres"] = (ticksOf(backends) - before[1]) / IDLE_SECONDS;
  await worker.stop();
  return figures;
}
