import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { repeat } from "../store/repeat.ts";
import type { Services } from "../operations/services.ts";
import { deleteServer, saveServer } from "../store/servers.ts";

/** A database that does not answer must not hold up a stop. The row runs out by itself. */
const WITHDRAW_WAIT_MS = 500;

/** Keeps a server's address in the database, for `token link`. Returns the function that withdraws it. */
export async function announce({ store, config }: Services, port: number): Promise<() => Promise<void>> {
  const { host, publicUrl = null, heartbeatSeconds } = config;
  const server = { id: randomUUID(), hostname: hostname(), pid: process.pid, host, port, publicUrl };
  const save = () =>
    saveServer(store.db, server, heartbeatSeconds).catch((error: unknown) =>
      store.logFault(error, "the server's address was not recorded"),
    );
  await save();
  const beats = repeat((heartbeatSeconds * 1000) / 3, save);

  let withdrawn: Promise<unknown> | undefined;
  return async () => {
    withdrawn ??= Promise.race([
      beats
        .stop()
        .then(() => deleteServer(store.db, server.id))
        .catch(() => {}),
      sleep(WITHDRAW_WAIT_MS, undefined, { ref: false }),
    ]);
    await withdrawn;
  };
}
