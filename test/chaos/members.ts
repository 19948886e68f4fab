import { fork } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startProxy } from "../support/postgres-proxy.ts";

export const HEARTBEAT_MS = 1000;

const SETTINGS = {
  GATEFLEET_CONCURRENCY: "8",
  GATE_HEARTBEAT_SECONDS: String(HEARTBEAT_MS / 1000),
  GATE_RESCUE_INTERVAL_SECONDS: "1",
  GATE_RESCUE_STALE_AFTER_SECONDS: "10",
  GATE_SHUTDOWN_GRACE_SECONDS: "0.2",
  GATE_RETRY_DELAYS_SECONDS: "0.2,0.5,1,2",
  // The faults are aimed at running cycles, so the usual cap would block some, and rightly.
  GATE_MAX_ATTEMPTS: "100",
};

/**
 * A place in the fleet: a worker process behind a proxy of its own, started again whenever it ends.
 * `id` is set while it is up. `path` is its PATH, and `checks` name its custom checks.
 * `complain` hears of a worker that ended unasked.
 */
export async function startMember({ library, folder, home, sandbox, url, path, checks, signal, complain }) {
  const proxy = await startProxy(url);
  const log = openSync(join(folder, "workers.log"), "a");
  const member = { proxy, id: "", child: undefined, struck: false, end, close };
  let asked = false;

  async function keepRunning() {
    while (!signal.aborted) {
      asked = false;
      member.child = fork(join(import.meta.dirname, "worker.mjs"), [library, folder, ...checks], {
        env: {
          ...SETTINGS,
          PATH: path,
          DATABASE_URL: proxy.url,
          GATEFLEET_HOME: home,
          GATEFLEET_SANDBOX: sandbox,
        },
        execArgv: [],
        // The kernel hangs up on a stopped process whose group loses its shell, as in a background run.
        detached: true,
        stdio: ["ignore", log, log, "ipc"],
      });
      member.child.on("message", ({ ready }) => (member.id ||= ready));
      const [code, name] = await once(member.child, "exit");
      // One that boots while Postgres is down gives up, as it should.
      if (member.id && !asked) complain(`Worker ${member.id} ended by itself (${name ?? code}).`);
      member.id = "";
      await sleep(50);
    }
  }

  async function end(name) {
    const { child } = member;
    asked = true;
    if (child.kill(name)) await once(child, "exit");
  }

  async function close() {
    await Promise.all([end("SIGKILL"), running]);
    await proxy.close();
  }

  // A frozen process would not notice that its parent is gone.
  process.on("exit", () => member.child.kill("SIGKILL"));
  const running = keepRunning();
  return member;
}
