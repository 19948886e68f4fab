import { z } from "zod";
import type { App } from "../app.ts";
import { type Config, readConfig } from "../config.ts";
import { GatefleetError } from "../core/errors.ts";
import { parseInput } from "../core/names.ts";
import { probeSandbox } from "../process/probe.ts";
import { runDaemon } from "./daemon.ts";
import type { Options } from "./output.ts";

const optionsSchema = z.object({
  concurrency: z.coerce.number("must be a number").int().positive().optional(),
});

/** The settings for a worker, which judges nothing without a sandbox unless it is told to. */
export async function readWorkerConfig(options: Options): Promise<Config> {
  const config = readConfig();
  const { concurrency = config.concurrency } = parseInput(optionsSchema, options);
  const problem = config.sandbox === "none" ? null : await probeSandbox();
  if (problem) throw new GatefleetError("invalid", problem);
  return { ...config, concurrency };
}

export async function worker(options: Options): Promise<void> {
  await runDaemon(readWorkerConfig(options), { works: true, listen: monitor, monitors: true });
}

async function monitor(app: App, workerReady?: () => boolean) {
  const port = app.config.workerPort;
  return port === undefined
    ? undefined
    : (await import("../http/monitoring.ts")).startMonitoring(app, { port, workerReady });
}
