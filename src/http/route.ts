import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { z } from "zod";
import type { TaskKey } from "../core/names.ts";
import type { Caller, Permission } from "../operations/permissions.ts";
import type { Services } from "../operations/services.ts";
import type { Token } from "../store/tokens.ts";

export type HttpContext = Context<{ Bindings: HttpBindings }>;

/** What one listening process gives its routes. */
export interface Site {
  services: Services;
  findToken(secret: string): Promise<Token | null>;
  /** Why this process should get no traffic. Null if it is ready. */
  findUnreadiness(): Promise<string | null>;
  scrape(caller: Caller): Promise<string>;
  /** Aborts when the server begins to stop. */
  stopping: AbortSignal;
}

/** A request whose caller has the role and the scope for its route. */
export interface Call extends Site {
  c: HttpContext;
  token: Token;
  caller: Caller;
  /** The one project that the request is about: its path's, its query's or its token's. */
  projectId: string | undefined;
  query: Record<string, string>;
  body: Record<string, unknown>;
}

interface Described {
  method: "GET" | "POST";
  path: string;
  /** The OpenAPI operation's id and summary. */
  name: string;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodObject;
  maxBodyBytes?: number;
  /** The schema of the JSON that `handle` returns, or the media type of the Response that it makes. */
  answer: z.ZodType | "text/html" | "text/plain";
  status?: 202;
}

export interface GuardedRoute extends Described {
  permission: Permission;
  handle(call: Call): unknown;
}

export interface OpenRoute extends Described {
  permission: null;
  handle(site: Site): unknown;
}

/** Serving, access control and the OpenAPI document all follow from this one description. */
export type Route = GuardedRoute | OpenRoute;

export const taskOf = ({ c }: Call): TaskKey => ({
  projectId: c.req.param("project") ?? "",
  taskId: c.req.param("task") ?? "",
});
