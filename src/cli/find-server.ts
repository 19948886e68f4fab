import { hostname } from "node:os";
import type { App } from "../app.ts";
import { listServers, type Server } from "../store/servers.ts";

/** The server that a link should lead to: one that runs on this machine, or else the one that was heard last. */
export async function findServer({ store }: App): Promise<Server | undefined> {
  const servers = await listServers(store.db);
  const isLocal = (server: Server) => server.hostname === hostname();
  // A killed server's row stays for a heartbeat. So does one in a container that has our host name but hides its
  // processes, which is why such a row is still the last resort.
  return (
    servers.find((server) => isLocal(server) && isRunning(server.pid)) ??
    servers.find((server) => !isLocal(server)) ??
    servers[0]
  );
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // It belongs to another user.
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
