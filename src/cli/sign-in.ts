import { isIPv6 } from "node:net";
import { z } from "zod";
import type { App } from "../app.ts";
import { type Config, portSchema } from "../config.ts";
import { parseInput } from "../core/names.ts";
import { createToken } from "../operations/tokens.ts";
import { operator } from "./open.ts";

/** The settings, with the port of `--port`. */
export function withPort(config: Config, options: object): Config {
  const { port = config.port } = parseInput(z.object({ port: portSchema.optional() }), options);
  return { ...config, port };
}

/** What a server's address depends on, besides its port. */
type Address = { host: string; publicUrl?: string | null };

/** Where a browser finds the dashboard. */
export function dashboardUrl({ publicUrl, host }: Address, port: number): string {
  const name = host === "0.0.0.0" || host === "::" ? "localhost" : isIPv6(host) ? `[${host}]` : host;
  return publicUrl?.replace(/\/$/, "") ?? `http://${name}:${port}`;
}

/** The secret is in the fragment, which no proxy logs and no link preview fetches. */
export async function createSignInLink(
  app: App,
  port: number,
  grant: { role?: string; projectId?: string; name?: string },
  address: Address = app.config,
) {
  const caller = operator();
  const { token, ...link } = await createToken(
    app,
    caller,
    { ...grant, name: grant.name ?? caller.name },
    "link",
  );
  return { ...link, url: `${dashboardUrl(address, port)}/#sign-in=${token}` };
}
