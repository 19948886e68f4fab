import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A real PgBouncer in transaction mode, in front of every database of a server. It asks for the password in the URL. */
export async function startPgBouncer(serverUrl, { authType = "md5" } = {}) {
  const url = new URL(serverUrl);
  const [folder, port] = [mkdtempSync(join(tmpdir(), "gatefleet-pgbouncer-")), await freePort()];
  const settings = `[databases]
* = host=${url.hostname} port=${url.port} user=${url.username} password=${url.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = ${authType}
auth_file = ${join(folder, "users.txt")}
pool_mode = transaction
default_pool_size = 8
max_client_conn = 500
server_idle_timeout = 2
log_connections = 0
log_disconnections = 0
`;
  chmodSync(folder, 0o755);
  writeFileSync(join(folder, "users.txt"), `"${url.username}" "${url.password}"\n`);
  writeFileSync(join(folder, "pgbouncer.ini"), settings);
  const child = spawn(
    "pgbouncer",
    [...(process.getuid() === 0 ? ["-u", "nobody"] : []), join(folder, "pgbouncer.ini")],
    {
      env: { PATH: `${process.env.PATH}:/usr/sbin` },
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on(
      "data",
      (lines) => (log = (log + lines).slice(-2000)).includes("process up") && resolve(),
    );
    child.on("error", reject).on("exit", () => reject(new Error(`pgbouncer ended: ${log}`)));
  });
  url.port = String(port);
  async function stop() {
    child.kill("SIGKILL");
    await once(child, "exit");
    rmSync(folder, { recursive: true });
  }
  return { url: url.href, stop };
}
