import { hash } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import { getCookie } from "hono/cookie";
import { authorize, type Permission } from "../operations/permissions.ts";
import { callerOf } from "../operations/tokens.ts";
import type { Token } from "../store/tokens.ts";
import { HttpError } from "./http-error.ts";
import type { HttpContext, HttpEnv, ServerContext } from "./route.ts";

/** Earlier versions gave every fleet's cookie this name. Their sessions are honoured until they end. */
export const SHARED_COOKIE = "gatefleet_session";
export const SIGN_IN_PATH = "/sign-in";

/** A browser shares its cookies between the ports of a host, so each fleet's has a name of its own. */
export const sessionCookieOf = (fleetId: string): string =>
  `${SHARED_COOKIE}_${hash("sha256", fleetId).slice(0, 12)}`;

/** Refuses early what the operation would refuse, so that no body is read for a caller who is not allowed. */
export const guard =
  (server: ServerContext, permission: Permission): MiddlewareHandler<HttpEnv> =>
  async (c, next) => {
    const token = await authenticate(server, c);
    const caller = callerOf(token);
    const asked = c.req.param("project") ?? (c.req.query("project") || undefined);
    c.set("access", { token, caller, projectId: authorize(caller, permission, asked) ?? undefined });
    await next();
  };

/** The caller's token: the one in `Authorization`, or else the browser's session. */
export async function authenticate(server: ServerContext, c: HttpContext): Promise<Token> {
  const { authorization } = c.env.incoming.headers;
  const secret = authorization
    ? /^bearer +(\S+)$/i.exec(authorization)?.[1]
    : (getCookie(c, server.sessionCookie) ?? getCookie(c, SHARED_COOKIE));
  if (!secret) {
    throw new HttpError(
      "unauthenticated",
      "Send `Authorization: Bearer TOKEN`. `gatefleet token create` makes a token.",
    );
  }
  if (!authorization && c.req.method !== "GET" && c.req.method !== "HEAD") refuseCrossSite(c);
  const token = await server.findToken(secret).catch((error: unknown) => {
    server.services.store.logFault(error, "token look-up failed");
    // The database's own message names its address, which is not for strangers.
    throw new HttpError("unavailable", "The database cannot be reached. Try again shortly.");
  });
  const kinds = !authorization ? ["session"] : c.req.path === SIGN_IN_PATH ? ["token", "link"] : ["token"];
  if (token && kinds.includes(token.kind)) return token;
  throw new HttpError("unauthenticated", "This token or link is unknown, used, expired or revoked.");
}

/**
 * A browser sends its cookie with another site's post too, and SameSite counts other ports and sibling
 * subdomains as the same site. Only our own page can add this header, since we grant no CORS preflight.
 */
function refuseCrossSite({ env: { incoming } }: HttpContext): void {
  const { "x-requested-with": sender, "sec-fetch-site": site = "same-origin" } = incoming.headers;
  if (sender === "gatefleet" && site === "same-origin") return;
  throw new HttpError(
    "forbidden",
    "A dashboard session can post only from the dashboard. Programs send a token.",
  );
}
