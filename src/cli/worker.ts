import { z } from "zod";
import type { App } from "../app.ts";
import { type Config, readConfig } from "../config.ts";
import { GatefleetError } from "../core/errors.ts";
import { parseInput } from "../core/names.ts";
import { createLogger } from "../log.ts";
import { probeSandbox } from "../process/probe.ts";
import { withApp } from "./open.ts";
import type { Options } from "./output.ts";
import { signalled, untilSignalled } from "./signals.ts";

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
  let hurry: (() => void) | undefined;
  const signal = untilSignalled(() => hurry?.());
  const config = await readWorkerConfig(options);
  const logger = await createLogger(config.logLevel, 1);

  async function work(app: App): Promise<void> {
    const member = await app.startWorker();
    hurry = () => void member.stop({ graceSeconds: 0 });
    logger.info(
      { worker: member.id, concurrency: config.concurrency, sandbox: config.sandbox },
      "worker ready",
    );
    await signalled(signal);
    logger.info({ signal: signal.reason as string, running: member.running }, "worker stopping");
    await member.stop();
  }
  await withApp(work, config, logger);
  logger.info("worker stopped");
}
