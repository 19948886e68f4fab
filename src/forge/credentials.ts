import { createHash, createPrivateKey, type KeyObject, sign } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { Fault, GatefleetError } from "../core/errors.ts";
import type { Forge } from "../core/policy/forge.ts";
import type { Remote } from "../git/types.ts";
import { type Address, addressOf } from "./address.ts";
import { request } from "./request.ts";

/** An installation token lives for an hour. */
const TOKEN_REUSE_MS = 45 * 60_000;

export interface Credentials {
  /** Names them without holding them. */
  caller: string;
  token(): Promise<string>;
  /** Drops a token that the forge refused. True if the next one will be another. */
  renew(): boolean;
  /** The name under which the forge shows what we write. */
  login(): Promise<string>;
}

/** The Authorization header for git over HTTP. Throws if a variable that the policy names is not set. */
export function gitAuthorization(url: string, forge: Forge): Remote["authorization"] {
  const address = addressOf(url, forge);
  const credentials = readCredentials(address, forge);
  // SSH has its own keys, and a mirror on another host must not see the forge's token.
  if (!URL.canParse(url) || new URL(url).origin !== new URL(address.site).origin) return undefined;
  return async () => {
    const token = await credentials.token().catch((error: unknown) => {
      if (!(error instanceof Fault)) throw error;
      throw new GatefleetError(error.details.transient ? "unavailable" : "invalid", error.message);
    });
    return `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
  };
}

export function readCredentials(address: Address, { app, tokenEnv = "" }: Forge): Credentials {
  return app ? readApp(address, app) : readToken(address, tokenEnv);
}

function readToken({ api }: Address, variable: string): Credentials {
  const token = readVariable(variable);
  // Otherwise fetch would refuse the header with an error that quotes it.
  if (/[^!-~]/.test(token))
    throw new GatefleetError("invalid", `${variable} must hold the forge's token alone.`);
  const caller = digest(token);
  const call = { api, method: "GET", path: "/user", authorization: `Bearer ${token}`, caller } as const;
  return {
    caller,
    token: async () => token,
    renew: () => false,
    login: () =>
      remember(
        `login ${caller} ${api}`,
        async () => (await request(call, z.object({ login: z.string() }))).data.login,
      ),
  };
}

function readApp(
  { api, repository }: Address,
  { id, privateKeyEnv }: NonNullable<Forge["app"]>,
): Credentials {
  // An env file has one line for each variable, so a key's line breaks are often written as \n.
  const pem = readVariable(privateKeyEnv).replaceAll(/(\\r)?\\n/g, "\n");
  const app = `${digest(pem)} ${id}`;
  const caller = `${app} ${repository}`;
  const tokenKey = `token ${caller} ${api}`;

  async function asApp<Schema extends z.ZodType>(path: string, schema: Schema, body?: object) {
    const authorization = `Bearer ${signJwt(id, parseKey(pem, privateKeyEnv))}`;
    const method = body ? "POST" : "GET";
    return (await request({ api, method, path, body, authorization, caller: app }, schema)).data;
  }

  async function mintToken(): Promise<string> {
    const installation = await asApp(`/repos/${repository}/installation`, z.object({ id: z.number() }));
    const path = `/app/installations/${installation.id}/access_tokens`;
    const scope = { repositories: [repository.split("/")[1]] };
    return (await asApp(path, z.object({ token: z.string() }), scope)).token;
  }

  return {
    caller,
    token: () => remember(tokenKey, mintToken),
    renew: () => (remembered.delete(tokenKey), true),
    login: () =>
      remember(
        `login ${app} ${api}`,
        async () => `${(await asApp("/app", z.object({ slug: z.string() }))).slug}[bot]`,
      ),
  };
}

function parseKey(pem: string, variable: string): KeyObject {
  try {
    return createPrivateKey(pem);
  } catch {
    throw new GatefleetError(
      "invalid",
      `${variable} must hold the text of the App's private key, the whole .pem file.`,
    );
  }
}

function signJwt(appId: string | number, key: KeyObject): string {
  // GitHub allows ten minutes. Both ends leave room for clocks that differ.
  const now = Math.floor(Date.now() / 1000);
  const content = [
    { alg: "RS256", typ: "JWT" },
    { iat: now - 60, exp: now + 480, iss: appId },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${content}.${sign("sha256", Buffer.from(content), key).toString("base64url")}`;
}

function readVariable(name: string): string {
  const value = process.env[name]?.trim();
  if (value) return value;
  throw new GatefleetError(
    "invalid",
    `${name} is not set. The policy's forge block reads its credentials from it.`,
  );
}

const digest = (secret: string) => createHash("sha256").update(secret).digest("base64url");

const remembered = new LRUCache<string, Promise<string>>({ max: 5000, ttl: TOKEN_REUSE_MS });

/** Callers that ask at once share one request. A failure is not kept. */
function remember(key: string, load: () => Promise<string>): Promise<string> {
  let value = remembered.get(key);
  if (!value) {
    remembered.set(key, (value = load()));
    value.catch(() => remembered.delete(key));
  }
  return value;
}
