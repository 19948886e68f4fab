import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { GatefleetError } from "../../core/errors.ts";
import type { Address, ForgeSettings } from "../forge.ts";
import { request } from "./request.ts";

/** An account can be renamed, so its login is asked for again after this time. */
const LOGIN_TTL_MS = 45 * 60_000;

export interface Credentials {
  /** Credentials with the same id share a rate limit. It holds no secret. */
  id: string;
  token(): Promise<string>;
  /** Gets a new token in place of one that the forge refused. A fixed token has no such method. */
  renewToken?(): Promise<string>;
  /** The name under which the forge shows what we write. */
  login(): Promise<string>;
}

/** An account's access token, from the variable that the policy names. */
export function readToken({ apiUrl }: Address, { tokenEnv = "" }: ForgeSettings): Credentials {
  const token = readVariable(tokenEnv);
  // Otherwise fetch would refuse the header with an error that quotes it.
  if (/[^!-~]/.test(token))
    throw new GatefleetError("invalid", `${tokenEnv} must hold the forge's token alone.`);
  const id = digest(token);
  const call = { apiUrl, method: "GET", path: "/user", token, credentialId: id } as const;
  return {
    id,
    token: async () => token,
    login: () =>
      cachedLogin(
        `${id} ${apiUrl}`,
        async () => (await request(call, z.object({ login: z.string() }))).data.login,
      ),
  };
}

export function readVariable(name: string): string {
  const value = process.env[name]?.trim();
  if (value) return value;
  throw new GatefleetError(
    "invalid",
    `${name} is not set. The policy's forge block reads its credentials from it.`,
  );
}

export const digest = (secret: string): string => createHash("sha256").update(secret).digest("base64url");

const logins = new LRUCache<string, Promise<string>>({ max: 5000, ttl: LOGIN_TTL_MS });

/** Callers that ask at once share one request. A failure is not cached. */
export function cachedLogin(key: string, load: () => Promise<string>): Promise<string> {
  let login = logins.get(key);
  if (!login) {
    logins.set(key, (login = load()));
    login.catch(() => logins.delete(key));
  }
  return login;
}
