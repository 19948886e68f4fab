import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import type { MiddlewareHandler } from "hono";
import { HttpError } from "./http-error.ts";
import type { HttpEnv } from "./route.ts";

export const MAX_BODY_BYTES = 2 ** 20;

const JSON_TYPE = /^application\/json\s*(;\s*charset="?utf-?8"?\s*)?$/i;

/**
 * Counts as it reads, since a chunked body states no length. Unlike Hono's `bodyLimit`, it lets the rest
 * of a refused body drain, so that the client's next request on that connection is not cut off.
 */
function readBody(incoming: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve, reject) => {
    const refuse = () => {
      incoming.off("data", keep);
      reject(
        new HttpError("too_large", `The body is larger than ${maxBytes / 2 ** 20} MiB, this route's limit.`),
      );
    };
    const keep = (chunk: Buffer) => ((size += chunk.length) > maxBytes ? refuse() : chunks.push(chunk));
    const cutOff = () => reject(new HttpError("invalid", "The connection closed before the body had ended."));
    if (Number(incoming.headers["content-length"]) > maxBytes) refuse();
    else if (incoming.destroyed) cutOff();
    else
      incoming
        .on("data", keep)
        .on("end", () => resolve(Buffer.concat(chunks)))
        .on("error", cutOff);
  });
}

/**
 * Prepares a body for the route's validator, which on its own would refuse an empty body,
 * and would silently replace bytes that are not UTF-8.
 */
export const jsonBody =
  (maxBytes: number): MiddlewareHandler<HttpEnv> =>
  async (c, next) => {
    const bytes = await readBody(c.env.incoming, maxBytes);
    const { headers } = c.req.raw;
    const compressed = (headers.get("content-encoding") ?? "identity") !== "identity";
    if (bytes.length > 0 && (compressed || !JSON_TYPE.test(headers.get("content-type") ?? ""))) {
      throw new HttpError(
        "unsupported_media_type",
        "Send uncompressed UTF-8 JSON, with Content-Type: application/json.",
      );
    }
    if (!isUtf8(bytes)) throw new HttpError("invalid", "The body is not UTF-8.");
    headers.set("content-type", "application/json");
    // Hono reads a body from here first. A new Request around the bytes would cost a fifth of the throughput.
    Object.assign(c.req.bodyCache, { text: Promise.resolve(new TextDecoder().decode(bytes) || "{}") });
    await next();
  };
