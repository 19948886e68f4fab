import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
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
