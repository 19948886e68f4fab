import type { Worker } from "../../workers/worker.ts";
import type { App } from "../app.ts";
import type { Config } from "../config.ts";
import type { Listener } from "../http/listen.ts";
import { createLogger } from "../log.ts";
import { withApp } from "./open.ts";
import { signalled, untilSignalled } from "./signals.ts";

/** A database that does not answer is given up on this long before the grace ends. */
const EXIT_MS = 400;
/** However short the grace, one that does answer gets this long. */
const MIN_HAND_OVER_MS = 3000;

export interface DaemonOptions {
  works: boolean;
  /** Opens the process's port, if it has one. */
  listen: (app: App, workerReady?: () => boolean) => Promise<Listener | undefined>;
  /** The port serves only health checks and metrics, so it stays open until the worker has stopped. */
  monitors?: boolean;
}

/** Runs a worker, a server or both until a signal comes. A second signal cuts the grace short. */
export async function runDaemon(
  configuring: Config | Promise<Config>,
  { works, listen, monitors }: DaemonOptions,
): Promise<void> {
  let worker: Worker | undefined;
  let listener: Listener | undefined;
  const signal = untilSignalled(
    () => void Promise.all([worker?.stop({ graceSeconds: 0 }), listener?.stop(0)]),
  );
  const config = await configuring;
  const logger = await createLogger(config.logLevel, 1);
  const name = works ? "worker" : "server";

  async function run(app: App): Promise<void> {
    // The port comes first: a process that cannot have it must not claim jobs and then exit.
    listener = await listen(app, works ? () => worker?.ready ?? false : undefined);
    try {
      if (works) {
        // What fails here fails again in a gate, which reports it.
        await (await import("../../workers/warm-up.ts")).warmUp(app).catch(() => {});
        worker = await app.startWorker();
        const { concurrency, sandbox } = config;
        logger.info({ worker: worker.id, concurrency, sandbox, port: listener?.port }, "worker ready");
      }
      await signalled(signal);
      logger.info({ signal: signal.reason as string, running: worker?.running }, `${name} stopping`);
      const limitMs = Math.max(config.shutdownGraceSeconds * 1000 - EXIT_MS, MIN_HAND_OVER_MS);
      setTimeout(() => app.store.db.abandon(), limitMs).unref();
      await Promise.all([worker?.stop(), monitors ? undefined : listener?.stop(config.shutdownGraceSeconds)]);
    } finally {
      await listener?.stop(0);
    }
  }
  await withApp(run, config, logger);
  logger.info(`${name} stopped`);
}
