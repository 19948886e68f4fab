import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";
import { expect, it, onTestFinished, vi } from "vitest";
import { bundledBinaries } from "../../db/embedded/bundled.ts";
import { useEmbeddedPostgres } from "../../db/embedded/index.ts";
import { readPidFile } from "../../db/embedded/pid-file.ts";
import { has } from "../support/programs.ts";
import { temporaryFolder } from "../support/temporary.ts";

const isRoot = process.geteuid() === 0;
const dataOf = (home) => join(home, "postgres", "data");
const serverOf = (home) => readPidFile(dataOf(home))?.pid;

async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function use(home) {
  const database = await useEmbeddedPostgres(home);
  onTestFinished(() => database.release());
  return database;
}

function startUser(...args) {
  const child = spawn(process.execPath, ["test/support/embedded-user.ts", ...args], {
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const leave = () => (child.stdin.destroy(), exited);
  onTestFinished(leave);
  return { child, exited, leave, url: once(createInterface(child.stdout), "line").then(([line]) => line) };
}

it("keeps its data durably, and runs until the last user leaves", async () => {
  const home = temporaryFolder();
  const [first, second] = await Promise.all([use(home), use(home)]);
  await query(first.url, "create table kept as select 7 as n");
  await first.release();
  await first.release();
  expect(await query(second.url, "show fsync")).toEqual([{ fsync: "on" }]);
  expect(await query(second.url, "show listen_addresses")).toEqual([{ listen_addresses: "" }]);
  await second.release();
  expect(serverOf(home)).toBeUndefined();
  expect(await query((await use(home)).url, "table kept")).toEqual([{ n: 7 }]);
});

it.runIf(has("psql")).each(["é 100% #?&", `it's, "a" $long/${"folder ".repeat(30)}`])(
  "gives pg and psql a URL for the home %s under a private folder",
  async (name) => {
    const parent = temporaryFolder();
    const { url } = await use(join(parent, name));
    expect(await query(url, "select 1 as n")).toEqual([{ n: 1 }]);
    expect(execFileSync("psql", [url, "-XAtc", "select 2"], { encoding: "utf8" })).toBe("2\n");
    expect(statSync(parent).mode & 0o777).toBe(0o700);
  },
);

it.runIf(isRoot && has("psql"))("serves an ordinary user and admits no other", async () => {
  const psqlAs = (uid, url) =>
    spawnSync("psql", [url, "-Xc", "select"], { uid, gid: uid, cwd: "/", encoding: "utf8" });
  const [ownedByRoot, ownedByUser] = [temporaryFolder(), temporaryFolder()];
  for (const home of [ownedByRoot, ownedByUser]) chmodSync(home, 0o755);
  chownSync(ownedByUser, 1, 1);
  const urls = [(await use(ownedByRoot)).url, await startUser(ownedByUser, "1").url];
  expect(psqlAs(1, urls[1]).status).toBe(0);
  for (const url of urls) expect(psqlAs(65534, url).stderr).toContain("Permission denied");
  await expect(useEmbeddedPostgres(ownedByUser)).rejects.toThrow("belongs to another user");
});

it("serves processes that start, join and leave at once", async () => {
  const home = temporaryFolder();
  const elsewhere = Array.from({ length: 4 }, async () => {
    const user = startUser(home);
    await query(await user.url, "select");
    return user.leave();
  });
  const here = Array.from({ length: 3 }, async () => {
    for (let round = 0; round < 8; round++) {
      const { url, release } = await useEmbeddedPostgres(home);
      await query(url, "select").finally(release);
    }
  });
  await Promise.all(here);
  expect(await Promise.all(elsewhere)).toEqual(Array.from({ length: 4 }, () => [0, null]));
  expect(serverOf(home)).toBeUndefined();
});

it.each([
  ["initdb", "data.new/PG_VERSION"],
  ["the start", "data/postmaster.pid"],
])("is not wedged by a process killed during %s", async (_, sign) => {
  const home = temporaryFolder();
  const { child, exited } = startUser(home);
  await expect.poll(() => existsSync(join(home, "postgres", sign)), { interval: 1 }).toBe(true);
  child.kill("SIGKILL");
  await exited;
  const { url, release } = await use(home);
  expect(await query(url, "select 1 as n")).toEqual([{ n: 1 }]);
  await release();
  expect(serverOf(home)).toBeUndefined();
});

it("survives Ctrl-C in the terminal that started it", async () => {
  const home = temporaryFolder();
  const starter = startUser(home);
  await starter.url;
  const { url, release } = await use(home);
  const pid = serverOf(home);
  process.kill(-Number(starter.child.pid), "SIGINT");
  await starter.exited;
  await query(url, "select");
  expect(serverOf(home)).toBe(pid);
  await release();
  expect(serverOf(home)).toBeUndefined();
});

it("restarts a killed server under its user, even if its process id is in use again", async () => {
  const home = temporaryFolder();
  const { url } = await use(home);
  await query(url, "create table kept as select 7 as n");
  const file = join(dataOf(home), "postmaster.pid");
  const bystander = spawn("cat", isRoot ? { uid: 65534 } : {});
  onTestFinished(() => bystander.kill());
  process.kill(serverOf(home), "SIGKILL");
  writeFileSync(file, readFileSync(file, "utf8").replace(/^\d+/, bystander.pid));
  await expect.poll(() => query(url, "table kept")).toEqual([{ n: 7 }]);
});

it("starts a data directory with binaries of its own version, whatever is on PATH", async () => {
  const home = temporaryFolder();
  onTestFinished(() => vi.unstubAllEnvs());
  const bundled = bundledBinaries();
  const major = JSON.parse(readFileSync(join(dirname(dirname(bundled)), "package.json"))).version.split(
    ".",
  )[0];
  vi.stubEnv("PATH", bundled);
  await (await use(home)).release();
  vi.unstubAllEnvs();
  const [{ server_version }] = await query((await use(home)).url, "show server_version");
  expect(server_version.split(".")[0]).toBe(major);
});

it("says what to do when it cannot start", async () => {
  const home = temporaryFolder();
  mkdirSync(dataOf(home), { recursive: true });
  await expect(useEmbeddedPostgres(home)).rejects.toThrow("is not a PostgreSQL data directory");
  const version = join(dataOf(home), "PG_VERSION");
  writeFileSync(version, "99\n");
  await expect(useEmbeddedPostgres(home)).rejects.toThrow("Put the bin folder of PostgreSQL 99 on PATH");
  await expect(useEmbeddedPostgres(version)).rejects.toThrow("Set GATEFLEET_HOME");

  const damaged = temporaryFolder();
  await (await use(damaged)).release();
  writeFileSync(join(dataOf(damaged), "postgresql.conf"), "nonsense = 1\n");
  await expect(useEmbeddedPostgres(damaged)).rejects.toThrow(
    'unrecognized configuration parameter "nonsense"',
  );
});
