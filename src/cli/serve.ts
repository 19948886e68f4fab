import type { App } from "../app.ts";
import { readConfig } from "../config.ts";
import type { Listener } from "../http/listen.ts";
import { startServer } from "../http/server.ts";
import { LINK_MINUTES, listTokens } from "../operations/tokens.ts";
import { runDaemon } from "./daemon.ts";
import { operator } from "./open.ts";
import type { Options } from "./output.ts";
import { createSignInLink, dashboardUrl, withPort } from "./sign-in.ts";

export async function serve(options: Options): Promise<void> {
  await runDaemon(withPort(readConfig(), options), { works: false, listen: openServer });
}

export async function openServer(app: App, workerReady?: () => boolean): Promise<Listener> {
  const server = await startServer(app, { port: app.config.port, workerReady });
  try {
    await greet(app, server.port);
  } catch (error) {
    await server.stop(0);
    throw error;
  }
  return server;
}

/** A link is printed only while the fleet has no admin, so the logs of a fleet in use hold no credential. */
async function greet(app: App, port: number): Promise<void> {
  const url = dashboardUrl(app.config, port);
  const tokens = await listTokens(app, operator());
  if (tokens.some(({ role, kind, projectId }) => role === "admin" && kind !== "link" && !projectId)) {
    if (process.stderr.isTTY)
      process.stderr.write(`Dashboard: ${url} (\`gatefleet token link\` signs you in)\n`);
  } else {
    const link = await createSignInLink(app, port, { role: "admin" });
    const terms = `It works once, for ${LINK_MINUTES} minutes. \`gatefleet token link\` prints another.`;
    process.stderr.write(`\nSign in to the dashboard:\n\n  ${link.url}\n\n${terms}\n\n`);
  }
  app.store.logger?.info({ host: app.config.host, port, url }, "server ready");
}
