import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./pgbouncer.ts";
import { temporaryFolder } from "./temporary.ts";

const NOBODY = 65534;
const PASSWORD = "a-password-for-tests";

/** A real Gitea on a loopback port. It refuses to run as root, so root runs it as `nobody`. */
export async function startGitea() {
  const [folder, port] = [temporaryFolder(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const config = join(folder, "app.ini");
  writeFileSync(
    config,
    `WORK_PATH = ${folder}
[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = ${url}/\nDISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000
[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]\nALLOWED_HOST_LIST = loopback
[api]\nMAX_RESPONSE_ITEMS = 2
[oauth2]\nENABLED = false
[actions]\nENABLED = false
[cron.update_checker]\nENABLED = false
[indexer]\nISSUE_INDEXER_TYPE = db
[log]\nLEVEL = warn\n`,
  );
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) for (const path of [folder, config]) chownSync(path, NOBODY, NOBODY);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, HOME: folder, USER: "gitea" } };

  const server = spawn("gitea", ["web", "--config", config], { ...options, detached: true });
  const ended = once(server, "exit");
  let output = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (output += text));
  onTestFinished(async () => {
    if (server.exitCode === null) process.kill(-Number(server.pid), "SIGKILL");
    await ended;
  });
  await expect
    .poll(() =>
      fetch(`${url}/api/healthz`).then(
        ({ status }) => status,
        () => output,
      ),
    )
    .toBe(200);

  async function call(login, method, path, body) {
    const headers = {
      authorization: `Basic ${btoa(`${login}:${PASSWORD}`)}`,
      "content-type": "application/json",
    };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text && response.headers.get("content-type").includes("json") ? JSON.parse(text) : text;
  }

  /** Makes an account, and returns a function that calls the API as it. */
  async function addUser(login) {
    const account = ["--username", login, "--password", PASSWORD, "--email", `${login}@example.com`];
    const args = ["admin", "user", "create", "--config", config, ...account, "--must-change-password=false"];
    await promisify(execFile)("gitea", args, options);
    return (method, path, body) => call(login, method, path, body);
  }

  return {
    url,
    addUser,
    pushUrl: (login, name) => `http://${login}:${PASSWORD}@127.0.0.1:${port}/${name}.git`,
  };
}
