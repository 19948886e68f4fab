import { chmodSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { GatefleetError } from "../../src/core/errors.ts";
import { makePipes } from "./presence.ts";

export const PORT = 5432;
export const SOCKET_NAME = `.s.PGSQL.${PORT}`;
/** The limit on macOS. Linux allows four more. */
const MAX_SOCKET_PATH_BYTES = 103;

export type Folder = ReturnType<typeof openFolder>;

/** The folder of the data and the socket. Its mode is what keeps other users out. */
export function openFolder(home: string) {
  const root = resolve(home, "postgres");
  mkdirSync(root, { recursive: true, mode: 0o700 });
  const { uid, mode } = statSync(root);
  if (uid !== process.geteuid?.()) {
    throw new GatefleetError(
      "invalid",
      `The embedded database in ${root} belongs to another user (uid ${uid}). ` +
        "Run gatefleet as that user, or set GATEFLEET_HOME to a folder of your own.",
    );
  }
  if (mode & 0o077) chmodSync(root, 0o700);
  const folder = {
    root,
    data: join(root, "data"),
    log: join(root, "server.log"),
    /** Held by whoever is starting the server, then by all of the server's processes. */
    serverLock: join(root, "lock"),
    /** Held by every process that uses the server. */
    users: join(root, "users"),
    /** Held by a process from before it leaves until it has stopped the server or found other users. */
    leaving: join(root, "leaving"),
  };
  makePipes([folder.users, folder.leaving]);
  return folder;
}

/** A path to the socket's folder that clients can use: short enough, and with no comma, which libpq takes for a list. */
export function socketFolderOf({ root }: Folder): { path: string; remove(): void } {
  if (Buffer.byteLength(join(root, SOCKET_NAME)) <= MAX_SOCKET_PATH_BYTES && !root.includes(",")) {
    return { path: root, remove() {} };
  }
  // TMPDIR may itself be long.
  const parent = mkdtempSync("/tmp/gatefleet-");
  const path = join(parent, "postgres");
  symlinkSync(root, path);
  return { path, remove: () => rmSync(parent, { recursive: true, force: true }) };
}
