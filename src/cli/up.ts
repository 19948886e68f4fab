import { runDaemon } from "./daemon.ts";
import type { Options } from "./output.ts";
import { openServer } from "./serve.ts";
import { withPort } from "./sign-in.ts";
import { readWorkerConfig } from "./worker.ts";

export async function up(options: Options): Promise<void> {
  const config = readWorkerConfig(options).then((read) => withPort(read, options));
  await runDaemon(config, { works: true, listen: openServer });
}
