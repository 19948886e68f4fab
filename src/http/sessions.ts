import { generateCookie, getCookie } from "hono/cookie";
import { z } from "zod";
import { closeSession, openSession, SESSION_SECONDS } from "../operations/tokens.ts";
import { SHARED_COOKIE, SIGN_IN_PATH } from "./access.ts";
import { jsonResponse } from "./http-error.ts";
import type { GuardedRequest, GuardedRoute } from "./route.ts";

function withSession(request: GuardedRequest, secret: string, maxAge: number): Response {
  const { services, c, sessionCookie } = request;
  // The page's own address tells of TLS that ends at a proxy.
  const secure = (c.req.header("origin") ?? services.config.publicUrl)?.startsWith("https:");
  const cookie = generateCookie(sessionCookie, secret, { httpOnly: true, sameSite: "Lax", secure, maxAge });
  return jsonResponse({}, 200, { "set-cookie": cookie });
}

async function signIn(request: GuardedRequest): Promise<Response> {
  const { token } = await openSession(request.services, request.token);
  return withSession(request, token, SESSION_SECONDS);
}

async function signOut(request: GuardedRequest): Promise<Response> {
  await closeSession(request.services, request.token);
  // An older session would otherwise take this one's place. Its cookie stays, since it may be another fleet's.
  const olderSecret = getCookie(request.c, SHARED_COOKIE);
  const older = olderSecret && (await request.findToken(olderSecret));
  if (older) await closeSession(request.services, older);
  return withSession(request, "", 0);
}

const session = (path: string, summary: string, handle: GuardedRoute["handle"]): GuardedRoute => ({
  method: "POST",
  path,
  name: path.slice(1),
  summary,
  permission: "read",
  hidden: true,
  response: z.object({}),
  handle,
});

export const SESSION_ROUTES: GuardedRoute[] = [
  session(SIGN_IN_PATH, "Exchange a link or a token for a session cookie.", signIn),
  session("/sign-out", "End the session.", signOut),
];
