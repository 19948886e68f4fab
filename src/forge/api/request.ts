import { LRUCache } from "lru-cache";
import type { z } from "zod";
import { Fault, messageOf } from "../../core/errors.ts";
import { readRetryAfter } from "../../core/retry-after.ts";
import { startTimeLimit } from "../../process/time-limit.ts";
import { readComplaint } from "./complaint.ts";
import { type WritePace, WriteQueue } from "./write-queue.ts";

const TIMEOUT_SECONDS = 30;
/** What GitHub asks for when a rate limit names no time. */
const DEFAULT_PAUSE_SECONDS = 60;

export interface ApiRequest {
  apiUrl: string;
  method: "GET" | "POST" | "PATCH";
  path: string;
  body?: object;
  token: string;
  /** Rate limits and cached answers are kept under this id, which holds no secret. */
  credentialId: string;
  /** With a pace, a write waits for its turn among all that share its rate limit. */
  writePace?: WritePace;
  signal?: AbortSignal;
}

interface Answer {
  text: string;
  hasNextPage: boolean;
  /** How many items all pages have together, if the forge says. */
  total: number;
  cached: boolean;
}

/** The forge answered with a status that another try would get again. */
export class RequestRefused extends Fault {
  readonly status: number;

  constructor(reason: string, status: number) {
    super(reason);
    this.status = status;
  }
}

/** Earlier answers, for conditional requests. A 304 does not count against GitHub's rate limit. */
const answers = new LRUCache<string, Answer & { etag: string }>({
  maxSize: 16 * 2 ** 20,
  sizeCalculation: ({ text }, key) => text.length + key.length,
});
const pausedUntilMs = new Map<string, number>();
const writeQueues = new LRUCache<string, WriteQueue>({ max: 5000 });

const scopeOf = ({ credentialId, apiUrl }: ApiRequest) => `${credentialId} ${apiUrl}`;

/** Calls the forge's API. Every failure is a Fault, and no message holds a credential. */
export async function request<Schema extends z.ZodType>(call: ApiRequest, schema: Schema) {
  const { text, ...rest } = await sendInTurn(call);
  try {
    return { data: schema.parse(text === "" ? undefined : JSON.parse(text)), ...rest };
  } catch {
    throw new Fault(`${describe(call)} got an answer that is not the API's. Check forge.type and forge.url.`);
  }
}

function sendInTurn(call: ApiRequest): Promise<Answer> {
  if (call.method === "GET" || !call.writePace) return send(call);
  const queue = writeQueues.get(scopeOf(call)) ?? new WriteQueue(call.writePace);
  writeQueues.set(scopeOf(call), queue);
  return queue.run(
    () => send(call),
    () => refuseWhilePaused(call),
    call.signal,
  );
}

function refuseWhilePaused(call: ApiRequest): void {
  const pausedSeconds = Math.ceil(((pausedUntilMs.get(scopeOf(call)) ?? 0) - Date.now()) / 1000);
  if (pausedSeconds > 0) throw rateLimited(call, pausedSeconds);
}

async function send(call: ApiRequest): Promise<Answer> {
  const { apiUrl, method, path, body, token, signal } = call;
  const scope = scopeOf(call);
  refuseWhilePaused(call);

  const known = method === "GET" ? answers.get(scope + path) : undefined;
  const timeout = new AbortController();
  const cancelLimit = startTimeLimit(TIMEOUT_SECONDS, () =>
    timeout.abort(new Error(`no answer in ${TIMEOUT_SECONDS} s`)),
  );
  let response: Response;
  let text: string;
  try {
    response = await fetch(apiUrl + path, {
      method,
      // Following a redirect could send the token elsewhere, or turn a POST into a GET that looks like success.
      redirect: "manual",
      signal: AbortSignal.any(signal ? [signal, timeout.signal] : [timeout.signal]),
      headers: {
        authorization: `Bearer ${token}`,
        accept: "application/vnd.github+json, application/json",
        "user-agent": "gatefleet",
        ...(body && { "content-type": "application/json" }),
        ...(known && { "if-none-match": known.etag }),
      },
      ...(body && { body: JSON.stringify(body) }),
    });
    text = await response.text();
  } catch (error) {
    signal?.throwIfAborted();
    const why = messageOf((error as Error).cause ?? error);
    throw new Fault(`${describe(call)} did not reach the forge: ${why}`, { transient: true });
  } finally {
    cancelLimit();
  }

  const pauseSeconds = readPause(response, text);
  if (pauseSeconds !== undefined) pausedUntilMs.set(scope, Date.now() + pauseSeconds * 1000);
  if (known && response.status === 304) return known;
  if (!response.ok)
    throw pauseSeconds === undefined ? failure(call, response, text) : rateLimited(call, pauseSeconds);

  const hasNextPage = /rel="next"/.test(response.headers.get("link") ?? "");
  const total = Number(response.headers.get("x-total-count"));
  const etag = response.headers.get("etag");
  if (etag && method === "GET") answers.set(scope + path, { text, hasNextPage, total, cached: true, etag });
  return { text, hasNextPage, total, cached: false };
}

/** How long a rate limit asks us to send nothing with these credentials. */
function readPause({ status, headers }: Response, text: string): number | undefined {
  const limited = status === 429 || (status === 403 && /rate limit/i.test(text));
  const asked = readRetryAfter(headers.get("retry-after"), Date.now());
  if (asked !== undefined && (limited || status === 403)) return asked;
  if (headers.get("x-ratelimit-remaining") === "0") {
    const resetSeconds = Number(headers.get("x-ratelimit-reset")) - Date.now() / 1000;
    if (resetSeconds > 0) return Math.min(Math.ceil(resetSeconds), 3600);
  }
  return limited ? DEFAULT_PAUSE_SECONDS : undefined;
}

function rateLimited(call: ApiRequest, retryAfterSeconds: number): Fault {
  const reason = `${describe(call)} must wait ${retryAfterSeconds} s for the forge's rate limit.`;
  return new Fault(reason, { transient: true, retryAfterSeconds });
}

function failure(call: ApiRequest, { status, headers }: Response, text: string): Fault {
  // Gitea quotes an unknown token in its message, so the token is masked.
  const said = readComplaint(text.replaceAll(call.token, "***"));
  const reason = `${describe(call)} was answered ${status}${said ? ` (${said})` : ""}.`;
  if (status >= 500 || status === 408) {
    const retryAfterSeconds = readRetryAfter(headers.get("retry-after"), Date.now());
    return new Fault(reason, { transient: true, retryAfterSeconds });
  }
  // It is the request that the forge objects to, not the credentials.
  if (status === 422) return new RequestRefused(reason, status);
  const advice =
    status < 400
      ? "The repository or the forge has moved: set the project again with its new URL."
      : "Check that the forge's credentials are valid, reach this repository and have the permissions in docs/pull-requests.md.";
  return new RequestRefused(`${reason} ${advice}`, status);
}

const describe = ({ method, apiUrl, path }: ApiRequest) => `${method} ${apiUrl}${path.replace(/\?.*/, "")}`;
