import { onTestFinished } from "vitest";
import { openApp } from "../../src/app.ts";
import { readConfig } from "../../src/config.ts";
import { startServer as listen } from "../../src/http/server.ts";
import { adminCaller } from "../../src/operations/permissions.ts";
import { createToken } from "../../src/operations/tokens.ts";
import { startCli } from "./cli.ts";
import { openFleet } from "./fleet.ts";

export const ADMIN = adminCaller("the test");

/** A real `gatefleet serve`, or `up`, on a free port. */
export async function startServer(env, args = ["serve"]) {
  const server = startCli([...args, "--port", "0"], { env });
  await server.printed("server ready");
  const { port } = server.lines().find(({ msg }) => msg === "server ready");
  return Object.assign(server, { port, url: `http://127.0.0.1:${port}` });
}

/** A client with one token: `call("POST /v1/…", body)` gives the status, the headers, the text and its JSON. */
export function clientOf(url, token) {
  return async (line, body, { headers, ...init } = {}) => {
    const [method, path] = line.split(" ");
    const plain = body?.constructor === Object;
    const response = await fetch(url + path, {
      method,
      body: plain ? JSON.stringify(body) : body,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        "content-type": "application/json",
        ...headers,
      },
      ...init,
    });
    const text = await response.text();
    const json = text && /json/.test(response.headers.get("content-type")) ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  };
}

/** A server in this process, with connections of its own, beside the library on the same database. */
export async function openServer(settings = {}) {
  const opened = await openFleet(settings);
  const { database: _, ...config } = settings;
  const app = await openApp({
    ...readConfig({}),
    ...config,
    databaseUrl: opened.database.url,
    home: opened.home,
  });
  const server = await listen(app, { port: 0 });
  onTestFinished(async () => {
    await server.stop(0);
    await app.close();
  });
  const url = `http://127.0.0.1:${server.port}`;
  async function as(role, projectId) {
    const { id, token } = await createToken(app, ADMIN, { role, projectId });
    return Object.assign(clientOf(url, token), { id, token });
  }
  return { ...opened, app, server, url, as };
}
