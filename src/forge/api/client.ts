import type { z } from "zod";
import { Fault, GatefleetError } from "../../core/errors.ts";
import type { Remote } from "../../git/types.ts";
import type { Address } from "../forge.ts";
import type { Credentials } from "./credentials.ts";
import { type ApiRequest, request, RequestRefused } from "./request.ts";
import type { WritePace } from "./write-queue.ts";

const MAX_PAGES = 1000;

/** How a kind of forge wants to be called. */
export interface ApiLimits {
  /** The query parameter that sets the size of a page, and the size to ask for. */
  pageSize: { parameter: string; items: number };
  writePace?: WritePace;
}

/** Calls one repository's part of a forge's API. Paths are relative to `/repos/OWNER/NAME`. */
export class ApiClient {
  readonly #address: Address;
  readonly #credentials: Credentials;
  readonly #limits: ApiLimits;
  readonly #signal: AbortSignal | undefined;

  constructor(address: Address, credentials: Credentials, limits: ApiLimits, signal?: AbortSignal) {
    this.#address = address;
    this.#credentials = credentials;
    this.#limits = limits;
    this.#signal = signal;
  }

  login(): Promise<string> {
    return this.#credentials.login();
  }

  gitAuthorization(url: string): Remote["authorization"] {
    // SSH has its own keys, and a mirror on another host must not see the forge's token.
    if (!URL.canParse(url) || new URL(url).origin !== new URL(this.#address.homeUrl).origin) return undefined;
    return async () => {
      const token = await this.#credentials.token().catch((error: unknown) => {
        if (!(error instanceof Fault)) throw error;
        throw new GatefleetError(error.details.transient ? "unavailable" : "invalid", error.message);
      });
      return `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
    };
  }

  async call<Schema extends z.ZodType>(
    method: ApiRequest["method"],
    path: string,
    schema: Schema,
    body?: object,
  ) {
    return (await this.#request(method, path, schema, body)).data;
  }

  /** The items of a list. A page is asked for only once the one before is used up. */
  async *list<Item>(
    path: string,
    schema: z.ZodType<Item[]>,
    query: Record<string, string> = {},
  ): AsyncGenerator<Item> {
    const { parameter, items } = this.#limits.pageSize;
    // The Link header's URL is not followed, because a forge behind a proxy may name a wrong host in it.
    for (let [page, seen] = [1, 0]; page <= MAX_PAGES; page++) {
      const search = new URLSearchParams({ ...query, [parameter]: String(items), page: String(page) });
      const { data, hasNextPage, total, cached } = await this.#request(
        "GET",
        `${path}?${search.toString()}`,
        schema,
      );
      yield* data;
      // Gitea's list of reviews has no Link header, only a total.
      if (data.length > 0 && (seen += data.length) < total) continue;
      // A cached page has its old Link header. If the page is full, a new page may follow it by now.
      if (!hasNextPage && !(cached && data.length === items)) return;
    }
    throw new Fault(`The forge's list ${path} has more than ${MAX_PAGES} pages.`);
  }

  async #request<Schema extends z.ZodType>(
    method: ApiRequest["method"],
    path: string,
    schema: Schema,
    body?: object,
  ) {
    const { apiUrl, repository } = this.#address;
    const credentials = this.#credentials;
    const call = {
      apiUrl,
      method,
      path: `/repos/${repository}${path}`,
      body,
      credentialId: credentials.id,
      writePace: this.#limits.writePace,
      signal: this.#signal,
    };
    const token = await credentials.token();
    try {
      return await request({ ...call, token }, schema);
    } catch (error) {
      if (!(error instanceof RequestRefused && error.status === 401 && credentials.renewToken)) throw error;
      return request({ ...call, token: await credentials.renewToken() }, schema);
    }
  }
}
