import { closeSync, existsSync } from "node:fs";
import { join } from "node:path";
import { GatefleetError, messageOf } from "../../src/core/errors.ts";
import { type Folder, openFolder, PORT, SOCKET_NAME, socketFolderOf } from "./folder.ts";
import { hold, isHeld, isLocked } from "./presence.ts";
import { ensureServer, stopServer } from "./server.ts";

const WATCH_INTERVAL_MS = 1000;

export interface EmbeddedPostgres {
  /** Valid until `release`, also if the server is restarted meanwhile. */
  url: string;
  /** Leaves, and stops the server if no other process uses it. Close all connections first. */
  release: () => Promise<void>;
}

/** Joins the server that keeps its data under `home`, creating and starting it if need be. */
export function useEmbeddedPostgres(home: string): Promise<EmbeddedPostgres> {
  return explained(home, async () => {
    if (process.platform === "win32") {
      throw new GatefleetError(
        "invalid",
        "The embedded database does not run on Windows. Use WSL, or set DATABASE_URL.",
      );
    }
    const folder = openFolder(home);
    const socketFolder = socketFolderOf(folder);
    const socket = join(socketFolder.path, SOCKET_NAME);
    const membership = hold(folder.users);
    try {
      await ensureServer(folder, socket);
    } catch (error) {
      closeSync(membership);
      socketFolder.remove();
      throw error;
    }

    const stopWatching = keepRunning(folder, socket);
    async function release() {
      await stopWatching();
      await leave(folder, socket, membership).finally(() => socketFolder.remove());
    }
    let released: Promise<void> | undefined;
    return {
      url: `postgres://postgres@${encodeURIComponent(socketFolder.path)}:${PORT}/postgres?sslmode=disable`,
      release: () => (released ??= explained(home, release)),
    };
  });
}

/** A process closes `users` before it checks for other users. So if several leave at once, one of them stops the server. */
async function leave(folder: Folder, socket: string, membership: number): Promise<void> {
  const leaving = existsSync(folder.leaving) ? hold(folder.leaving) : null;
  closeSync(membership);
  // With its folder deleted, the server ends by itself.
  if (leaving === null) return;
  try {
    if (!isHeld(folder.users)) await stopServer(folder, socket);
  } finally {
    closeSync(leaving);
  }
}

/** Restarts a server that was killed under a long-running process. Returns the function that ends the watch. */
function keepRunning(folder: Folder, socket: string): () => Promise<void> {
  let pending: Promise<unknown> | undefined;
  async function revive() {
    if (existsSync(folder.data) && !isLocked(folder.serverLock)) await ensureServer(folder, socket);
  }
  const timer = setInterval(() => {
    // A failure shows as refused connections and in the server's log, and the next tick tries again.
    pending ??= Promise.allSettled([revive()]).then(() => (pending = undefined));
  }, WATCH_INTERVAL_MS).unref();
  return async () => {
    clearInterval(timer);
    await pending;
  };
}

async function explained<Result>(home: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof GatefleetError) throw cause;
    throw new GatefleetError(
      "invalid",
      `Cannot keep the embedded database in ${home}: ${messageOf(cause).trim()}. ` +
        "Set GATEFLEET_HOME to a folder that you can write to, on a local disk.",
      { cause },
    );
  }
}
