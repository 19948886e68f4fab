import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { networkInterfaces, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { useEmbeddedPostgres } from "../../db/embedded/index.ts";
import { createLoginGuard } from "../../db/login-probe/index.ts";
import { gatefleet } from "../support/cli.ts";
import { makeDatabase, query } from "../support/database.ts";
import { KEY, openFleet } from "../support/fleet.ts";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { startProxy } from "../support/postgres-proxy.ts";
import { startPostgres } from "../support/postgres-server.ts";
import { has, hasSandbox } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

afterEach(() => vi.unstubAllEnvs());

const PASSWORD = "host all all all md5";
const TRUST = "host all all all trust";
const probe = (...urls) => createLoginGuard(urls, userInfo().username)();
const fault = (transient, reason) => ({ details: { transient, reason: expect.stringContaining(reason) } });

/** A server with the database `fleet`, which the role `worker` owns. `allow` replaces the host lines of pg_hba.conf. */
async function startServer(settings = {}) {
  const folder = temporaryFolder();
  const server = await startPostgres({
    settings: { fsync: "off", unix_socket_directories: folder, ...settings },
  });
  onTestFinished(server.remove);
  const socketUrl = (user) => `postgres://${user}@${encodeURIComponent(folder)}:${server.port}/fleet`;
  await query(server.url, "create role worker login password 'secret'");
  await query(server.url, "create database fleet owner worker");
  const [{ hba_file }] = await query(server.url, "show hba_file");
  async function allow(...lines) {
    writeFileSync(hba_file, `${["local all all trust", ...lines].join("\n")}\n`);
    await server.stop();
    await server.start();
  }
  await allow(PASSWORD);
  const url = `postgres://worker:secret@127.0.0.1:${server.port}/fleet`;
  return { ...server, url, socketUrl, allow, sql: (text) => query(socketUrl("postgres"), text) };
}

describe.runIf(hasSandbox)("a database that takes logins without a password", () => {
  it("keeps a change's install script from running, until it asks for one", async () => {
    const server = await startServer();
    await server.sql("create table written (by text)");
    await server.allow(TRUST);
    const { fleet, home } = await openFleet({ database: server });
    const repository = makeRepository({ "install.cjs": "" });
    const modules = resolve("node_modules");
    const script = `const client = new (require("${modules}/pg").Client)("postgres://postgres@127.0.0.1:${server.port}/fleet");
      client.connect().then(() => client.query("insert into written values ('the change')"))
        .catch(() => {}).finally(() => process.exit());`;
    const policy = {
      setup: { run: "node install.cjs", mounts: [modules] },
      qa: [{ name: "tests", type: "command", run: "true" }],
      secops: [{ name: "secrets", type: "secrets" }],
    };
    await fleet.setProject({ id: "shop", repo: repository.path, policy });
    await fleet.startWorker();
    await fleet.submit({ ...KEY, head: repository.commitOn("work", { "install.cjs": script }) });
    const task = await fleet.wait(KEY);
    expect(await server.sql("select * from written")).toEqual([]);
    expect(task.status).toBe("blocked");
    expect(JSON.stringify(task)).toContain("pg_hba.conf");

    const env = { DATABASE_URL: server.url, GATEFLEET_HOME: home };
    const { json } = await gatefleet(["doctor", "--json"], { env, cwd: home });
    expect(json.checks.filter(({ ok }) => !ok)).toMatchObject([
      { name: "Database logins", detail: expect.stringContaining("without a password") },
    ]);

    await server.allow(PASSWORD);
    await expect.poll(() => fleet.status(KEY)).toMatchObject({ status: "blocked" });
    await fleet.retry(KEY);
    expect((await fleet.wait(KEY)).status).toBe("awaiting_user");
    expect(await server.sql("select * from written")).toEqual([]);
  });
});

describe.runIf(process.platform === "linux")("the login probe", () => {
  it("finds an open login for any likely role or database, also from a Unix socket", async () => {
    const server = await startServer();
    await server.sql("create role local_user login");
    for (const [line, named] of [
      ["host fleet worker all trust", '"worker" can log in to the database "fleet"'],
      ["host postgres postgres all trust", '"postgres" can log in to the database "postgres"'],
      ["host all local_user all trust", '"local_user"'],
    ]) {
      await server.allow(line, PASSWORD);
      for (const url of [server.url, server.socketUrl("worker")])
        await expect(createLoginGuard([url], "local_user")()).rejects.toMatchObject(fault(false, named));
    }
  });

  const outer = Object.values(networkInterfaces())
    .flat()
    .find(({ family, internal }) => family === "IPv4" && !internal);
  it.runIf(outer ?? process.env.CI)(
    "finds a login that is open only from another address of this machine",
    async () => {
      const server = await startServer();
      await server.allow(`host all all ${outer.address}/32 trust`, PASSWORD);
      await expect(probe(server.url)).rejects.toMatchObject(fault(false, "without a password"));
    },
  );

  it("passes a server that asks for a credential or rejects, whatever PGPASSWORD holds", async () => {
    const server = await startServer();
    vi.stubEnv("PGPASSWORD", "secret");
    for (const method of ["scram-sha-256", "password", "reject"]) {
      await server.allow("host all nobody_at_all all trust", `host all all all ${method}`);
      await expect(
        createLoginGuard([server.socketUrl("worker")], "nobody_at_all")(),
      ).resolves.toBeUndefined();
    }
  });

  it.runIf(has("openssl"))("finds a login that is open only with TLS", async () => {
    const folder = temporaryFolder();
    const [key, cert] = [join(folder, "key"), join(folder, "cert")];
    const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test".split(" ");
    execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "pipe" });
    const server = await startServer({ ssl: "on", ssl_key_file: key, ssl_cert_file: cert });
    await expect(probe(server.url)).resolves.toBeUndefined();
    await server.allow("hostssl all all all trust", PASSWORD);
    await expect(probe(server.url)).rejects.toMatchObject(fault(false, "without a password"));
  });

  it("refuses an abstract socket", async () => {
    const name = `@${temporaryFolder()}`;
    const server = await startPostgres({ settings: { unix_socket_directories: name } });
    onTestFinished(server.remove);
    await expect(probe(server.url)).rejects.toMatchObject(fault(false, `abstract socket ${name}/`));
  });

  it.runIf(has("pgbouncer") || has("/usr/sbin/pgbouncer"))(
    "tests a pooler and the server behind it",
    async () => {
      const server = await startServer();
      const [strict, open] = [
        await startPgBouncer(server.url),
        await startPgBouncer(server.url, { authType: "any" }),
      ];
      onTestFinished(() => Promise.all([strict.stop(), open.stop()]));
      await expect(probe(strict.url, server.url)).resolves.toBeUndefined();
      await expect(probe(server.url, open.url)).rejects.toMatchObject(
        fault(false, `port ${new URL(open.url).port}`),
      );
      await server.allow(TRUST);
      await expect(probe(strict.url)).rejects.toMatchObject(fault(false, `port ${server.port}`));
    },
  );

  it("is transient when the server is down or full, and remembers only a good answer", async () => {
    const proxy = await startProxy((await makeDatabase()).directUrl);
    const guard = createLoginGuard([proxy.url], "postgres");
    await guard();
    await proxy.close();
    await expect(guard()).resolves.toBeUndefined();
    await expect(probe(proxy.url)).rejects.toMatchObject(fault(true, "ECONNREFUSED"));

    const server = await startServer();
    await server.sql("alter role worker connection limit 1");
    await server.allow("host all worker all trust", PASSWORD);
    await expect(probe(server.url)).rejects.toMatchObject(fault(true, "too many connections"));
  });

  it("passes the embedded server", async () => {
    const { url, release } = await useEmbeddedPostgres(temporaryFolder());
    onTestFinished(release);
    await expect(probe(url)).resolves.toBeUndefined();
    expect(await query(url, "show listen_addresses")).toEqual([{ listen_addresses: "" }]);
  });
});
