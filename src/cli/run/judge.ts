import { useEmbeddedPostgres } from "../../../db/embedded/index.ts";
import type { Config } from "../../config.ts";
import type { TaskView } from "../../core/task-view.ts";
import { remark } from "../output.ts";
import type { JudgeOptions } from "./execute.ts";
import type { RunRequest } from "./request.ts";

/** Judges the request in this process, on the embedded database. Returns the task once it needs its caller. */
export async function judge(
  request: RunRequest,
  config: Config,
  options: JudgeOptions,
  signal: AbortSignal,
): Promise<TaskView> {
  // Postgres starts, and the sandbox is tried, while Node loads the rest of the program.
  const starting = useEmbeddedPostgres(config.home);
  try {
    const [{ url }, { sandbox, notice }, { execute }] = await Promise.all([
      starting,
      import("../local-sandbox.ts").then(({ sandboxIfPossible }) => sandboxIfPossible(config)),
      import("./execute.ts"),
    ]);
    if (notice) remark(options, notice);
    const local = { ...config, sandbox, databaseUrl: url, directDatabaseUrl: undefined };
    return await execute(request, local, options, signal);
  } finally {
    await (await starting).release();
  }
}
