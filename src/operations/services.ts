import type { Config } from "../config.ts";
import type { Policy } from "../core/policy/policy.ts";
import type { Cache } from "../workspace/cache.ts";
import type { CachedRepository } from "../workspace/types.ts";
import type { Store } from "../store/store.ts";
import type { Waiters } from "./waiters.ts";

/** What operations and workers run on. `app.ts` puts it together. */
export interface Services {
  config: Config;
  store: Store;
  waiters: Waiters;
  /** Loaded on first use: a project without a repository never needs it. */
  cache: () => Promise<Cache>;
  /** The cached repository, with the credentials that the policy's forge gives. */
  repository(repo: string, policy: Policy): Promise<CachedRepository>;
}
