import type { Forge } from "../core/policy/forge.ts";
import type { Remote } from "../git/types.ts";

/** The Authorization header for git over HTTP. */
export function gitAuthorization(url: string, { tokenEnv }: Forge): Remote["authorization"] {
  if (!tokenEnv || !/^https?:/.test(url)) return undefined;
  return async () => `Basic ${Buffer.from(`x-access-token:${process.env[tokenEnv]}`).toString("base64")}`;
}
