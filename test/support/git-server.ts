import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./temporary.ts";

/** Serves a bare clone of a repository through git's own HTTP backend. `publish()` mirrors the source again. */
export async function serveRepository(source, { authorization } = {}) {
  const root = temporaryFolder();
  const path = join(root, "shop.git");
  source.git("clone", "--quiet", "--bare", ".", path);
  const state = { pushStatus: null };

  const server = createServer((request, response) => {
    if (authorization && request.headers.authorization !== authorization) {
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    }
    if (state.pushStatus && request.url.includes("receive-pack"))
      return void response.writeHead(state.pushStatus).end();
    const [pathInfo, query = ""] = request.url.split("?");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "test",
      PATH_INFO: pathInfo,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: request.headers["git-protocol"],
    };
    const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(backend.stdin).on("error", () => {});
    void backend.stdout.toArray().then((chunks) => {
      const reply = Buffer.concat(chunks);
      const split = reply.indexOf("\r\n\r\n");
      const lines = reply.subarray(0, split).toString().split("\r\n");
      const headers = Object.fromEntries(lines.map((line) => line.split(": ")));
      response.writeHead(parseInt(headers.Status ?? "200"), headers).end(reply.subarray(split + 4));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(stop);

  const url = `http://127.0.0.1:${server.address().port}/shop.git`;
  return { url, path, state, stop, publish: () => source.git("push", "--quiet", "--mirror", path) };
}

/**
 * Serves a repository over git://. `state.allowedBytes` is how much more the server may send: at 0 it is silent, and
 * `allow(bytes)` lets it go on. `state` also counts the connections and the bytes that were sent.
 * With `state.deaf` it reads nothing either, and so stands for a silent server of any protocol.
 */
export async function serveGitProtocol(source, allowedBytes = Infinity) {
  const state = { allowedBytes, deaf: false, sentBytes: 0, connections: 0, open: 0, mostOpen: 0 };
  const sessions = new Set();

  function flush() {
    for (const { socket, daemon } of sessions) {
      while (state.allowedBytes > 0 && daemon.stdout.readableLength > 0) {
        const bytes = daemon.stdout.read(Math.min(state.allowedBytes, daemon.stdout.readableLength));
        state.allowedBytes -= bytes.length;
        state.sentBytes += bytes.length;
        socket.write(bytes);
      }
      daemon.stdout.read(0);
    }
  }

  const server = createTcpServer((socket) => {
    state.connections++;
    state.mostOpen = Math.max(state.mostOpen, ++state.open);
    const daemon = spawn("git", ["daemon", "--inetd", "--export-all", "--log-destination=none"], {
      stdio: ["pipe", "pipe", "ignore"],
    });
    const session = { socket, daemon };
    sessions.add(session);
    socket.on("data", (bytes) => state.deaf || daemon.stdin.write(bytes)).on("error", () => {});
    daemon.stdin.on("error", () => {});
    daemon.stdout.on("readable", flush).on("end", () => socket.end());
    socket.once("close", () => {
      state.open--;
      sessions.delete(session);
      daemon.stdin.destroy();
      daemon.stdout.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const { socket } of sessions) socket.destroy();
    server.close();
  });

  function allow(bytes) {
    state.allowedBytes += bytes;
    flush();
  }
  const { port } = server.address();
  return { url: `git://127.0.0.1:${port}${source.path}`, port, state, allow };
}
