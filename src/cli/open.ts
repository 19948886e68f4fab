import { userInfo } from "node:os";
import type { Logger } from "pino";
import { type App, openApp } from "../app.ts";
import { type Config, readConfig } from "../config.ts";
import { adminCaller, type Caller } from "../operations/permissions.ts";

/** Opens the fleet's database for the length of one command. */
export async function withApp<Result>(
  use: (app: App) => Promise<Result>,
  config: Config = readConfig(),
  logger?: Logger,
): Promise<Result> {
  const app = await openApp(config, logger);
  try {
    return await use(app);
  } finally {
    await app.close();
  }
}

/** Who is at the command line. */
export function operator(): Caller {
  try {
    return adminCaller(userInfo().username);
  } catch {
    // A container may run under an id that has no name.
    return adminCaller(`user ${process.getuid?.()}`);
  }
}
