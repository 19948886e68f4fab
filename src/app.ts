import { createLoginGuard } from "../db/login-probe/index.ts";
import type { WorkerOptions } from "../workers/options.ts";
import type { Worker } from "../workers/worker.ts";
import type { Config } from "./config.ts";
import type { Logger } from "./core/logger.ts";
import type { TaskKey } from "./core/names.ts";
import type { Cache } from "./workspace/cache.ts";
import { logEvents } from "./log.ts";
import type { Services } from "./operations/services.ts";
import { Waiters } from "./operations/waiters.ts";
import { userName } from "./process/environment.ts";
import { Store } from "./store/store.ts";

export interface App extends Services {
  /** How many migrations opening it applied. */
  migrated: number;
  /** Throws a Fault unless the database asks for a password wherever a command with the network could reach it. */
  guardNetwork: () => Promise<void>;
  startWorker(options?: WorkerOptions, only?: TaskKey): Promise<Worker>;
  /** Stops its workers, closes its connections, and leaves the embedded database. */
  close(): Promise<void>;
}

/** Connects to `config.databaseUrl`, or else to the embedded Postgres, and migrates if needed. */
export async function openApp(config: Config, logger?: Logger): Promise<App> {
  const embedded = config.databaseUrl
    ? undefined
    : await (await import("../db/embedded/index.ts")).useEmbeddedPostgres(config.home);
  const url = embedded?.url ?? config.databaseUrl ?? "";
  const directUrl = embedded ? undefined : config.directDatabaseUrl;
  const store = new Store({ url, directUrl, limits: config, logger });
  const guardNetwork = createLoginGuard(directUrl ? [url, directUrl] : [url], userName());
  if (logger) store.signals.on("events", (events) => logEvents(logger, events));

  const workers = new Set<Worker>();
  let cache: Promise<Cache> | undefined;
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    await Promise.all([...workers].map((worker) => worker.stop()));
    app.waiters.close();
    await Promise.all([store.close(), cache?.then((opened) => opened.close())]);
    await embedded?.release();
  }

  const app: App = {
    config,
    store,
    migrated: 0,
    guardNetwork,
    waiters: new Waiters(store.signals),
    cache: () =>
      (cache ??= import("./workspace/cache.ts").then(({ openCache }) =>
        openCache({
          home: config.home,
          sandbox: config.sandbox,
          overlay: config.trees === "overlay",
          maxBytes: config.cacheMaxBytes,
          guardNetwork,
        }),
      )),
    async repository(repo, { forge }) {
      const authorization = forge && (await import("./forge/credentials.ts")).gitAuthorization(repo, forge);
      return (await app.cache()).repository({ url: repo, authorization });
    },
    async startWorker(options = {}, only) {
      const worker = new (await import("../workers/worker.ts")).Worker(app, options, only);
      await worker.start();
      workers.add(worker);
      return worker;
    },
    close: () => (closing ??= close()),
  };
  try {
    app.migrated = await store.migrate();
  } catch (error) {
    await app.close();
    throw error;
  }
  return app;
}
