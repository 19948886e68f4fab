import type { IncomingMessage } from "node:http";
import { messageOf } from "../core/errors.ts";
import { firstLine } from "../core/text.ts";
import { Problem } from "./problem.ts";
import type { HttpContext, Route } from "./route.ts";

export const MAX_BODY_BYTES = 2 ** 20;

const JSON_TYPE = /^application\/json\s*(;\s*charset="?utf-?8"?\s*)?$/i;
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** The query of an API route. A misspelt filter must not quietly match everything. */
export function readQuery(c: HttpContext, { path, query }: Route): Record<string, string> {
  const given = Object.entries(c.req.queries());
  if (path.startsWith("/v1/")) {
    refuseUnknown(
      "query parameter",
      given.map(([name]) => name),
      query?.shape,
    );
    const repeated = given.find(([, values]) => values.length > 1);
    if (repeated)
      throw new Problem("invalid", `The query parameter "${repeated[0]}" is given more than once.`);
  }
  return Object.fromEntries(given.flatMap(([name, [value]]) => (value ? [[name, value]] : [])));
}

/** The body as an object with only the route's fields. Their values are for the operation to check. */
export async function readBody(incoming: IncomingMessage, route: Route): Promise<Record<string, unknown>> {
  const bytes = await readBytes(incoming, route.maxBodyBytes ?? MAX_BODY_BYTES);
  if (bytes.length === 0) return {};
  const { "content-type": type = "", "content-encoding": encoding = "identity" } = incoming.headers;
  if (!JSON_TYPE.test(type) || encoding !== "identity") {
    throw new Problem(
      "unsupported_media_type",
      "Send uncompressed UTF-8 JSON, with Content-Type: application/json.",
    );
  }
  const body = parseJson(bytes);
  if (typeof body !== "object" || body === null || Array.isArray(body)) {
    throw new Problem("invalid", "The body must be a JSON object.");
  }
  refuseUnknown("field", Object.keys(body), route.body?.shape);
  return body as Record<string, unknown>;
}

/** Counts as it reads, since a chunked body states no length. */
async function readBytes(incoming: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve, reject) => {
    const refuse = () => {
      incoming.off("data", keep);
      reject(
        new Problem("too_large", `The body is larger than ${maxBytes / 2 ** 20} MiB, this route's limit.`),
      );
    };
    const keep = (chunk: Buffer) => ((size += chunk.length) > maxBytes ? refuse() : chunks.push(chunk));
    const cutOff = () => reject(new Problem("invalid", "The connection closed before the body had ended."));
    if (Number(incoming.headers["content-length"]) > maxBytes) refuse();
    else if (incoming.destroyed) cutOff();
    else
      incoming
        .on("data", keep)
        .on("end", () => resolve(Buffer.concat(chunks)))
        .on("error", cutOff);
  });
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(utf8.decode(bytes));
  } catch (error) {
    throw new Problem("invalid", `The body is not UTF-8 JSON: ${messageOf(error)}`);
  }
}

function refuseUnknown(what: string, names: string[], known: object = {}): void {
  const unknown = names.find((name) => !Object.hasOwn(known, name));
  if (unknown === undefined) return;
  const takes = Object.keys(known).join(", ") || "none";
  throw new Problem(
    "invalid",
    `Unknown ${what} ${JSON.stringify(firstLine(unknown, 80))}. This route takes: ${takes}.`,
  );
}
