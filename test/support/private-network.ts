import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { required } from "./programs.ts";

const isRoot = process.getuid() === 0;
/** An ordinary user may make a network namespace only inside a user namespace. */
const UNSHARE = ["--net", ...(isRoot ? [] : ["--user", "--map-current-user", "--keep-caps"])];
const NSENTER = ["--net", ...(isRoot ? [] : ["--user", "--preserve-credentials"])];
const LOOPBACK_UP = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up';

/** Hands the test a socket that listens in the namespace, and keeps the namespace until the test's process lets go. */
const HOLDER = `
  const server = require("node:net").createServer();
  server.listen(0, "127.0.0.1", () => process.send("listening", server, () => server.close()));
  process.on("message", () => {});`;

export const hasPrivateNetwork =
  required || spawnSync("unshare", [...UNSHARE, "sh", "-c", LOOPBACK_UP]).status === 0;

/**
 * A network namespace that holds only loopback, until the test ends. `listener` listens on a port in it, and is served
 * from the test's process. `enter` goes before a command line to run it in there.
 */
export async function openPrivateNetwork() {
  const holder = spawn(
    "unshare",
    [...UNSHARE, "sh", "-c", `${LOOPBACK_UP} && exec "$@"`, "sh", process.execPath, "--eval", HOLDER],
    { stdio: ["ignore", "ignore", "inherit", "ipc"] },
  );
  onTestFinished(() => void holder.kill("SIGKILL"));
  const [, listener] = await Promise.race([once(holder, "message"), once(holder, "exit")]);
  if (typeof listener?.address !== "function") throw new Error("No network namespace could be made.");
  return { listener, enter: ["nsenter", "--target", String(holder.pid), ...NSENTER] };
}
