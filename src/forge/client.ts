import type { z } from "zod";
import { Fault } from "../core/errors.ts";
import type { Forge } from "../core/policy/forge.ts";
import { type Address, addressOf } from "./address.ts";
import { type Credentials, readCredentials } from "./credentials.ts";
import { type ForgeRequest, Refusal, request } from "./request.ts";

const MAX_PAGES = 1000;
const PAGE_SIZES = { github: ["per_page", 100], gitea: ["limit", 50] } as const;

/** One repository's part of the API. Paths are relative to it. GitHub and Gitea agree on most of them. */
export class ForgeClient {
  readonly forge: Forge;
  readonly #address: Address;
  readonly #credentials: Credentials;
  readonly #signal: AbortSignal;

  constructor(repo: string, forge: Forge, signal: AbortSignal) {
    this.forge = forge;
    this.#address = addressOf(repo, forge);
    this.#credentials = readCredentials(this.#address, forge);
    this.#signal = signal;
  }

  login(): Promise<string> {
    return this.#credentials.login();
  }

  async call<Schema extends z.ZodType>(
    method: ForgeRequest["method"],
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
    const [sizeName, size] = PAGE_SIZES[this.forge.type];
    // Only our own address is called: the Link header names the one that the forge believes it has.
    for (let page = 1; page <= MAX_PAGES; page++) {
      const search = new URLSearchParams({ ...query, [sizeName]: String(size), page: String(page) });
      const { data, hasNextPage, cached } = await this.#request(
        "GET",
        `${path}?${search.toString()}`,
        schema,
      );
      yield* data;
      // A full page that came from the cache may have gained a successor without changing.
      if (!hasNextPage && !(cached && data.length === size)) return;
    }
    throw new Fault(`The forge's list ${path} has more than ${MAX_PAGES} pages.`);
  }

  async #request<Schema extends z.ZodType>(
    method: ForgeRequest["method"],
    path: string,
    schema: Schema,
    body?: object,
  ) {
    const { api, repository } = this.#address;
    const { caller } = this.#credentials;
    const call = { api, method, path: `/repos/${repository}${path}`, body, caller, signal: this.#signal };
    const send = (token: string) => request({ ...call, authorization: `Bearer ${token}` }, schema);
    try {
      return await send(await this.#credentials.token());
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 401 && this.#credentials.renew())) throw error;
      return send(await this.#credentials.token());
    }
  }
}
