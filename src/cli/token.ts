import { readConfig } from "../config.ts";
import { createToken, listTokens, revokeToken } from "../operations/tokens.ts";
import { findServer } from "./find-server.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";
import { createSignInLink, withPort } from "./sign-in.ts";

type Grant = Options & { role?: string; project?: string; name?: string };

export async function create(options: Grant): Promise<void> {
  const issued = await withApp((app) =>
    createToken(app, operator(), { ...options, projectId: options.project }),
  );
  print(options, issued, () => issued.token);
  if (process.stderr.isTTY)
    process.stderr.write(`Its id is ${issued.id}. The token cannot be shown again.\n`);
}

export async function link(options: Grant & { port?: string }): Promise<void> {
  const config = withPort(readConfig(), options);
  const grant = { ...options, projectId: options.project };
  const made = await withApp(async (app) => {
    const isGiven = options.port !== undefined || config.publicUrl !== undefined;
    const server = isGiven ? config : await findServer(app);
    if (!server && process.stderr.isTTY)
      process.stderr.write("No server is running on this database. `gatefleet up` starts one.\n");
    return createSignInLink(app, (server ?? config).port, grant, server);
  }, config);
  print(options, made, () => made.url);
}

export async function list(options: Options): Promise<void> {
  const tokens = await withApp((app) => listTokens(app, operator()));
  const minute = (time: string) => `${new Date(time).toISOString().slice(0, 16)}Z`;
  const rows = tokens.map(({ id, kind, role, projectId, name, createdAt, expiresAt }) => [
    id,
    kind,
    role,
    projectId ?? "(all)",
    name,
    minute(createdAt),
    expiresAt ? minute(expiresAt) : "never",
  ]);
  const heading = ["ID", "KIND", "ROLE", "PROJECT", "NAME", "CREATED", "EXPIRES"];
  print(options, tokens, () => (rows.length > 0 ? table(heading, rows) : "No tokens."));
}

export async function revoke(id: string, options: Options): Promise<void> {
  await withApp((app) => revokeToken(app, operator(), { id }));
  print(options, { id, revoked: true }, () => `Token ${id} is revoked.`);
}
