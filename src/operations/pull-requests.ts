import { Fault } from "../core/errors.ts";
import { keyOf, type TaskKey } from "../core/names.ts";
import type { Services } from "./services.ts";

export async function publishPullRequest(_: Services, key: TaskKey, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  throw new Fault(`Task ${keyOf(key)} is no pull request.`);
}
