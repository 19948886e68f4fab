import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { GatefleetError } from "../../src/core/errors.ts";
import { findBinaries } from "./binaries.ts";
import { type Folder, PORT, SOCKET_NAME } from "./folder.ts";
import { pidFileOf, readPidFile } from "./pid-file.ts";
import { isHeld, isLocked, tryLock } from "./presence.ts";
import { type Launch, spawnInitdb, spawnServer } from "./programs.ts";

const PATIENCE_SECONDS = 120;
const POLL_MS = 3;

const SETTINGS = {
  listen_addresses: "",
  // Relative to the data directory, so that no home is too long for a socket's address.
  unix_socket_directories: "..",
  port: PORT,
  fsync: "on",
  max_connections: 300,
  // Keeps shared memory in the private folder, not in /dev/shm.
  dynamic_shared_memory_type: "mmap",
  log_checkpoints: "off",
};

/** Returns once the server accepts connections, whoever started it. The caller must already hold `users`. */
export async function ensureServer(folder: Folder, socket: string): Promise<void> {
  // A process that leaves holds `leaving` while it checks for users. Either it sees the caller and keeps the
  // server running, or the caller waits here until it has stopped the server.
  await waitFor(folder, "another gatefleet process to stop it", () => !isHeld(folder.leaving));
  let started: ChildProcess | undefined;
  await waitFor(folder, "it to start", async () => {
    if (readPidFile(folder.data)?.ready && (await answers(socket))) return true;
    if (!started) started = await tryStart(folder);
    else if (started.exitCode !== null || started.signalCode !== null) throw failure(folder, "postgres");
    return false;
  });
}

/** A fast shutdown, which ends open sessions and leaves nothing to recover. */
export async function stopServer(folder: Folder, socket: string): Promise<void> {
  const pid = readPidFile(folder.data)?.pid;
  // If no server answers, the id in the file may by now belong to another process.
  if (pid === undefined || !(await answers(socket))) return;
  try {
    process.kill(pid, "SIGINT");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
  await waitFor(folder, "it to stop", () => !isLocked(folder.serverLock));
}

/** initdb and the server inherit the lock, so if this process is killed, the next waits for them instead of racing them. */
async function tryStart(folder: Folder): Promise<ChildProcess | undefined> {
  const holding = tryLock(folder.serverLock);
  if (holding === null) return undefined;
  try {
    const { data, log } = folder;
    const isNew = !existsSync(data);
    const bin = findBinaries(isNew ? undefined : majorOf(folder));
    if (existsSync(log)) renameSync(log, `${log}.old`);
    if (isNew) await initialise(folder, { bin, data: `${data}.new`, log, holding });
    // The lock proves that the last server is gone. Postgres would refuse to start if its id had been reused.
    for (const stale of [pidFileOf(data), join(folder.root, `${SOCKET_NAME}.lock`)])
      rmSync(stale, { force: true });
    const server = spawnServer({ bin, data, log, holding }, SETTINGS);
    await spawned(server);
    server.unref();
    return server;
  } finally {
    closeSync(holding);
  }
}

/** The data directory appears whole or not at all. */
async function initialise(folder: Folder, launch: Launch): Promise<void> {
  rmSync(launch.data, { recursive: true, force: true });
  const initdb = spawnInitdb(launch);
  await spawned(initdb);
  await once(initdb, "exit");
  if (initdb.exitCode !== 0) throw failure(folder, "initdb");
  renameSync(launch.data, folder.data);
  const root = openSync(folder.root, "r");
  fsyncSync(root);
  closeSync(root);
}

async function spawned(child: ChildProcess): Promise<void> {
  try {
    await once(child, "spawn");
  } catch (cause) {
    if (child.spawnfile !== "setpriv") throw cause;
    throw new GatefleetError(
      "invalid",
      "As root, the embedded database needs setpriv. Install util-linux (on Alpine, setpriv), or run gatefleet as another user.",
      { cause },
    );
  }
}

function majorOf({ data }: Folder): number {
  const file = join(data, "PG_VERSION");
  const major = existsSync(file) ? Number(readFileSync(file, "utf8")) : 0;
  if (major > 0) return major;
  throw new GatefleetError(
    "invalid",
    `${data} is not a PostgreSQL data directory. Restore it from a backup, or move it away to start afresh.`,
  );
}

async function answers(socket: string): Promise<boolean> {
  const connection = connect(socket);
  try {
    await once(connection, "connect");
    return true;
  } catch {
    return false;
  } finally {
    connection.destroy();
  }
}

async function waitFor(
  folder: Folder,
  what: string,
  isDone: () => boolean | Promise<boolean>,
): Promise<void> {
  const start = performance.now();
  while (!(await isDone())) {
    const waitedMs = performance.now() - start;
    if (waitedMs > PATIENCE_SECONDS * 1000) {
      throw new GatefleetError(
        "unavailable",
        `Gave up on the embedded database after waiting ${PATIENCE_SECONDS} s for ${what}. ` +
          `Resume or end any suspended gatefleet process, and see ${folder.log}.`,
      );
    }
    await sleep(Math.min(POLL_MS + waitedMs / 50, 100));
  }
}

function failure({ log }: Folder, program: string): GatefleetError {
  const said = readFileSync(log, "utf8").trim().split("\n").slice(-6).join("\n");
  const next = said.includes("setpriv:")
    ? "Root needs util-linux's setpriv and the capabilities SETUID, SETGID, SETPCAP and DAC_OVERRIDE. Grant them, or run gatefleet as another user."
    : "Fix that, or set GATEFLEET_HOME to a new folder to start afresh.";
  return new GatefleetError(
    "unavailable",
    `The embedded database did not start. From ${program}, in ${log}:\n${said}\n${next}`,
  );
}
