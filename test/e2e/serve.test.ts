import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { gatefleet, startWorker } from "../support/cli.ts";
import { makeDatabase } from "../support/database.ts";
import { KEY, openFleet } from "../support/fleet.ts";
import { startPostgres } from "../support/postgres-server.ts";
import { awaitApproval, EXTERNAL_POLICY } from "../support/scenes.ts";
import { clientOf, startServer } from "../support/server.ts";
import { temporaryFolder } from "../support/temporary.ts";

const TASK = "/v1/projects/shop/tasks/42";
const envOf = ({ url }) => ({ DATABASE_URL: url, GATEFLEET_HOME: temporaryFolder() });
const secretOf = (text) => /#sign-in=(\w+)/.exec(text)?.[1];

async function makeToken(env, ...args) {
  const { stdout } = await gatefleet(["token", "create", ...args], { env });
  expect(stdout).toMatch(/^gf_\w+\n$/);
  return stdout.trim();
}

async function startMonitoredWorker(env) {
  const worker = await startWorker({ ...env, GATEFLEET_WORKER_PORT: "0" });
  return `http://127.0.0.1:${worker.lines().find(({ msg }) => msg === "worker ready").port}`;
}

describe("serve, up and token", () => {
  it("print a sign-in link until there is an admin, work as replicas, and stop cleanly", async () => {
    const { fleet, database } = await openFleet();
    await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
    const env = envOf(database);
    const up = await startServer(env, ["up"]);
    await up.printed(`${up.url}/#sign-in=`);
    expect((await clientOf(up.url, secretOf(up.stderr))("POST /sign-in")).status).toBe(200);
    const replica = await startServer(env);
    const { stdout: link } = await gatefleet(["token", "link", "--port", String(replica.port)], { env });
    expect((await clientOf(link.split("/#")[0], secretOf(link))("POST /sign-in")).status).toBe(200);

    const agent = clientOf(
      replica.url,
      await makeToken(env, "--role", "agent", "--project", "shop", "--name", "bot"),
    );
    const reporter = clientOf(up.url, await makeToken(env, "--role", "reporter"));
    await agent(`POST ${TASK}/submissions`, { head: "v1" });
    const waiting = agent(`GET ${TASK}?wait=60`);
    for (const name of ["ci", "audit"])
      await reporter(`POST ${TASK}/checks/${name}`, { head: "v1", outcome: "passed" });
    expect((await waiting).json.status).toBe("awaiting_user");

    const { json: tokens, stdout } = await gatefleet(["token", "list", "--json"], { env });
    expect(stdout).not.toMatch(/gf_|hash/);
    await gatefleet(["token", "revoke", tokens.find(({ name }) => name === "bot").id], { env });
    expect((await agent(`GET ${TASK}`)).status).toBe(401);

    for (const { child, ended } of [up, replica]) {
      child.kill("SIGTERM");
      expect((await ended).code).toBe(0);
    }
    expect(replica.stderr).toBe("");
  });

  it("exit 2 with one line on bad usage", async () => {
    const env = envOf(await makeDatabase());
    const { port } = await startServer(env);
    const cases = [
      [["up", "--port", String(port)], "Cannot listen"],
      [["serve", "--port", "70000"], "Invalid port"],
      [["token", "create", "--role", "owner"], "Invalid role"],
      [["token", "create", "--role", "agent", "--project", "none"], "There is no project"],
      [["token", "revoke", "0123456789ab"], "There is no token"],
    ];
    for (const [args, message] of cases) {
      expect(await gatefleet(args, { env })).toMatchObject({
        code: 2,
        stdout: "",
        stderr: expect.stringMatching(`^gatefleet: ${String(message)}.*\n$`),
      });
    }
  });
});

describe("monitoring", () => {
  it("reports the fleet's state on both ports, and a worker's own counts on its port", async () => {
    const { fleet, database } = await openFleet();
    const env = envOf(database);
    const [workerUrl, server] = await Promise.all([startMonitoredWorker(env), startServer(env)]);
    const token = await makeToken(env, "--role", "viewer");
    const { id } = await awaitApproval(fleet, KEY);
    await fleet.approve({ id });
    // The worker lacks the custom check, so SecOps stays queued.
    await expect.poll(async () => (await fleet.status(KEY)).status).toBe("awaiting_secops");

    const [own, served] = await Promise.all(
      [workerUrl, server.url].map(async (url) => (await clientOf(url, token)("GET /metrics")).text),
    );
    for (const text of [own, served]) {
      expect(text).toContain('gatefleet_queue_jobs{queue="gate-secops",state="queued"} 1\n');
      expect(text).toContain("gatefleet_workers 1\n");
      expect(Number(/oldest_wait_seconds\{queue="gate-secops"\} (.*)/.exec(text)[1])).toBeGreaterThan(0);
      expect(text).toMatch(/^gatefleet_last_sweep_timestamp_seconds \d{10}/m);
    }
    expect(own).toContain('gatefleet_verdicts_total{project="shop",gate="qa",verdict="approved"} 1\n');
    expect(own).toContain(
      `gatefleet_model_tokens_total{project="shop"} ${(await fleet.status(KEY)).tokensUsed}\n`,
    );
    expect(served).not.toContain("gatefleet_verdicts_total{");
    expect([
      (await clientOf(workerUrl)("GET /metrics")).status,
      (await clientOf(workerUrl, token)("GET /v1/tasks")).status,
    ]).toEqual([401, 404]);

    const names = (text) => new Set(text.match(/\bgatefleet_[a-z_]+/g));
    expect(names(readFileSync("docs/monitoring.md", "utf8"))).toEqual(
      names(own.match(/^# TYPE.*/gm).join("\n")),
    );
  });

  it("is not ready while the database accepts queries and never answers", async () => {
    const url = new URL((await makeDatabase()).directUrl);
    const [upstreams, port] = [[], Number(url.port)];
    const proxy = createServer((socket) => {
      const upstream = connect(port, "127.0.0.1").on("error", () => {});
      socket
        .on("error", () => upstream.destroy())
        .pipe(upstream)
        .pipe(socket);
      upstreams.push(upstream);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    url.port = proxy.address().port;
    const call = clientOf((await startServer(envOf({ url: url.href }))).url);
    await expect.poll(async () => (await call("GET /readyz")).status).toBe(200);
    for (const upstream of upstreams) upstream.pause();
    expect((await call("GET /readyz")).status).toBe(503);
    for (const upstream of upstreams) upstream.resume();
    await expect.poll(async () => (await call("GET /readyz")).status).toBe(200);
  });

  it("stays alive but not ready while the database is away, and recovers", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.remove());
    const env = envOf(postgres);
    const [workerUrl, { url }] = await Promise.all([startMonitoredWorker(env), startServer(env)]);
    const probe = (path) =>
      Promise.all([workerUrl, url].map(async (base) => (await fetch(base + path)).status));
    await expect.poll(() => probe("/readyz")).toEqual([200, 200]);
    await postgres.crash();
    expect([await probe("/readyz"), await probe("/healthz")]).toEqual([
      [503, 503],
      [200, 200],
    ]);
    const refused = await clientOf(url, "gf_any")("GET /v1/tasks");
    expect([refused.status, refused.text.includes(String(postgres.port))]).toEqual([503, false]);
    await postgres.start();
    await expect.poll(() => probe("/readyz")).toEqual([200, 200]);
  });
});
