import type { TaskKey } from "../core/names.ts";
import type { Rules } from "../core/task.ts";
import type { ForgeRepository } from "../forge/forge.ts";
import type { ForgeRequest } from "../store/pull-requests.ts";
import type { Services } from "./services.ts";

/** What the steps of one delivery to the forge work with. */
export interface Reconciliation {
  services: Services;
  key: TaskKey;
  /** The project's present rules. */
  rules: Rules & { repo: string };
  forge: ForgeRepository;
  request: ForgeRequest | undefined;
  signal: AbortSignal;
}
