import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findBinaries } from "../../db/embedded/binaries.ts";
import { readPidFile } from "../../db/embedded/pid-file.ts";
import { spawnInitdb, spawnServer } from "../../db/embedded/programs.ts";

/**
 * A throwaway real server on a free loopback port; `url` names its superuser. Commits are durable unless
 * `settings` say otherwise. Logins need the password in `url`. Its folder is made in `parent`.
 * It needs no test runner, and is ended when this process exits.
 */
export async function startPostgres({ settings = {}, parent = tmpdir() } = {}) {
  const folder = mkdtempSync(join(parent, "gatefleet-postgres-"));
  const launch = { bin: findBinaries(), data: join(folder, "data"), log: join(folder, "log") };
  const failure = (name) => new Error(`${name} failed:\n${readFileSync(launch.log, "utf8").slice(-2000)}`);
  let server;
  let port;
  const isRunning = () => server?.exitCode === null && server.signalCode === null;

  async function start() {
    if (!isRunning()) {
      const fixed = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "" };
      server = spawnServer(launch, { max_connections: 300, ...fixed, ...settings });
      server.unref();
    }
    for (;;) {
      const state = readPidFile(launch.data);
      if (state?.ready && state.pid === server.pid) return;
      if (!isRunning()) throw failure("postgres");
      await sleep(5);
    }
  }

  async function end(signal) {
    if (!isRunning()) return;
    server.ref();
    server.kill(signal);
    await once(server, "exit");
  }

  /** Postgres's immediate shutdown: every process ends at once with no checkpoint, so the next start replays WAL. */
  const crash = () => end("SIGQUIT");
  const stop = () => end("SIGINT");

  function discard() {
    server?.kill("SIGQUIT");
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  async function remove() {
    await crash();
    process.off("exit", discard);
    discard();
  }

  process.on("exit", discard);
  const [password, passwordFile] = [randomBytes(12).toString("hex"), join(folder, "password")];
  writeFileSync(passwordFile, password);
  // SCRAM would spend thousands of hash rounds on each of the suite's many connections.
  const flags = ["--no-sync", "--auth=md5", `--pwfile=${passwordFile}`];
  const [code] = await once(spawnInitdb(launch, flags), "exit");
  if (code !== 0) throw failure("initdb");
  port = await freePort();
  await start();
  const url = `postgres://postgres:${password}@127.0.0.1:${port}/postgres`;
  return { url, port, stop, crash, start, remove };
}

/** Below the kernel's range for outgoing connections, so that none of them takes it while the server is down. */
async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 22_000);
    const probe = createServer().listen(port, "127.0.0.1");
    try {
      await once(probe, "listening");
      await once(probe.close(), "close");
      return port;
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}
