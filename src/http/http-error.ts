import { STATUS_CODES } from "node:http";
import { HTTPException } from "hono/http-exception";
import pg from "pg";
import { z } from "zod";
import { type ErrorCode, Fault, GatefleetError } from "../core/errors.ts";

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string().describe("What was wrong, and what to do next."),
  code: z.string().describe("A stable word for programs, such as `conflict`."),
});

const STATUSES = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  conflict: 409,
  too_large: 413,
  unsupported_media_type: 415,
  unprocessable: 422,
  internal: 500,
  unavailable: 503,
  timeout: 504,
} satisfies Record<ErrorCode, number> & Record<string, number>;

/** An error as RFC 9457 has it. */
export class HttpError extends Error {
  readonly code: keyof typeof STATUSES;
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(code: HttpError["code"], detail: string, headers: Record<string, string> = {}) {
    super(detail);
    this.code = code;
    this.status = STATUSES[code];
    this.headers = {
      ...(code === "unauthenticated" && { "www-authenticate": 'Bearer realm="gatefleet"' }),
      ...(code === "unavailable" && { "retry-after": "2" }),
      ...headers,
    };
  }

  toResponse(): Response {
    const { status, code, message: detail } = this;
    return jsonResponse({ type: "about:blank", title: STATUS_CODES[status], status, detail, code }, status, {
      ...this.headers,
      "content-type": "application/problem+json",
    });
  }
}

export const PRIVATE_HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export function jsonResponse(value: unknown, status = 200, headers?: Record<string, string>): Response {
  return new Response(JSON.stringify(value), {
    status,
    headers: { "content-type": "application/json", ...PRIVATE_HEADERS, ...headers },
  });
}

export function toHttpError(error: unknown): HttpError {
  if (error instanceof HttpError) return error;
  // The validator throws this for malformed JSON.
  if (error instanceof HTTPException && error.status === 400)
    return new HttpError("invalid", `${error.message}.`);
  if (error instanceof GatefleetError) {
    // When the database refuses the server's own credentials, the caller has done nothing wrong.
    return new HttpError(error.cause instanceof pg.DatabaseError ? "unavailable" : error.code, error.message);
  }
  if (error instanceof Fault)
    return new HttpError(error.details.transient ? "unavailable" : "unprocessable", error.message);
  // Class 22 is a value that Postgres cannot hold, such as a date in the year 0.
  if (error instanceof pg.DatabaseError && error.code?.startsWith("22")) {
    return new HttpError("invalid", `Invalid value: ${error.message}`);
  }
  return new HttpError("internal", "The server met a fault of its own. Its log has the details.");
}
