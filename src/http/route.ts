import type { HttpBindings } from "@hono/node-server";
import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { z } from "zod";
import type { TaskKey } from "../core/names.ts";
import type { Caller, Permission } from "../operations/permissions.ts";
import type { Services } from "../operations/services.ts";
import type { Token } from "../store/tokens.ts";

export type HttpEnv = { Bindings: HttpBindings; Variables: { access: Access } };
export type HttpContext = Context<HttpEnv>;
export type Router = OpenAPIHono<HttpEnv>;

/** What one listening process gives its routes. */
export interface ServerContext {
  services: Services;
  /** The name of the cookie that holds a dashboard session. */
  sessionCookie: string;
  findToken(secret: string): Promise<Token | null>;
  /** Why this process should get no traffic. Null if it is ready. */
  findUnreadiness(): Promise<string | null>;
  scrape(caller: Caller): Promise<string>;
  /** Aborts when the server begins to stop. */
  stopping: AbortSignal;
}

interface Access {
  token: Token;
  caller: Caller;
  /** The one project that the request is about: its path's, its query's or its token's. */
  projectId: string | undefined;
}

/** A request whose caller has the permission for its route. */
export interface GuardedRequest extends ServerContext, Access {
  c: HttpContext;
  router: Router;
  query: Record<string, string>;
  body: Record<string, unknown>;
}

export const METHODS = ["GET", "POST", "PUT", "DELETE"] as const;

interface RouteDescription {
  method: (typeof METHODS)[number];
  path: string;
  /** The OpenAPI operation's id and summary. */
  name: string;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodObject;
  maxBodyBytes?: number;
  /** The schema of the JSON that `handle` returns, or the media type of the Response that it makes. */
  response: z.ZodType | "text/html" | "text/plain";
  status?: 202;
  /** Left out of the OpenAPI document. */
  hidden?: true;
}

export interface GuardedRoute extends RouteDescription {
  permission: Permission;
  handle(request: GuardedRequest): unknown;
}

export interface OpenRoute extends RouteDescription {
  permission: null;
  handle(server: ServerContext): unknown;
}

/** Serving, access control and the OpenAPI document all follow from this one description. */
export type Route = GuardedRoute | OpenRoute;

export const taskOf = ({ c }: GuardedRequest): TaskKey => ({
  projectId: c.req.param("project") ?? "",
  taskId: c.req.param("task") ?? "",
});
